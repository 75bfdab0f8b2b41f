"""What commands share in writing results: the output file, and a progress bar."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.progress import Progress

OutputOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output."),
]


def check_output(output: Path, *inputs: Path | None) -> None:
    """Refuse now what would fail, or do harm, only after the long work."""
    if output.is_dir() or not output.parent.is_dir():
        raise RadiofixError(f"cannot write {output}: name a file in a folder that exists")
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise RadiofixError(f"{output} is an input, and would be overwritten. Name another file")


def write_private_text(output: Path | None, pieces: Iterable[str]) -> None:
    """Write to standard output, or to a file that is its owner's alone if it is new."""
    if output is None:
        sys.stdout.writelines(pieces)
        return
    output.touch(mode=0o600)
    with output.open("w", encoding="utf-8", newline="") as file:
        file.writelines(pieces)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show how far some work is: as a bar in a terminal, and else as a line for each stage."""
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Bar(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1.0)

        def report(stage: str, done: float) -> None:
            if not console.is_terminal and stage != bar.tasks[0].description:
                typer.echo(f"{stage}...", err=True)
            bar.update(task, description=stage, completed=done)

        yield report
