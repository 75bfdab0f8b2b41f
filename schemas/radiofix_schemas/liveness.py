"""The rule for whether a receiver, agent, bridge or worker is up."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from radiofix_schemas.messages import Status

MISSED_HEARTBEATS = 3  # a bridge that dies leaves no last will for its receivers
REPORT_TIMEOUT_SECONDS = 15.0  # three times ESPresense's interval
NO_MODEL = "waiting for a model"  # a worker's problem

Condition = Literal["working", "faulty", "deaf", "silent", "offline"]
RUNNING: tuple[Condition, ...] = ("working", "faulty")


class Heartbeat(NamedTuple):
    """The latest status of a receiver, agent, bridge or worker."""

    name: str
    status: Status
    time: float | None  # Unix seconds: when it arrived or, if retained, when it says it was sent


def condition(
    heartbeat: Heartbeat | None, now: float, reported: float = 0.0, *, deaf: bool = False
) -> Condition:
    """Only "working" is up. `reported` is when a receiver last sent a `heard` frame.

    A recent `heard` frame overrides an older status, and suffices if no status was ever sent.
    Neither clears a receiver that workers have found to be `deaf`.
    """
    _, status, time = heartbeat or (None, None, None)
    if now - reported < REPORT_TIMEOUT_SECONDS and reported > (time or 0.0):
        return "deaf" if deaf else "working"
    if status is None:
        return "deaf" if deaf else "silent"
    if not status.online:
        return "offline"
    if status.interval and time and now - time > MISSED_HEARTBEATS * status.interval:
        return "silent"
    return "faulty" if status.problem else "deaf" if deaf else "working"


def deaf_receivers(workers: Iterable[Heartbeat], now: float) -> set[str]:
    """Those that any running worker names in its status."""
    running = (one.status for one in workers if condition(one, now) in RUNNING)
    return {name for status in running for name in status.deaf or ()}
