"""The options of the commands that run servers."""

from functools import partial
from typing import Annotated

import typer

_port = partial(typer.Option, min=0, max=65_535, metavar="N")
lan_option = partial(typer.Option, rich_help_panel="Serving other machines")

MqttPortOption = Annotated[
    int | None,
    _port(help="The broker's port; 0 takes a free one. By default 1883, or 8883 with TLS."),
]
HttpPortOption = Annotated[int, _port(help="The dashboard's port; 0 takes a free one.")]
BindOption = Annotated[
    str | None,
    lan_option(metavar="ADDRESS", help="Where Mosquitto listens. By default, every IPv4 address."),
]
HostnameOption = Annotated[
    list[str] | None,
    lan_option(metavar="NAME", help="A name for the broker's certificate. May be repeated."),
]
PlainPortOption = Annotated[
    int | None,
    lan_option(
        min=0,
        max=65_535,
        metavar="N",
        help="Also listen here with no TLS, for logins of the role plain-gateway alone.",
    ),
]
remembered = partial(
    typer.Option, show_default=False, rich_help_panel="Settings, which the site remembers"
)
HomeAssistantOption = Annotated[
    bool | None,
    remembered(
        "--home-assistant/--no-home-assistant", help="Announce devices and zones to Home Assistant."
    ),
]
HistoryDaysOption = Annotated[
    float | None,
    remembered(min=0, metavar="DAYS", help="Keep history this long; 0 keeps none. At first 7."),
]
HistoryOption = Annotated[
    str | None,
    remembered(metavar="URL", help="Keep history in postgresql://HOST/NAME or sqlite:///FILE."),
]


def given(**options: object) -> dict[str, object]:
    """The settings among these options that were given, checked and under their stored names."""
    from radiofix_site.settings import checked

    return checked(
        {n.replace("_", "-"): value for n, value in options.items() if value is not None}
    )
