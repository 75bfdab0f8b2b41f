"""Filling a gap in one device's history from its backlog, on a track of its own."""

import contextlib
from collections.abc import Collection, Sequence

from msgspec import structs

from radiofix_estimator.core.fixes import Fix
from radiofix_schemas.earth import Earth
from radiofix_schemas.frames import Scan
from radiofix_schemas.moves import is_next, is_repeat
from radiofix_store import DeviceState, formats
from radiofix_store.backends.base import LEASE_SECONDS, STAMP_BYTES, Write
from radiofix_store.device_state import Backlog
from radiofix_store.history.records import Records, Span, ZoneKey
from radiofix_store.history.trail import Gap, Pace, Trail, Zones
from radiofix_worker.device import presence, windows
from radiofix_worker.device.crossings import Crossings
from radiofix_worker.device.parking import Parked
from radiofix_worker.device.steps import Moment, Step, is_in_site, judged, point_of, reckoned
from radiofix_worker.ingest.decode import Heard


class Backfill:
    """Turns the oldest parked scans into steps, and their fixes into history. It publishes nothing.

    A scan of a time that history has already is passed over, so a backlog may come twice.
    """

    def __init__(
        self,
        device: str,
        stored: bytes,
        parked: Sequence[bytes],
        moment: Moment,
        receivers: Collection[str],
        *,
        last: bool,
    ) -> None:
        self.device, self.steps = device, list[Step]()
        self.state: DeviceState = formats.unpack_device_state(stored)
        self._stamp, self._parked, self.is_last = stored[:STAMP_BYTES], parked, last
        self._moment, self._receivers, self._records = moment, frozenset(receivers), Records()
        self._backlog = backlog = self.state.backlog or Backlog()
        self._crossings = Crossings(device, self.state, self._records)
        self.track = backlog.track
        for packed in parked:
            with contextlib.suppress(ValueError):
                self._take(Parked.unpack(packed))
        if last and backlog.window.reports:
            self._close_window()

    def zones(self) -> list[ZoneKey]:
        return [zone[:2] for zone in (self._backlog.trail or self.state.trail).zones]

    def answer(self, step: Step, fix: Fix, model: str | None, earth: Earth | None) -> None:  # noqa: ARG002
        time, whole, backlog = step.received, self.state.trail, self._backlog
        gap = whole.gap_at(time)
        if step.move_only:
            fix = reckoned(fix, outside=backlog.outside)
        else:
            fix = judged(step, fix, self._moment)
            backlog.outside = fix.outside
        if not (whole.lacks(time) and is_in_site(fix)):
            return
        if backlog.trail and not (gap and gap.start == backlog.trail.last):
            self._close_gap()
        if gap and not backlog.trail:
            backlog.trail = Trail(
                last=gap.start, zones=gap.zones, span_since=gap.start, announced=gap.announced
            )
        trail, pace = backlog.trail or whole, self._pace()
        before, last = trail.zones, trail.last
        # Moves come more often than scans, and may cease while the device rests.
        least = backlog.interval if step.move or step.move_only else 0.0
        backlog.interval = min(max(step.gap or 0.0, least), presence.LONGEST_INTERVAL_SECONDS)
        if trail.announced:
            self._crossings.told_leaving(before)
        zones = [zone[:2] for zone in fix.zones]
        trail.add(point_of(self.device, time, step, fix), zones, pace, self._records)
        if trail.zones is not before:
            kept = [z[:2] for z in trail.zones if z[2] < time]
            left = [zone for zone in before if zone[:2] not in kept]
            self._crossings.note("left", left, time if trail.follows else last)
            self._crossings.note("entered", [z for z in trail.zones if z[2] == time], time)
        if gap:
            whole.replace_gap(gap, [*trail.gaps, Gap(time, trail.zones, gap.end, gap.next_zones)])
            trail.gaps = []

    def answer_late(self, step: Step) -> None:
        """No step of a backlog is late."""

    def finish(self) -> Write:
        """The write that commits all this. The device is due at once, to have its deadline set."""
        state, backlog, now = self.state, self._backlog, self._moment.now
        backlog.track = self.track
        if self.is_last:
            self._close_gap()
        else:
            backlog.due = max(backlog.due, now + LEASE_SECONDS)
        state.backlog = None if self.is_last and not backlog.newest else backlog
        return Write(
            self.device,
            self._stamp,
            formats.pack_device_state(state),
            now,
            entry=self._records.pack() if self._records else b"",
            taken=self._parked,
        )

    def _take(self, scan: Parked) -> None:
        backlog, whole = self._backlog, self.state.trail
        if backlog.void and backlog.void[0] <= scan.received <= backlog.void[1]:
            return
        if not whole.lacks(scan.time):
            return
        if scan.kind == "heard":
            self._take_report(scan.report())
        elif not self._is_doubled(scan):
            self._take_frame(scan)

    def _take_report(self, report: Heard) -> None:
        window = self._backlog.window
        if windows.is_over(window, report):
            self._close_window()
        if report.rssi is not None or report.range is not None:
            windows.add(window, report, report.t - window.last_t)
        if report.move and (step := windows.move_step(window, report)):
            self._add_step(step)

    def _is_doubled(self, scan: Parked) -> bool:
        backlog = self._backlog
        if not backlog.last or scan.time - backlog.last[0] >= 1:
            return False
        if scan.numbering[1] is None or scan.numbering[0] is None:
            return backlog.last[1] == scan.t
        return backlog.last[0] - scan.time < 1 and is_repeat(backlog.numbering, scan.numbering)

    def _take_frame(self, scan: Parked) -> None:
        backlog, whole = self._backlog, self.state.trail
        step = Step(scan.kind, scan.content, scan.t, 0.0, scan.time, range=scan.range)
        if scan.move and isinstance(scan.content, dict):
            step.move_only = Scan(scan.t, scan.content, scan.move, scan.range).is_move_only
            if step.move_only and self.state.presence.is_tag:
                step.kind = "heard"
            # The frame before it must be the last that was tracked, and so of the same gap.
            start = gap.start if (gap := whole.gap_at(scan.time)) else whole.last
            follows = backlog.last and start <= backlog.last[0] <= scan.time
            if not backlog.last or (follows and is_next(backlog.numbering, scan.numbering)):
                step.move = scan.move
            odometry = backlog.window.odometry  # a tag's move is since its last, past any window
            step.gap = abs(scan.time - odometry[2]) if odometry else 0.0
            windows.note_move(backlog.window, step)
        backlog.numbering = scan.numbering
        self._add_step(step)

    def _close_window(self) -> None:
        window = self._backlog.window
        waited = window.closes_at - window.last_t if window.last_t else 0.0
        # What workers know of receivers now says nothing of that time.
        step = windows.close(window, window.closes_at, max(0.0, waited), Moment(window.closes_at))
        # A receiver that has sent nothing may keep no backlog, so its silence is no evidence.
        # Without most of them, a gap is truer than a guess.
        senders, expected = (
            {*self._backlog.receivers},
            windows.expected_receivers(self.state.window),
        )
        if 2 * len(senders & expected) >= len(expected):
            ignored = step.ignored | (self._receivers - senders)
            more = {"ignored": ignored, "missing": frozenset(), "partial": False}
            self._add_step(structs.replace(step, gap=0.0, received=step.t, **more))

    def _add_step(self, step: Step) -> None:
        """A step's `received` is the Unix time at which it was made."""
        last, self._backlog.last = self._backlog.last, (step.received, step.t)
        step.gap = step.gap or (abs(step.received - last[0]) if last else 0.0)
        self.steps.append(step)

    def _pace(self) -> Pace:
        away_after = self._moment.away_after(self.device)
        return presence.pace(self.state.presence, away_after, self._backlog.interval)

    def _close_gap(self) -> None:
        """Join the backlog's end to the fix that follows it."""
        trail, self._backlog.trail = self._backlog.trail, None
        if trail is None:
            return
        trail.flush(self.device, self._records)
        gap: Gap | None = next((g for g in self.state.trail.gaps if g.start == trail.last), None)
        if not gap:
            return
        pace = self._pace()
        joined = gap.end - gap.start <= pace.away
        after = [zone[:2] for zone in gap.next_zones]
        self._crossings.settle(after, gap.end if joined else gap.start, gap.end)
        if joined:
            zones = [zone[:2] for zone in trail.zones]
            self._records.spans.append(Span(self.device, gap.start, gap.end, zones))
            if gap.end - gap.start <= pace.gap:
                self.state.trail.replace_gap(gap, [])
                self._backdate(trail.zones, gap.end)

    def _backdate(self, zones: Zones, resumed: float) -> None:
        """A zone that it has been in since live scans resumed was entered during the backlog."""
        state, entered = self.state, {zone[:2]: zone[2] for zone in zones}
        early = {
            z[:2]: resumed - entered[z[:2]]
            for z in state.trail.zones
            if z[2] == resumed and z[:2] in entered
        }
        for part in (state.trail, state.presence):
            part.zones = [
                (floor, name, since - early.get((floor, name), 0.0))
                for floor, name, since in part.zones
            ]
