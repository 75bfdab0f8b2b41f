"""`radiofix device`: choose which of the devices that receivers hear are tracked."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from radiofix.options import DEFAULT_DATA_DIR, DataDirOption, StoreOption, open_site
from radiofix_agent.commands.groups import with_option_groups
from radiofix_agent.commands.options import LinkOptions
from radiofix_agent.discovery import strongest_devices
from radiofix_broker.command_line import stop_on_signal
from radiofix_broker.options import DEFAULT_SITE, SiteOption
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.identities import device_id
from radiofix_schemas.names import check_name
from radiofix_schemas.spreadsheet import write_csv

if TYPE_CHECKING:
    from radiofix_store import Store

app = typer.Typer(help="Enrol the tags and phones that receivers may track.", no_args_is_help=True)

_NAME_COLUMNS = ("name", "device")
_ID_COLUMNS = ("id", "address", "mac", "macaddress", "deviceid")

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="What it is tracked as.")]


@app.command()
@with_option_groups
def discover(
    link: LinkOptions,
    seconds: Annotated[float, typer.Option(min=0, max=3600, help="How long to listen.")] = 15,
    limit: Annotated[int, typer.Option(min=1, help="How many devices to show.")] = 20,
) -> None:
    """Show what the receivers hear, strongest first. Hold a tag next to one to find its id."""
    typer.echo(f"Listening for {seconds:g} s...", err=True)
    found = strongest_devices(
        link.address(), link.site, count=limit, seconds=seconds, stop=stop_on_signal()
    )
    if not found:
        raise RadiofixError(
            "no receiver reported a device: check that `radiofix bridge` or `radiofix agent"
            " --receiver` runs for this site, and that this login is a surveyor's"
        )
    width = max(len(nearby.device) for nearby in found)
    for level, device, receiver in found:
        typer.echo(f"{device:{width}}  {level:4.0f} dBm at {receiver}")
    typer.echo("Track one with `radiofix device add NAME ID`.", err=True)


@app.command()
def add(
    name: NameArgument,
    ids: Annotated[
        list[str], typer.Argument(metavar="ID...", help="From `discover`, or a MAC or irk: id.")
    ],
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Track a device under a name."""
    with open_site(store, data_dir, site) as opened:
        _enrol(opened, [(name, device_id(text)) for text in ids])
    typer.echo(f"Enrolled {name}.")


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table of name and id.")],
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Enrol all the devices in a CSV or xlsx file, or none if a row is wrong."""
    from radiofix_estimator.surveys import read_table

    table = read_table(file, known={*_NAME_COLUMNS, *_ID_COLUMNS})
    names = table.texts(table.require(*_NAME_COLUMNS), check_name)
    ids = table.texts(table.require(*_ID_COLUMNS), device_id)
    rows = list(zip(names, ids, strict=True))
    for row, (name, identity) in enumerate(rows):
        if bool(name) != bool(identity):
            raise table.error(row, "a device needs both a name and an id")
    with open_site(store, data_dir, site) as opened:
        _enrol(opened, filter(all, rows))
    typer.echo(f"Devices enrolled: {len(set(names) - {''})}.")


@app.command("list")
def list_(
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Print the enrolled devices, as the CSV that `import` reads."""
    with open_site(store, data_dir, site) as opened:
        rows = sorted((name, identity) for identity, name in opened.enrolment.names().items())
    write_csv(sys.stdout, [("name", "id"), *rows])


@app.command()
def remove(
    name: NameArgument,
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Stop tracking a device."""
    with open_site(store, data_dir, site) as opened:
        if not opened.enrolment.remove(name):
            raise RadiofixError(f"{name!r} is not enrolled: see `radiofix device list`")
    typer.echo(f"Removed {name}. To erase where it has been, use `radiofix forget`.")


def _enrol(store: "Store", rows: Iterable[tuple[str, str]]) -> None:
    enrolled, added = store.enrolment.names(), {}
    for name, identity in rows:
        if enrolled.setdefault(identity, name) != name:
            raise RadiofixError(
                f"{identity} cannot be both {enrolled[identity]} and {name}; nothing was enrolled."
                " `radiofix device remove` frees an id"
            )
        added[identity] = name
    store.enrolment.add(added)
