"""Presence and zone events. The time-outs adapt to each device's own scan interval."""

import math
from typing import NamedTuple

from radiofix_estimator.core.fixes import Fix
from radiofix_schemas.messages import EventType
from radiofix_store.device_state import PresenceState

UNKNOWN_INTERVAL_SECONDS = 10.0  # until a device's second scan
LONGEST_INTERVAL_SECONDS = 1_800.0  # Android scans this seldom in the background
# A peak detector, since phones scan in bursts: interval ← max(gap, m·interval + (1 − m)·gap).
INTERVAL_MEMORY = 0.9
# An absence is not a scan interval, so a return multiplies the interval by at most this.
RETURN_GROWTH = 4.0
STALE_INTERVALS, STALE_SECONDS = 3.0, 10.0
AWAY_INTERVALS, AWAY_SECONDS = 8.0, 30.0


class Change(NamedTuple):
    """What an Event says, without the device or time."""

    type: EventType
    reason: str
    floor: str | None = None
    zone: str | None = None
    dwell: float | None = None
    p: float | None = None


def note_fix(state: PresenceState, fix: Fix, received: float, *, shared: bool) -> list[Change]:
    """Place a device at a fix in the site, which it may have `shared` itself."""
    learn_interval(state, received)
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
            changes.append(Change("left", reason, floor, name, round(state.last_fix_at - since, 1)))
    for (floor, name), p in after.items():
        if (floor, name) not in before:
            reason = "the device says so" if shared else f"{p:.0%} likely to be inside"
            changes.append(Change("entered", reason, floor, name, p=None if shared else p))
    if before.keys() != after.keys():
        state.zones = [(*zone, before.get(zone, state.last_fix_at)) for zone in after]
    return changes


def time_out(state: PresenceState, now: float, cause: str) -> list[Change]:
    """Take the next step from present to stale to away, if it is due."""
    if now < next_time_out(state):
        return []
    reason = f"{cause} for {now - state.last_fix_at:.0f} s"
    if state.status == "present":
        state.status = "stale"
        return [Change("stale", reason)]
    left = [
        Change("left", f"away: {reason}", floor, name, round(max(0, state.last_fix_at - since), 1))
        for floor, name, since in state.zones
    ]
    state.status, state.zones = "away", []
    return [*left, Change("away", reason)]


def next_time_out(state: PresenceState) -> float:
    """When a device that sends nothing more becomes stale or, if it is stale, away."""
    interval = state.interval or UNKNOWN_INTERVAL_SECONDS
    if state.status == "present":
        return state.last_fix_at + max(STALE_SECONDS, STALE_INTERVALS * interval)
    if state.status == "stale":
        return state.last_fix_at + max(AWAY_SECONDS, AWAY_INTERVALS * interval)
    return math.inf


def learn_interval(state: PresenceState, received: float) -> None:
    """Update a device's expected interval from a scan that places it in the site."""
    if state.last_fix_at:
        silence = min(max(received - state.last_fix_at, 1e-3), LONGEST_INTERVAL_SECONDS)
        if state.status == "away" and state.interval:
            silence = min(silence, RETURN_GROWTH * max(state.interval, 1.0))
        decayed = INTERVAL_MEMORY * state.interval + (1 - INTERVAL_MEMORY) * silence
        state.interval = max(silence, decayed)
    state.last_fix_at = max(state.last_fix_at, received)
