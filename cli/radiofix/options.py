"""The options that name a store, and the progress bar of long commands."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from platformdirs import user_data_path

from radiofix_schemas.errors import RadiofixError

if TYPE_CHECKING:
    from radiofix_store import Store

DEFAULT_DATA_DIR = user_data_path("radiofix")

DataDirOption = Annotated[
    Path, typer.Option("--data-dir", metavar="DIR", help="Where `radiofix up` keeps its data.")
]
StoreOption = Annotated[
    str | None,
    typer.Option(
        "--store",
        metavar="URL",
        help="redis://HOST, rediss://HOST or sqlite:///FILE. By default, the one in --data-dir.",
    ),
]


def store_url(store: str | None, data_dir: Path) -> str:
    """The store that was named, or else the one that `radiofix up` keeps."""
    return store or f"sqlite:///{data_dir / 'store.db'}"


def open_site(store: str | None, data_dir: Path, site: str) -> "Store":
    """One site of that store, to use in a `with` block."""
    from radiofix_store import open_store

    return open_store(store_url(store, data_dir), site)


def open_existing(store: str | None, data_dir: Path, site: str) -> "Store":
    """The same, without making an empty store where a path is wrong."""
    url = store_url(store, data_dir)
    file = url.removeprefix("sqlite:///")
    if file != url and not Path(file).expanduser().exists():
        raise RadiofixError(f"there is no store at {url}")
    return open_site(store, data_dir, site)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Show the stage of some work and the share done: a bar in a terminal, else a line a stage."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=1.0)

        def report(stage: str, done: float) -> None:
            if not console.is_terminal and stage != bar.tasks[0].description:
                typer.echo(f"{stage}...", err=True)
            bar.update(task, description=stage, completed=done)

        yield report
