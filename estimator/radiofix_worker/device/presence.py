"""Presence and zone events. The time-outs adapt to each device's own scan interval."""

import math
from typing import NamedTuple

from radiofix_estimator.core.fixes import Fix
from radiofix_schemas.messages import EventType
from radiofix_store.device_state import PresenceState
from radiofix_store.history.trail import Pace

UNKNOWN_INTERVAL_SECONDS = 10.0  # until a device's second scan
LONGEST_INTERVAL_SECONDS = 1_800.0  # Android scans this seldom in the background
# A peak detector, since phones scan in bursts: interval ← max(gap, m·interval + (1 − m)·gap).
INTERVAL_MEMORY = 0.9
# An absence is not a scan interval, so a return multiplies the interval by at most this.
RETURN_GROWTH = 4.0
# Each time-out is so many intervals, and at least so many seconds and sleeps. A tag has its own,
# since it pauses to save its battery and a body can hide it. It goes stale only after a dead
# receiver would have been noticed.
STALE_SLEEPS, AWAY_SLEEPS = 1.25, 2.25  # so one wake may go unheard
STALE = {False: (3.0, 10.0, STALE_SLEEPS), True: (1.5, 60.0, STALE_SLEEPS)}
AWAY = {False: (8.0, 30.0, AWAY_SLEEPS), True: (3.0, 180.0, AWAY_SLEEPS)}
LEAST_TAG_AWAY_SECONDS = AWAY[True][1]
GAP = (1.75, 5.0, 0.0)
OVERDUE = (*GAP[:2], STALE_SLEEPS)
# A device sleeps if it is heard only briefly between two long silences. An absence is no sleep,
# since whoever comes back stays a while.
SHORTEST_SLEEP = 0.75  # of the least time to away; a shorter one need not be learnt
LONGEST_WAKE_SECONDS, WAKE_FRACTION = 90.0, 1 / 3  # of the silence that follows
AWAKE_SECONDS = 1_800.0  # with no such silence for this long, it sleeps no longer
HABIT_SECONDS = 300.0  # heard for no longer between two blackouts
SLEEP_GROWTH = 1.25  # over the last silence, so that an absence between two wakes teaches little


class Change(NamedTuple):
    """What an Event says, without the device or time."""

    type: EventType
    reason: str
    floor: str | None = None
    zone: str | None = None
    dwell: float | None = None
    p: float | None = None


def note_fix(
    state: PresenceState, fix: Fix, received: float, *, shared: bool, blind: bool
) -> list[Change]:
    """Place a device at a fix in the site, which it may have `shared` itself.

    After a time in which we were `blind` to it, its dwell counts only until it was last heard.
    """
    until = state.last_fix_at if blind else received
    state.last_fix_at, state.blind_until = received, 0.0
    changes = []
    if state.status != "present":
        changes.append(Change("present", f"located after being {state.status}"))
    state.status, state.floor, state.room = "present", fix.floor, fix.room
    if not (fix.zones or state.zones):
        return changes
    before = {(floor, name): since for floor, name, since in state.zones}
    after = {(floor, name): p for floor, name, p in fix.zones}
    for (floor, name), since in before.items():
        if (floor, name) not in after:
            reason = f"moved to {fix.room}" if fix.room not in (None, name) else "moved out"
            changes.append(Change("left", reason, floor, name, round(max(0.0, until - since), 1)))
    for (floor, name), p in after.items():
        if (floor, name) not in before:
            reason = "the device says so" if shared else f"{p:.0%} likely to be inside"
            changes.append(Change("entered", reason, floor, name, p=None if shared else p))
    if before.keys() != after.keys():
        state.zones = [(*zone, before.get(zone, state.last_fix_at)) for zone in after]
    return changes


def time_out(
    state: PresenceState, now: float, away_after: float | None, cause: str
) -> list[Change]:
    """Take the next step from present to stale to away, if it is due."""
    if now < next_time_out(state, away_after):
        return []
    reason = f"{cause} for {now - state.last_fix_at:.0f} s"
    if state.status == "present" and not state.unknown:
        state.status = "stale"
        return [Change("stale", reason)]
    left = [
        Change("left", f"away: {reason}", floor, name, round(max(0, state.last_fix_at - since), 1))
        for floor, name, since in state.zones
    ]
    state.status, state.zones = "away", []
    return [*left, Change("away", reason)]


def next_time_out(state: PresenceState, away_after: float | None) -> float:
    """When a device that sends nothing more becomes stale or, if it is stale or unknown, away.

    Only the silence counts in which it could have been heard.
    """
    if state.status == "away":
        return math.inf
    seconds = away_after or _after(state, state.interval, AWAY[state.is_tag])
    if state.status == "present" and not state.unknown:
        seconds = min(seconds, _after(state, state.interval, STALE[state.is_tag]))
    return max(state.last_fix_at, state.blind_until) + seconds


def pace(state: PresenceState, away_after: float | None, least_interval: float = 0.0) -> Pace:
    """What silences mean for a device. `away_after` is the time-out that was set for it, if any."""
    interval = max(state.interval, least_interval)
    away = away_after or _after(state, interval, AWAY[state.is_tag])
    return Pace(_after(state, interval, GAP), away)


def learn_interval(state: PresenceState, silence: float) -> None:
    """Update a device's expected interval from the time between two scans that place it."""
    if state.last_fix_at:
        silence = min(max(silence, 1e-3), LONGEST_INTERVAL_SECONDS)
        if state.status == "away" and state.interval:
            silence = min(silence, RETURN_GROWTH * max(state.interval, 1.0))
        if silence > GAP[0] * state.interval:
            state.usual_interval = state.interval
        decayed = INTERVAL_MEMORY * state.interval + (1 - INTERVAL_MEMORY) * silence
        state.interval = max(silence, decayed)


def learn_sleep(state: PresenceState, silence: float, received: float) -> None:
    """Update how long a device sleeps. The interval cannot say: each scan of a wake shortens it."""
    awake = (state.scan_at or state.last_fix_at) - state.woke_at
    if silence < SHORTEST_SLEEP * AWAY[state.is_tag][1] or not state.last_fix_at:
        if state.sleep and awake > AWAKE_SECONDS:
            state.sleep = 0.0
        return
    brief = awake <= min(LONGEST_WAKE_SECONDS, WAKE_FRACTION * silence)
    if silence > LONGEST_INTERVAL_SECONDS:
        silence = 0.0  # it was away
    elif brief and state.last_silence:
        slept = min(silence, SLEEP_GROWTH * max(state.last_silence, state.sleep))
        state.sleep = max(slept, INTERVAL_MEMORY * state.sleep + (1 - INTERVAL_MEMORY) * slept)
    state.last_silence, state.woke_at = silence, received


def is_habit(state: PresenceState, received: float) -> bool:
    """Note a return from a blackout. If they come one after another, devices just scan in step."""
    before, state.back_at = state.back_at, received
    return state.last_fix_at - before < HABIT_SECONDS


def overdue_at(state: PresenceState) -> float:
    """When a device's silence has become longer than its usual ones."""
    return state.last_fix_at + _after(state, state.interval, OVERDUE)


def unlearn_outage(state: PresenceState) -> None:
    """A backlog has shown that the device went on scanning through its last long silence."""
    state.interval = min(state.interval, state.usual_interval or state.interval)
    state.sleep = state.last_silence = 0.0


def _after(state: PresenceState, interval: float, limit: tuple[float, float, float]) -> float:
    intervals, least, sleeps = limit
    return max(least, intervals * (interval or UNKNOWN_INTERVAL_SECONDS), sleeps * state.sleep)
