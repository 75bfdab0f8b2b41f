"""What one batch does to one device: its record, its answers, its events and its history."""

from typing import NamedTuple

from radiofix_estimator.core.fixes import Fix
from radiofix_schemas.earth import Earth
from radiofix_schemas.frames import FixFrame, Kind
from radiofix_schemas.messages import Event, EventType, Presence
from radiofix_store import Record
from radiofix_store.backend import LEASE_SECONDS, STAMP_BYTES, Write
from radiofix_store.history import pack_event, pack_point
from radiofix_store.record import STATE_SECONDS
from radiofix_worker import clock, locations, presence, windows
from radiofix_worker.inputs import Heard, Input, Scanned

AWAY_STATE_SECONDS = 300.0  # an away device's state changes no more, so it is renewed less often
# Where there are no rooms, a change of floor can wait, so that a doubtful floor costs few messages.
FLOOR_STATE_SECONDS = 15.0
# A device that is scanning renews its own state, if the sweep leaves it a little time to.
SWEEP_SLACK_SECONDS = 2.0


class Step(NamedTuple):
    """One scan, closed window or shared fix that is owed an answer."""

    kind: Kind | None  # None for a shared fix
    content: dict[str, float] | FixFrame
    t: float
    gap: float | None  # seconds since the step before; None if it is late
    received: float
    qos: int


