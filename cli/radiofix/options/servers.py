"""The options of the commands that run servers."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from radiofix_schemas.errors import RadiofixError

if TYPE_CHECKING:
    from radiofix_broker.hosting.mosquitto.server import SecuredBroker

_port = partial(typer.Option, min=0, max=65_535, metavar="N")
lan_option = partial(typer.Option, rich_help_panel="Serving other machines")

MqttPortOption = Annotated[
    int | None,
    _port(help="The broker's port; 0 takes a free one. By default 1883, or 8883 with TLS."),
]
HttpPortOption = Annotated[int, _port(help="The dashboard's port; 0 takes a free one.")]


@dataclass(frozen=True)
class LanOptions:
    """How Mosquitto serves other machines."""

    bind: Annotated[
        str | None,
        lan_option(
            metavar="ADDRESS", help="Where Mosquitto listens. By default, every IPv4 address."
        ),
    ] = None
    hostname: Annotated[
        list[str] | None,
        lan_option(metavar="NAME", help="A name for the broker's certificate. May be repeated."),
    ] = None
    plain_port: Annotated[
        int | None,
        lan_option(
            min=0,
            max=65_535,
            metavar="N",
            help="Also listen here with no TLS, for the roles plain-gateway and plain-phone alone.",
        ),
    ] = None
    cert_file: Annotated[
        Path | None,
        lan_option(metavar="FILE", help="A public certificate with its chain, which phones need."),
    ] = None
    key_file: Annotated[Path | None, lan_option(metavar="FILE", help="Its private key.")] = None

    def refuse(self) -> None:
        """Raise if any was given."""
        if self != LanOptions():
            raise RadiofixError("--bind, --hostname, --plain-port and --cert-file go with --lan")

    def broker(self, data_dir: Path, port: int | None) -> "SecuredBroker":
        """Mosquitto, for a `with` block."""
        from radiofix_broker.hosting.mosquitto.public_certificate import PublicCertificate
        from radiofix_broker.hosting.mosquitto.server import SecuredBroker

        if bool(self.cert_file) != bool(self.key_file):
            raise RadiofixError("--cert-file and --key-file come together")
        public = None
        if self.cert_file and self.key_file:
            public = PublicCertificate(self.cert_file, self.key_file)
        return SecuredBroker(
            data_dir, port, self.bind, self.hostname or (), self.plain_port, public
        )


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
