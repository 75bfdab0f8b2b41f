"""Merging receivers' reports of a device into one scan for each window of time."""

from statistics import median
from typing import NamedTuple

from radiofix_schemas.limits import MAX_TRANSMITTERS
from radiofix_store import Record
from radiofix_worker.inputs import Heard

WINDOW_SECONDS = 1.0
# ESPresense reports a link every 5 s and Theengs pauses for 5 s, each receiver in its own
# rhythm. So a level stands until its receiver has missed its usual turn, and one more.
HOLD_TURNS = 2.5
LONGEST_HOLD_SECONDS = 12.0
FIRST_TURN_SECONDS = 2.5  # assumed of a link until its second report
TURN_MEMORY = 0.7
FORGET_LINK_SECONDS = 60.0
# A window this much further on than the workers' own clocks say comes from a wrong clock.
MAX_SKEW_SECONDS = 60.0


class Merged(NamedTuple):
    """A closed window."""

    levels: dict[str, float]  # by receiver
    t: float
    gap: float  # seconds since the window before


def is_over(record: Record, report: Heard) -> bool:
    """Whether a report belongs to the next window.

    Receivers' clocks need not agree, so windows go by the time of receipt. One also ends when a
    receiver's own clock has run through it, as when a recording is played fast.
    """
    own = record.window.get(report.receiver)
    outrun = own is not None and report.t - own[2] >= WINDOW_SECONDS
    return outrun or is_due(record, report.received)


def is_due(record: Record, now: float) -> bool:
    """Whether there is an open window whose time is up."""
    return bool(record.window) and now >= record.window_closes


def add(record: Record, report: Heard) -> None:
    """Put a report in the open window, or open one."""
    if not record.window:
        record.window_closes = report.received + WINDOW_SECONDS
    if len(record.window) < MAX_TRANSMITTERS:
        total, count, first, _ = record.window.get(report.receiver, (0.0, 0, report.t, 0.0))
        record.window[report.receiver] = (total + report.level, count + 1, first, report.t)


def close(record: Record, now: float) -> Merged:
    """Each receiver's mean level in the open window, or the level that still stands."""
    t = median((first + last) / 2 for _, _, first, last in record.window.values())
    waited = max(0.0, now - record.seen)
    gap = t - record.window_t if 0 < t - record.window_t < waited + MAX_SKEW_SECONDS else waited
    links = {
        receiver: (level, age + gap, turn)
        for receiver, (level, age, turn) in record.links.items()
        if age + gap < FORGET_LINK_SECONDS
    }
    for receiver, (total, count, _, _) in record.window.items():
        _, age, turn = links.get(receiver, (0.0, 0.0, 0.0))
        usual = TURN_MEMORY * turn + (1 - TURN_MEMORY) * age if turn else age
        links[receiver] = (round(total / count, 2), 0.0, usual)
    record.window, record.links, record.window_t = {}, links, t
    record.seen = max(record.seen, now)
    levels = {
        receiver: level
        for receiver, (level, age, turn) in links.items()
        if age <= min(LONGEST_HOLD_SECONDS, HOLD_TURNS * (turn or FIRST_TURN_SECONDS))
    }
    return Merged(levels, round(t, 3), gap)
