"""Runs the site's health checks, for the metrics, the log and Home Assistant."""

import logging
from collections import Counter

from radiofix_broker.client.statuses import Statuses
from radiofix_broker.mqtt import Connection, Message
from radiofix_schemas import topics
from radiofix_site.health.aliases import remember_aliases
from radiofix_site.health.checker import Checker
from radiofix_site.health.findings import SEVERITIES, Finding
from radiofix_site.health.parts import read_parts
from radiofix_store.tables.models import ACTIVE
from radiofix_worker.ingest.bulk_client import BulkClient
from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.services.base import Service
from radiofix_worker.services.home_assistant.findings import health_message

log = logging.getLogger(__name__)

CHECK_SECONDS = 10.0  # or longer, on a site so large that the checker pauses for longer
SETTLE_SECONDS = 2.0  # after connecting, for the retained statuses to arrive


class HealthWatch(Service):
    """It has a connection of its own, so that agents' statuses never enter the main loop."""

    name, seconds, stuck_seconds = "health", 0.5, 300.0

    def __init__(self, pipeline: Pipeline, part: str = "") -> None:
        super().__init__(pipeline, part)
        self._checker, self._statuses = Checker(self.site.store), Statuses()
        self._check_at, self._logged, self._last = 0.0, set[str](), set[str]()
        self._connection = Connection(
            self.site.connection.broker,
            on_message=self._hear,
            on_connect=self._settle,
            on_disconnect=self._forget,
            on_refused=lambda _: None,  # a login that may not write to Home Assistant's topics
            keepalive=60,  # nothing is read during a check
            client=BulkClient,
        )
        for channel in topics.STATUS_CHANNELS:
            self._connection.subscribe(topics.every(self.site.name, channel), optional=True)

    def run(self) -> None:
        site, snapshots = self.site, self.pipeline.snapshots
        if site.clock.in_grace_period or not site.connection.connected:
            return  # agents and receivers are not back yet
        self._connection.poll(0)
        if not self._connection.connected or site.clock.now() < self._check_at:
            return
        if snapshots.revisions.get(ACTIVE) != site.store.revisions().get(ACTIVE):
            return  # a new model is being loaded
        models, now = snapshots.models.all(), site.clock.wall()  # by name, unlike the locators'
        parts = read_parts(site.store, self._statuses.of, now)
        remember_aliases(site.store, parts["bridge"])
        found = self._checker.check(models, parts, now)
        self._check_at = site.clock.now() + max(CHECK_SECONDS, self._checker.pause)
        counts = Counter(one.code for one in found)
        for code, severity in SEVERITIES.items():
            site.metrics.findings.labels(site.name, code, severity).set(counts[code])
        self._log(found)
        if snapshots.current.settings.home_assistant:
            self._connection.publish(health_message(site.name, found))
            self._connection.poll(0)

    def stop(self) -> None:
        self.site.metrics.findings.remove_by_labels({"site": self.site.name})
        self._connection.close()

    def _hear(self, message: Message) -> None:
        self._statuses.note(message, self.site.clock.wall())

    def _settle(self) -> None:
        self._check_at = self.site.clock.now() + SETTLE_SECONDS

    def _forget(self) -> None:
        """A broker that has restarted may have lost what it retained."""
        self._statuses = Statuses()

    def _log(self, found: list[Finding]) -> None:
        """Each fault and warning once, when a second check confirms it; and when it is over."""
        codes = {one.code for one in found if one.severity != "note"}
        for one in found:
            if one.code in (codes & self._last) - self._logged:
                log.warning("site %s: %s [%s]", self.site.name, one, one.code)
        for code in sorted(self._logged - codes):
            log.info("site %s: %s is over", self.site.name, code)
        self._logged, self._last = codes & self._last, codes
