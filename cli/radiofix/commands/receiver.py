"""`radiofix receiver`: the rooms that fixed receivers are in."""

import sys
from typing import Annotated

import typer

from radiofix.options.store import SiteOptions
from radiofix_broker.commands import App
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.names import transmitter_id
from radiofix_schemas.spreadsheet import write_csv

app = App(help="Say which room each receiver is in, which gives rooms with no survey.")

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="As `receiver list` shows it.")]


@app.command("list")
def list_(where: SiteOptions) -> None:
    """Print each receiver's room, and how it is known, as CSV."""
    with where.open() as store:
        rooms = dict.fromkeys(store.health.receivers(), (None, None)) | store.receiver_rooms.all()
    rows = [(name, room or "", origin or "") for name, (room, origin) in sorted(rooms.items())]
    write_csv(sys.stdout, [("receiver", "room", "from"), *rows])


@app.command("set")
def set_(
    name: NameArgument,
    where: SiteOptions,
    room: Annotated[str | None, typer.Option(metavar="NAME", help="The room it is in.")] = None,
    no_room: Annotated[bool, typer.Option("--no-room", help="It stands for no room.")] = False,
) -> None:
    """Set a receiver's room, in place of its area or name."""
    if (room is None) != no_room:
        raise RadiofixError("give either --room NAME or --no-room")
    with where.open() as store:
        known = {*store.health.receivers(), *store.receiver_rooms.all()}
        store.receiver_rooms.put(name, room)
    typer.echo(f"{name} is in {room or 'no room'}.")
    if transmitter_id(name) not in known:
        typer.echo("No receiver of that name has reported yet; see `receiver list`.", err=True)


@app.command()
def reset(name: NameArgument, where: SiteOptions) -> None:
    """Go back to the room that a receiver reports. One that is gone loses its room."""
    with where.open() as store:
        if not store.receiver_rooms.reset(name):
            raise RadiofixError(f"{name!r} has no room", hint="see `radiofix receiver list`")
    typer.echo(f"Reset {name}.")
