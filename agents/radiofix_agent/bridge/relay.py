"""Gathers reports into receivers' and phones' frames, and keeps their statuses. No I/O."""

import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median

from radiofix_agent.bridge.aliases import KEY_HASH, Aliases
from radiofix_agent.bridge.phones import WIFI_HOLDS_SECONDS, PhoneScans
from radiofix_agent.bridge.report import Battery, Report, Sighting, Sign, Source
from radiofix_agent.bridge.roster import MAX_SENDERS, Roster, Sender
from radiofix_agent.bridge.routes import Routes
from radiofix_agent.bridge.sources import SOURCES, espresense
from radiofix_agent.bridge.wills import SharedWills
from radiofix_broker.client.capture import BRIDGED
from radiofix_broker.mqtt import Message
from radiofix_schemas.frames import HeardFrame, Move, ScanFrame, encode
from radiofix_schemas.limits import MAX_MOVE
from radiofix_schemas.topics import Channel, topic

log = logging.getLogger(__name__)

SILENCE_SECONDS = 30.0  # after which a receiver with no last will is offline; Theengs pauses for 5
MAX_DEVICES_PER_FRAME = 175  # even with the longest ids, this is within a frame's size
LIVE_SECONDS = 10.0  # an older sighting goes to history, at its own time
WRONG_CLOCK_SECONDS = 7 * 86_400.0  # a time further back is no backlog
BACKLOG_SECONDS = 30.0  # a gateway whose times stay old for longer has had its clock set
PHONE_BATTERY_SECONDS = 600.0  # for which a phone's scans repeat what its app last told


@dataclass(slots=True)
class _Heard:
    """One receiver's sightings for one frame."""

    levels: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    ranges: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    # Each with its time, or else its number, so that one that is sent twice counts once.
    moves: dict[str, set[tuple[float, Move]]] = field(default_factory=lambda: defaultdict(set))
    percents: dict[str, float] = field(default_factory=dict)
    volts: dict[str, float] = field(default_factory=dict)
    ages: list[float] = field(default_factory=list)

    def add(
        self, sighting: Sighting, age: float, others: Sequence[str], battery: Battery | None = None
    ) -> None:
        """Under each of its ids, since it may be enrolled by any."""
        self.ages.append(age)
        identities = [sighting.device, *others]
        # A phone's address changes, and must not be tied to the hash of its key.
        if sighting.address and not (others and others[0].startswith(KEY_HASH)):
            identities.append(sighting.address)
        for identity in identities:
            if sighting.rssi is not None:
                self.levels[identity].append(sighting.rssi)
            if sighting.range is not None:
                self.ranges[identity].append(sighting.range)
            if sighting.move:
                self.moves[identity].add((sighting.t or len(self.ages), sighting.move))
            if battery and battery.percent is not None:
                self.percents[identity] = battery.percent
            if battery and battery.volts is not None:
                self.volts[identity] = battery.volts


