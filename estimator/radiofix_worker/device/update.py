"""What one batch does to one device: its state, its answers, its events and its history."""

from typing import NamedTuple

from radiofix_estimator.core.fixes import Fix
from radiofix_schemas.earth import Earth
from radiofix_schemas.frames import FixFrame, Kind
from radiofix_schemas.messages import STATE_SECONDS, Event
from radiofix_store import TrackPoint, formats
from radiofix_store.backend import LEASE_SECONDS, STAMP_BYTES, Write
from radiofix_worker.device import locations, ordering, presence, windows
from radiofix_worker.ingest.decode import Heard, Input, Scanned

AWAY_STATE_SECONDS = 300.0  # an away device's state changes no more, so it is renewed less often
# A change of floor alone is published this late, so that an uncertain floor costs few messages.
FLOOR_STATE_SECONDS = 15.0
# The sweep waits this long to republish a state, since the device's next scan usually does it.
SWEEP_SLACK_SECONDS = 2.0


class Step(NamedTuple):
    """One scan, closed window or shared fix that needs an answer."""

    kind: Kind | None  # None for a shared fix
    content: dict[str, float] | FixFrame
    t: float
    gap: float | None  # seconds since the step before; None if it is late
    received: float
    qos: int


class DeviceUpdate:
    """Changes a copy of a device's state. Nothing is published until the store has taken it.

    It turns its inputs into `steps`. Each is then given an `answer`, and `finish` makes the write.
    """

    def __init__(self, device: str, stored: bytes | None, inputs: list[Input], now: float) -> None:
        self.device, self.now = device, now
        self.state = formats.unpack_device_state(stored)
        self.steps: list[Step] = []
        self.answers: list[tuple[Step, bytes]] = []
        self.events: list[bytes] = []
        self.publishes_state = self.removed = False
        self.skipped = self.unfixed = 0
        self._stamp, self._points = (stored or b"")[:STAMP_BYTES], b""
        for each in inputs:
            self._take(each)
        if windows.is_due(self.state.window, now):
            self._close_window(now)

    def answer(self, step: Step, fix: Fix, model: str | None, earth: Earth | None) -> None:
        """Move the device to the fix of its next step. A shared fix has no `model`."""
        state, place = self.state, self.state.presence
        location = locations.located(self.device, step.t, self._next_rev(), fix, model, earth)
        self.answers.append((step, location))
        if fix.outside or (fix.x is None and fix.room is None):
            self.unfixed += 1
            state.last_fix, state.location = state.last_fix or state.location, location
            return
        state.last_fix, state.location = b"", location
        if fix.room != place.room:
            self._publish_state()
        elif fix.floor != place.floor:
            place.republish_at = min(place.republish_at, self.now + FLOOR_STATE_SECONDS)
        for change in presence.note_fix(place, fix, step.received, shared=model is None):
            self._emit(change)
        scan = fix.scan.x, fix.scan.y, fix.scan.floor, fix.scan.radius95
        point = TrackPoint(self.device, place.last_fix_at, step.t, *fix[:5], *scan)
        self._points += formats.pack_point(point)

    def answer_late(self, step: Step) -> None:
        """Answer a step that is late with the current track."""
        rev = self._next_rev()
        current = self.state.location or locations.nowhere(self.device, step.t, rev)
        self.answers.append((step, locations.late(current, step.t, rev)))

    def time_out(self) -> None:
        """Make a silent device stale, and then away."""
        state = self.state
        cause = "its scans fit nowhere in the site" if state.last_fix else "no scan"
        while changes := presence.time_out(state.presence, self.now, cause):
            self._next_rev()
            for change in changes:
                self._emit(change)
            if state.presence.status == "away":
                state.track = None

    def expire(self, *, keep_name: bool) -> None:
        """Remove a device that is long gone or, with `keep_name`, only its last position."""
        state = self.state
        state.location = locations.nowhere(self.device, state.ordering.t, state.rev)
        state.presence.floor = state.presence.room = state.track = None
        state.last_fix, state.window.held_rssi = b"", {}
        self.removed = not keep_name

    def finish(self, *, history: bool) -> Write:
        """The write that commits all this."""
        place, window = self.state.presence, self.state.window
        if not self.publishes_state and self.now >= place.republish_at:
            self.publishes_state = True
            away = place.status == "away"
            place.republish_at = self.now + (AWAY_STATE_SECONDS if away else STATE_SECONDS)
        deadline = min(place.republish_at + SWEEP_SLACK_SECONDS, presence.next_time_out(place))
        events = [formats.pack_event(self.now, event) for event in self.events]
        return Write(
            self.device,
            self._stamp,
            b"" if self.removed else formats.pack_device_state(self.state),
            min(deadline, window.closes_at) if window.reports else deadline,
            self._points if history else b"",
            b"".join(events) if history else b"",
            self.events,
        )

    def _take(self, each: Input) -> None:
        order = self.state.ordering
        if isinstance(each, Heard):
            if windows.is_over(self.state.window, each):
                self._close_window(each.received)
            windows.add(self.state.window, each)
        elif isinstance(each, Scanned):
            scan, checksum, received, qos = each
            numbering = (scan.boot, scan.seq)
            self.skipped += ordering.skipped(order, numbering)
            gap = ordering.advance(order, scan.t, numbering, checksum, received)
            self.steps.append(Step("scan", scan.rssi, scan.t, gap, received, qos))
        else:
            fix, checksum, received, qos = each
            gap = ordering.advance(order, fix.t, (None, None), checksum, received)
            self.steps.append(Step(None, fix, fix.t, gap, received, qos))

    def _close_window(self, now: float) -> None:
        order = self.state.ordering
        merged = windows.close(self.state.window, max(0.0, now - order.last_received_at))
        order.last_received_at = max(order.last_received_at, now)
        self.steps.append(Step("heard", *merged, now, 0))

    def _next_rev(self) -> int:
        # Microseconds, so that it goes on rising after the state has expired or been wiped.
        self.state.rev = max(self.state.rev + 1, int(self.now * 1e6))
        return self.state.rev

    def _emit(self, change: presence.Change) -> None:
        device, rev = self.device, self.state.rev
        name = f"{device}/{rev}/{len(self.events)}"
        event = Event(id=name, device=device, rev=rev, t=round(self.now, 3), **change._asdict())
        self.events.append(event.model_dump_json().encode())
        self._publish_state()

    def _publish_state(self) -> None:
        # Now, and again soon: this worker may die, or another's older state may overtake this one.
        self.publishes_state = True
        self.state.presence.republish_at = self.now + LEASE_SECONDS
