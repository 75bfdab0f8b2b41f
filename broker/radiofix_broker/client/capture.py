"""Survey capture: the scans of a device or tag at one place, taken from the site's broker."""

import math
import shlex
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field

from radiofix_broker.client.clock import steady_clock
from radiofix_broker.client.listening import TICK_SECONDS, is_live, listening
from radiofix_broker.client.statuses import Statuses
from radiofix_broker.client.walks import MoveSum, standing
from radiofix_broker.mqtt import Broker, Message
from radiofix_schemas import topics
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import FrameError, Kind, Scan, ScanFrame, decode
from radiofix_schemas.liveness import Heartbeat, condition, deaf_receivers
from radiofix_schemas.moves import is_next, is_repeat
from radiofix_schemas.progress import Progress
from radiofix_schemas.visit import Listen, Wanted

TAG_SETTLE_SECONDS = 15.0  # ESPresense smooths each RSSI over this long
SCAN_TIMEOUT_SECONDS = 60.0  # Android may scan only twice a minute
RECEIVER_TIMEOUT_SECONDS = 30.0  # two heartbeats
# Scans that arrive this many times faster than they were taken, jitter aside, had been queued.
BACKLOG_SPEED, JITTER_SECONDS = 4.0, 0.25
BRIDGED = "bridge"  # the `scanner` in the status of a receiver that a bridge speaks for


class ReceiversDownError(RadiofixError):
    """Receivers stayed down, and the model would have learnt their silence as distance."""

    def __init__(self, receivers: list[str]) -> None:
        without = " ".join(f"--without {shlex.quote(name)}" for name in receivers)
        super().__init__(
            f"still down: {', '.join(receivers)}. No tag is surveyed without all its receivers",
            hint=f"for any that are gone for good, add {without}",
        )


@dataclass(frozen=True)
class Capture:
    """What to record: a device's own scans, or a tag's as the workers merge them."""

    device: str
    kind: Kind
    settle: float  # seconds to wait first, and again after a receiver has been down
    interval: float = 0.0  # the least seconds between two scans
    required: Callable[[str], bool] = lambda _: True  # whether to wait for a receiver that is down
    stop: threading.Event = field(default_factory=threading.Event)
    count: int | None = None  # the scans to take; None for as many as are read
    stage: Callable[[], tuple[str, float]] | None = None  # the progress to tell in place of a count

    def scans(self, broker: Broker, site: str, progress: Progress) -> Generator[Scan, None, None]:
        """Each scan, timed by its arrival, until `stop` is set or scans cease to come.

        The first is left out, since it may have begun before the device stood here. Moves alone
        come between them, and each move is since the last that was given.
        """
        due = last_scan = last_up = time.monotonic()
        due, taken = due + self.settle, -1
        moved = MoveSum(0j)
        for scan, down in self._listen(broker, site, moved):
            now = time.monotonic()
            if down:
                if now - last_up > RECEIVER_TIMEOUT_SECONDS:
                    raise ReceiversDownError(down)
                progress(f"{down[0]} is down; no scan is kept until it is back", 0.0)
                due, last_scan = now + self.settle, now
                continue
            last_up = now
            if scan and scan.is_move_only:
                if moved.is_known:
                    yield Scan(round(time.time(), 3), {}, moved.take())
            elif scan:
                last_scan, taken = now, taken + (now >= due)
                if taken > 0 and now >= due:
                    due = max(due + self.interval, now)
                    yield scan._replace(t=round(time.time(), 3), move=moved.take())
            if taken == self.count or (taken > 0 and now - last_scan > SCAN_TIMEOUT_SECONDS):
                return
            if now - last_scan > SCAN_TIMEOUT_SECONDS:
                raise self._silent()
            progress(*self._progress(taken, due - now))

    def _progress(self, taken: int, seconds_left: float) -> tuple[str, float]:
        if taken < 0 < seconds_left:
            return "Hold still while the RSSI settles", 1 - seconds_left / self.settle
        if taken > 0 and self.count:
            return f"Scan {taken} of {self.count}", taken / self.count
        return self.stage() if taken > 0 and self.stage else (f"Waiting for {self.device}", 0.0)

    def _listen(
        self, broker: Broker, site: str, moved: MoveSum
    ) -> Iterator[tuple[Scan | None, list[str]]]:
        """At each scan or tick: any fresh scan, and the required receivers that are down."""
        receivers, backlog, checked_at = _Receivers(), _BacklogFilter(moved), -math.inf
        filters = [topics.topic(site, "scan" if self.kind == "scan" else "merged", self.device)]
        workers = topics.every(site, "status/worker")
        if self.kind == "heard":
            filters[:0] = topics.every(site, "status/receiver"), topics.every(site, "status/bridge")
            filters.insert(0, workers)
        with listening(broker, *filters, optional=[workers]) as messages:
            while not self.stop.is_set():
                message, now, scan = next(messages), time.monotonic(), None
                if message and message.topic == filters[-1]:
                    scan = backlog.fresh(message)
                elif message:
                    receivers.note(message)
                if not scan and now - checked_at < TICK_SECONDS:
                    continue  # thousands of statuses can come at once
                checked_at = now
                yield scan, receivers.down(self.required)

    def _silent(self) -> RadiofixError:
        cause = "its agent runs, or for a phone its app and a bridge"
        if self.kind == "heard":
            cause = "it is enrolled, a receiver hears it, and a worker and any bridge run"
        return RadiofixError(
            f"no scans came from {self.device}: check that {cause}",
            hint="the login must be a surveyor's",
        )