class Relay:
    """Keeps state for receivers and phones only. A device that they hear is dropped once sent."""

    def __init__(
        self,
        site: str,
        publish: Callable[[Message], bool],
        clock: Callable[[], float] = time.monotonic,
        mappings: Iterable[Source] = (),
    ) -> None:
        self.dropped = 0
        self._site, self._publish, self._clock = site, publish, clock
        self._receivers = Roster(site, "status/receiver", SILENCE_SECONDS, publish)
        self._phones = Roster(site, "status/agent", WIFI_HOLDS_SECONDS, publish)
        self._live: dict[str, _Heard] = defaultdict(_Heard)
        self._scans: dict[str, PhoneScans] = {}
        self._batteries: dict[str, tuple[float, float]] = {}  # of phones: per cent, and when
        self._aliases, self._wills = Aliases(), SharedWills()
        self._logged: set[tuple[str, str]] = set()
        self._lock = threading.Lock()
        self.routes = Routes(site, [*SOURCES.values(), espresense.SETTINGS, *mappings])

    def take(self, message: Message) -> None:
        """Take in a message from the receivers' broker."""
        for source in self.routes.matching(message.topic):
            if not (message.payload or source.clears):
                continue
            report = source.report(message.topic.split("/"), message.payload)
            if message.retain:  # it may be days old
                wills = [sign for sign in report.signs if sign.has_will]
                report = Report(
                    signs=wills,
                    shared_wills=report.shared_wills,
                    receivers=report.receivers,
                    aliases=report.aliases,
                )
            self.add(source, report, time.time())
            for cause in {(source.name, cause) for cause in report.skipped} - self._logged:
                self._logged.add(cause)
                log.warning("%s: skipping a message or a part of one, as %s", *cause)

    def add(self, source: Source, report: Report, wall: float) -> int:
        """Take in a report that came at a Unix time. Return how many sightings were old."""
        if source.right_clock:
            report.skip_before(wall - WRONG_CLOCK_SECONDS, "its time is over 7 days ago")
        with self._lock:
            now = self._clock()
            for own, alias in report.aliases.items():
                self._aliases.note(own, alias)
            hearing = {one.receiver for one in report.sightings}
            wills = self._wills.confirm(hearing | report.receivers)
            for will in report.shared_wills:
                wills += self._wills.note(will)
            self._note_signs([*wills, *report.signs], now)
            if len(self._batteries) <= MAX_SENDERS:
                self._batteries |= {n: (one, now) for n, one in report.phone_batteries.items()}
            for motion in report.motions:  # first, as a reading may finish a scan that needs them
                if self._phones.note(motion.phone, source.name, now, Sign(motion.phone)):
                    self._scans.setdefault(motion.phone, PhoneScans()).add_motion(motion, now)
            for reading in report.readings:
                if self._phones.note(reading.phone, source.name, now, Sign(reading.phone)):
                    scans = self._scans.setdefault(reading.phone, PhoneScans())
                    self._send_scans(reading.phone, scans.add(reading, now))
            old = self._add_sightings(source, report, hearing, now, wall)
            for receiver, position in report.positions.items():
                self._receivers.place(receiver, position)
            return old

    def flush(self, wall: float) -> None:
        """Publish what each receiver has heard since the last flush, and each finished scan."""
        with self._lock:
            gathered, self._live = self._live, defaultdict(_Heard)
            for phone, scans in list(self._scans.items()):
                self._send_scans(phone, scans.due(self._clock()))
                if self._clock() - scans.heard_at > WIFI_HOLDS_SECONDS:
                    del self._scans[phone]
        for receiver, heard in gathered.items():
            self._send("heard", receiver, _frames(heard, wall, live=True))

    def repeat_statuses(self) -> None:
        """Repeat the heartbeats of those that are up, and tell of those that have fallen silent."""
        with self._lock:
            for roster in (self._receivers, self._phones):
                roster.repeat(self._clock())
            oldest = self._clock() - PHONE_BATTERY_SECONDS
            self._batteries = {n: one for n, one in self._batteries.items() if one[1] > oldest}

    def alias_digests(self) -> dict[str, str]:
        """See `Aliases.digests`."""
        with self._lock:
            return self._aliases.digests()

    def note_status(self, message: Message) -> None:
        """Learn the receivers of earlier runs, and stop speaking for one whose status is cleared.

        `forget` clears a phone's.
        """
        channel, _, name = message.topic.rpartition("/")
        with self._lock:
            if channel.endswith("/status/receiver"):
                if message.payload and message.retain:
                    self._note_signs(self._wills.confirm([name]), self._clock())
                elif not message.payload and self._wills.doubt(name):
                    self._receivers.senders.pop(name, None)
            elif not message.payload:
                for by_phone in (self._phones.senders, self._scans, self._batteries):
                    by_phone.pop(name, None)

    def lose_senders(self) -> None:
        """Say that every receiver and phone is out of reach."""
        with self._lock:
            for part in (self._receivers, self._phones, self._wills):
                part.lose_all()

    def _note_signs(self, signs: Iterable[Sign], now: float) -> None:
        for sign in signs:
            self.dropped += not self._receivers.note(sign.receiver, BRIDGED, now, sign)

    def _add_sightings(
        self, source: Source, report: Report, names: set[str], now: float, wall: float
    ) -> int:
        senders = {n: s for n in names if (s := self._receivers.note(n, BRIDGED, now))}
        self.dropped += len(names) - len(senders)
        if not senders:
            return 0
        times = [one.t for one in report.sightings if one.t is not None]
        newest = max([*times, report.sent or 0.0])
        if source.right_clock:
            is_right = any(t < wall + LIVE_SECONDS for t in times)
        else:
            is_right = _is_backlog(next(iter(senders.values())), wall - newest, now)
        present = wall if is_right else newest  # on the source's clock
        old: dict[tuple[str, int], _Heard] = defaultdict(_Heard)
        for one in report.sightings:
            age = 0.0 if one.t is None else max(0.0, present - one.t)
            others = self._aliases.others(one.device) if source is espresense.SOURCE else ()
            if one.receiver not in senders or age > WRONG_CLOCK_SECONDS:
                self.dropped += 1
            elif age <= LIVE_SECONDS:
                battery = report.batteries.get(one.address or one.device)
                self._live[one.receiver].add(one, age, others, battery)
            else:
                old[one.receiver, int(wall - age)].add(one, age, others)
        for (receiver, _), heard in sorted(old.items()):
            self._send("heard", receiver, _frames(heard, wall, live=False))
        return sum(len(heard.ages) for heard in old.values())

    def _send_scans(self, phone: str, scans: Iterable[ScanFrame]) -> None:
        if told := self._batteries.get(phone):
            scans = (scan.model_copy(update={"battery": told[0]}) for scan in scans)
        self._send("scan", phone, scans)

    def _send(self, channel: Channel, name: str, frames: Iterable[ScanFrame]) -> None:
        for frame in frames:
            message = Message(topic(self._site, channel, name), encode(frame))
            self.dropped += not self._publish(message)


