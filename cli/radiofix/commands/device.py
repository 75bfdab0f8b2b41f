"""`radiofix device`: which of the devices that receivers hear are tracked, and what devices are."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from radiofix.options import reading
from radiofix.options.store import SiteOptions
from radiofix_broker.client.discovery import discover as discover_devices
from radiofix_broker.commands import App, LinkOptions, stop_on_signal
from radiofix_schemas.errors import RadiofixError, UnknownNameError
from radiofix_schemas.groups import Description, device_kind
from radiofix_schemas.spreadsheet import write_csv
from radiofix_site.devices.enrolment import enrol, enrol_one, unenrol
from radiofix_site.devices.groups import edit_device
from radiofix_site.devices.inventory import as_table, inventory
from radiofix_site.devices.renaming import rename_device

app = App(help="Enrol the tags and phones that receivers may track, and group devices.")

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="What it is tracked as.")]
ExactOption = Annotated[bool, typer.Option("--exact", help="Take ids that look mistyped, too.")]
KindOption = Annotated[str | None, typer.Option(metavar="person|asset", help="At first, person.")]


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
    kind: KindOption = None,
    group: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A group to join; repeat it for more.")
    ] = None,
    exact: ExactOption = False,
) -> None:
    """Track a device under a name, or give more addresses to one that has that name."""
    description = Description(device_kind(kind) if kind else None, group)
    with where.open() as store:
        typer.echo(enrol_one(store, name, ids, description, exact=exact))


@app.command("set")
def set_(
    name: NameArgument,
    where: SiteOptions,
    kind: KindOption = None,
    group: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Its groups from now on; repeat it for more."),
    ] = None,
    no_groups: Annotated[bool, typer.Option("--no-groups", help="Take it out of all.")] = False,
    field: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A free field; NAME= removes it. May be repeated."),
    ] = None,
    new: Annotated[bool, typer.Option("--new", help="Add one that has not scanned yet.")] = False,
) -> None:
    """Set the kind, groups or free fields of any device, enrolled or one that scans."""
    if not (kind or group or no_groups or field) or (group and no_groups):
        raise RadiofixError("give --kind, --field, or either --group or --no-groups")
    if not all("=" in text[1:] for text in field or ()):
        raise RadiofixError("give a field as NAME=VALUE, or as NAME= to remove it")
    changes = dict(text.split("=", 1) for text in field or ())
    groups = () if no_groups else group
    description = Description(device_kind(kind) if kind else None, groups, changes)
    with where.open() as store:
        try:
            facts = edit_device(store, name, description, new=new)
        except UnknownNameError as error:
            error.hint = "to add a device that has not scanned yet, pass --new"
            raise
        fields = store.device_facts.fields().get(name, {})
    free = "".join(f"; {key}={value}" for key, value in fields.items())
    typer.echo(f"{name}: {', '.join([facts.kind, *facts.groups])}{free}.")


@app.command()
def rename(
    name: NameArgument,
    new: Annotated[str, typer.Argument(metavar="NEW", help="What it is shown as from now on.")],
    where: SiteOptions,
) -> None:
    """Rename a device everywhere, in history too. Its addresses, groups and rules follow."""
    with where.open(create=False) as store:
        typer.echo(rename_device(store, name, new))


@app.command("import")
def import_(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A table of name, id, kind, groups and fields.")
    ],
    where: SiteOptions,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME",
            help="The column that holds name, id, kind or groups. May be repeated.",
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
    listed = read_devices(file, hints, reading.tell, exact=exact)
    with where.open() as store:
        outcomes = enrol(store, *listed, exact=exact, replace_groups=True)
    changes = list(filter(None, outcomes.values()))
    for change in changes:
        typer.echo(change)
    counts = {"changed": len(changes), "as they were": len(listed.descriptions) - len(outcomes)}
    rest = "".join(f"; {what}: {count}" for what, count in counts.items() if count)
    typer.echo(f"Devices enrolled: {len(outcomes) - len(changes)}{rest}.")


@app.command("list")
def list_(where: SiteOptions) -> None:
    """Print the CSV that `import` reads, with any kinds, groups, batteries and fields."""
    with where.open() as store:
        write_csv(sys.stdout, as_table(inventory(store)))


@app.command()
def remove(
    name: NameArgument,
    where: SiteOptions,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID...]", help="Remove only these addresses.")
    ] = None,
) -> None:
    """Stop tracking a device's tags. `radiofix forget` erases where it has been."""
    with where.open() as store:
        typer.echo(unenrol(store, name, ids or ()))
