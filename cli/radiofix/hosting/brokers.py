"""The three brokers that `radiofix up` can work with, behind one interface."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

import typer

from radiofix_agent.bridge.report import Source
from radiofix_broker.commands.running import stopping_on_signal
from radiofix_broker.hosting.embedded_process import EmbeddedProcess
from radiofix_broker.mqtt import Broker, wait_for_broker
from radiofix_schemas.errors import RadiofixError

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
    embedded: EmbeddedProcess | None = None

    def stop_lan(self) -> None:
        """Stop Mosquitto before the worker, which then stores the last scans that it accepted."""
        if self.lan:
            logging.getLogger("radiofix_broker.mqtt").setLevel(logging.ERROR)  # the loss is meant
            self.lan.stop()


def embedded(port: int | None) -> SiteBroker:
    """amqtt, for this machine only. It holds scans back while the worker is not subscribed."""
    server = EmbeddedProcess(Broker.from_url().port if port is None else port)
    address = server.address
    return SiteBroker(server, address, server.worker, address, address, embedded=server)


def users_own(address: Broker) -> SiteBroker:
    """A broker that the user runs. It is waited for and its login tried now, before any fit."""
    with stopping_on_signal() as stop:
        if not wait_for_broker(address, stop):
            raise typer.Exit
    return SiteBroker(nullcontext(), address, address, address, address)


def secured(server: "SecuredBroker", site: str) -> SiteBroker:
    """Mosquitto, with a login for each service that lasts until the next start."""
    from radiofix_broker.hosting.mosquitto.logins import Login
    from radiofix_broker.hosting.mosquitto.roles import Role

    worker, dashboard, bridge = (
        server.admit(Login(site=site, name=f"up-{role}", role=role))
        for role in (Role.WORKER, Role.DASHBOARD, Role.BRIDGE)
    )
    return SiteBroker(server, server.address, worker, dashboard, bridge, lan=server)


def check_mapped_topics(mappings: Sequence[Source]) -> None:
    """Refuse a mapping whose topic the secured broker would deliver nothing on."""
    from radiofix_broker.hosting.mosquitto.logins import role_rules

    allowed = tuple(one[:-1] for one in role_rules()["bridge"]["read"] if one.endswith("/#"))
    for source in mappings:
        if not source.filters[0].startswith(allowed):
            raise RadiofixError(
                f"under --lan no gateway may publish on {source.filters[0]}: have it, and the"
                f" mapping {source.name}, use a topic that starts with gateways/"
            )
