"""Where a broker is, and how to log in to it."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from radiofix_schemas.errors import RadiofixError

DEFAULT_URL = "mqtt://127.0.0.1:1883"
_PORTS = {"mqtt": 1883, "mqtts": 8883}


class BrokerError(RadiofixError):
    """The broker cannot be reached or used."""


class RefusedError(BrokerError):
    """The login or the broker's certificate was refused, so trying again will not help."""


@dataclass(frozen=True, kw_only=True)
class Broker:
    """A broker's address and login. As text it is the URL, without the login."""

    host: str
    port: int
    tls: bool = False
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: Path | None = None

    @classmethod
    def from_url(
        cls,
        url: str = DEFAULT_URL,
        username: str | None = None,
        password_file: Path | str | None = None,
        ca_file: Path | str | None = None,
        *,
        password: str | None = None,
    ) -> Self:
        """Read `mqtt://host[:port]` or `mqtts://host[:port]`, and the options of a login."""
        advice = "a broker's URL is mqtt://HOST[:PORT], or mqtts://HOST[:PORT] for TLS"
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            raise BrokerError(advice) from None
        if parts.scheme not in _PORTS or not parts.hostname:
            raise BrokerError(advice)
        if ca_file and parts.scheme != "mqtts":
            raise BrokerError("--ca-file is for TLS, which needs an mqtts:// URL")
        if password_file:
            password = Path(password_file).read_text("utf-8-sig", errors="replace").rstrip("\r\n")
        username = username or unquote(parts.username or "") or None
        password = password or unquote(parts.password or "") or None
        if password and not username:
            raise BrokerError("a password needs a user name: add --username")
        return cls(
            host=parts.hostname,
            port=port or _PORTS[parts.scheme],
            tls=parts.scheme == "mqtts",
            username=username,
            password=password,
            ca_file=Path(ca_file) if ca_file else None,
        )

    def tls_context(self) -> ssl.SSLContext:
        """Trusts the CA file, or else the system's authorities."""
        try:
            return ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            garbled = isinstance(error, ssl.SSLError)
            cause = "it holds no certificate in PEM form" if garbled else error.strerror
            raise RefusedError(f"cannot use --ca-file {self.ca_file}: {cause}") from error

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"
