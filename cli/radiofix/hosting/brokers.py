"""The three brokers that `radiofix up` can work with, behind one interface."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from radiofix_broker.mqtt import Broker, Connection

if TYPE_CHECKING:
    from radiofix_broker.hosting.mosquitto.server import SecuredBroker


@dataclass(frozen=True)
class SiteBroker:
    """A broker that runs inside the block of `running`, and how each service logs in to it."""

    running: AbstractContextManager[object]
    address: Broker
    worker: Broker
    dashboard: Broker
    bridge: Broker
    lan: "SecuredBroker | None" = None


def embedded(port: int | None) -> SiteBroker:
    """amqtt, for this machine only."""
    from radiofix_broker.hosting.embedded import EmbeddedBroker

    server = EmbeddedBroker(Broker.from_url().port if port is None else port)
    return _with_one_login(server, server.address)


def users_own(address: Broker) -> SiteBroker:
    """A broker that is running already. Its login is tried now, before any long fit."""
    Connection(address).start().close()
    return _with_one_login(nullcontext(), address)


def secured(
    data_dir: Path, site: str, port: int | None, bind: str | None, hostnames: Sequence[str]
) -> SiteBroker:
    """Mosquitto, with a login for each service that lasts until the next start."""
    from radiofix_broker.hosting.mosquitto.logins import Login
    from radiofix_broker.hosting.mosquitto.roles import Role
    from radiofix_broker.hosting.mosquitto.server import SecuredBroker

    server = SecuredBroker(data_dir, port, bind, hostnames)
    worker, dashboard, bridge = (
        server.admit(Login(site=site, name=f"up-{role}", role=role))
        for role in (Role.WORKER, Role.DASHBOARD, Role.BRIDGE)
    )
    return SiteBroker(server, server.address, worker, dashboard, bridge, lan=server)


def _with_one_login(running: AbstractContextManager[object], address: Broker) -> SiteBroker:
    return SiteBroker(running, address, worker=address, dashboard=address, bridge=address)
