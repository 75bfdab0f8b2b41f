"""Merging receivers' reports of a device into one scan for each window of time."""

from statistics import median

from radiofix_schemas.limits import MAX_TRANSMITTERS
from radiofix_store.device_state import ReceiverWindow
from radiofix_worker.device import evidence
from radiofix_worker.device.steps import Moment, Step
from radiofix_worker.ingest.decode import Heard

WINDOW_SECONDS = 1.0
# Sample and hold: ESPresense reports a device every 5 s and Theengs pauses for 5 s, out of step
# with each other. So a receiver's last RSSI is held until it has missed two of its usual reports.
HOLD_INTERVALS = 2.5
LONGEST_HOLD_SECONDS = 12.0
FIRST_INTERVAL_SECONDS = 2.5  # assumed of a receiver until its second report
# Its usual interval is the longest of late, since Theengs reports often between its pauses.
INTERVAL_DECAY = 0.9  # with each report; a pause is still allowed for after seven
LONGEST_INTERVAL_SECONDS = 6.0  # a longer silence is the device's absence
FORGET_RECEIVER_SECONDS = evidence.SLOW_MISSED_SECONDS
# If receivers' clocks advance this much more than the workers', the workers' gap is used.
MAX_SKEW_SECONDS = 60.0
MAX_RANGES = 20  # from one receiver in one window, which gives their median
ODOMETRY_SECONDS = 3.0  # after a move, for which the next is expected to tell of all that follows


def is_over(window: ReceiverWindow, report: Heard) -> bool:
    """Whether a report belongs to the next window.

    Receivers' clocks need not agree, so windows go by the time of receipt. One also ends when a
    receiver's own clock has run through it, as when a recording is played fast.
    """
    own = window.reports.get(report.receiver)
    length = LONGEST_INTERVAL_SECONDS if window.awaited else WINDOW_SECONDS
    outrun = own is not None and report.t - own[2] >= length
    return outrun or is_due(window, report.received)


def is_due(window: ReceiverWindow, now: float) -> bool:
    """Whether there is an open window whose time is up."""
    return bool(window.reports) and now >= window.closes_at


def add(window: ReceiverWindow, report: Heard, idle: float) -> None:
    """Put a report in the open window, or open one `idle` seconds after the last closed.

    After a silence it waits for the usual receivers, or the first to report would decide alone.
    """
    if not window.reports:
        usual = window.held_rssi.items() if idle > LONGEST_INTERVAL_SECONDS else ()
        holds = {r: hold for r, (_, age, gap) in usual if age <= (hold := _hold(gap)) < age + idle}
        wait = min(max([WINDOW_SECONDS, *holds.values()]), LONGEST_INTERVAL_SECONDS)
        window.awaited, window.closes_at = list(holds), report.received + wait
    if report.receiver in window.awaited:
        window.awaited = [name for name in window.awaited if name != report.receiver]
        if not window.awaited:
            window.closes_at = min(window.closes_at, report.received + WINDOW_SECONDS)
    if len(window.reports) < MAX_TRANSMITTERS:
        total, count, first, _ = window.reports.get(report.receiver, (0.0, 0, report.t, 0.0))
        if report.rssi is not None:
            total, count = total + report.rssi, count + 1
        window.reports[report.receiver] = (total, count, first, report.t)
        if report.range is not None:
            earlier = window.ranges.get(report.receiver, [])[1 - MAX_RANGES :]
            window.ranges[report.receiver] = [*earlier, report.range]


def note_move(window: ReceiverWindow, step: Step, receiver: str = "") -> None:
    """Note a step's move. If windows have tracked some of its time, it is left out."""
    last = window.odometry[2] if window.odometry else 0.0
    if receiver or window.closes_at:
        window.odometry = receiver, step.t, step.received
    if window.closed_at - last > ODOMETRY_SECONDS:
        step.move, step.gap = None, min(step.gap or 0.0, abs(step.received - window.closed_at))


