"""The options that choose a radio and name the device."""

import threading
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import typer

from radiofix_agent.radio import Radio
from radiofix_agent.scanners import SCANNERS, best_scanner, open_scanner
from radiofix_agent.scanners.base import Settings
from radiofix_agent.scanners.channels import parse_channels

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
    steps: Annotated[
        bool, _radio_option("--steps", help="On Android, add moves from steps and the compass.")
    ] = False

    def open(self, interval: float, stop: threading.Event, *, receiver: bool = False) -> Radio:
        """The radio, for a `with` block. A `receiver` reports every id that may be enrolled."""
        settings = Settings(
            interface=self.interface,
            frequencies=parse_channels(self.channels or ""),
            cache_only=self.cache_only,
            max_age=self.max_age,
            beacon_addresses=receiver,
        )
        name = self.scanner or best_scanner()
        scanner, steps = open_scanner(name, settings), None
        if self.steps and not receiver:
            from radiofix_agent.scanners.termux_steps import TermuxSteps

            steps = TermuxSteps()
        return Radio(name, scanner, interval, stop, steps)
