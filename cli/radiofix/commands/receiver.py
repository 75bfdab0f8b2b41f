"""`radiofix receiver`: the rooms that fixed receivers are in."""

import sys
from typing import Annotated

import typer

from radiofix.options.store import SiteOptions
from radiofix_broker.commands import App
from radiofix_schemas.errors import RadiofixError, near_match, unknown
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
    floor: Annotated[str | None, typer.Option(help="Of that room, if two have its name.")] = None,
    no_room: Annotated[bool, typer.Option("--no-room", help="It stands for no room.")] = False,
) -> None:
    """Set a receiver's room, in place of its area or name."""
    from radiofix_site.plans.description import set_receiver_room

    if (room is None) != no_room:
        raise RadiofixError("give either --room NAME or --no-room")
    with where.open() as store:
        known = {*store.health.receivers(), *store.receiver_rooms.all()}
        floor, room = set_receiver_room(store, name, room, floor)
    typer.echo(f"{name} is in {room or 'no room'}{f' on floor {floor}' if room and floor else ''}.")
    if transmitter_id(name) not in known:
        near = near_match(name, known)
        advice = f'did you mean "{near}"?' if near else "see `receiver list`."
        typer.echo(f"No receiver of that name has reported yet; {advice}", err=True)


@app.command()
def reset(name: NameArgument, where: SiteOptions) -> None:
    """Go back to the room that a receiver reports. One that is gone loses its room."""
    with where.open() as store:
        if not store.receiver_rooms.reset(name):
            raise unknown("receiver with a room", name, store.receiver_rooms.all())
    typer.echo(f"Reset {name}.")
