"""The options of the commands that run the secured broker."""

from typing import Annotated

import typer

_PANEL = "Serving other machines"

BindOption = Annotated[
    str | None,
    typer.Option(
        "--bind",
        metavar="ADDRESS",
        help="The address that Mosquitto listens on. By default, every IPv4 address.",
        rich_help_panel=_PANEL,
    ),
]
HostnameOption = Annotated[
    list[str] | None,
    typer.Option(
        "--hostname",
        metavar="NAME",
        help="A name that clients use for the broker, for its certificate. May be repeated.",
        rich_help_panel=_PANEL,
    ),
]
