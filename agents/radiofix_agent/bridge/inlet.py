"""Bridges the levels that are posted to the dashboard, once it has checked their token."""

import threading
import time
from contextlib import AbstractContextManager, ExitStack
from typing import Self

from radiofix_agent.bridge.relay import Relay
from radiofix_agent.bridge.service import FLUSH_SECONDS
from radiofix_agent.bridge.sources import SOURCES
from radiofix_broker.background import repeating
from radiofix_broker.client.statuses import HEARTBEAT_SECONDS
from radiofix_broker.mqtt import Broker, BrokerError, Connection, Message
from radiofix_broker.mqtt.connection import MAX_WAITING
from radiofix_schemas.ingest import HttpSource, Receipt
from radiofix_schemas.topics import every, phone_prefix


class Inlet(AbstractContextManager["Inlet"]):
    """Publishes posted messages as frames. It connects to the broker when the first comes."""

    def __init__(self, broker: Broker, site: str) -> None:
        self._broker, self._site = broker, site
        self._running, self._starting = ExitStack(), threading.Lock()
        self._link: tuple[Connection, Relay] | None = None
        self._refusal, self._refused_at = "", -float("inf")

    def __call__(self, name: HttpSource, sender: str, body: bytes) -> Receipt:
        """Pass a message on. Raises BrokerError if the sender should try again."""
        connection, relay = self._connected()
        if connection.problem or connection.backlog > MAX_WAITING // 10:
            raise connection.problem or BrokerError("the broker is not keeping up")
        if time.monotonic() - self._refused_at < 2 * HEARTBEAT_SECONDS:
            raise BrokerError(self._refusal)
        source = SOURCES[name]
        report = source.report(phone_prefix(self._site, sender).split("/"), body)
        old = relay.add(source, report, time.time())
        taken = len(report.sightings) + len(report.readings) + len(report.motions)
        return Receipt(taken=taken, old=old, skipped=dict(report.skipped))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def _connected(self) -> tuple[Connection, Relay]:
        with self._starting:
            if not self._link:
                connection = Connection(
                    self._broker, on_message=self._note, on_refused=self._refused
                )
                connection.subscribe(every(self._site, "status/agent"), optional=True)
                relay, enter = Relay(self._site, connection.publish), self._running.enter_context
                enter(connection.start(wait=True))
                self._running.callback(relay.lose_senders)
                enter(repeating(relay.repeat_statuses, HEARTBEAT_SECONDS))
                enter(repeating(lambda: relay.flush(time.time()), FLUSH_SECONDS))
                self._link = connection, relay
            return self._link

    def _note(self, status: Message) -> None:
        if self._link:
            self._link[1].note_status(status)

    def _refused(self, cause: str) -> None:
        self._refusal, self._refused_at = cause, time.monotonic()
