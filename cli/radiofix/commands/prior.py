"""`radiofix prior`: where each device tends to be."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.options import DEFAULT_DATA_DIR, DataDirOption, StoreOption, open_site
from radiofix_broker.options import DEFAULT_SITE, SiteOption
from radiofix_schemas.errors import RadiofixError

app = typer.Typer(help="Tell workers where each device tends to be.", no_args_is_help=True)


@app.command("set")
def set_(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A table of room,weight or x,y,radius,weight.")
    ],
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose it is, if the table does not say.")
    ] = None,
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Replace the priors of the devices in a table."""
    from radiofix_estimator.surveys import read_priors

    priors = read_priors(file)
    if "" in priors:
        if not device:
            raise RadiofixError(f"{file} has rows without a device: name one with --device")
        priors[device] = priors.pop("")
    with open_site(store, data_dir, site) as opened:
        opened.priors.put(priors)
    typer.echo(f"Set the prior of {', '.join(priors)}.")


@app.command("list")
def list_(
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Show each device's prior."""
    with open_site(store, data_dir, site) as opened:
        for device, prior in sorted(opened.priors.all().items()):
            weights = [f"{room.room} × {room.weight:g}" for room in prior.rooms]
            weights += [
                f"{p.radius:g} m about ({p.x:g}, {p.y:g}) × {p.weight:g}" for p in prior.places
            ]
            typer.echo(f"{device}: {', '.join(weights)}")


@app.command()
def clear(
    device: Annotated[str, typer.Argument(metavar="DEVICE")],
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Remove a device's prior."""
    with open_site(store, data_dir, site) as opened:
        if device not in opened.priors.all():
            raise RadiofixError(f"{device!r} has no prior: see `radiofix prior list`")
        opened.priors.put({device: None})
    typer.echo(f"Cleared the prior of {device}.")
