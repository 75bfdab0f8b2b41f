"""`radiofix device`: choose which of the devices that receivers hear are tracked."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from radiofix.options import reading
from radiofix.options.store import SiteOptions
from radiofix_broker.client.discovery import discover as discover_devices
from radiofix_broker.commands import App, LinkOptions, stop_on_signal
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.messages import DeviceKind
from radiofix_schemas.spreadsheet import write_csv
from radiofix_site.enrolment import enrol, unenrol

app = App(help="Enrol the tags and phones that receivers may track.")

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="What it is tracked as.")]
ExactOption = Annotated[bool, typer.Option("--exact", help="Take ids that look mistyped, too.")]


@app.command()
def discover(
    link: LinkOptions,
    seconds: Annotated[float, typer.Option(min=0, max=3600, help="How long to listen.")] = 15,
    limit: Annotated[int, typer.Option(min=1, help="How many devices to show.")] = 20,
) -> None:
    """Show what the receivers hear, strongest first. Hold a tag next to one to find its id."""
    typer.echo(f"Listening for {seconds:g} s...", err=True)
    found = discover_devices(link.address(), link.site, limit, seconds, stop_on_signal())
    if not found:
        raise RadiofixError(
            "no receiver reported a device: check that `radiofix bridge` or `radiofix agent"
            " --receiver` runs for this site, and that this login is a surveyor's"
        )
    width = max(len(nearby.id) for nearby in found)
    for rssi, device, receiver in found:
        typer.echo(f"{device:{width}}  {rssi:4.0f} dBm at {receiver}")
    typer.echo("Track one with `radiofix device add NAME ID`.", err=True)


@app.command()
def add(
    name: NameArgument,
    ids: Annotated[
        list[str], typer.Argument(metavar="ID...", help="From `discover`, or a MAC or irk: id.")
    ],
    where: SiteOptions,
    kind: Annotated[
        DeviceKind | None, typer.Option(help="A thing occupies no room. At first, person.")
    ] = None,
    exact: ExactOption = False,
) -> None:
    """Track a device under a name."""
    with where.open() as store:
        enrol(store, [(name, text) for text in ids], exact=exact, kind=kind)
    typer.echo(f"Enrolled {name}.")


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table of name and id.")],
    where: SiteOptions,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME", help="The column that holds name or id. May be repeated."
        ),
    ] = None,
    ignore: reading.IgnoreOption = None,
    sheet: reading.SheetOption = None,
    no_header: reading.NoHeaderOption = False,
    exact: ExactOption = False,
) -> None:
    """Enrol all the devices in a CSV or xlsx file, or none if a row is wrong."""
    from radiofix_estimator.surveys import Hints, read_devices

    hints = Hints(reading.parse_columns(column), ignore or (), sheet=sheet, header=not no_header)
    pairs = read_devices(file, hints, reading.tell, exact=exact)
    with where.open() as store:
        enrol(store, pairs, exact=exact)
    typer.echo(f"Devices enrolled: {len(dict(pairs))}.")


@app.command("list")
def list_(where: SiteOptions) -> None:
    """Print the enrolled devices, as the CSV that `import` reads."""
    with where.open() as store:
        rows = sorted((name, identity) for identity, name in store.enrolment.names().items())
    write_csv(sys.stdout, [("name", "id"), *rows])


@app.command()
def remove(name: NameArgument, where: SiteOptions) -> None:
    """Stop tracking a device."""
    with where.open() as store:
        unenrol(store, name)
    typer.echo(f"Removed {name}. To erase where it has been, use `radiofix forget`.")
