"""A stored device's state, as a subscriber would now see it."""

from radiofix_schemas.messages import State
from radiofix_store import Record
from radiofix_store.record import STATE_SECONDS


def stored_state(device: str, record: Record, now: float) -> State | None:
    """Its last announced state, which is no longer `present` if workers stopped renewing it."""
    state = record.state(device, max(record.seen, record.announce_at - STATE_SECONDS))
    return state and state.as_of(now)
