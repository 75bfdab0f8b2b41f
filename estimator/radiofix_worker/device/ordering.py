"""Which scans are late, when messages overtake each other and devices' clocks are wrong."""

from radiofix_schemas.moves import Numbering
from radiofix_store.device_state import Ordering
from radiofix_worker.ingest.lag import MAX_BOOTS, STRAGGLER_SECONDS, is_plausible

# The device's clock has stepped back if this many late scans arrive in rising order, and span this
# long at about their own pace. Reordering alone is brief, and a backlog comes faster.
STEP_BACK_SCANS = 3
STEP_BACK_SECONDS = 2.0
STEP_BACK_PACE = 2.0
STEP_BACK_FAR_SECONDS = 300.0  # this far back, scans whose time cannot be right need no span
# The last scan's clock was wrong if it is this far ahead, and the next is this close to ours.
FUTURE_SECONDS = 3_600.0
CORRECT_CLOCK_SECONDS = 60.0


def advance(
    state: Ordering, t: float, numbering: Numbering, checksum: int, received: float, wall: float
) -> float | None:
    """Accept a scan and return the seconds since the last, or return None if it is late.

    `wall` is the time of receipt in Unix seconds.
    """
    if state.last_received_at and not _follows(state, t, numbering, checksum, wall):
        count, last, last_checksum, since, first = state.late_run or (0, t, None, received, t)
        if t < last:
            count, since, first = 1, received, t
        elif t > last or checksum != last_checksum:  # a duplicate neither counts nor ends the run
            count += 1
        lasted = received - since
        if is_plausible(t, wall):
            stepped = lasted >= STEP_BACK_SECONDS and t - first <= STEP_BACK_PACE * lasted
        else:
            stepped = lasted >= STEP_BACK_SECONDS or state.t - t > STEP_BACK_FAR_SECONDS
        if count < STEP_BACK_SCANS or not stepped:
            state.late_run = (count, t, checksum, since, first)
            return None
    waited = max(0.0, received - state.last_received_at)
    gap = t - state.t if t > state.t else waited
    if numbering[0] != state.boot:
        earlier = (boot for boot in (*state.earlier_boots, state.boot) if boot != numbering[0])
        state.earlier_boots = [boot for boot in earlier if boot is not None][-MAX_BOOTS:]
        state.boot_at = received
    state.t, state.checksum, state.late_run = t, checksum, None
    state.boot, state.seq = numbering
    state.last_received_at = max(state.last_received_at, received)
    return gap


def is_rival(state: Ordering, received: float) -> bool:
    """Whether a scan of an earlier boot comes too long after the restart to be a straggler."""
    return received - state.boot_at > STRAGGLER_SECONDS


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
    if t > state.t or boot not in (None, state.boot):
        return True
    if t == state.t:  # a clock that counts whole seconds, or stands still
        return checksum != state.checksum
    return state.t > now + FUTURE_SECONDS and abs(t - now) < CORRECT_CLOCK_SECONDS
