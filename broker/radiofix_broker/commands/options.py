"""The options of every command that talks to a broker."""

import socket
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

import typer

from radiofix_broker.mqtt import Broker
from radiofix_broker.mqtt.address import DEFAULT_URL
from radiofix_schemas.names import check_name

DEFAULT_SITE = "default"


def _site(name: str) -> str:
    return check_name(name, "site")


SiteOption = Annotated[str, typer.Option("--site", parser=_site, metavar="NAME", help="The site.")]
_option = partial(typer.Option, rich_help_panel="Broker")


@dataclass(frozen=True)
class LoginOptions:
    """How to log in to a broker."""

    username: Annotated[str | None, _option(metavar="NAME", help="The login.")] = None
    password_file: Annotated[
        Path | None, _option(metavar="FILE", help="A file that holds the login's password.")
    ] = None
    ca_file: Annotated[
        Path | None,
        _option(metavar="FILE", help="The authority that signed the broker's certificate."),
    ] = None

    def at(self, url: str) -> Broker:
        """The broker at a URL, with this login."""
        return Broker.from_url(url, self.username, self.password_file, self.ca_file)


@dataclass(frozen=True)
class BrokerOptions(LoginOptions):
    """A broker and the login."""

    broker: Annotated[str, _option(metavar="URL", help="mqtt://HOST or mqtts://HOST.")] = (
        DEFAULT_URL
    )

    def address(self) -> Broker:
        """The broker with its login."""
        return self.at(self.broker)


@dataclass(frozen=True)
class LinkOptions(BrokerOptions):
    """A site, its broker and the login."""

    site: SiteOption = DEFAULT_SITE

    def name(self, chosen: str | None) -> str:
        """The name to publish under. A broker's ACL usually ties it to the login."""
        if chosen is None:
            login = unquote((self.address().username or "").partition("@")[0])  # NAME[@SITE]
            chosen = login or socket.gethostname().partition(".")[0]
        return check_name(chosen, "device")
