"""Takes turns with the other workers at a site's rules, and at sending what they raise."""

import logging
import time
from collections import deque
from contextlib import suppress
from functools import partial

from radiofix_broker.mqtt import Message
from radiofix_schemas.messages import Alert
from radiofix_schemas.topics import topic
from radiofix_site.alerts.evaluation import evaluate
from radiofix_store import StoreError
from radiofix_store.tables import alerts, webhooks
from radiofix_store.tables.lease import Lease
from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.services.webhooks.delivery import Deliveries

log = logging.getLogger(__name__)

LEASE_SECONDS = 5.0  # after which another worker takes over from one that has died
MAX_DUTY = 0.1  # a round reads every device's state, so a large site has fewer rounds
RESEND_SECONDS = 5.0
EXPIRY_SECONDS = 60.0
SHORTEST_KEEP_SECONDS = 3_600.0  # a cleared alert is kept this long even with history off


class Alerter:
    """Does nothing for a site that has never had a rule or a webhook."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._snapshots, self._site = pipeline.snapshots, pipeline.site
        self._lease = Lease(self._site.store.kv, "alerts", LEASE_SECONDS)
        self._deliveries = Deliveries(self._site.store)
        self._round_at = self._expire_at = 0.0
        self._sent_at: dict[str, float] = {}
        self._accepted: deque[str] = deque()

    def run(self) -> None:
        """Do what is due, if it is this worker's turn."""
        site, clock = self._site, self._site.clock
        in_use = self._snapshots.revisions.keys() & {alerts.RULES, webhooks.TABLE}
        if not (in_use and self._lease.hold(now := clock.now())):
            self._deliveries.stop()
            return
        if now >= self._round_at:
            began = time.thread_time()
            # While this worker hears nothing, it cannot tell that a device is silent.
            deaf = clock.in_grace_period or not site.connection.connected
            evaluate(site.store, now, clock.wall_offset(), now if deaf else clock.resumed)
            self._round_at = now + (time.thread_time() - began) / MAX_DUTY
        self._deliveries.run()
        self._publish(now)
        if now >= self._expire_at:
            self._expire_at, days = (
                now + EXPIRY_SECONDS,
                self._snapshots.current.settings.history_days,
            )
            site.store.alerts.expire(clock.wall() - max(days * 86_400, SHORTEST_KEEP_SECONDS))

    def stop(self) -> None:
        """Hand over to another worker."""
        self._deliveries.stop()
        with suppress(StoreError):  # the lease runs out by itself
            self._lease.release()

    def _publish(self, now: float) -> None:
        outbox = self._site.store.alerts.outbox
        outbox.remove([self._accepted.popleft() for _ in range(len(self._accepted))])
        if self._site.clock.in_grace_period:  # subscribers may not be back yet
            return
        self._sent_at = {key: self._sent_at.get(key, 0.0) for key in outbox.waiting()}
        for key, sent_at in self._sent_at.items():
            if now - sent_at >= RESEND_SECONDS and (post := outbox.get(key)):
                rule = Alert.model_validate_json(post.body).rule
                message = Message(topic(self._site.name, "alert", rule), post.body, 1)
                if not self._site.connection.publish(message, partial(self._done, key)):
                    return
                self._sent_at[key] = now

    def _done(self, key: str, failure: str | None) -> None:
        if not failure:
            self._accepted.append(key)
