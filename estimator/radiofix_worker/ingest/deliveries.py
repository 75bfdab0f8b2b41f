"""What each receiver delivers against what it usually delivers: the rule for a deaf one.

A last will tells only of a receiver's link. One whose radio has hung stays online, and so does a
dead one whose status the broker has retained. Times are Unix seconds.
"""

import math
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

from radiofix_schemas.frames import HeardFrame
from radiofix_store.tables.health import Delivery

# The recent rates are averaged over this long, or this many usual readings, or the longest lull.
RECENT_SECONDS, RECENT_READINGS = 30.0, 6.0
USUAL_SECONDS = 86_400.0
LULL_SECONDS = 7 * 86_400.0  # the time constant with which the longest lull is forgotten
FIRST_GAP_SECONDS = 5.0  # assumed before a receiver's first frame
LEARNING_SECONDS = 45.0  # before which nothing is usual
FEWEST_STRANGERS = 1 / 90  # a second. With fewer, its silence may only mean that no tag is near
DEAF_SHARE, HEALED_SHARE = 0.25, 0.4  # of the usual rate; two, for hysteresis
# A silence this long that ends with no restart shows that the receiver's surroundings can be empty.
EMPTY_SECONDS = 600.0
# To see whether RSSI varies, this many readings of a frame are kept by a 10-bit hash, not address.
COMPARED, SLOTS = 16, 1_024


@dataclass(slots=True)
class _Tally:
    """What this worker has had from a receiver since it last added that to the store."""

    t: float
    readings: int = 0
    strangers: int = 0
    varied: float = 0.0


class Deliveries:
    """The main loop counts frames, and housekeeping adds them to the rates and judges those."""

    def __init__(self, limit: int) -> None:
        self.deaf: frozenset[str] = frozenset()
        """Those that say nothing is wrong, and deliver far less than is usual for them."""
        self.overdue: frozenset[str] = frozenset()
        """Those whose silence has outlasted their usual ones, whatever its cause."""
        self._limit = limit
        self._tallies: dict[str, _Tally] = {}
        self._last_rssi: dict[str, dict[int, float]] = {}
        self._rates: Mapping[str, Delivery] = {}
        self._since: dict[str, float] = {}  # before which each could not have been heard from

    def count(self, receiver: str, frame: HeardFrame, enrolled: Collection[str], t: float) -> None:
        """Take in a live frame, in which these addresses are `enrolled`."""
        if max(len(self._tallies), len(self._last_rssi)) > self._limit:
            self._tallies, self._last_rssi = {}, {}
        tally, others = self._tallies.setdefault(receiver, _Tally(t)), frame.others or 0
        # A bridge gives a tag twice, by its id and by its address: that is no stranger.
        own = {frame.rssi.get(address) for address in enrolled}
        tally.strangers += others + sum(value not in own for value in frame.rssi.values())
        tally.t, tally.readings = t, tally.readings + others + len(frame.rssi)
        last = self._last_rssi.setdefault(receiver, {})
        for address, value in islice(frame.rssi.items(), COMPARED):
            if last.setdefault(zlib.crc32(address.encode()) % SLOTS, value) != value:
                tally.varied = t
                last.clear()

    def steady_for(self, receiver: str, now: float) -> float:
        """Seconds since any device's RSSI changed at a receiver."""
        return now - self._rates.get(receiver, Delivery()).varied

    def add_tallies(
        self, rates: Mapping[str, Delivery], kept: Collection[str], now: float, resumed: float
    ) -> dict[str, Delivery]:
        """The new rates of those `kept` that have sent frames since the last call."""
        tallies, self._tallies = self._tallies, {}
        self._since = since = {name: max(t, resumed) for name, t in self._since.items()}
        return {
            name: _added(rates.get(name), tally, since.get(name, now), deaf=name in self.deaf)
            for name, tally in tallies.copy().items()
            if name in kept
        }

    def judge(
        self,
        rates: Mapping[str, Delivery],
        sorts: Mapping[str, str | None],
        stopped: Collection[str],
        now: float,
    ) -> None:
        """`sorts` has each status's `scanner`. No silence counts while a status says `stopped`."""
        self._rates = rates
        # One that has never delivered is expected to do as the quietest of its sort does.
        busiest_first = sorted(rates.keys() & sorts, key=lambda name: -rates[name].usual_strangers)
        quietest = {sorts[name]: _as_usual(rates[name], 0.0) for name in busiest_first}
        rates = {n: quietest[sort] for n, sort in sorts.items() if sort in quietest} | {**rates}
        self.overdue = frozenset(name for name, one in rates.items() if _is_overdue(one, now))
        self._since = {n: min(self._since.get(n, now), now) for n in rates if n not in stopped}
        shares = {n: _share(rates[n], now, t) for n, t in self._since.items() if _steady(rates[n])}
        # Strangers go home at night, and a household's leave with it: then all fall together.
        others = [share for name, share in shares.items() if name not in self.overdue]
        typical = 1.0 if len(shares) <= 1 else min(median_high(others or [0.0]), 1.0)
        if not typical:
            self._since = {}
        self.deaf = frozenset(
            name
            for name, share in shares.items()
            if share < typical * (HEALED_SHARE if name in self.deaf else DEAF_SHARE)
        )


def _added(old: Delivery | None, tally: _Tally, since: float, *, deaf: bool) -> Delivery:
    """Running means at first, and then moving averages."""
    gap = max(0.0, tally.t - max(old.t, since)) if old else FIRST_GAP_SECONDS
    old = old or Delivery()
    lull = old.lull * math.exp(-gap / LULL_SECONDS)
    if not deaf or gap > EMPTY_SECONDS:
        lull = max(lull, gap)
    recent = min(old.age, _memory(old._replace(lull=lull)))
    # A young mean must not follow a receiver down as it fails.
    failing = _steady(old) and _share(old, tally.t, since) < 1 / 2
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
    return _as_usual(new, new.t) if gap > EMPTY_SECONDS else new


def _as_usual(delivery: Delivery, t: float) -> Delivery:
    """The same, had it been delivering its usual rates until a time."""
    return delivery._replace(t=t, recent=delivery.usual, recent_strangers=delivery.usual_strangers)


def _steady(delivery: Delivery) -> bool:
    """Whether it has steadily reported strangers, which stay when tags leave."""
    return delivery.age >= LEARNING_SECONDS and delivery.usual_strangers >= FEWEST_STRANGERS


def _is_overdue(delivery: Delivery, now: float) -> bool:
    return delivery.usual_strangers >= FEWEST_STRANGERS and now - delivery.t > _memory(delivery)


def _share(delivery: Delivery, now: float, since: float) -> float:
    """Its recent rate over its usual one: of strangers or of all devices, whichever is higher."""
    ratios = delivery.recent / delivery.usual, delivery.recent_strangers / delivery.usual_strangers
    silence = max(0.0, now - max(delivery.t, since))
    return max(ratios) / (1 + silence / _memory(delivery))


def _memory(delivery: Delivery) -> float:
    rate = max(delivery.usual_strangers, FEWEST_STRANGERS)
    return max(RECENT_SECONDS, RECENT_READINGS / rate, delivery.lull)
