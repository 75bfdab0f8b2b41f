"""Keeps the messages that the broker retains about devices in step with the store."""

from collections.abc import Iterable

from radiofix_broker.mqtt import Message
from radiofix_schemas.topics import topic
from radiofix_store.names.register import Register
from radiofix_store.names.scope import first_name
from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.services.base import Service
from radiofix_worker.services.home_assistant.entities import device_topics

SETTLE_SECONDS = 5.0  # by when every worker has loaded a new name, and stopped using the old


def retained_topics(site: str, alias: str, register: Register | None = None) -> list[str]:
    """Where a forgotten device's name or id has something retained, unless it is another's."""
    devices = (register or Register()).devices
    own = [] if devices.entry(alias) else device_topics(site, alias)
    if alias == first_name(alias) and not devices.find(alias):
        own += [topic(site, "status/agent", alias), topic(site, "state", alias)]
    elif alias == first_name(alias) and not devices.entry(alias):
        own.append(topic(site, "status/agent", alias))
    return own


class Retained(Service):
    """Has outdated states published again, and clears those of forgotten devices and old names.

    The dashboard can forget a device, but its login to the broker may not clear them.
    """

    name, seconds = "retained", 0.5

    def __init__(self, pipeline: Pipeline, part: str = "") -> None:
        super().__init__(pipeline, part)
        self._register = Register()
        self._old_names: list[tuple[float, set[str]]] = []  # and when to clear their states

    def run(self) -> None:
        site, snapshot = self.site, self.pipeline.snapshots.current
        self.pipeline.review.find_outdated(snapshot)
        self._clear_old_names(snapshot.register)
        if forgotten := site.store.health.forgotten():
            register = site.store.names.get()
            for alias in forgotten:
                if self._clear(retained_topics(site.name, alias, register)):
                    site.store.health.note_forgotten({alias: None})
            if not site.store.health.forgotten():
                site.store.database.scrub()  # of those notes

    def _clear_old_names(self, register: Register) -> None:
        site, now = self.site, self.site.clock.now()
        if register.devices.entries != self._register.devices.entries:
            names = {entry.name for entry in self._register.devices.entries}
            names.update(name for entry in register.devices.entries for name in entry.former)
            self._old_names += [(now, names), (now + SETTLE_SECONDS, names)]
            self._register = register
        for due in [one for one in self._old_names if one[0] <= now]:
            unused = due[1].difference(name for name, _ in site.store.tracks.some([*due[1]]))
            if self._clear(topic(site.name, "state", name) for name in unused):
                self._old_names.remove(due)

    def _clear(self, topics: Iterable[str]) -> bool:
        return all(
            self.site.connection.publish(Message(one, b"", 1, retain=True)) for one in topics
        )
