"""The workers, agents, receivers and bridges of a site, each with its condition."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from radiofix_schemas.liveness import NO_MODEL, Condition, Heartbeat, condition, deaf_receivers
from radiofix_schemas.messages import Status
from radiofix_schemas.topics import STATUS_CHANNELS, Channel
from radiofix_store import Store

Heartbeats = Callable[[Channel], Mapping[str, Heartbeat]]
"""The latest statuses that the caller has had from the broker on a channel."""

_WITHOUT_STATUS = {online: Status(online=online) for online in (False, True)}


class Part(NamedTuple):
    """One worker, agent, receiver or bridge."""

    name: str
    status: Status
    condition: Condition
    reported: float | None  # when it last did, or went offline
    quiet: bool = False  # a silent receiver with no status, which may only have no tag near


Parts = dict[str, dict[str, Part]]
"""By kind, and then by name. A receiver's is spelt as in a model."""


def read_parts(store: Store | None, heartbeats: Heartbeats, now: float) -> Parts:
    """From their statuses, and from what the store remembers of those that the broker does not."""
    seen, received = (store.health.parts(), store.health.receivers()) if store else ({}, {})
    deaf = deaf_receivers(heartbeats("status/worker").values(), now)
    parts: Parts = {}
    for channel in STATUS_CHANNELS:
        kind, beats = channel.removeprefix("status/"), heartbeats(channel)
        reports, unheard = (received, deaf) if kind == "receiver" else ({}, set())
        last = {name: one for (own, name), one in seen.items() if own == kind}
        parts[kind] = {}
        for key in sorted({*beats, *reports, *last, *unheard}):
            beat, report, before = beats.get(key), reports.get(key), last.get(key)
            left = before is not None and not before.online and before.t >= (report or 0.0)
            name, status, at = beat or (key, _WITHOUT_STATUS[bool(report) and not left], None)
            state = condition(beat, now, report or 0.0, deaf=key in unheard)
            state = "offline" if state == "silent" and not status.online else state
            # Whether a model is wanting is for other checks to say, as a new site has none.
            state = "working" if state == "faulty" and status.problem == NO_MODEL else state
            at = max(filter(None, (at, report, before and before.t)), default=None)
            at = report if state == "deaf" else at  # its status goes on being renewed
            parts[kind][key] = Part(name, status, state, at, quiet=state == "silent" and not beat)
    return parts


def names_of(parts: Mapping[str, Part], *conditions: Condition) -> list[str]:
    """Those that are in any of these conditions."""
    return [part.name for part in parts.values() if part.condition in conditions]
