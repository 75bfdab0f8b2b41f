"""Which receivers are offline, since their silence says nothing about where a device is."""

from collections.abc import Collection

from radiofix_broker.client.statuses import Statuses
from radiofix_schemas.frames import ScanFrame
from radiofix_schemas.limits import MAX_TRANSMITTERS
from radiofix_schemas.liveness import condition
from radiofix_store import Store
from radiofix_store.device_state import SenderClock
from radiofix_worker.ingest import lag as lags

MAX_RECEIVERS = 5 * MAX_TRANSMITTERS
FORGET_SECONDS = 7 * 86_400.0
FUTURE_SECONDS = 30.0  # a report further ahead is from before a step of the clock


class Receivers:
    """`heard` frames are split among workers, so their times are shared through the store."""

    def __init__(self) -> None:
        self.statuses = Statuses(MAX_RECEIVERS)
        self._unshared: dict[str, float] = {}
        self._reported: dict[str, float] = {}
        self._talkative: set[str] = set()  # those that report whether or not a tag is near
        self._clocks: dict[str, tuple[SenderClock, float]] = {}  # each with its last `t`

    def note_report(self, receiver: str, wall: float, *, strangers: bool = False) -> None:
        """Note that a receiver has reported to this worker, perhaps of no enrolled device."""
        if len(self._unshared) < MAX_RECEIVERS:
            self._unshared[receiver] = wall
        if strangers and len(self._talkative) < MAX_RECEIVERS:
            self._talkative.add(receiver)

    def lag(self, receiver: str, frame: ScanFrame, received: float, wall_offset: float) -> float:
        """For how many seconds a frame has waited if it is from a backlog, and else 0."""
        if frame.age is not None:
            return frame.age if frame.age > lags.FRESH_SECONDS else 0.0
        if len(self._clocks) > MAX_RECEIVERS:
            self._clocks.clear()
        clock, last_t = self._clocks.get(receiver) or (SenderClock(), frame.t)
        self._clocks[receiver] = clock, frame.t
        if frame.t == last_t and not lags.is_old(clock):  # it is new, or its clock stands still
            lags.set_right(clock, frame.t, received)
        lag = lags.observe(clock, frame.t, received, wall_offset)
        return lag if lags.is_old(clock) else 0.0

    def sync(self, store: Store, now: float) -> None:
        """Store this worker's report times, and read those of the others."""
        unshared, self._unshared = self._unshared, {}
        known = store.health.receivers()
        has_space = len(known) < MAX_RECEIVERS
        changes: dict[str, float | None] = {
            name: None
            for name, time in known.items()
            if not -FUTURE_SECONDS < now - time < FORGET_SECONDS
        }
        changes |= {name: t for name, t in unshared.copy().items() if has_space or name in known}
        if changes:
            store.health.note_receivers(changes)
        self._reported = known | unshared

    def offline(self, receivers: Collection[str], now: float) -> frozenset[str]:
        """Those that are not known to be working."""
        heartbeats, reported = self.statuses.of("status/receiver"), self._reported | self._unshared
        return frozenset(
            name
            for name in receivers
            if condition(heartbeats.get(name), now, reported.get(name, 0.0)) != "working"
        )

    def are_down(self, receivers: Collection[str], now: float) -> bool:
        """Whether all of these are known to have stopped.

        One that sends no status and only ever reports tags is also silent when those have left.
        """
        heartbeats = self.statuses.of("status/receiver")
        telling = all(name in heartbeats or name in self._talkative for name in receivers)
        return telling and 0 < len(receivers) == len(self.offline(receivers, now))
