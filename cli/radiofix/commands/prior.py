"""`radiofix prior`: where each device tends to be."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.options.reading import DecimalOption, SheetOption, tell
from radiofix.options.store import SiteOptions
from radiofix_broker.commands import App
from radiofix_schemas.errors import RadiofixError, unknown

app = App(help="Tell workers where each device tends to be.")


@app.command("set")
def set_(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A table of room,weight or x,y,radius,weight.")
    ],
    where: SiteOptions,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose it is, if the table does not say.")
    ] = None,
    sheet: SheetOption = None,
    decimal: DecimalOption = None,
) -> None:
    """Replace the priors of the devices in a table."""
    from radiofix_estimator.surveys import Hints, read_priors
    from radiofix_site.plans.description import set_priors

    priors = read_priors(file, Hints(sheet=sheet, decimal=decimal), tell)
    if "" in priors:
        if not device:
            raise RadiofixError(f"{file} has rows without a device: name one with --device")
        if device in priors:
            raise RadiofixError(f"{file} has rows for {device}, and others: name a device in each")
        priors[device] = priors.pop("")
    elif device and device not in priors:
        raise RadiofixError(f"{file} names a device in every row: leave out --device")
    with where.open() as store:
        checked = set_priors(store, priors)
    typer.echo(f"Set the prior of {', '.join(priors)}.")
    if not checked:
        tell("The site has no model yet, so the names of rooms and floors could not be checked.")


@app.command("list")
def list_(where: SiteOptions) -> None:
    """Show each device's prior."""
    with where.open() as store:
        for device, prior in sorted(store.priors.all().items()):
            weights = [f"{room.room} × {room.weight:g}" for room in prior.rooms]
            weights += [
                f"{p.radius:g} m about ({p.x:g}, {p.y:g}) × {p.weight:g}" for p in prior.places
            ]
            typer.echo(f"{device}: {', '.join(weights)}")


@app.command()
def clear(device: Annotated[str, typer.Argument(metavar="DEVICE")], where: SiteOptions) -> None:
    """Remove a device's prior."""
    with where.open() as store:
        if device not in (priors := store.priors.all()):
            raise unknown("device with a prior", device, priors)
        store.priors.put({device: None})
    typer.echo(f"Cleared the prior of {device}.")
