"""Which receivers are down, since their silence says nothing about where a device is."""

from collections.abc import Collection
from dataclasses import dataclass, field

from radiofix_broker.client.statuses import Statuses
from radiofix_schemas.frames import ScanFrame
from radiofix_schemas.limits import MAX_TRANSMITTERS
from radiofix_schemas.liveness import REPORT_TIMEOUT_SECONDS, condition
from radiofix_store import Store
from radiofix_store.device_state import SenderClock
from radiofix_worker.ingest import lag as lags
from radiofix_worker.ingest.deliveries import Deliveries
from radiofix_worker.ingest.lag import MAX_BOOTS, STRAGGLER_SECONDS

MAX_RECEIVERS = 5 * MAX_TRANSMITTERS
FORGET_SECONDS = 7 * 86_400.0
FUTURE_SECONDS = 30.0  # a report further ahead is from before a step of the clock
RIVAL_SECONDS = 30.0  # of silence, after which another agent of the same name takes over
# A deaf receiver explains a tag's silence for this long. Its strangers may have left with the tag.
DEAF_EXCUSE_SECONDS = 1_800.0


@dataclass(slots=True)
class _Sender:
    """What this worker has seen of a receiver's frames."""

    first_t: float
    first_at: float
    last_t: float
    clock: SenderClock = field(default_factory=SenderClock)
    boots: list[str | int] = field(default_factory=list)  # the one that is followed comes last
    booted_at: float = 0.0
    heard_at: float = 0.0


class Receivers:
    """`heard` frames are split among workers, so their times are shared through the store."""

    def __init__(self) -> None:
        self.statuses = Statuses(MAX_RECEIVERS)
        self.clashes: set[str] = set()
        """Names that two agents use, for housekeeping to report."""
        self.deliveries = Deliveries(MAX_RECEIVERS)
        self._unshared: dict[str, float] = {}
        self._reported: dict[str, float] = {}
        self._talkative: set[str] = set()  # those that report whether or not a tag is near
        self._senders: dict[str, _Sender] = {}

    def note_report(self, receiver: str, wall: float, *, strangers: bool = False) -> None:
        """Note that a receiver has reported to this worker, perhaps of no enrolled device."""
        if len(self._unshared) < MAX_RECEIVERS:
            self._unshared[receiver] = wall
        if strangers and len(self._talkative) < MAX_RECEIVERS:
            self._talkative.add(receiver)

    def lag(self, receiver: str, frame: ScanFrame, received: float, wall_offset: float) -> float:
        """For how many seconds a frame has waited if it is from a backlog, and else 0."""
        if frame.age is not None:
            return lags.stated_lag(frame.age)
        sender = self._sender(receiver, frame, received)
        clock, last_t, sender.last_t = sender.clock, sender.last_t, frame.t
        if frame.t == last_t and not lags.is_old(clock):  # it is new, or its clock stands still
            lags.set_right(clock, frame.t, received)
        # Its first frame was taken as live. If the next come faster than made, it began a backlog.
        racing = frame.t - sender.first_t > lags.FRESH_SECONDS + 2 * (received - sender.first_at)
        if racing and not lags.is_old(clock) and lags.is_plausible(frame.t, received + wall_offset):
            clock.offset, clock.lag = -wall_offset, 0.0
        lag = lags.observe(clock, frame.t, received, wall_offset)
        return lag if lags.is_old(clock) else 0.0

    def is_rival(self, receiver: str, frame: ScanFrame, received: float) -> bool:
        """Whether a live frame is from another agent than the one of its name that started last."""
        if frame.boot is None:
            return False
        sender = self._sender(receiver, frame, received)
        if frame.boot in sender.boots[:-1] and received - sender.heard_at < RIVAL_SECONDS:
            if received - sender.booted_at > STRAGGLER_SECONDS:
                self.clashes.add(receiver)
            return True
        if frame.boot not in sender.boots[-1:]:
            others = [boot for boot in sender.boots if boot != frame.boot]
            sender.boots, sender.booted_at = [*others[-MAX_BOOTS:], frame.boot], received
        sender.heard_at = received
        return False

    def _sender(self, receiver: str, frame: ScanFrame, received: float) -> _Sender:
        if receiver not in self._senders:
            if len(self._senders) >= MAX_RECEIVERS:
                self._senders.clear()
            self._senders[receiver] = _Sender(frame.t, received, frame.t)
        return self._senders[receiver]

    def sync(self, store: Store, now: float, resumed: float = 0.0) -> None:
        """Store what this worker has had, read what others have, and find who is deaf.

        `resumed` is when the workers' last outage ended. Of two workers that write at the same
        instant, one's tally is lost, which hardly changes a rate.
        """
        unshared, self._unshared = self._unshared, {}
        known = store.health.receivers()
        has_space = len(known) < MAX_RECEIVERS
        changes: dict[str, float | None] = {
            name: None
            for name, time in known.items()
            if not -FUTURE_SECONDS < now - time < FORGET_SECONDS
        }
        changes |= {name: t for name, t in unshared.copy().items() if has_space or name in known}
        heartbeats, self._reported = self.statuses.of("status/receiver"), known | unshared
        stored = store.health.deliveries()
        kept = {name for name, time in (known | changes).items() if time is not None}
        rates = {n: d for n, d in stored.items() if n in kept and d.t < now + FUTURE_SECONDS}
        news = self.deliveries.add_tallies(rates, kept, now, resumed)
        if changes or news:
            store.health.note_receivers(changes, news)
        stopped = {
            name
            for name, one in heartbeats.items()
            if condition(one, now, self._reported.get(name, 0.0)) != "working"
        }
        sorts = {name: one.status.scanner for name, one in heartbeats.items()}
        self.deliveries.judge(rates | news, sorts, stopped, now)

    def silence(self, receiver: str, now: float) -> float:
        """Seconds since its last frame."""
        return now - max(self._reported.get(receiver, 0.0), self._unshared.get(receiver, 0.0))

    def offline(self, receivers: Collection[str], now: float) -> frozenset[str]:
        """Those that are not known to be working."""
        return self._stopped(receivers, now) | self.deliveries.overdue.intersection(receivers)

    def _stopped(self, receivers: Collection[str], now: float) -> frozenset[str]:
        heartbeats, reported = self.statuses.of("status/receiver"), self._reported | self._unshared
        return frozenset(
            name
            for name in receivers
            if name in self.deliveries.deaf
            or condition(heartbeats.get(name), now, reported.get(name, 0.0)) != "working"
        )

    def are_down(self, receivers: Collection[str], now: float) -> bool:
        """Whether all of these are known to have stopped.

        One that sends no status and only ever reports tags is also silent when those have left.
        """
        heartbeats = self.statuses.of("status/receiver")
        telling = all(name in heartbeats or name in self._talkative for name in receivers)
        unsure = any(
            not REPORT_TIMEOUT_SECONDS < self.silence(name, now) < DEAF_EXCUSE_SECONDS
            for name in self.deliveries.deaf.intersection(receivers)
        )
        return telling and not unsure and 0 < len(receivers) == len(self._stopped(receivers, now))