def move_step(window: ReceiverWindow, report: Heard) -> Step | None:
    """A report's move. Several receivers may pass on the same one, so only one is followed."""
    receiver, t, received = window.odometry or ("", 0.0, report.received)
    same, waited = receiver == report.receiver, max(0.0, report.received - received)
    if window.odometry and waited <= ODOMETRY_SECONDS and not (same and report.t > t):
        return None
    gap = report.t - t if same and 0 < report.t - t < waited + MAX_SKEW_SECONDS else waited
    move = report.move if window.odometry else None
    step = Step("heard", {}, report.t, gap, report.received, move=move, move_only=True)
    note_move(window, step, report.receiver)
    return step


def close(window: ReceiverWindow, now: float, waited: float, moment: Moment) -> Step:
    """Each receiver's mean RSSI in the open window, or else the RSSI that is still held.

    A range is not held, since it is worth no more than the device has moved meanwhile.
    `waited` is the seconds since the device's last step, by the workers' clocks.
    """
    t = median((first + last) / 2 for _, _, first, last in window.reports.values())
    gap = t - window.last_t if 0 < t - window.last_t < waited + MAX_SKEW_SECONDS else waited
    held = {r: (rssi, age + gap, usual) for r, (rssi, age, usual) in window.held_rssi.items()}
    paused = gap > LONGEST_HOLD_SECONDS and bool(held)
    if gap > LONGEST_HOLD_SECONDS:
        window.before_pause = last_receivers(window)
    repeats = dict(window.repeats)
    for receiver, (total, count, _, _) in window.reports.items():
        if not count:
            continue
        before, age, interval = held.get(receiver, (None, 0.0, 0.0))
        if age >= FORGET_RECEIVER_SECONDS and len(window.reports) > 1:
            before, age, interval = None, 0.0, 0.0  # only a lone one repeats itself however seldom
        seconds, windows = repeats.pop(receiver, (0.0, 0))
        if before == round(total / count, 2):
            repeats[receiver] = (seconds + age, windows + 1)
        usual = max(INTERVAL_DECAY * interval, min(age, LONGEST_INTERVAL_SECONDS))
        held[receiver] = (round(total / count, 2), 0.0, usual)
    merged = {r: rssi for r, (rssi, age, interval) in held.items() if age <= _hold(interval)}
    missing = evidence.missing(held, merged, moment)
    # Those that fell silent while another has repeated itself are kept, for `evidence.frozen`.
    run = max((repeats[r][0] for r in merged if r in repeats), default=0.0)
    kept = max(FORGET_RECEIVER_SECONDS, run + LONGEST_HOLD_SECONDS)
    window.held_rssi = {r: one for r, one in held.items() if one[1] < kept or r in missing}
    window.repeats = {r: one for r, one in repeats.items() if r in window.held_rssi}
    window.reports, window.awaited, window.last_t = {}, [], t
    # Until some receiver has reported a new tag twice, others may have yet to report it once.
    partial = bool(held) and not paused and not any(interval for _, _, interval in held.values())
    ignored = evidence.frozen(window, merged, moment) | missing
    step = Step(
        "heard", merged, round(t, 3), gap, now, ignored=ignored, missing=missing, partial=partial
    )
    if window.ranges:
        step.range = {name: round(median(own), 3) for name, own in window.ranges.items()}
    if window.odometry and now - window.odometry[2] <= ODOMETRY_SECONDS:
        step.move = (0.0, 0.0)  # its moves have steps of their own
    window.ranges, window.ranged, window.closed_at = {}, [*window.ranges], now
    return step


def last_receivers(window: ReceiverWindow) -> list[str]:
    """Those that heard the device just before it fell silent."""
    held = (name for name, (_, age, _) in window.held_rssi.items() if age <= LONGEST_HOLD_SECONDS)
    return [*{*held, *window.ranged}] if window.ranged else [*held]


def expected_receivers(window: ReceiverWindow) -> set[str]:
    """Those whose backlogs should tell of the device's last silence."""
    return {*last_receivers(window), *window.before_pause}


def _hold(interval: float) -> float:
    return min(LONGEST_HOLD_SECONDS, HOLD_INTERVALS * (interval or FIRST_INTERVAL_SECONDS))
