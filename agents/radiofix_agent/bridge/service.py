"""The running bridge, from the receivers' broker to the site's."""

import logging
import threading
import time
from collections.abc import Sequence

from radiofix_agent import VERSION
from radiofix_agent.bridge.relay import Relay
from radiofix_agent.bridge.report import Source
from radiofix_broker.background import repeating
from radiofix_broker.client.statuses import HEARTBEAT_SECONDS, OFFLINE, online, status_message
from radiofix_broker.mqtt import Broker, Connection, RefusedError
from radiofix_schemas.topics import every, topic

log = logging.getLogger(__name__)

FLUSH_SECONDS = 0.1  # short beside a worker's window, yet a crowd costs few frames


def run_bridge(
    broker: Broker,
    site: str,
    stop: threading.Event,
    *,
    source: Broker | None = None,
    mappings: Sequence[Source] = (),
) -> None:
    """Bridge until `stop` is set. The receivers use `source`, or else the site's own broker."""
    status_topic = topic(site, "status/bridge", broker.username or "bridge")
    refusals: list[str] = []

    def beat() -> None:
        problem = str(incoming.problem) if incoming.problem else None
        status = online(version=VERSION, dropped=relay.dropped, problem=problem)
        outgoing.publish(status_message(status_topic, status))
        relay.repeat_statuses()

    outgoing = Connection(
        broker,
        on_connect=beat,
        on_message=lambda status: relay.note_status(status),  # noqa: PLW0108 (it is made next)
        on_refused=refusals.append,
        will=status_message(status_topic, OFFLINE),
    )
    relay = Relay(site, outgoing.publish, mappings=mappings)
    outgoing.subscribe(every(site, "status/agent"), optional=True)
    incoming = Connection(source or broker, on_message=relay.take, on_refused=refusals.append)
    for topic_filter, reader in relay.routes.filters.items():
        incoming.subscribe(topic_filter, optional=reader.optional)

    with incoming.start(wait=True), outgoing.start(wait=True):
        log.info("bridging the receivers at %s to the site %s", incoming.broker, site)
        with repeating(beat, HEARTBEAT_SECONDS):
            was_connected = incoming.connected
            while not (stop.wait(FLUSH_SECONDS) or refusals):
                relay.flush(time.time())
                connected = incoming.connected
                if was_connected and not connected:
                    relay.lose_senders()
                was_connected = connected
        relay.lose_senders()
        outgoing.publish(status_message(status_topic, OFFLINE))
    if refusals:
        raise RefusedError(refusals[0])
