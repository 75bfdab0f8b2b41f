"""A webhook, and the addresses that none may have."""

import base64
import secrets
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, HttpUrl, ValidationError

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.names import Name

MAX_WEBHOOKS = 20
SECRET_PREFIX = "whsec_"  # noqa: S105
_METADATA = {ip_address("fd00:ec2::254"), ip_address("100.100.100.200")}  # AWS's and Alibaba's
_NAT64 = ip_network("64:ff9b::/96")


class ForbiddenAddressError(RadiofixError, ValueError):
    """Clouds hand out a machine's credentials on such addresses."""


def check_address(address: IPv4Address | IPv6Address) -> None:
    """Refuse a link-local address, however it is written, and one that is no single host's."""
    if isinstance(address, IPv6Address):
        embedded = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped
        address = embedded or address
    if address.is_link_local or address in _METADATA:
        raise ForbiddenAddressError(
            f"{address} is link-local or a metadata service, and is refused"
        )
    if address.is_multicast or address.is_unspecified:
        raise ForbiddenAddressError(f"{address} is not the address of one host")


def _url(text: str) -> str:
    try:
        url = HttpUrl(text)  # which also rewrites an IPv4 address given in octal or as one number
    except ValidationError:
        raise ValueError("give https://HOST/PATH or http://HOST/PATH") from None
    address = None
    with suppress(ValueError):  # a name is checked each time that it is resolved
        address = ip_address((url.host or "").strip("[]"))
    if address:
        check_address(address)
    return str(url)


def new_secret() -> str:
    """A key to sign posts with."""
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


class Endpoint(BaseModel, frozen=True):
    """Where a site's alerts are posted."""

    name: Name
    url: Annotated[str, AfterValidator(_url)]
    events: bool = Field(default=False, description="Post every event too")


class Webhook(Endpoint, frozen=True):
    """As it is stored."""

    v: Literal[1] = 1
    secret: str = Field(default_factory=new_secret, repr=False)
    former_secret: str | None = Field(default=None, repr=False)
    former_until: float = 0.0  # the Unix time until which that signs posts too
    disabled: bool = False  # it has answered 410 Gone, or is `copied`
    copied: bool = False  # it came with another site's backup, and has not been turned on

    def secrets(self, now: float) -> list[str]:
        """Those that sign a post."""
        former = self.former_secret if now < self.former_until else None
        return [self.secret, former] if former else [self.secret]
