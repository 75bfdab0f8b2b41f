"""Merging receivers' reports of a device into one scan for each window of time."""

from collections.abc import Collection, Mapping
from statistics import median
from typing import NamedTuple

from radiofix_schemas.limits import MAX_TRANSMITTERS
from radiofix_store.device_state import ReceiverWindow
from radiofix_worker.ingest.decode import Heard

WINDOW_SECONDS = 1.0
# Sample and hold: ESPresense reports a device every 5 s and Theengs pauses for 5 s, out of step
# with each other. So a receiver's last RSSI is held until it has missed two of its usual reports.
HOLD_INTERVALS = 2.5
LONGEST_HOLD_SECONDS = 12.0
FIRST_INTERVAL_SECONDS = 2.5  # assumed of a receiver until its second report
# Its usual interval is the longest of late, since Theengs reports often between its pauses.
INTERVAL_DECAY = 0.9  # with each report; a pause is still allowed for after seven
LONGEST_INTERVAL_SECONDS = 6.0  # a longer silence is the device's absence
FORGET_RECEIVER_SECONDS = 60.0
# If receivers' clocks advance this much more than the workers', the workers' gap is used.
MAX_SKEW_SECONDS = 60.0
# An RSSI that stays exactly the same for this long is frozen. On real recordings of a still tag
# the longest run is 14 s. If several receivers all repeat theirs, it takes longer.
FROZEN_SECONDS, FROZEN_WINDOWS, ALL_FROZEN_SECONDS = 45.0, 4, 600.0


class MergedScan(NamedTuple):
    """A closed window."""

    rssi: dict[str, float]  # by receiver
    t: float
    gap: float  # seconds since the window before
    frozen: frozenset[str]  # receivers


def is_over(window: ReceiverWindow, report: Heard) -> bool:
    """Whether a report belongs to the next window.

    Receivers' clocks need not agree, so windows go by the time of receipt. One also ends when a
    receiver's own clock has run through it, as when a recording is played fast.
    """
    own = window.reports.get(report.receiver)
    outrun = own is not None and report.t - own[2] >= WINDOW_SECONDS
    return outrun or is_due(window, report.received)


def is_due(window: ReceiverWindow, now: float) -> bool:
    """Whether there is an open window whose time is up."""
    return bool(window.reports) and now >= window.closes_at


def add(window: ReceiverWindow, report: Heard) -> None:
    """Put a report in the open window, or open one."""
    if not window.reports:
        window.closes_at = report.received + WINDOW_SECONDS
    if len(window.reports) < MAX_TRANSMITTERS:
        total, count, first, _ = window.reports.get(report.receiver, (0.0, 0, report.t, 0.0))
        window.reports[report.receiver] = (total + report.rssi, count + 1, first, report.t)


def close(window: ReceiverWindow, waited: float) -> MergedScan:
    """Each receiver's mean RSSI in the open window, or else the RSSI that is still held.

    `waited` is the seconds since the device's last step, by the workers' clocks.
    """
    t = median((first + last) / 2 for _, _, first, last in window.reports.values())
    gap = t - window.last_t if 0 < t - window.last_t < waited + MAX_SKEW_SECONDS else waited
    held = {
        receiver: (rssi, age + gap, interval)
        for receiver, (rssi, age, interval) in window.held_rssi.items()
        if age + gap < FORGET_RECEIVER_SECONDS
    }
    if gap > LONGEST_HOLD_SECONDS:
        window.before_pause = last_receivers(window)
    if len(window.reports) == 1:  # a lone receiver may repeat itself however seldom
        held |= {
            r: (rssi, age + gap, 0.0)
            for r, (rssi, age, _) in window.held_rssi.items()
            if r in window.reports and r not in held
        }
    repeats = {receiver: run for receiver, run in window.repeats.items() if receiver in held}
    for receiver, (total, count, _, _) in window.reports.items():
        before, age, interval = held.get(receiver, (None, 0.0, 0.0))
        seconds, windows = repeats.pop(receiver, (0.0, 0))
        if before == round(total / count, 2):
            repeats[receiver] = (seconds + age, windows + 1)
        usual = max(INTERVAL_DECAY * interval, min(age, LONGEST_INTERVAL_SECONDS))
        held[receiver] = (round(total / count, 2), 0.0, usual)
    window.reports, window.held_rssi, window.last_t, window.repeats = {}, held, t, repeats
    merged = {
        receiver: rssi
        for receiver, (rssi, age, interval) in held.items()
        if age <= min(LONGEST_HOLD_SECONDS, HOLD_INTERVALS * (interval or FIRST_INTERVAL_SECONDS))
    }
    return MergedScan(merged, round(t, 3), gap, _frozen(repeats, merged))


def last_receivers(window: ReceiverWindow) -> list[str]:
    """Those that heard the device just before it fell silent."""
    return [name for name, (_, age, _) in window.held_rssi.items() if age <= LONGEST_HOLD_SECONDS]


def expected_receivers(window: ReceiverWindow) -> set[str]:
    """Those whose backlogs should tell of the device's last silence."""
    return {*last_receivers(window), *window.before_pause}


def _frozen(repeats: Mapping[str, tuple[float, int]], merged: Collection[str]) -> frozenset[str]:
    runs = {
        name: run[0] for name, run in repeats.items() if name in merged and run[1] >= FROZEN_WINDOWS
    }
    # Runs that began together are judged together, although their receivers report in turns.
    together = (
        len(merged) > 1 and len(runs) == len(merged) and min(runs.values()) > FROZEN_SECONDS / 2
    )
    longest = ALL_FROZEN_SECONDS if together else FROZEN_SECONDS
    return frozenset(name for name, seconds in runs.items() if seconds >= longest)
