"""Keeps the messages that the broker retains about devices in step with the store."""

from radiofix_broker.mqtt import Message
from radiofix_schemas.topics import topic
from radiofix_worker.services.base import Service
from radiofix_worker.services.home_assistant.entities import device_topics


def retained_topics(site: str, device: str) -> list[str]:
    """Every topic on which something is retained about a device."""
    own = topic(site, "status/agent", device), topic(site, "state", device)
    return [*own, *device_topics(site, device)]


class Retained(Service):
    """Has outdated states published again, and clears the messages of forgotten devices.

    The dashboard can forget a device, but its login to the broker may not clear them.
    """

    name, seconds = "retained", 0.5

    def run(self) -> None:
        site = self.site
        self.pipeline.review.find_outdated(self.pipeline.snapshots.current)
        for device in site.store.health.forgotten():
            empty = (Message(t, b"", 1, retain=True) for t in retained_topics(site.name, device))
            if all(map(site.connection.publish, empty)):
                site.store.health.note_forgotten({device: None})
