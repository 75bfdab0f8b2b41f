"""Evaluates a site's rules, and publishes the alerts that they raise."""

from collections.abc import Collection
from functools import partial
from itertools import takewhile

from radiofix_broker.mqtt import Message
from radiofix_schemas.messages import Alert
from radiofix_schemas.topics import topic
from radiofix_site.alerts.evaluation import Evaluator, Now
from radiofix_store.backends.base import Entry
from radiofix_store.tables.queues import Post
from radiofix_worker.device.update import SHORTEST_KEEP_SECONDS
from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.pipeline.snapshot import SiteSnapshot
from radiofix_worker.services.base import Service

PUBLISHED_AT_ONCE = 2_000
EXPIRY_SECONDS = 60.0


class Alerting(Service):
    """An alert stays in the outbox until the broker has accepted it."""

    name, seconds = "alerts", 0.25

    @staticmethod
    def parts(snapshot: SiteSnapshot) -> Collection[str]:
        return [""] if snapshot.has_alerts else []

    def __init__(self, pipeline: Pipeline, part: str = "") -> None:
        super().__init__(pipeline, part)
        self._evaluator = Evaluator(self.site.store)
        self._expire_at = 0.0
        self._accepted: dict[bytes, bool] = {}  # by entry that is on its way

    def run(self) -> bool:
        site, clock, now = self.site, self.site.clock, self.site.clock.now()
        # While this worker hears nothing, it cannot tell that a device is silent.
        resumed = now if clock.in_grace_period or not site.connection.connected else clock.resumed
        reconnected = clock.scanning.blackout_end(now)
        more = self._evaluator.run(Now(now, clock.wall_offset(), resumed, reconnected))
        if not clock.in_grace_period:  # subscribers may not be back yet
            self._publish()
        if now >= self._expire_at:
            self._expire_at = now + EXPIRY_SECONDS
            keep = self.pipeline.snapshots.current.settings.history_days * 86_400
            site.store.alerts.expire(clock.wall() - max(keep, SHORTEST_KEEP_SECONDS))
        return more

    def stop(self) -> None:
        self._waiting()

    def _waiting(self) -> list[Entry]:
        """Those in the outbox, once the accepted ones at its head are removed."""
        outbox, accepted = self.site.store.alerts.outbox, self._accepted
        waiting = outbox.oldest(PUBLISHED_AT_ONCE)
        outbox.remove(done := list(takewhile(lambda entry: accepted.get(entry.packed), waiting)))
        for gone in accepted.keys() - {entry.packed for entry in waiting[len(done) :]}:
            accepted.pop(gone, None)
        return waiting[len(done) :]

    def _publish(self) -> None:
        accepted = self._accepted
        for entry in self._waiting():
            if entry.packed not in accepted:
                body, accepted[entry.packed] = Post.of(entry).body, False
                rule = Alert.model_validate_json(body).rule
                message = Message(topic(self.site.name, "alert", rule), body, 1)
                if not self.site.connection.publish(message, partial(self._done, entry.packed)):
                    del accepted[entry.packed]
                    return

    def _done(self, entry: bytes, failure: str | None) -> None:
        if failure:
            self._accepted.pop(entry, None)
        else:
            self._accepted[entry] = True
