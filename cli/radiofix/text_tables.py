"""Print tables of text, never cutting a figure short and never reading a name as markup."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_ANY_WIDTH = 10_000


def print_tables(*tables: tuple[str, Sequence[str], Sequence[Sequence[str]]]) -> None:
    """Print each title, header and rows, unless there are no rows."""
    console = Console(width=_ANY_WIDTH)
    for title, header, rows in tables:
        if not rows:
            continue
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for column, name in enumerate(header):
            table.add_column(Text(name), justify="right" if column else "left")
        for row in rows:
            table.add_row(*map(Text, row))
        if title:
            console.print(Text(f"\n{title}", style="bold"))
        console.print(table)
