"""Time-outs that follow each device's own scan rate."""

from radiofix_store import Record

UNKNOWN_INTERVAL_SECONDS = 10.0  # until a device's second scan
LONGEST_INTERVAL_SECONDS = 1_800.0  # Android scans this seldom in the background
# The expected silence jumps to any longer one, since phones scan in bursts, and falls slowly.
INTERVAL_MEMORY = 0.9
# Coming back from away is no measure of the rate, unless it happens every time.
RETURN_GROWTH = 4.0
STALE_INTERVALS, STALE_SECONDS = 3.0, 10.0
AWAY_INTERVALS, AWAY_SECONDS = 8.0, 30.0


def note_fix(record: Record, received: float) -> None:
    """Learn a device's rate from a scan that places it in the site."""
    if record.placed_at:
        silence = min(max(received - record.placed_at, 1e-3), LONGEST_INTERVAL_SECONDS)
        if record.presence == "away" and record.interval:
            silence = min(silence, RETURN_GROWTH * max(record.interval, 1.0))
        fallen = INTERVAL_MEMORY * record.interval + (1 - INTERVAL_MEMORY) * silence
        record.interval = max(silence, fallen)
    record.placed_at = max(record.placed_at, received)


def stale_at(record: Record) -> float:
    """When a device that sends nothing more becomes stale."""
    return record.placed_at + max(STALE_SECONDS, STALE_INTERVALS * _interval(record))


def away_at(record: Record) -> float:
    """When a device that sends nothing more is away."""
    return record.placed_at + max(AWAY_SECONDS, AWAY_INTERVALS * _interval(record))


def _interval(record: Record) -> float:
    return record.interval or UNKNOWN_INTERVAL_SECONDS