class Update:
    """Changes a copy of the record. Nothing here is published until the store has taken it."""

    __slots__ = (
        "announces",
        "answers",
        "device",
        "events",
        "now",
        "record",
        "removed",
        "skipped",
        "steps",
        "stored",
        "trail",
        "unfixed",
    )

    def __init__(self, device: str, stored: bytes | None, inputs: list[Input], now: float) -> None:
        self.device, self.stored, self.now = device, stored, now
        self.record = Record.unpack(stored)
        self.steps: list[Step] = []
        self.answers: list[tuple[Step, bytes]] = []
        self.events: list[bytes] = []
        self.trail = b""
        self.announces = self.removed = False
        self.skipped = self.unfixed = 0
        for each in inputs:
            self._take(each)
        if windows.is_due(self.record, now):
            self._close_window(now)

    def answer(self, step: Step, fix: Fix, model: str | None, earth: Earth | None) -> None:
        """Move the device to the fix of its next step."""
        record = self.record
        location = locations.located(self.device, step.t, self._next_rev(), fix, model, earth)
        self.answers.append((step, location))
        if fix.outside or (fix.x is None and fix.room is None):
            self.unfixed += 1
            record.placed, record.location = record.placed or record.location, location
            return
        record.placed, record.location = b"", location
        presence.note_fix(record, step.received)
        scan = fix.scan
        self.trail += pack_point(
            record.placed_at, step.t, *fix[:5], scan.x, scan.y, scan.floor, scan.radius95
        )
        if record.presence != "present":
            self._become("present", f"located after being {record.presence}")
        if fix.room != record.room:
            self._changed()
        elif fix.floor != record.floor:
            record.announce_at = min(record.announce_at, self.now + FLOOR_STATE_SECONDS)
        record.floor, record.room = fix.floor, fix.room
        if fix.zones or record.zones:
            self._move_between_zones(fix, shared=model is None)

    def answer_late(self, step: Step) -> None:
        """Answer a step that is late with the current track."""
        rev = self._next_rev()
        current = self.record.location or locations.nowhere(self.device, step.t, rev)
        self.answers.append((step, locations.late(current, step.t, rev)))

    def time_out(self) -> None:
        """Make a silent device stale, and then away."""
        record = self.record
        if record.presence == "away" or self.now < presence.stale_at(record):
            return
        cause = "its scans fit nowhere in the site" if record.placed else "no scan"
        reason = f"{cause} for {self.now - record.placed_at:.0f} s"
        if record.presence == "present":
            self._next_rev()
            self._become("stale", reason)
        if self.now >= presence.away_at(record):
            self._next_rev()
            for floor, name, since in record.zones:
                dwell = round(max(0.0, record.placed_at - since), 1)
                self._emit("left", f"away: {reason}", floor=floor, zone=name, dwell=dwell)
            record.zones, record.track = [], None
            self._become("away", reason)

    def expire(self, *, keep_name: bool) -> None:
        """Remove a device that is long gone, or only where it last was."""
        record = self.record
        record.location, record.placed = locations.nowhere(self.device, record.t, record.rev), b""
        record.floor = record.room = record.track = None
        record.links = {}
        self.removed = not keep_name

    def finish(self, *, history: bool) -> Write:
        """The write that commits all this."""
        record = self.record
        if not self.announces and self.now >= record.announce_at:
            self.announces = True
            away = record.presence == "away"
            record.announce_at = self.now + (AWAY_STATE_SECONDS if away else STATE_SECONDS)
        return Write(
            self.device,
            (self.stored or b"")[:STAMP_BYTES],
            b"" if self.removed else record.pack(),
            self._deadline(),
            self.trail if history else b"",
            b"".join([pack_event(self.now, event) for event in self.events]) if history else b"",
            self.events,
        )

    def _take(self, each: Input) -> None:
        record = self.record
        if isinstance(each, Heard):
            if windows.is_over(record, each):
                self._close_window(each.received)
            windows.add(record, each)
        elif isinstance(each, Scanned):
            scan, checksum, received, qos = each
            numbering = (scan.boot, scan.seq)
            self.skipped += clock.skipped(record, numbering)
            gap = clock.advance(record, scan.t, numbering, checksum, received)
            self.steps.append(Step("scan", scan.rssi, scan.t, gap, received, qos))
        else:
            fix, checksum, received, qos = each
            gap = clock.advance(record, fix.t, (None, None), checksum, received)
            self.steps.append(Step(None, fix, fix.t, gap, received, qos))

    def _close_window(self, now: float) -> None:
        self.steps.append(Step("heard", *windows.close(self.record, now), now, 0))

    def _next_rev(self) -> int:
        # Microseconds, so that it goes on rising after the record has expired or been wiped.
        self.record.rev = max(self.record.rev + 1, int(self.now * 1e6))
        return self.record.rev

    def _move_between_zones(self, fix: Fix, *, shared: bool) -> None:
        record = self.record
        before = {(floor, name): since for floor, name, since in record.zones}
        after = {(floor, name): p for floor, name, p in fix.zones}
        if before.keys() == after.keys():
            return
        for (floor, name), since in before.items():
            if (floor, name) not in after:
                reason = f"moved to {fix.room}" if fix.room not in (None, name) else "moved out"
                dwell = round(record.placed_at - since, 1)
                self._emit("left", reason, floor=floor, zone=name, dwell=dwell)
        for (floor, name), p in after.items():
            if (floor, name) not in before:
                reason = "the device says so" if shared else f"{p:.0%} likely to be inside"
                self._emit("entered", reason, floor=floor, zone=name, p=None if shared else p)
        record.zones = [(*zone, before.get(zone, record.placed_at)) for zone in after]

    def _become(self, new: Presence, reason: str) -> None:
        self.record.presence = new
        self._emit(new, reason)

    def _emit(self, what: EventType, reason: str, **details: str | float | None) -> None:
        rev = self.record.rev
        event = {
            "id": f"{self.device}/{rev}/{len(self.events)}",
            "device": self.device,
            "rev": rev,
            "type": what,
            "t": round(self.now, 3),
            "reason": reason,
        }
        self.events.append(Event.model_validate(event | details).model_dump_json().encode())
        self._changed()

    def _changed(self) -> None:
        # Say it now, and again soon: this worker may die, or another's older state may overtake.
        self.announces = True
        self.record.announce_at = self.now + LEASE_SECONDS

    def _deadline(self) -> float:
        record = self.record
        deadline = record.announce_at + SWEEP_SLACK_SECONDS
        if record.window:
            deadline = min(deadline, record.window_closes)
        if record.presence == "present":
            deadline = min(deadline, presence.stale_at(record))
        elif record.presence == "stale":
            deadline = min(deadline, presence.away_at(record))
        return deadline
