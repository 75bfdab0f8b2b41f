"""Turning one device's inputs into steps, and parking those of a backlog."""

import math

from radiofix_schemas.frames import FixFrame, ScanFrame
from radiofix_schemas.moves import Numbering, is_absurd, is_next
from radiofix_store import DeviceState
from radiofix_store.device_state import Backlog
from radiofix_worker.device import battery, presence, windows
from radiofix_worker.device.parking import Parked
from radiofix_worker.device.steps import Moment, Step
from radiofix_worker.device.timing import Stamps, classify
from radiofix_worker.ingest.decode import Heard, Input, Scanned, SharedFix

# A backlog is worked on once none of it has come for this long, as its parts may be mixed up.
QUIET_SECONDS = 1.0
# For receivers, which reconnect one by one, and for what may prove to be a clock's step back.
LONG_QUIET_SECONDS = 10.0
# Or this long, until this fraction of the receivers that heard the device have sent theirs.
RECEIVER_WAIT_SECONDS, ENOUGH_RECEIVERS = 120.0, 0.75
BACKLOG_TAIL = 8  # live scans that are taken although they have waited behind their backlog
EDGE_SECONDS = 2 * windows.WINDOW_SECONDS


class Intake:
    """Turns inputs into steps, parks the old ones, and counts the rest."""

    def __init__(
        self, device: str, state: DeviceState, inputs: list[Input], moment: Moment
    ) -> None:
        self.steps: list[Step] = []
        self.parked: list[bytes] = []
        self.skipped = 0  # sequence numbers
        self.shed = 0  # live scans that had waited too long
        self.unparked = 0  # old scans for which the store has no room
        self.absurd = 0  # moves that were left out as too fast
        self.clashed = False  # a second agent uses the device's name
        self._spared = 0
        self._device, self._state, self._moment = device, state, moment
        for each in inputs:
            if isinstance(each, Heard):
                self._take_report(each)
            else:
                self._take_frame(each)
        if windows.is_due(state.window, moment.now):
            self._close_window(moment.now)

    def _take_report(self, report: Heard) -> None:
        if report.lag:
            # A receiver may send again what it sent live, which lies beside a recorded window.
            time = self._moment.time_of(report.t, report.received, report.lag)
            lacks = self._state.trail.lacks
            if lacks(time - EDGE_SECONDS) and lacks(time + EDGE_SECONDS):
                if lacks(time):
                    self._park(Parked.of_report(time, report), LONG_QUIET_SECONDS)
                self._await_receivers(report.receiver)
            return
        window, order = self._state.window, self._state.ordering
        if report.battery:
            battery.note(self._state, *report.battery, report.received)
        if windows.is_over(window, report):
            self._close_window(report.received)
        if report.rssi is not None or report.range is not None:
            idle = report.received - (window.closed_at or order.last_received_at)
            windows.add(window, report, idle)
        if report.move and (step := windows.move_step(window, report)):
            self.steps.append(step)
            self._check_speed(step)

    def _await_receivers(self, sender: str) -> None:
        if backlog := self._state.backlog:
            backlog.receivers = sorted({*backlog.receivers, sender})
            expected = windows.expected_receivers(self._state.window)
            if len(expected & {*backlog.receivers}) < ENOUGH_RECEIVERS * len(expected):
                backlog.due = self._moment.now + RECEIVER_WAIT_SECONDS

    def _close_window(self, now: float) -> None:
        order = self._state.ordering
        waited = max(0.0, now - (self._state.window.closed_at or order.last_received_at))
        self.steps.append(windows.close(self._state.window, now, waited, self._moment))
        order.last_received_at = max(order.last_received_at, now)

    def _take_frame(self, each: Scanned | SharedFix) -> None:
        frame, state, moment, received = each.frame, self._state, self._moment, each.received
        arrival = each.checksum, received, moment.wall_offset, each.overdue
        order = state.ordering
        last = (order.boot, order.seq) if order.last_received_at else None
        if isinstance(frame, FixFrame):
            step = Step(None, frame, frame.t, None, received, each.qos)
            stamps = Stamps(frame.t, None, (None, None), *arrival)
        else:
            step = Step("scan", frame.rssi, frame.t, None, received, each.qos)
            step.range = frame.range
            stamps = Stamps(frame.t, frame.age, (frame.boot, frame.seq), *arrival)
        verdict = classify(
            stamps,
            order,
            state.clock,
            history_lacks=lambda lag: state.trail.lacks(moment.time_of(step.t, received, lag)),
            away_seconds=self._away,
            spare=state.backlog is not None and self._spared < BACKLOG_TAIL,
        )
        if verdict.kind == "overdue":
            self.shed += 1
            return
        step.gap, step.lag, step.old = verdict.gap, verdict.lag, verdict.kind == "backlog"
        if isinstance(frame, ScanFrame) and frame.move:
            self._take_move(step, frame, last)
        if frame.battery is not None and step.gap is not None and not step.old:
            battery.note(state, frame.battery, None, received)
        self.steps.append(step)
        self.skipped += verdict.skipped
        self.clashed |= verdict.kind == "rival"
        self._spared += each.overdue and not (step.old and step.gap is None)
        if verdict.void is not None and state.backlog:
            state.backlog.void = verdict.void, received
        if step.old:
            if step.gap is not None:  # even if it is not parked, to settle any doubt of its clock
                self._backlog(QUIET_SECONDS)
            if state.trail.lacks(time := moment.time_of(step.t, received, step.lag)):
                quiet = LONG_QUIET_SECONDS if verdict.doubtful else QUIET_SECONDS
                self._park(Parked.of_frame(time, received, frame), quiet)

    def _take_move(self, step: Step, frame: ScanFrame, last: Numbering | None) -> None:
        """After a lost frame or a restart, a move tells of only a part of the step's gap."""
        state = self._state
        step.move_only = frame.scan.is_move_only
        if step.move_only and state.presence.is_tag:
            step.kind = "heard"
        if step.gap is not None:
            if last is None or is_next(last, (frame.boot, frame.seq)):
                step.move = frame.move
            windows.note_move(state.window, step)
            self._check_speed(step)

    def _check_speed(self, step: Step) -> None:
        if step.move and is_absurd(math.hypot(*step.move), step.gap):
            step.move = None
            self.absurd += 1

    def _park(self, scan: Parked, quiet: float) -> None:
        """Keep for history a scan of a time that it lacks."""
        if not self._moment.settings.history_days:
            return
        if not self._moment.may_park:
            self.unparked += 1
            return
        self.parked.append(scan.pack())
        presence.unlearn_outage(self._state.presence)
        self._backlog(quiet)

    def _backlog(self, quiet: float) -> None:
        self._state.backlog = backlog = self._state.backlog or Backlog()
        backlog.due = self._moment.now + quiet

    def _away(self) -> float:
        return presence.pace(self._state.presence, self._moment.away_after(self._device)).away