def listener(broker: Broker, site: str) -> Listen:
    """Takes a site's scans at a stop, or in a room."""

    def listen(wanted: Wanted, progress: Progress) -> Generator[Scan, None, None]:
        device, kind, settle, required, count, stage = wanted
        settle = TAG_SETTLE_SECONDS * (kind == "heard") if settle is None else settle
        capture = Capture(device, kind, settle, 0, required, count=count, stage=stage)
        with closing(capture.scans(broker, site, progress)) as scans:
            yield from standing(scans)

    return listen


class _Receivers:
    """Which receivers are down, by their statuses. A dead bridge leaves no last will for them."""

    def __init__(self) -> None:
        self._statuses, self._clock = Statuses(steady=True), steady_clock()
        self._bridge_lost = -math.inf

    def note(self, message: Message) -> None:
        if self._statuses.note(message, self._clock()):
            _, channel, name = topics.parse(message.topic)
            bridge = channel == "status/bridge" and self._statuses.of("status/bridge").get(name)
            if bridge and not bridge.status.online:
                self._bridge_lost = self._clock()

    def down(self, required: Callable[[str], bool]) -> list[str]:
        heartbeats = self._statuses.of("status/receiver").items()
        deaf = deaf_receivers(self._statuses.of("status/worker").values(), self._clock())
        down = ((key, one) for key, one in heartbeats if key in deaf or not self._up(one))
        return sorted(one.name for key, one in down if required(key))

    def _up(self, heartbeat: Heartbeat) -> bool:
        """After any bridge dies, every bridged receiver is down until its next status."""
        if heartbeat.status.scanner == BRIDGED and (heartbeat.time or 0.0) <= self._bridge_lost:
            return False
        return condition(heartbeat, self._clock()) == "working"


class _BacklogFilter:
    """Drops the scans that an agent queued while offline, perhaps on its way to this place.

    They are known by their `age`, or else by their pace, since the device's clock may be wrong.
    Each move is added to `moved`, once.
    """

    def __init__(self, moved: MoveSum) -> None:
        self._taken, self._arrived = math.inf, 0.0
        self._moved = moved
        self._last: ScanFrame | None = None

    def fresh(self, message: Message) -> Scan | None:
        try:
            frame, now = decode(ScanFrame, message.payload), time.monotonic()
        except FrameError:
            return None
        if message.retain or not is_live(frame) or not self._add_move(frame):
            return None
        if frame.scan.is_move_only:  # a bridge sends these in bursts, with a scan behind them
            return frame.scan
        queued = frame.t - self._taken > BACKLOG_SPEED * (now - self._arrived) + JITTER_SECONDS
        self._taken, self._arrived = frame.t, now
        return None if queued else frame.scan

    def _add_move(self, frame: ScanFrame) -> bool:
        """False for a move that is doubled or overtaken."""
        last, numbering = self._last or frame, (frame.boot, frame.seq)
        before = last.boot, last.seq
        if self._last and frame.move and (frame == last or is_repeat(before, numbering)):
            return False
        self._moved.add(frame.move if not self._last or is_next(before, numbering) else None)
        self._last = frame
        return True
