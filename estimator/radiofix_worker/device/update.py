"""What one batch does to one device: its state, its answers, its events and its history."""

import math

from radiofix_estimator.core.fixes import Fix, ScanFix
from radiofix_schemas.earth import Earth
from radiofix_schemas.messages import STATE_SECONDS, Event
from radiofix_site import locations
from radiofix_store import formats
from radiofix_store.backends.base import LEASE_SECONDS, STAMP_BYTES, Write
from radiofix_store.history.records import Records, ZoneKey
from radiofix_store.history.trail import Trail
from radiofix_worker.device import presence, windows
from radiofix_worker.device.crossings import Crossings
from radiofix_worker.device.intake import Intake
from radiofix_worker.device.steps import Moment, Step, is_in_site, judged, point_of, reckoned
from radiofix_worker.ingest import lag as lags
from radiofix_worker.ingest.decode import Input

AWAY_STATE_SECONDS = 300.0  # an away device's state changes no more, so it is renewed less often
# A change of floor alone is published this late, so that an uncertain floor costs few messages.
FLOOR_STATE_SECONDS = 15.0
# The sweep waits this long to republish a state, since the device's next scan usually does it.
SWEEP_SLACK_SECONDS = 2.0
RECEIVER_CHECK_SECONDS = 5.0  # while a tag is silent, between checks that it could be heard
SHORTEST_KEEP_SECONDS = 3_600.0  # an away device's state is kept this long even with history off
# After the wall clock has stepped back, history's times run at this rate until it catches up.
SLEW_RATE, LONGEST_SLEW_SECONDS = 0.9, 3 * 3_600.0


