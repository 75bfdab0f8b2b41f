"""What the embedded broker does with more scans than it can carry."""

import logging
import re
from collections import Counter
from collections.abc import Callable

from radiofix_schemas.topics import ROOT

log = logging.getLogger(__name__)

REVIEW_SECONDS = 0.5
MAX_LAG_SECONDS = 0.25  # a scan and its answer each wait a few times this
CALM_RATE = 300  # scans a second; with fewer, a lag has some other cause
SHORTEST_SPACING, LONGEST_SPACING = 0.05, 20.0  # seconds; the longest keeps a device from `away`
WIDENING, NARROWING = 2.0, 0.95  # at each review: quick to give way, slow to try again
MAX_SENDERS = 100_000
LOG_SECONDS = 10.0
ADVICE = (
    "the embedded broker cannot carry this many scans: use Mosquitto, with `radiofix up --lan` or"
    " `--broker URL`, and add workers"
)
SCAN_TOPIC = re.compile(rf"{ROOT}/(?P<site>[^/]+)/(?P<channel>scan|heard|fix)/[^/]+")

OnShed = Callable[[str, str, int], None]
"""Called with the site, the cause, and how many more of its scans have been shed."""


class Shedder:
    """While the broker lags, each sender's scans are thinned to one in so many seconds.

    So the busiest lose most, and every device is still located. Nothing else is ever shed.
    """

    def __init__(self) -> None:
        self.on_shed: OnShed | None = None
        """Takes over from the log."""
        self.total = 0
        self._spacing = self._lag = self._reviewed_at = self._log_at = 0.0
        self._offered = 0
        self._admitted_at: dict[str, float] = {}
        self._shed: Counter[str] = Counter()

    def admits(self, topic: str, now: float) -> bool:
        """Whether to pass a message on."""
        if not (scan := SCAN_TOPIC.fullmatch(topic)):
            return True
        self._offered += 1
        if not self._spacing:
            return True
        last = self._admitted_at.get(topic)
        if len(self._admitted_at) < MAX_SENDERS if last is None else now - last >= self._spacing:
            self._admitted_at[topic] = now
            return True
        self._shed[scan["site"]] += 1
        return False

    def note_lag(self, seconds: float) -> None:
        """Take in how long some messages have waited."""
        self._lag = max(self._lag, seconds)

    def review(self, now: float) -> None:
        """Adjust the spacing, and report what was shed. Call it every REVIEW_SECONDS."""
        busy = self._offered > CALM_RATE * (now - self._reviewed_at)
        if busy and self._lag > MAX_LAG_SECONDS:
            self._spacing = min(LONGEST_SPACING, max(SHORTEST_SPACING, WIDENING * self._spacing))
        else:
            self._spacing *= NARROWING if busy else 1 / WIDENING
        if self._spacing < SHORTEST_SPACING:
            self._spacing = 0.0
        self._admitted_at = {
            topic: at for topic, at in self._admitted_at.items() if now - at < 2 * self._spacing
        }
        self._lag, self._offered, self._reviewed_at = 0.0, 0, now
        while self._shed:
            site, count = self._shed.popitem()
            self.total += count
            if self.on_shed:
                self.on_shed(site, ADVICE, count)
            elif now >= self._log_at:
                self._log_at = now + LOG_SECONDS
                log.warning("%s (%d dropped so far)", ADVICE, self.total)
