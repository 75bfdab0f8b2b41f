"""Where the dashboard listens, and who may open it."""

import socket
from typing import NamedTuple

from radiofix.hosting.brokers import SiteBroker
from radiofix_broker.hosting.ports import LOOPBACK, listen
from radiofix_dashboard.access import Access
from radiofix_dashboard.provider import Provider
from radiofix_store import Store


class Page(NamedTuple):
    """The dashboard's socket, its rules, and the address to open."""

    listener: socket.socket
    access: Access
    url: str


def local_page(port: int) -> Page:
    """For this machine alone, with no login."""
    listener = listen(LOOPBACK, port, "--http-port")
    return Page(listener, Access(), f"http://{LOOPBACK}:{listener.getsockname()[1]}")


def ingress_page(bind: str, port: int, client: str) -> Page:
    """For Home Assistant's ingress alone, which connects from `client`."""
    listener = listen(bind, port, "--http-port")
    return Page(listener, Access(ingress=client), f"http://{bind}:{listener.getsockname()[1]}")


def open_page(port: int, broker: SiteBroker, store: Store, provider: Provider | None) -> Page:
    """Serve the LAN, with Mosquitto's certificate, if anyone can sign in; else loopback."""
    if not (broker.lan and (provider or store.users.all())):
        return local_page(port)
    listener = listen(broker.lan.bind, port, "--http-port")
    urls = tuple(f"https://{host}:{listener.getsockname()[1]}" for host in broker.lan.hosts)
    access = Access(
        urls=urls, cert_file=broker.lan.cert_file, key_file=broker.lan.key_file, provider=provider
    )
    access.check(broker.lan.bind)
    return Page(listener, access, urls[0])
