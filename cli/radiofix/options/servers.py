"""The options of the commands that run servers."""

from typing import Annotated

import typer

_PANEL = "Serving other machines"

MqttPortOption = Annotated[
    int | None,
    typer.Option(
        "--mqtt-port",
        min=0,
        max=65_535,
        metavar="N",
        help="The broker's port; 0 takes a free one. By default 1883, or 8883 with TLS.",
    ),
]
HttpPortOption = Annotated[
    int,
    typer.Option(
        "--http-port",
        min=0,
        max=65_535,
        metavar="N",
        help="The dashboard's port; 0 takes a free one.",
    ),
]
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
HomeAssistantOption = Annotated[
    bool, typer.Option("--home-assistant", help="Announce devices and zones to Home Assistant.")
]
HistoryDaysOption = Annotated[
    float, typer.Option(min=0, metavar="DAYS", help="Keep history this long; 0 keeps none.")
]