class DeviceUpdate:
    """Changes a copy of a device's state. Nothing is published until the store has taken it.

    It turns its inputs into `steps`. Each is then given an `answer`, and `finish` makes the write.
    """

    def __init__(
        self, device: str, stored: bytes | None, inputs: list[Input], moment: Moment
    ) -> None:
        self.device, self.now, self._moment = device, moment.now, moment
        self.state = formats.unpack_device_state(stored)
        self.track = self.state.track
        self.answers: list[tuple[Step, bytes]] = []
        self.events: list[bytes] = []
        self.publishes_state = self.removed = self.has_backlog_due = False
        self.unfixed = 0
        self._stamp, self._records = (stored or b"")[:STAMP_BYTES], Records()
        self._away_after = moment.away_after(device)
        self.intake = Intake(device, self.state, inputs, moment)
        self.steps = self.intake.steps

    def zones(self) -> list[ZoneKey]:
        return [(floor, name) for floor, name, _ in self.state.presence.zones]

    def answer(self, step: Step, fix: Fix, model: str | None, earth: Earth | None) -> None:
        state = self.state
        if step.move_only:
            fix = reckoned(fix, outside=locations.is_outside(state.location))
        else:
            fix = judged(step, fix, self._moment)
        age = round(step.lag, 1) if step.old else None
        location = locations.located(self.device, step.t, self._next_rev(), fix, model, earth, age)
        self.answers.append((step, location))
        if step.partial and fix.room is None and fix.x is None:
            self.track = None  # so that the first whole scan decides at once
        placed = is_in_site(fix)
        if step.move_only and not placed:
            return  # the answer to its last scan stays, to tell Health why
        self.unfixed += not placed
        if state.backlog:
            newest = (step.t, step.received, step.kind, fix[:5], fix.scan, fix.zones)
            state.backlog.newest = newest if placed and step.old else None
        if placed and not step.old:
            state.last_fix, state.location = b"", location
            self._place(step, fix)
        else:
            state.last_fix, state.location = state.last_fix or state.location, location

    def answer_late(self, step: Step) -> None:
        """Answer a step that is late with the current track."""
        rev = self._next_rev()
        current = self.state.location or locations.nowhere(self.device, step.t, rev)
        age = round(step.lag, 1) if step.old else None
        self.answers.append((step, locations.late(current, step.t, rev, age)))

    def finish(self, *, crowded: bool, enrolled: bool) -> Write:
        """Apply what is due, and make the write that commits all this."""
        state, place, moment = self.state, self.state.presence, self._moment
        if state.backlog and self.now >= state.backlog.due:
            self._end_doubt()
            self.has_backlog_due, state.backlog.due = True, self.now + LEASE_SECONDS
        time_out = presence.next_time_out(place, self._away_after)
        if place.status != "away":
            self._note_blindness(overdue=self.now >= time_out)
            if self.now >= time_out or place.blind_until:
                self._time_out()
                time_out = presence.next_time_out(place, self._away_after)
        elif not (self.steps or state.window.reports or state.backlog) and (
            crowded or self.now - state.ordering.last_received_at > self._keep()
        ):
            self._expire(keep_name=enrolled)
        if state.crossings and not state.backlog and self.now >= self._backlog_ends():
            Crossings(self.device, state, self._records).settle((), last := state.trail.last, last)
        if not self.publishes_state and self.now >= place.republish_at:
            self.publishes_state = True
            away = place.status == "away"
            place.republish_at = self.now + (AWAY_STATE_SECONDS if away else STATE_SECONDS)
        state.track, state.wall_offset = self.track, moment.wall_offset
        self._records.events[:0] = self.events
        if not moment.settings.history_days:
            self._records = Records(events=self.events)  # for the rules
        return Write(
            self.device,
            self._stamp,
            b"" if self.removed else formats.pack_device_state(state),
            self._deadline(time_out),
            self.events,
            self._records.pack() if self._records else b"",
            self.intake.parked,
        )

    def _place(self, step: Step, fix: Fix) -> None:
        """Move the device to a live fix in the site."""
        state, place, moment = self.state, self.state.presence, self._moment
        if fix.room != place.room or place.unknown:
            self._publish_state()
        elif fix.floor != place.floor:
            place.republish_at = min(place.republish_at, self.now + FLOOR_STATE_SECONDS)
        received, place.is_tag = max(step.received, place.last_fix_at), step.kind == "heard"
        blind = (
            bool(place.blind_until) or moment.blind_until(place.last_fix_at, tag=place.is_tag) > 0
        )
        if moment.settings.history_days:
            self._record(step, fix, received - place.last_fix_at, after_outage=blind)
        elif state.trail.last:
            state.trail = Trail()
        # A silence is the device's own only if nothing kept its scans from us.
        cut_off = blind
        if blind and not place.is_tag and place.last_fix_at >= moment.resumed:
            cut_off = not presence.is_habit(place, received)
        scan_at = place.scan_at or place.last_fix_at
        if step.move_only:  # its pace is that of its scans, which go on while it rests
            place.scan_at = received if cut_off or state.backlog else scan_at
        else:
            if not (cut_off or state.backlog or (moment.settling and place.interval)):
                silence = (received - scan_at) / (1 + self.intake.skipped)
                presence.learn_interval(place, silence)
                presence.learn_sleep(place, silence, received)
            place.scan_at = 0.0
        for change in presence.note_fix(
            place, fix, received, shared=step.kind is None, blind=blind
        ):
            self._emit(change)

    def _record(self, step: Step, fix: Fix, elapsed: float, *, after_outage: bool) -> None:
        trail, place = self.state.trail, self.state.presence
        time = self._moment.time_of(step.t, step.received, step.lag)
        behind, agreed = trail.last - time, abs(step.t - time) < lags.OLD_SECONDS
        if behind > (LONGEST_SLEW_SECONDS if agreed else lags.LONGEST_BACKLOG_SECONDS):
            trail.flush(self.device, self._records)  # our clock had leapt ahead, and is set right
            trail = self.state.trail = Trail()
        elif behind >= 0:
            time = round(trail.last + max(SLEW_RATE * min(elapsed, 86_400), 0.001), 3)
        pace = presence.pace(place, self._away_after)
        if after_outage and not place.interval:  # any scans may have been missed
            pace.gap = presence.GAP[1]
        zones = [zone[:2] for zone in fix.zones] if fix.zones else []
        point, last = point_of(self.device, time, step, fix), trail.last
        trail.add(point, zones, pace, self._records, after_outage=after_outage)
        if self.state.crossings and not self.state.backlog:
            crossings = Crossings(self.device, self.state, self._records)
            crossings.settle(zones, time if trail.follows else last, time)

    def _end_doubt(self) -> None:
        """Scans that seemed old, and that no live one has followed, may have had a wrong clock.

        If so, the newest of them was live, and places the device.
        """
        state, backlog = self.state, self.state.backlog
        if not (backlog and backlog.newest and state.clock.lag_run):
            return
        (t, received, kind, place, scan, zones), backlog.newest = backlog.newest, None
        began, since, then = state.clock.lag_run
        lag = lags.known_lag(state.clock, t, received, self._moment.wall_offset)
        if began == since and then - lag < lags.FRESH_SECONDS:  # they came no faster than made
            backlog.void = (began, received)
        elif lags.is_plausible(t, received + self._moment.wall_offset):
            return
        lags.set_right(state.clock, t, received, lag)
        fix = Fix(*place)._replace(scan=ScanFix(*scan), zones=tuple(map(tuple, zones)))
        state.last_fix = b""
        self._next_rev()
        self._publish_state()
        self._place(Step(kind, {}, t, 0.0, received), fix)

    def _note_blindness(self, *, overdue: bool) -> None:
        """Make its presence unknown while an outage of workers, receivers or links hides it."""
        place, moment = self.state.presence, self._moment
        blind_until = moment.blind_until(place.last_fix_at, tag=place.is_tag)
        silent = place.is_tag and not self.steps and self.now - place.last_fix_at < self._keep()
        if silent and moment.are_down(windows.last_receivers(self.state.window)):
            blind_until = self.now
        if overdue and not place.is_tag and moment.is_blackout():
            blind_until = self.now
        if blind_until <= place.blind_until:
            return
        if not place.unknown:
            self._next_rev()
            self._publish_state()
            self.state.trail.flush(self.device, self._records)
        place.blind_until = blind_until

    def _time_out(self) -> None:
        """Make a silent device stale, and then away."""
        state = self.state
        if self._moment.settling:
            return
        unplaced = state.last_fix and not lags.is_old(state.clock)
        cause = "its scans fit nowhere in the site" if unplaced else "no scan"
        while changes := presence.time_out(state.presence, self.now, self._away_after, cause):
            self._next_rev()
            for change in changes:
                self._emit(change)
            if state.presence.status == "away":
                self.track, state.trail.announced = None, True
                state.trail.flush(self.device, self._records)

    def _expire(self, *, keep_name: bool) -> None:
        """Remove a device that is long gone or, with `keep_name`, only its last position."""
        state = self.state
        state.trail.flush(self.device, self._records)
        state.location = locations.nowhere(self.device, state.ordering.t, state.rev)
        state.presence.floor = state.presence.room = self.track = None
        state.last_fix, state.window.held_rssi, state.trail = b"", {}, Trail()
        state.window.ranged, state.window.odometry = (), None
        self.removed = not keep_name

    def _deadline(self, time_out: float) -> float:
        state, place = self.state, self.state.presence
        times = [place.republish_at + SWEEP_SLACK_SECONDS, time_out]
        if place.is_tag and place.status != "away":
            times.append(self.now + RECEIVER_CHECK_SECONDS)
        if state.window.reports:
            times.append(state.window.closes_at)
        if state.backlog:
            times.append(state.backlog.due)
        elif state.crossings:
            times.append(self._backlog_ends())
        return min(times)

    def _backlog_ends(self) -> float:
        """When no live scan is expected to follow a backlog any more."""
        state = self.state
        if state.presence.status != "away":
            return math.inf
        pace = presence.pace(state.presence, self._away_after)
        return state.ordering.last_received_at + pace.away

    def _keep(self) -> float:
        """Seconds for which a silent device's state is kept."""
        return max(self._moment.settings.history_days * 86_400, SHORTEST_KEEP_SECONDS)

    def _next_rev(self) -> int:
        # Microseconds, so that it goes on rising after the state has expired or been wiped.
        wall = self.now + max(0.0, self._moment.wall_offset)
        self.state.rev = max(self.state.rev + 1, int(wall * 1e6))
        return self.state.rev

    def _emit(self, change: presence.Change) -> None:
        device, rev = self.device, self.state.rev
        name, t = (
            f"{device}/{rev}/{len(self.events)}",
            round(self.now + self._moment.wall_offset, 3),
        )
        event = Event(id=name, device=device, rev=rev, t=t, **change._asdict())
        self.events.append(event.model_dump_json().encode())
        self._publish_state()

    def _publish_state(self) -> None:
        # Now, and again soon: this worker may die, or another's older state may overtake this one.
        self.publishes_state = True
        self.state.presence.republish_at = self.now + LEASE_SECONDS
