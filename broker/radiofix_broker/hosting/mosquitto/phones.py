"""What a phone's app is told in order to use its login."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from radiofix_broker.hosting.mosquitto.logins import Login
from radiofix_broker.hosting.mosquitto.public_certificate import is_public
from radiofix_broker.hosting.mosquitto.roles import Role
from radiofix_broker.hosting.mosquitto.server import last_address, last_plain_address
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.topics import phone_prefix

if TYPE_CHECKING:
    import segno

UNTRUSTED = (
    "Phones' apps trust only public certificates, and this broker has its own. Start it with"
    " --cert-file and --key-file, or with --plain-port for logins of the role plain-phone."
)


class PhoneSettings(BaseModel):
    """The same for Network Survey and for Sensor Logger."""

    host: str
    port: int
    tls: bool
    username: str
    password: str = Field(repr=False)
    prefix: str = Field(description="Of its topics")
    warning: str | None = Field(description="Why the app will not connect yet")

    def qr_code(self) -> "segno.QRCode":
        """For Network Survey. It streams Wi-Fi alone, since a stream that is not named is off."""
        import segno

        settings = {
            "mqtt_host": self.host,
            "mqtt_port": self.port,
            "mqtt_tls": self.tls,
            "mqtt_client": self.username,
            "mqtt_username": self.username,
            "mqtt_password": self.password,
            "mqtt_topic_prefix": self.prefix,
            "wifi_stream_enabled": True,
        }
        return segno.make_qr(json.dumps(settings, separators=(",", ":")))


def phone_settings(folder: Path, login: Login, password: str) -> PhoneSettings:
    """For the broker of a folder, as it last ran."""
    address = last_plain_address(folder) if login.role == Role.PLAIN_PHONE else last_address(folder)
    if not address:
        raise RadiofixError("the broker has no listener without TLS: start it with --plain-port")
    return PhoneSettings(
        host=address.host,
        port=address.port,
        tls=address.tls,
        username=login.username,
        password=password,
        prefix=phone_prefix(login.site, login.name),
        warning=UNTRUSTED if address.tls and not is_public(folder) else None,
    )
