"""Which scans are late, when messages overtake each other and devices' clocks are wrong."""

from radiofix_store import Record

# Scans that keep coming from before the track, none before the last, mean that the device's
# clock has stepped back. Reordering can look like that too, but neither for long nor by far.
STEP_BACK_SCANS = 3
STEP_BACK_SECONDS = 2.0
STEP_BACK_FAR_SECONDS = 300.0
# A track this far in the future came from a wrong clock, if the next scan's clock is right.
FUTURE_SECONDS = 3_600.0
RIGHT_SECONDS = 60.0

Numbering = tuple[str | int | None, int | None]
"""A frame's boot id and sequence number."""


def advance(
    record: Record, t: float, numbering: Numbering, checksum: int, received: float
) -> float | None:
    """Move a record's clock to a scan and return the seconds that passed, or None if it is late."""
    if record.seen and not _follows(record, t, numbering, checksum, received):
        count, last, last_checksum, since = record.late_run or (0, t, None, received)
        if t < last:
            count, since = 1, received
        elif t > last or checksum != last_checksum:  # a double neither counts nor ends the run
            count += 1
        lasting = received - since >= STEP_BACK_SECONDS or record.t - t > STEP_BACK_FAR_SECONDS
        if count < STEP_BACK_SCANS or not lasting:
            record.late_run = (count, t, checksum, since)
            return None
    waited = max(0.0, received - record.seen)
    gap = t - record.t if t > record.t else waited
    if numbering[0] != record.boot:
        record.earlier_boot = record.boot
    record.t, record.checksum, record.late_run = t, checksum, None
    record.boot, record.seq = numbering
    record.seen = max(record.seen, received)
    return gap


def skipped(record: Record, numbering: Numbering) -> int:
    """How many sequence numbers lie between a record's last scan and this one."""
    if not _numbered(record, numbering):
        return 0
    return max(0, (numbering[1] or 0) - (record.seq or 0) - 1)


def _numbered(record: Record, numbering: Numbering) -> bool:
    boot, seq = numbering
    return boot is not None and boot == record.boot and None not in (seq, record.seq)


def _follows(record: Record, t: float, numbering: Numbering, checksum: int, now: float) -> bool:
    boot, seq = numbering
    if _numbered(record, numbering):
        return (seq or 0) > (record.seq or 0)
    if t > record.t or boot not in (None, record.boot, record.earlier_boot):
        return True
    if t == record.t:  # a clock that counts whole seconds, or stands still
        return checksum != record.checksum
    return record.t > now + FUTURE_SECONDS and abs(t - now) < RIGHT_SECONDS
