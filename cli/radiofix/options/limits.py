"""The option that limits a user or token to groups."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from radiofix_store import Store

LimitOption = Annotated[
    list[str] | None,
    typer.Option("--group", metavar="NAME", help="See only this group or kind; may be repeated."),
]


def note_empty_groups(store: "Store", groups: tuple[str, ...]) -> None:
    """A limit may be set ahead of its group, but the name may be a slip."""
    for group in sorted({*groups} - {*store.device_facts.membership().names()}):
        typer.echo(f"Note: no device is in the group {group} yet.", err=True)


def limit_in_words(groups: tuple[str, ...]) -> str:
    """To put after a name or role."""
    return f", limited to {', '.join(groups)}" if groups else ""
