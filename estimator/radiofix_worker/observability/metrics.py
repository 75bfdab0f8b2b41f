"""What a worker counts, for Prometheus and for its log."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Literal, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

log = logging.getLogger(__name__)

LOG_SECONDS = 10.0  # between lines about one cause
_LATENCIES = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 5.0)

Reason = Literal[
    "bad_frame",  # not a valid frame, too large, or on a topic with an unusable name
    "rate",  # its device sends faster than any radio scans
    "overload",  # it waited too long, or the queue was full
    "no_model",
    "too_many_devices",
    "store",  # the store could not be reached, or was full
    "conflict",  # other workers kept updating its device first
    "broker",  # it was located and stored, but the answer could not be published
    "error",  # a fault in radiofix
]
REASONS: tuple[Reason, ...] = get_args(Reason)


class Metrics:
    """Every series of one worker. Each scan received ends as answered or as dropped."""

    def __init__(self, sites: list[str], clock: Callable[[], float] = time.monotonic) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.dropping: dict[str, set[Reason]] = defaultdict(set)
        """By site, the reasons of drops that housekeeping has yet to note in the store."""
        self._clock = clock
        self._quiet_until: dict[tuple[str, str], float] = {}

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"radiofix_{name}", text, ("site", *labels), registry=self.registry)

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(f"radiofix_{name}", text, labels, registry=self.registry)

        self.received = counter("received", "Frames received", "channel")
        self.answered = counter("answered", "Locations published")
        self.dropped = counter("dropped", "Frames dropped", "reason")
        self.late = counter("late", "Scans that were late or doubled")
        self.unfixed = counter("unfixed", "Scans that gave no fix, or fitted nowhere")
        self.move_only = counter("move_only", "Of those answered, the frames with a move alone")
        self.absurd_moves = counter("absurd_moves", "Moves that were left out as too fast")
        self.sequence_gaps = counter("sequence_gaps", "Sequence numbers that were skipped")
        self.conflicts = counter("conflicts", "Updates repeated because another worker was first")
        self.backlog_lost = counter("backlog_lost", "Old scans for which the store had no room")
        self.events = counter("events", "Events committed")
        self.relearnings = counter("relearnings", "Rounds of relearning run here", "outcome")
        self.restarts = counter("service_restarts", "Of a failed or stuck service", "service")
        self.queue_depth = gauge("queue_depth", "Frames waiting in this worker")
        self.connected = gauge("connected", "1 while the broker, store or history works", "to")
        self.devices = gauge("devices", "Devices in the store", "site")
        self.history_bytes = gauge("history_bytes", "Size of the history", "site")
        self.history_waiting = gauge("history_waiting", "Entries not yet in the history", "site")
        self.log_lag = gauge("log_lag", "Entries of the log yet to be read", "site", "reader")
        self.backlog_scans = gauge("backlog_scans", "Old scans not yet in the history", "site")
        self.model = gauge("model_info", "1 for each model in use", "site", "kind", "id")
        self.changed_transmitters = gauge(
            "changed_transmitters", "That are not as the survey found them", "site", "kind", "state"
        )
        self.areas_to_survey = gauge("areas_to_survey", "That need a survey", "site", "kind")
        self.findings = gauge("findings", "What Health has found", "site", "code", "severity")
        self.latency = Histogram(
            "radiofix_latency_seconds",
            "From receiving a scan to publishing its location",
            buckets=_LATENCIES,
            registry=self.registry,
        )
        # A series that started at its first drop would hide that drop from rate().
        for site in sites:
            for series in (self.answered, self.move_only, self.absurd_moves):
                series.labels(site)
            for outcome in ("updated", "unchanged", "failed"):
                self.relearnings.labels(site, outcome)
            for reason in REASONS:
                self.dropped.labels(site, reason)

    def drop(
        self, site: str, reason: Reason, cause: str, count: int = 1, *, noted: bool = True
    ) -> None:
        """Count dropped frames, and say why at a limited rate. Health learns of those `noted`."""
        self.dropped.labels(site, reason).inc(count)
        if noted:
            self.dropping[site].add(reason)
        if self.may_log(site, reason):
            total = self.total("dropped", site=site, reason=reason)
            log.warning("site %s: %s (%d dropped so far as %s)", site, cause, total, reason)

    def may_log(self, site: str, cause: str) -> bool:
        """Whether it is time for another line about a cause."""
        now = self._clock()
        if now < self._quiet_until.get((site, cause), now):
            return False
        self._quiet_until[site, cause] = now + LOG_SECONDS
        return True

    def total(self, counter: str, **labels: str) -> int:
        """The sum of a counter's series that have these labels."""
        return int(
            sum(
                sample.value
                for family in getattr(self, counter).collect()
                for sample in family.samples
                if sample.name.endswith("_total") and labels.items() <= sample.labels.items()
            )
        )
