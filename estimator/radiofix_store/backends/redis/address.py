"""What a Redis URL says."""

from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from redis.connection import parse_url

from radiofix_store.backends.base import StoreError

_PORT, _SENTINEL_PORT = 6379, 26379
_FORM = "redis://[USER:PASSWORD@]HOST[:PORT][/DB]"
_SENTINEL_FORM = (
    "redis+sentinel://[USER:PASSWORD@]HOST[:PORT][,HOST[:PORT]...]/SERVICE[/DB]"
    "[?sentinel_password=PASSWORD]"
)

Host = tuple[str, int]


class Address(NamedTuple):
    """Only `name` may be shown."""

    name: str  # the URL without its logins and options
    hosts: list[Host]  # a server, nodes of a cluster, or sentinels
    options: dict[str, Any]  # for redis-py's connections to the servers that hold data
    service: str | None  # what the sentinels call the primary
    sentinel_login: dict[str, str]


def parse_address(url: str) -> Address:
    """Read a `redis[s]://` or `redis[s]+sentinel://` URL."""
    sentinel = url.partition("://")[0].endswith("+sentinel")
    try:
        return _parse(url, sentinel=sentinel)
    except ValueError:  # its text may quote a password
        form = _SENTINEL_FORM if sentinel else _FORM
        raise StoreError(
            f"a Redis URL is {form}, with special characters percent-encoded"
        ) from None


def _parse(url: str, *, sentinel: bool) -> Address:
    parts = urlsplit(url)
    login, _, hosts = parts.netloc.rpartition("@")
    query = dict(pair.split("=", 1) for pair in parts.query.split("&") if pair)
    service, database, sentinel_login = None, parts.path.strip("/"), {}
    if sentinel:
        service, _, database = database.partition("/")
        for field in ("username", "password"):
            if value := query.pop(f"sentinel_{field}", None):
                sentinel_login[field] = unquote(value)
    # A bare / ? or # in a password ends the host early, and would put the rest in the name.
    cut_short = "#" in url or "@" in parts.path + "".join(query)
    if cut_short or service == "" or not (database or "0").isdecimal():
        raise ValueError
    rest = "&".join(map("=".join, query.items()))
    options = parse_url(f"{parts.scheme.removesuffix('+sentinel')}://{login}@/{database}?{rest}")  # type: ignore[no-untyped-call]
    if options.pop("connection_class", None):
        options["ssl"] = True
    port = _SENTINEL_PORT if sentinel else _PORT
    each = [urlsplit(f"//{host}") for host in hosts.split(",")]
    return Address(
        f"{parts.scheme}://{hosts}{parts.path}",
        [(one.hostname or "localhost", one.port or port) for one in each],
        options,
        service and unquote(service),
        sentinel_login,
    )
