"""`radiofix plan`: the error to expect of radios as they are placed, and where to put more."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix_schemas.errors import RadiofixError


def plan(
    site_file: Annotated[
        Path, typer.Argument(metavar="SITE_FILE", help="From `radiofix site export`.")
    ],
    add: Annotated[
        int,
        typer.Option(metavar="N", min=0, help="Say where N more on each floor would help most."),
    ] = 0,
) -> None:
    """Say what error to expect of a site's receivers or access points, with no survey."""
    from radiofix_estimator.core.site_checks import check_site
    from radiofix_schemas.site import read_site_file
    from radiofix_site.modelling.placement import MAX_ADDED, plan_floor

    if add > MAX_ADDED:
        raise RadiofixError(f"--add takes at most {MAX_ADDED}")
    site = read_site_file(site_file).site
    check_site(site, {}, ())
    plans = [(floor, plan_floor(floor, add)) for floor in site.floors]
    if not any(one.cells for _, one in plans):
        raise RadiofixError(
            f"nothing in {site_file} tells how far a floor extends",
            hint="draw its rooms, or place some radios",
        )
    for floor, one in plans:
        if not one.cells:
            typer.echo(f"Floor {floor.name}: draw its rooms, or place some radios.")
            continue
        count, (x, y, worst) = len(floor.transmitters), max(one.cells, key=lambda cell: cell[2])
        typer.echo(f"Floor {floor.name}: {count} placed; expect a mean error of {one.error:.1f} m.")
        if one.caveat:
            typer.echo(f"  {one.caveat}")
        if one.added:
            places = ", ".join("({:.1f}, {:.1f})".format(*at) for at in one.added)
            typer.echo(f"  With {add} more, at {places}, expect {one.error_after:.1f} m.")
        typer.echo(f"  It is {'then ' * bool(add)}worst near ({x:.1f}, {y:.1f}), at {worst:.1f} m.")
