"""Runs every check on a site."""

import math
import threading
from collections.abc import Mapping
from operator import attrgetter

from radiofix_estimator.model import Model
from radiofix_schemas.frames import Kind
from radiofix_schemas.liveness import RUNNING
from radiofix_site.health.aliases import check_aliases
from radiofix_site.health.census import take_census
from radiofix_site.health.drawing import drawing_findings, drawn_floors
from radiofix_site.health.findings import Finding
from radiofix_site.health.locating import check_devices, check_models, check_sources
from radiofix_site.health.parts import Parts
from radiofix_site.health.rules import check_rules
from radiofix_site.health.running import check_parts
from radiofix_site.health.storage import check_store
from radiofix_store import Store
from radiofix_store.tables.alerts import RULES

PATIENCE_SECONDS = 25.0  # for a worker to load a new model, and to say so in its next status
# The checks that read every device, rule and room are paced to this many of those a second,
ITEMS_PER_SECOND = 500
SHORTEST_PAUSE_SECONDS = 2.0  # unless the site is so small that they could run this often.


class Checker:
    """Keep one for as long as a site is watched. Any thread may use it."""

    def __init__(self, store: Store, patience: float = PATIENCE_SECONDS) -> None:
        self.pause = 0.0
        """Seconds for which the findings about devices, rules and the drawing are kept."""
        self._store, self._patience, self._lock = store, patience, threading.Lock()
        self._kept: list[Finding] = []
        self._tags: set[str] = set()
        self._kept_at, self._kept_for = -math.inf, dict[Kind, str]()
        self._differing: dict[str, float] = {}  # by worker: since when

    def check(self, models: Mapping[Kind, Model], parts: Parts | None, now: float) -> list[Finding]:
        """All findings, the worst first, given the models that serve. Raises StoreError.

        `parts` is None for a caller that cannot reach the broker.
        """
        store, ids = self._store, {kind: model.id for kind, model in models.items()}
        with self._lock:
            if ids != self._kept_for or not 0 <= now - self._kept_at < self.pause:
                self._check_contents(models, now)
                self._kept_at, self._kept_for = now, ids
            found = [*check_store(store, now), *check_models(store, models), *self._kept]
            if parts:
                found += check_parts(parts, now, self._astray(parts, ids, now))
                found += check_sources(store, models, parts, self._tags, now)
                found += check_aliases(store, parts["bridge"])
        if any(one.code in ("no_worker", "no_receivers") for one in found):  # nothing can be heard
            found = [one for one in found if one.code not in ("never_heard", "no_devices")]
        return sorted(found, key=attrgetter("rank"))

    def _check_contents(self, models: Mapping[Kind, Model], now: float) -> None:
        store = self._store
        tags, census = {*store.enrolment.names().values()}, take_census(store, models, now)
        floors = drawn_floors(store.site.get(), models.values())
        self._tags, self._kept = (
            tags,
            [
                *check_devices(store, models, census, tags, now),
                *drawing_findings(floors, models.values()),
                *check_rules(store, models.values(), floors),
            ],
        )
        areas = sum(len(one.floor.rooms) + len(one.floor.zones) for one in floors)
        items = len(tags | census.heard.keys()) + store.kv.count(RULES) + areas
        pause = items / ITEMS_PER_SECOND
        self.pause = pause if pause >= SHORTEST_PAUSE_SECONDS else 0.0

    def _astray(self, parts: Parts, ids: Mapping[Kind, str], now: float) -> list[str]:
        self._differing = {
            name: min(self._differing.get(name, now), now)
            for name, one in parts["worker"].items()
            if one.condition in RUNNING and one.status.models not in (None, ids)
        }
        return [name for name, since in self._differing.items() if now - since >= self._patience]
