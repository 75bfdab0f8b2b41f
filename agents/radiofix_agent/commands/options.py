"""The groups of options that say which radio to use and which site to reach."""

import socket
import threading
from dataclasses import dataclass
from functools import partial
from typing import Annotated
from urllib.parse import unquote

import typer

from radiofix_agent.radio import Radio
from radiofix_agent.scanners import SCANNERS, best_scanner, open_scanner
from radiofix_agent.scanners.base import Settings
from radiofix_agent.scanners.channels import parse_channels
from radiofix_broker.address import DEFAULT_URL, Broker
from radiofix_broker.options import (
    DEFAULT_SITE,
    BrokerOption,
    CaFileOption,
    PasswordFileOption,
    SiteOption,
    UsernameOption,
)
from radiofix_schemas.names import check_name

DEFAULT_INTERVAL = 2.0

_radio_option = partial(typer.Option, rich_help_panel="Radio")

IntervalOption = Annotated[
    float,
    _radio_option(
        "--interval", metavar="SECONDS", min=0.01, max=86_400, help="From one scan to the next."
    ),
]
DeviceOption = Annotated[
    str | None,
    typer.Option(
        "--device", metavar="NAME", help="This device's name. By default its login or host name."
    ),
]


@dataclass(frozen=True)
class RadioOptions:
    """Which radio to use, and how."""

    scanner: Annotated[
        str | None,
        _radio_option(
            metavar="NAME", help=f"{', '.join(SCANNERS)}. By default, this machine's for Wi-Fi."
        ),
    ] = None
    interface: Annotated[
        str | None, _radio_option(metavar="NAME", help="Such as wlan1 or hci1, if not the first.")
    ] = None
    channels: Annotated[
        str | None, _radio_option(metavar="LIST", help="Numbers or MHz, such as 1,6,11,5975.")
    ] = None
    cache_only: Annotated[
        bool, _radio_option("--cache-only", help="Start no scans; read the system's own.")
    ] = False
    max_age: Annotated[
        float, _radio_option(metavar="SECONDS", min=0, help="Drop readings older than this.")
    ] = Settings.max_age

    def open(self, interval: float, stop: threading.Event) -> Radio:
        """The radio, for a `with` block."""
        settings = Settings(
            interface=self.interface,
            frequencies=parse_channels(self.channels or ""),
            cache_only=self.cache_only,
            max_age=self.max_age,
        )
        name = self.scanner or best_scanner()
        return Radio(name, open_scanner(name, settings), interval, stop)


@dataclass(frozen=True)
class LinkOptions:
    """The site, its broker and the login."""

    broker: BrokerOption = DEFAULT_URL
    username: UsernameOption = None
    password_file: PasswordFileOption = None
    ca_file: CaFileOption = None
    site: SiteOption = DEFAULT_SITE

    def address(self) -> Broker:
        """The broker with its login."""
        return Broker.from_url(self.broker, self.username, self.password_file, self.ca_file)

    def name(self, chosen: str | None) -> str:
        """The name to publish under. A broker's ACL usually ties it to the login."""
        if chosen is None:
            login = unquote((self.address().username or "").partition("@")[0])  # NAME[@SITE]
            chosen = login or socket.gethostname().partition(".")[0]
        return check_name(chosen, "device")
