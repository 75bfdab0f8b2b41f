"""The options that tell a fit about the building."""

from pathlib import Path
from typing import Annotated

import typer

SiteFileOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="The site's drawn rooms, walkable areas and transmitters' positions."
    ),
]
PositionsOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A table of id,x,y,floor for transmitters or receivers. It wins over the site file.",
    ),
]
