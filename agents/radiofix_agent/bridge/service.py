"""The running bridge, from the receivers' broker to the site's."""

import logging
import threading
import time
from collections.abc import Sequence

from radiofix_agent import VERSION
from radiofix_agent.bridge.relay import Relay
from radiofix_agent.bridge.report import Source
from radiofix_agent.delivery.link import Link
from radiofix_agent.delivery.outbox import BRIDGE_PACE
from radiofix_broker.background import repeating
from radiofix_broker.client.statuses import HEARTBEAT_SECONDS, online, status_message
from radiofix_broker.mqtt import Broker, Connection, Message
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
    """Bridge until `stop` is set. The receivers use `source`, or else the site's own broker.

    Its backlog holds strangers' addresses, so it is never saved to disk.
    """
    status_topic = topic(site, "status/bridge", broker.username or "bridge")

    def beat() -> None:
        problem = str(incoming.problem) if incoming.problem else None
        dropped, aliases = relay.dropped + link.dropped, relay.alias_digests()
        status = online(version=VERSION, dropped=dropped, problem=problem, aliases=aliases)
        link.connection.publish(status_message(status_topic, status))
        relay.repeat_statuses()

    def publish(message: Message) -> bool:
        if message.retain:  # a status, which is repeated anyway
            return link.connection.publish(message)
        link.send(message.topic, message.payload)
        return True

    relay = Relay(site, publish, mappings=mappings)
    link = Link(
        broker,
        site,
        status_topic,
        BRIDGE_PACE,
        on_connect=beat,
        on_message=relay.note_status,
    )
    link.connection.subscribe(every(site, "status/agent"), optional=True)
    link.connection.subscribe(every(site, "status/receiver"), optional=True)
    incoming = Connection(source or broker, on_message=relay.take, on_refused=link.refusals.append)
    for topic_filter, reader in relay.routes.filters.items():
        incoming.subscribe(topic_filter, optional=reader.optional)

    with incoming.start(wait=True), link:
        log.info("bridging the receivers at %s to the site %s", incoming.broker, site)
        with repeating(beat, HEARTBEAT_SECONDS):
            was_connected = incoming.connected
            while not (stop.wait(FLUSH_SECONDS) or link.refusals):
                relay.flush(time.time())
                connected = incoming.connected
                if was_connected and not connected:
                    relay.lose_senders()
                was_connected = connected
        incoming.close()  # or a late message would mark its receiver online again
        relay.lose_senders()
    link.raise_if_refused()
