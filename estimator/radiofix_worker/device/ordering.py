"""Which scans are late, when messages overtake each other and devices' clocks are wrong."""

from radiofix_store.device_state import Ordering

# The device's clock has stepped back if this many late scans arrive in rising order, and either
# span this long or are this far behind. Reordering alone is brief and small.
STEP_BACK_SCANS = 3
STEP_BACK_SECONDS = 2.0
STEP_BACK_FAR_SECONDS = 300.0
# The last scan's clock was wrong if it is this far ahead, and the next is this close to ours.
FUTURE_SECONDS = 3_600.0
CORRECT_CLOCK_SECONDS = 60.0

Numbering = tuple[str | int | None, int | None]
"""A frame's boot id and sequence number."""


def advance(
    state: Ordering, t: float, numbering: Numbering, checksum: int, received: float
) -> float | None:
    """Accept a scan and return the seconds since the last, or return None if it is late."""
    if state.last_received_at and not _follows(state, t, numbering, checksum, received):
        count, last, last_checksum, since = state.late_run or (0, t, None, received)
        if t < last:
            count, since = 1, received
        elif t > last or checksum != last_checksum:  # a duplicate neither counts nor ends the run
            count += 1
        lasting = received - since >= STEP_BACK_SECONDS or state.t - t > STEP_BACK_FAR_SECONDS
        if count < STEP_BACK_SCANS or not lasting:
            state.late_run = (count, t, checksum, since)
            return None
    waited = max(0.0, received - state.last_received_at)
    gap = t - state.t if t > state.t else waited
    if numbering[0] != state.boot:
        state.previous_boot = state.boot
    state.t, state.checksum, state.late_run = t, checksum, None
    state.boot, state.seq = numbering
    state.last_received_at = max(state.last_received_at, received)
    return gap


def skipped(state: Ordering, numbering: Numbering) -> int:
    """How many sequence numbers lie between the last accepted scan and this one."""
    if not _numbered(state, numbering):
        return 0
    return max(0, (numbering[1] or 0) - (state.seq or 0) - 1)


def _numbered(state: Ordering, numbering: Numbering) -> bool:
    boot, seq = numbering
    return boot is not None and boot == state.boot and None not in (seq, state.seq)


def _follows(state: Ordering, t: float, numbering: Numbering, checksum: int, now: float) -> bool:
    boot, seq = numbering
    if _numbered(state, numbering):
        return (seq or 0) > (state.seq or 0)
    if t > state.t or boot not in (None, state.boot, state.previous_boot):
        return True
    if t == state.t:  # a clock that counts whole seconds, or stands still
        return checksum != state.checksum
    return state.t > now + FUTURE_SECONDS and abs(t - now) < CORRECT_CLOCK_SECONDS
