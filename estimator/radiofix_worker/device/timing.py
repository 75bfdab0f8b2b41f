"""Whether a device's scan is live, late or from a backlog. It depends on its arguments alone."""

import math
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from radiofix_schemas.moves import Numbering
from radiofix_store.device_state import Ordering, SenderClock
from radiofix_worker.device import ordering
from radiofix_worker.ingest import lag as lags


class Stamps(Struct, gc=False):
    """What a frame and its arrival say about when a scan was made."""

    t: float  # on the device's clock
    age: float | None
    numbering: Numbering
    checksum: int
    received: float  # on the site's clock
    wall_offset: float  # Unix time minus that
    overdue: bool  # it has waited too long in the worker to be answered as live


class Verdict(Struct, gc=False):
    """A live scan moves the device, a late one is only answered, and a backlog goes to history.

    A rival's scan is late, and from a second agent of the same name. An overdue one is shed.
    """

    kind: Literal["live", "late", "rival", "backlog", "overdue"]
    gap: float | None = None  # seconds since the scan before, if it is in turn to move the track
    lag: float = 0.0  # seconds from when it was made until it was received
    skipped: int = 0  # sequence numbers
    doubtful: bool = False  # it may yet prove that the device's clock has stepped back
    void: float | None = None  # the scans received since then were no backlog after all


def classify(
    scan: Stamps,
    order: Ordering,
    clock: SenderClock,
    *,
    history_lacks: Callable[[float], bool],
    away_seconds: Callable[[], float],
    spare: bool,
) -> Verdict:
    """Judge a scan by what is known of its sender, and add it to that: `order` and `clock`.

    `history_lacks` tells of the time so many seconds before its receipt. With `spare`, an overdue
    scan may still be live. An earlier boot takes over after `away_seconds` of the later's silence.
    """
    earlier = _is_of_an_earlier_time(scan, order, clock)
    if (scan.overdue or earlier) and (old := _out_of_turn(scan, order, clock, history_lacks)):
        return old
    if scan.overdue and not spare:
        return Verdict("overdue")
    if earlier:
        return Verdict("late")
    silence = scan.received - order.last_received_at
    if scan.numbering[0] in order.earlier_boots and silence < away_seconds():
        return Verdict("rival" if ordering.is_rival(order, scan.received) else "late")
    verdict = _in_turn(scan, order, clock)
    return verdict or _out_of_turn(scan, order, clock, history_lacks) or Verdict("late")


def _is_of_an_earlier_time(scan: Stamps, order: Ordering, clock: SenderClock) -> bool:
    """Whether it says that it is old, or was made before its device's last restart."""
    age = scan.age
    if scan.numbering[0] not in order.earlier_boots:
        return (age or 0.0) > lags.OLD_SECONDS
    if age is None and lags.is_plausible(scan.t, scan.received + scan.wall_offset):
        age = lags.known_lag(clock, scan.t, scan.received, scan.wall_offset)
    return (age or 0.0) > min(scan.received - order.boot_at, lags.OLD_SECONDS)


def _in_turn(scan: Stamps, order: Ordering, clock: SenderClock) -> Verdict | None:
    t, age, numbering, received = scan.t, scan.age, scan.numbering, scan.received
    last_t, boot, late_run, lag_run = order.t, order.boot, order.late_run, clock.lag_run
    known, skipped = order.last_received_at > 0, ordering.skipped(order, numbering)
    plausible = lags.is_plausible(t, wall := received + scan.wall_offset)
    if age is None and plausible and numbering[0] != boot and t < last_t:
        numbering = (None, None)  # a boot that was never seen may be an earlier one
    if (gap := ordering.advance(order, t, numbering, scan.checksum, received, wall)) is None:
        return None
    if lag := lags.stated_lag(age):
        return Verdict("live", gap, lag, skipped)
    restarted = boot != order.boot or not known
    if (known and t <= last_t) or (restarted and (age is not None or not plausible)):
        # A clock that cannot be right must first show that it keeps pace.
        lags.set_right(clock, t, received - (age or 0.0), 0.0 if plausible else math.inf)
        void = late_run[3] if late_run and order.seq is None else None  # they were of this clock
        return Verdict("live", gap, age or 0.0, skipped, void=void)
    lag = lags.observe(clock, t, received, scan.wall_offset)
    if lag_run and not lag and lag_run[0] == lag_run[1] <= received - lags.STEADY_SECONDS:
        return Verdict("live", gap, lag, skipped, void=lag_run[0])  # its clock was set
    return Verdict("backlog" if lags.is_old(clock) else "live", gap, lag, skipped)


def _out_of_turn(
    scan: Stamps, order: Ordering, clock: SenderClock, history_lacks: Callable[[float], bool]
) -> Verdict | None:
    """A scan that will not move the track is from a backlog if it is old enough."""
    told = lags.stated_lag(scan.age)
    lag = told or lags.known_lag(clock, scan.t, scan.received, scan.wall_offset)
    if lag <= (lags.FRESH_SECONDS if told or history_lacks(lag) else lags.OLD_SECONDS):
        return None
    doubtful = not told and order.late_run and order.late_run[0] < ordering.STEP_BACK_SCANS
    return Verdict("backlog", lag=lag, doubtful=bool(doubtful))
