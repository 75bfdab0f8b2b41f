"""What each receiver delivers against what it usually delivers: the rule for a deaf one.

Its last will tells only of its link. A receiver whose radio has hung stays online, and so does a
dead one whose status the broker has retained.
"""

import math
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import islice
from statistics import median_high

from radiofix_store.health import Delivery

# The recent rates are averaged over this long, or this many usual readings, or the longest lull.
RECENT_SECONDS, RECENT_READINGS = 30.0, 6.0
USUAL_SECONDS = 86_400.0
LULL_SECONDS = 7 * 86_400.0  # over which the longest lull is forgotten
FIRST_GAP_SECONDS = 5.0  # assumed before its first frame
LEARNING_SECONDS = 45.0  # before which nothing is usual
FEWEST_STRANGERS = 1 / 90  # a second. With fewer, its silence may only mean that no tag is near
DEAF_SHARE, HEALED_SHARE = 0.25, 0.4  # of the usual rate; two, for hysteresis
# A silence this long that ends with no restart shows that the receiver's surroundings can be empty.
QUIET_PLACE_SECONDS = 600.0
_COMPARED, _SLOTS = 16, 1024  # readings of a frame, and the hash table that they are compared in


@dataclass(slots=True)
class Tally:
    """What one worker has had from a receiver since it last added that to the store."""

    t: float = 0.0  # Unix seconds
    readings: int = 0
    strangers: int = 0
    varied: float = 0.0


@dataclass(slots=True)
class Variation:
    """Notices that a receiver's readings change. It keeps ten bits of a hash, and no address."""

    _last: dict[int, float] = field(default_factory=dict)

    def shows_in(self, rssi: Mapping[str, float]) -> bool:
        """Whether a frame has some device at another RSSI than before."""
        for address, value in islice(rssi.items(), _COMPARED):
            if self._last.setdefault(zlib.crc32(address.encode()) % _SLOTS, value) != value:
                self._last.clear()
                return True
        return False


def added(old: Delivery | None, tally: Tally, since: float, *, deaf: bool) -> Delivery:
    """A receiver's rates after a tally. Nothing could have been had from it before `since`."""
    gap = max(0.0, tally.t - max(old.t, since)) if old else FIRST_GAP_SECONDS
    old = old or Delivery()
    lull = old.lull * math.exp(-gap / LULL_SECONDS)
    if not deaf or gap > QUIET_PLACE_SECONDS:
        lull = max(lull, gap)
    recent = min(old.age, _memory(old._replace(lull=lull)))
    # A young mean must not follow a receiver down as it fails.
    failing = is_judged(old) and share(old, tally.t, since) < 1 / 2
    usual = USUAL_SECONDS if failing else min(old.age, USUAL_SECONDS)

    def mean(rate: float, count: int, memory: float) -> float:
        return (rate * memory + count) / (memory + gap)

    new = Delivery(
        max(old.t, tally.t),
        mean(old.recent, tally.readings, recent),
        mean(old.usual, tally.readings, usual),
        mean(old.recent_strangers, tally.strangers, recent),
        mean(old.usual_strangers, tally.strangers, usual),
        old.age + gap,
        lull,
        max(old.varied, tally.varied),
    )
    return as_usual(new, new.t) if gap > QUIET_PLACE_SECONDS else new


def as_usual(delivery: Delivery, t: float) -> Delivery:
    """The same, had it been delivering its usual rates at a time."""
    return delivery._replace(t=t, recent=delivery.usual, recent_strangers=delivery.usual_strangers)


def is_overdue(delivery: Delivery, now: float) -> bool:
    """Whether it has been silent for longer than its strangers usually allow."""
    return delivery.usual_strangers >= FEWEST_STRANGERS and now - delivery.t > _memory(delivery)


def is_judged(delivery: Delivery) -> bool:
    """Whether it has steadily reported devices that are not enrolled, which do not all leave."""
    return delivery.age >= LEARNING_SECONDS and delivery.usual_strangers >= FEWEST_STRANGERS


def share(delivery: Delivery, now: float, since: float) -> float:
    """Its recent rate over its usual one: of strangers or of all devices, whichever is higher."""
    ratios = delivery.recent / delivery.usual, delivery.recent_strangers / delivery.usual_strangers
    silence = max(0.0, now - max(delivery.t, since))
    return max(ratios) / (1 + silence / _memory(delivery))


def deaf_among(
    judged: Mapping[str, Delivery], now: float, since: Mapping[str, float], before: Collection[str]
) -> frozenset[str] | None:
    """Those whose share is far under that of the others. None if several all have fallen silent.

    Strangers go home at night, and a household's leave with it: then all receivers fall together.
    """
    shares = {name: share(one, now, since[name]) for name, one in judged.items()}
    typical = 1.0
    if len(judged) > 1:
        live = [shares[n] for n, one in judged.items() if not is_overdue(one, now)]
        if not live:
            return None
        typical = min(typical, median_high(live))
    limits = {False: DEAF_SHARE * typical, True: HEALED_SHARE * typical}
    return frozenset(name for name, own in shares.items() if own < limits[name in before])


def _memory(delivery: Delivery) -> float:
    rate = max(delivery.usual_strangers, FEWEST_STRANGERS)
    return max(RECENT_SECONDS, RECENT_READINGS / rate, delivery.lull)
