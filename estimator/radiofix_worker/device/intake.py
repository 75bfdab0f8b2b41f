"""Sorting one device's inputs: which are live, which late, and which from a backlog."""

import math

from radiofix_schemas.frames import FixFrame, Kind
from radiofix_store import DeviceState
from radiofix_store.device_state import Backlog
from radiofix_worker.device import ordering, presence, windows
from radiofix_worker.device.parking import Parked
from radiofix_worker.device.steps import Moment, Step
from radiofix_worker.ingest import lag as lags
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
            heard = {report.receiver: report.rssi}
            step = Step("heard", heard, report.t, None, report.received, lag=report.lag)
            # A receiver may send again what it sent live, which lies beside a recorded window.
            time = self._moment.time_of(report.t, report.received, report.lag)
            lacks = self._state.trail.lacks
            if lacks(time - EDGE_SECONDS) and lacks(time + EDGE_SECONDS):
                if lacks(time):
                    self._park(step, time, LONG_QUIET_SECONDS)
                self._await_receivers(report.receiver)
            return
        if windows.is_over(self._state.window, report):
            self._close_window(report.received)
        idle = report.received - self._state.ordering.last_received_at
        windows.add(self._state.window, report, idle)

    def _await_receivers(self, sender: str) -> None:
        if backlog := self._state.backlog:
            backlog.receivers = sorted({*backlog.receivers, sender})
            expected = windows.expected_receivers(self._state.window)
            if len(expected & {*backlog.receivers}) < ENOUGH_RECEIVERS * len(expected):
                backlog.due = self._moment.now + RECEIVER_WAIT_SECONDS

    def _close_window(self, now: float) -> None:
        order = self._state.ordering
        waited = max(0.0, now - order.last_received_at)
        self.steps.append(windows.close(self._state.window, now, waited, self._moment))
        order.last_received_at = max(order.last_received_at, now)

    def _take_frame(self, each: Scanned | SharedFix) -> None:
        frame, state, kind = each.frame, self._state, _kind(each)
        if isinstance(frame, FixFrame):
            numbering: ordering.Numbering = (None, None)
            step, age = Step(kind, frame, frame.t, None, each.received, each.qos), None
        else:
            numbering = (frame.boot, frame.seq)
            step, age = Step(kind, frame.rssi, frame.t, None, each.received, each.qos), frame.age
        order, earlier = state.ordering, self._is_of_an_earlier_time(step, age, numbering[0])
        if (each.overdue or earlier) and self._park_late(step, age):
            return
        if each.overdue:
            if not state.backlog or self._spared >= BACKLOG_TAIL:
                self.shed += 1
                return
            self._spared += 1
        if earlier:
            self.steps.append(step)
        elif (
            numbering[0] in order.earlier_boots
            and each.received - order.last_received_at < self._away()
        ):
            self.clashed |= ordering.is_rival(order, each.received)
            self.steps.append(step)
        else:
            self._take_in_turn(step, age, numbering, each.checksum)

    def _is_of_an_earlier_time(self, step: Step, age: float | None, boot: str | int | None) -> bool:
        """Whether a scan says that it is old, or was made before its device's last restart."""
        order, offset = self._state.ordering, self._moment.wall_offset
        if boot not in order.earlier_boots:
            return (age or 0.0) > lags.OLD_SECONDS
        if age is None and lags.is_plausible(step.t, step.received + offset):
            age = lags.known_lag(self._state.clock, step.t, step.received, offset)
        return (age or 0.0) > min(step.received - order.boot_at, lags.OLD_SECONDS)

    def _take_in_turn(
        self, step: Step, age: float | None, numbering: ordering.Numbering, checksum: int
    ) -> None:
        order, clock, offset = self._state.ordering, self._state.clock, self._moment.wall_offset
        t, received = step.t, step.received
        last_t, boot, late_run, lag_run = order.t, order.boot, order.late_run, clock.lag_run
        known, skipped = order.last_received_at > 0, ordering.skipped(order, numbering)
        plausible = lags.is_plausible(t, received + offset)
        if age is None and plausible and numbering[0] != boot and t < last_t:
            numbering = (None, None)  # a boot that was never seen may be an earlier one
        gap = ordering.advance(order, t, numbering, checksum, received, received + offset)
        if gap is None:
            if not self._park_late(step, age):
                self.steps.append(step)
            return
        self.skipped += skipped
        restarted = boot != order.boot or not known
        if lag := lags.stated_lag(age):
            old = False
        elif (known and t <= last_t) or (restarted and (age is not None or not plausible)):
            # A clock that cannot be right must first show that it keeps pace.
            lags.set_right(clock, t, received - (age or 0.0), 0.0 if plausible else math.inf)
            lag, old = age or 0.0, False
            if late_run and order.seq is None:  # they were of this clock
                self._void(late_run[3], received)
        else:
            lag, old = lags.observe(clock, t, received, offset), lags.is_old(clock)
            if lag_run and not lag and lag_run[0] == lag_run[1] <= received - lags.STEADY_SECONDS:
                self._void(lag_run[0], received)  # its clock was set
        step.gap, step.lag, step.old = gap, lag, old
        self.steps.append(step)
        if old:
            self._backlog(QUIET_SECONDS)  # even if it is not parked, to settle any doubt
            time = self._moment.time_of(t, received, lag)
            if self._state.trail.lacks(time):
                self._park(step, time, QUIET_SECONDS)

    def _park_late(self, step: Step, age: float | None) -> bool:
        """If a scan that will not move the track is from a backlog, park it and make it a step."""
        state, told = self._state, lags.stated_lag(age)
        lag = told or lags.known_lag(state.clock, step.t, step.received, self._moment.wall_offset)
        time = self._moment.time_of(step.t, step.received, lag)
        wanted = state.trail.lacks(time)
        if lag <= (lags.FRESH_SECONDS if told or wanted else lags.OLD_SECONDS):
            return False
        step.lag, step.old = lag, True
        self.steps.append(step)
        if wanted:
            run = state.ordering.late_run
            doubtful = not told and run is not None and run[0] < ordering.STEP_BACK_SCANS
            self._park(step, time, LONG_QUIET_SECONDS if doubtful else QUIET_SECONDS)
        return True

    def _park(self, step: Step, time: float, quiet: float) -> None:
        """Keep for history a scan of a time that it lacks."""
        if not self._moment.settings.history_days:
            return
        if not self._moment.may_park:
            self.unparked += 1
            return
        self.parked.append(Parked(time, step.t, step.received, step.kind, step.content).pack())
        presence.unlearn_outage(self._state.presence)
        self._backlog(quiet)

    def _backlog(self, quiet: float) -> None:
        self._state.backlog = backlog = self._state.backlog or Backlog()
        backlog.due = self._moment.now + quiet

    def _void(self, since: float, until: float) -> None:
        if self._state.backlog:
            self._state.backlog.void = (since, until)

    def _away(self) -> float:
        return presence.pace(self._state.presence, self._moment.away_after(self._device)).away


def _kind(each: Scanned | SharedFix) -> Kind | None:
    return "scan" if isinstance(each, Scanned) else None
