"""What the embedded broker does with more scans than it can carry."""

import logging
import math
import re
import time
from collections.abc import Callable

from radiofix_schemas.topics import ROOT

log = logging.getLogger(__name__)

REVIEW_SECONDS = 0.5
MAX_LAG_SECONDS = 0.25  # a scan and its answer each wait a few times this
MAX_ANSWER_SECONDS = 0.75  # on average; half of what a worker lets a scan wait
CALM_RATE = 300  # scans a second; with fewer, a lag has some other cause
PATIENCE_SECONDS = 5.0  # a shorter burst, such as a backlog, is left to queue
LOWEST_RATE = 200.0
SLOWING, QUICKENING = 0.75, 1.1  # factors on the rate at each review, as in congestion control
BURST_SECONDS = 0.25
FORGET_SECONDS = 60.0
MAX_SENDERS = 100_000
LOG_SECONDS = 10.0
ADVICE = (
    "the embedded broker cannot carry this many scans: use Mosquitto, with `radiofix up --lan` or"
    " `--broker URL`, and add workers"
)
SCAN_TOPIC = re.compile(rf"{ROOT}/[^/]+/(?P<channel>scan|heard|fix)/[^/]+")

OnShed = Callable[[str, int], None]
"""Called with the cause, and how many more scans have been shed."""


class Shedder:
    """Load shedding: while the broker or the answers lag, it limits the rate of scans.

    Each sender gets an equal share, so the busiest lose most, and every device is still located.
    Only scans are ever shed.
    """

    def __init__(self, on_shed: OnShed) -> None:
        self._on_shed = on_shed
        self._rate = math.inf
        self._lag = self._free_at = self._reviewed_at = 0.0
        self._busy_since = math.inf
        self._offered = self._shed = 0
        self._waits: list[float] = []
        self._admitted_at: dict[str, float] = {}
        self._seen_at: dict[str, float] = {}

    def admits(self, topic: str, now: float) -> bool:
        """Whether to pass a message on."""
        if not SCAN_TOPIC.fullmatch(topic):
            if asked_at := self._admitted_at.get(topic.replace("/location/", "/scan/")):
                self._waits.append(now - asked_at)
            return True
        self._offered += 1
        if len(self._seen_at) < MAX_SENDERS or topic in self._seen_at:
            self._seen_at[topic] = now
        since = now - self._admitted_at.get(topic, -math.inf)
        if self._free_at > now or since < len(self._seen_at) / self._rate:
            self._shed += 1
            return False
        self._free_at = max(self._free_at, now - BURST_SECONDS) + 1 / self._rate
        if topic in self._seen_at:
            self._admitted_at[topic] = now
        return True

    def note_lag(self, seconds: float) -> None:
        """Take in how long some messages have waited."""
        self._lag = max(self._lag, seconds)

    def review(self, now: float) -> None:
        """Adjust the rate, and report what was shed. Call it every REVIEW_SECONDS."""
        seconds = now - self._reviewed_at
        offered, admitted = self._offered / seconds, (self._offered - self._shed) / seconds
        slow = sum(self._waits) > MAX_ANSWER_SECONDS * len(self._waits)
        self._busy_since = min(self._busy_since, now) if offered > CALM_RATE else math.inf
        if now - self._busy_since >= PATIENCE_SECONDS and (slow or self._lag > MAX_LAG_SECONDS):
            self._rate = max(LOWEST_RATE, SLOWING * min(self._rate, admitted))
        else:
            self._rate = math.inf if self._rate > 2 * offered else QUICKENING * self._rate
        since = now - FORGET_SECONDS
        self._seen_at = {topic: at for topic, at in self._seen_at.items() if at > since}
        self._admitted_at = {topic: at for topic, at in self._admitted_at.items() if at > since}
        self._lag, self._offered, self._waits, self._reviewed_at = 0.0, 0, [], now
        count, self._shed = self._shed, 0
        if count:
            self._on_shed(ADVICE, count)


class ShedLog:
    """An OnShed that keeps the total, and logs it at a limited rate."""

    def __init__(self) -> None:
        self.total, self._quiet_until = 0, 0.0

    def __call__(self, cause: str, count: int) -> None:
        self.total += count
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + LOG_SECONDS
            log.warning("%s (%d dropped so far)", cause, self.total)
