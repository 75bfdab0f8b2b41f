"""The options of every command that talks to a broker. Pass them to `Broker.from_url`."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix_schemas.names import check_name

DEFAULT_SITE = "default"
_PANEL = "Broker"


def _site(name: str) -> str:
    return check_name(name, "site")


SiteOption = Annotated[str, typer.Option("--site", parser=_site, metavar="NAME", help="The site.")]
BrokerOption = Annotated[
    str,
    typer.Option(
        "--broker", metavar="URL", help="mqtt://HOST or mqtts://HOST.", rich_help_panel=_PANEL
    ),
]
UsernameOption = Annotated[
    str | None,
    typer.Option("--username", metavar="NAME", help="The login.", rich_help_panel=_PANEL),
]
PasswordFileOption = Annotated[
    Path | None,
    typer.Option(
        "--password-file",
        metavar="FILE",
        help="A file that holds the login's password.",
        rich_help_panel=_PANEL,
    ),
]
CaFileOption = Annotated[
    Path | None,
    typer.Option(
        "--ca-file",
        metavar="FILE",
        help="The authority that signed the broker's certificate.",
        rich_help_panel=_PANEL,
    ),
]