def _is_backlog(sender: Sender, lag: float, now: float) -> bool:
    """Whether old times mean a backlog, and not a clock that shows local time or 1970.

    A gateway's clock is trusted only if it has agreed with ours, and for BACKLOG_SECONDS after.
    """
    if abs(lag) <= LIVE_SECONDS:
        sender.right_until = math.inf
        return False
    sender.right_until = min(sender.right_until, now + BACKLOG_SECONDS)
    return now < sender.right_until and 0 < lag < WRONG_CLOCK_SECONDS


def _frames(heard: _Heard, wall: float, *, live: bool) -> Iterator[ScanFrame]:
    """Frames of each device's mean RSSI, median range and whole move.

    Validation is skipped: the ids are normalised already.
    """
    age = sum(heard.ages) / len(heard.ages)
    t, waited = round(wall - age, 3), 0.0 if live else round(age, 3)
    devices = [*{**heard.levels, **heard.ranges, **heard.moves}]
    for at in range(0, len(devices), MAX_DEVICES_PER_FRAME):
        some = devices[at : at + MAX_DEVICES_PER_FRAME]
        rssi = {d: round(sum(own) / len(own), 2) for d in some if (own := heard.levels.get(d))}
        ranges = {d: round(median(own), 3) for d in some if (own := heard.ranges.get(d))}
        sums = {d: sum(complex(*m) for _, m in heard.moves[d]) for d in some if d in heard.moves}
        moves = {d: (z.real, z.imag) for d, z in sums.items() if abs(z) <= MAX_MOVE}
        percents, volts = (
            {d: own[d] for d in some if d in own} if own else None
            for own in (heard.percents, heard.volts)
        )
        yield HeardFrame.model_construct(
            t=t,
            rssi=rssi,
            range=ranges or None,
            moves=moves or None,
            batteries=percents or None,
            voltages=volts or None,
            age=waited,
        )
