"""Who may reach the dashboard: this machine, a login over HTTPS, or Home Assistant's ingress."""

import ipaddress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import HttpUrl, ValidationError

from radiofix_dashboard.provider import Provider
from radiofix_schemas.errors import RadiofixError

COOKIE = "__Host-radiofix"  # the prefix keeps neighbouring hosts from setting it


@dataclass(frozen=True, kw_only=True)
class Access:
    """No `urls`: loopback only, with no login. `urls` but no certificate: a proxy ends TLS."""

    urls: tuple[str, ...] = ()  # the https:// addresses that people type
    cert_file: Path | None = None
    key_file: Path | None = None
    ingress: str | None = None  # the one client, which has checked its own users' logins
    provider: Provider | None = None

    @property
    def public(self) -> bool:
        """Whether it requires HTTPS and a login."""
        return bool(self.urls)

    @cached_property
    def origins(self) -> frozenset[str]:
        """The addresses as browsers spell them in an Origin header."""
        return frozenset(map(_origin, self.urls))

    @cached_property
    def hosts(self) -> frozenset[str | None]:
        """The names that a Host header may hold. A proxy may change the port."""
        return frozenset(urlsplit(origin).hostname for origin in self.origins)

    @cached_property
    def cookie(self) -> str:
        """The name of the session's cookie. Browsers share cookies among all ports of a host."""
        ports = sorted({urlsplit(origin).port or 0 for origin in self.origins} - {0})
        return "-".join([COOKIE, *map(str, ports)])

    def origin_of(self, host: str) -> str:
        """The address that a Host header stands for."""
        own = f"https://{host.lower()}"
        alike = (one for one in self.origins if urlsplit(one).hostname == urlsplit(own).hostname)
        return own if own in self.origins else min(alike)

    def check(self, address: str) -> None:
        """Refuse to serve from this address unless it is safe."""
        if bool(self.cert_file) != bool(self.key_file):
            raise RadiofixError("--cert-file and --key-file come together")
        if not self.origins and (self.cert_file or not (self.ingress or is_loopback(address))):
            raise RadiofixError(
                "beyond this machine the dashboard needs HTTPS and a login: give its address as"
                " --public-url https://NAME, with --cert-file and --key-file unless a proxy"
                " serves HTTPS in front of it"
            )
        if self.provider:
            self._check_issuer(self.provider.issuer)

    def _check_issuer(self, issuer: str) -> None:
        if not self.public:
            raise RadiofixError("--oidc-issuer goes with --public-url, which turns logins on")
        try:
            url = HttpUrl(issuer)
        except ValidationError:
            url = None
        if not url or url.username or not (url.scheme == "https" or is_loopback(url.host)):
            raise RadiofixError("--oidc-issuer must be an https:// address, with no login in it")


def is_loopback(host: str | None) -> bool:
    """Whether a name or address can only mean this machine."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _origin(text: str) -> str:
    advice = f"--public-url must be https://NAME or https://NAME:PORT, not {text!r}"
    try:
        url = HttpUrl(text)
    except ValidationError:
        raise RadiofixError(advice) from None
    origin = f"https://{url.host}" + ("" if url.port == 443 else f":{url.port}")
    if str(url) != f"{origin}/":
        raise RadiofixError(advice)
    return origin
