"""One rule, followed through events and timers. No I/O. Times are on the site's clock."""

import math
import secrets
from collections import Counter
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from radiofix_schemas.messages import BACKDATED, Alert, Event
from radiofix_schemas.rules import Rule, charge, duration
from radiofix_site.alerts.timers import Timers
from radiofix_store import DeviceState
from radiofix_store.tables.alerts import Changes, Held, Subject, cleared_id
from radiofix_store.tables.devices import Membership

CROWD = ""  # the one subject of such a rule
RESUMING_SECONDS = 300.0  # after an outage, for devices to be heard before they count as silent
RECHECK_SECONDS = 30.0  # for a silent device, since a scan that places it nowhere makes no event
UNKNOWN_SECONDS = 10.0  # between looks at a device whose presence is unknown
BATTERY_SECONDS = 60.0  # between looks at a device's battery, which makes no event
# Hysteresis: an alert clears this far above its limit, more than a cell wobbles with the weather.
CLEARING_PERCENT, CLEARING_VOLTS = 10.0, 0.2
_SAME_SECONDS = 15.0  # between a scan's time and that of its event
_LATE = "; known only later, from its backlog"


@dataclass
class Rulebook:
    """What a site's watches share."""

    time_zone: ZoneInfo
    membership: Membership
    now: float = 0.0
    wall_offset: float = 0.0  # Unix time minus the site's clock
    outage_end: float = 0.0  # of the workers, or of all devices' links
    changes: Changes = field(default_factory=Changes)
    timers: Timers[Subject] = field(default_factory=Timers)

    def was_blind(self, t: float) -> bool:
        """Whether an event may tell of something that happened during an outage."""
        return t - self.outage_end < _SAME_SECONDS


class Watch:
    """A subject is held while the condition is true of it, and fires once that has lasted."""

    def __init__(self, rule: Rule, book: Rulebook, held: dict[str, Held]) -> None:
        self.rule, self._book, self._held = rule, book, held
        self._seconds = rule.minutes * 60
        self._inside: dict[str, float] = {}  # the devices in its zone, and since when
        self._out_of_hours: set[str] = set()  # subjects that would fire, but for the hours

    def concerns(self, device: str) -> bool:
        """Whether a device is one of the rule's."""
        membership = self._book.membership
        removed = device in membership.facts and membership.facts[device].removed
        chosen = self.rule.device in (None, device)
        return chosen and not removed and membership.includes(self.rule.group, device)

    def resume(self, occupants: Mapping[str, float]) -> None:
        """Be told who was in the zone before the events that come next, and since when."""
        self._inside = {name: since for name, since in occupants.items() if self.concerns(name)}
        if self.rule.when == "inside":
            self._held = {name: Held(since) for name, since in self._inside.items()} | self._held

    def settle(self, occupants: Mapping[str, float], known: Container[str]) -> None:
        """Catch up with who is in the zone now, and which devices the site still has."""
        now, when = self._book.now, self.rule.when
        for device in [name for name in self._held if name != CROWD]:
            if not (device in known and self.concerns(device)):
                self._release(device, now, f"{device} is no longer watched")
            elif when == "inside" and device not in occupants:
                self._release(device, now, f"{device} has left {self.rule.zone}")
            elif when == "leaves" and device in occupants:
                self._release(device, now, f"{device} is back in {self.rule.zone}")
        self.resume(occupants)
        self._count(now)
        for subject, held in self._held.items():
            if not held.alert and when != "battery":  # which only a reading may fire
                self._book.timers.set((self.rule.name, subject), now)

    def take(self, events: Sequence[Event], t: float) -> None:
        """Follow the events of one update of one device, which happened at `t`."""
        own, when = [e for e in events if self.rule.watches(e.floor, e.zone)], self.rule.when
        if not own or not self.concerns(device := own[0].device):
            return
        away = any(event.type == "away" for event in events)
        unheard = away or self._book.was_blind(t)
        if when == "leaves" or (when == "crowd" and not unheard):
            self._fire_if_due(CROWD if when == "crowd" else device, t)
        if any(event.type == "entered" for event in own):
            self._enter(device, t)
        else:
            if when == "inside" and device in self._held:
                heard = min(t, self._held[device].since + (own[0].dwell or 0.0)) if unheard else t
                self._fire_if_due(device, heard)
            self._leave(device, t, away=away)
        self._count(t)

    def take_late(self, events: Sequence[Event]) -> None:
        """Follow what one device's backlog has shown: pairs of crossings, and backdated ones."""
        own = [event for event in events if self.rule.watches(event.floor, event.zone)]
        if not own or not self.concerns(device := own[0].device):
            return
        offset, times = self._book.wall_offset, Counter(event.t for event in own)
        paired = [event for event in own if event.reason != BACKDATED]
        for first, second in zip(paired[::2], paired[1::2], strict=False):
            if times[first.t] == times[second.t] == 1:  # else it only changed floors
                self._take_pair(device, first.t - offset, second.t - offset, first.type)
        kind = "entered" if self.rule.when == "inside" else "left"
        for event in own:
            if (event.reason, event.type, times[event.t]) == (BACKDATED, kind, 1):
                since, held = event.t - offset, self._held.get(device)
                if held and abs(since + (event.dwell or 0.0) - held.since) < _SAME_SECONDS:
                    self._restart(device, since)

    def concerned(self, subject: str) -> Collection[str]:
        """The devices whose states `check` needs."""
        return {"inside": [subject], "crowd": self._inside}.get(self.rule.when, ())

    def check(self, subject: str, states: Mapping[str, DeviceState]) -> None:
        """Fire for a subject whose timer has run out, or set another."""
        rule, now, held = self.rule, self._book.now, self._held.get(subject)
        heard = [
            state.presence
            for state in map(states.get, self.concerned(subject))
            if state and not state.presence.unknown
            if any(rule.watches(*zone[:2]) for zone in state.presence.zones)
        ]
        if rule.when in ("inside", "crowd") and len(heard) <= (rule.more_than or 0):
            if held:
                self._book.timers.set((rule.name, subject), now + UNKNOWN_SECONDS)
        elif held and rule.when == "inside":  # it has stayed only for as long as it was heard
            self._fire_if_due(subject, now, heard[0].last_fix_at - held.since)
        else:
            self._fire_if_due(subject, now)

    def check_hours(self) -> None:
        """Once the rule's hours have begun, wake the subjects that wait for them."""
        while self._out_of_hours and self._in_hours(self._book.now):
            self._book.timers.set((self.rule.name, self._out_of_hours.pop()), -math.inf)

    def check_silence(self, device: str, heard: float, resumed: float) -> float:
        """Fire or clear, given when a device was last heard. Return when to look again."""
        now = self._book.now
        if device in self._held and heard > self._held[device].since:
            self._release(device, heard, f"{device} is heard again")
        due = max(heard + self._seconds, resumed + min(self._seconds, RESUMING_SECONDS))
        if now >= due and self._in_hours(now):
            self._hold(device, heard)
            self._fire_if_due(device, now)
        return due if now < due and device not in self._held else now + RECHECK_SECONDS

    def check_battery(self, device: str, percent: float | None, volts: float | None) -> None:
        """Fire or clear, given what a device has last told of its battery."""
        rule, now, held = self.rule, self._book.now, self._held.get(device)
        full = rule.below and min(rule.below + CLEARING_PERCENT, 100.0)
        fresh = rule.below_volts and round(rule.below_volts + CLEARING_VOLTS, 3)
        scales = (percent, rule.below, full), (volts, rule.below_volts, fresh)
        told = [(at, low, high) for at, low, high in scales if at is not None and low and high]
        text = f"{device}'s battery is at {charge(percent, volts)}"
        text = text if told else f"{device} no longer tells its battery"
        if any(at < low for at, low, _ in told):
            self._hold(device, now)
            if self._in_hours(now) and now - self._held[device].since >= self._seconds:
                self._fire_if_due(device, now, text=text)
        elif held and (not held.alert or all(at >= high for at, _, high in told)):
            self._release(device, now, text)

    def end(self, cause: str) -> None:
        """Clear every open alert."""
        for subject in list(self._held):
            self._release(subject, self._book.now, cause)

    def _take_pair(self, device: str, since: float, until: float, first: str) -> None:
        rule, due, visit = self.rule, since + self._seconds, first == "entered"
        if rule.when == ("inside" if visit else "leaves"):
            if due <= until and self._in_hours(due if visit else since):
                alert, ended = secrets.token_hex(8), "has left" if visit else "is back in"
                self._tell(device, alert, due, self._describe(device), late=True)
                text = f"{device} {ended} {rule.zone}"
                self._tell(device, alert, until, text, cleared=True, late=True)
        elif rule.when == "leaves" and device not in self._inside and self._in_hours(until):
            self._hold(device, until)
            self._fire_if_due(device, min(until + self._seconds, self._book.now), late=True)
        elif rule.when == "inside" and self._held.get(device, Held(until)).since < until:
            self._restart(device, until)

    def _restart(self, device: str, since: float) -> None:
        """Its condition has held since another time than was thought."""
        if not self._held[device].alert:
            del self._held[device]
            self._hold(device, since)
            if since + self._seconds < self._book.now and self._in_hours(since + self._seconds):
                self._fire_if_due(device, since + self._seconds, late=True)
            self._book.timers.set((self.rule.name, device), since + self._seconds)

    def _enter(self, device: str, t: float) -> None:
        self._inside.setdefault(device, t)
        if self.rule.when == "inside":
            self._hold(device, t)
            self._fire_if_due(device, t)
        elif self.rule.when == "leaves":
            self._release(device, t, f"{device} is back in {self.rule.zone}")

    def _leave(self, device: str, t: float, *, away: bool) -> None:
        if self._inside.pop(device, None) is None:
            return
        text = f"{device} {'is no longer heard in' if away else 'has left'} {self.rule.zone}"
        if self.rule.when == "inside":
            self._release(device, t, text)
        elif self.rule.when == "leaves" and self._in_hours(t):
            self._hold(device, t)
            self._fire_if_due(device, t, text=text)

    def _count(self, t: float) -> None:
        if (limit := self.rule.more_than) is None:
            return
        if len(self._inside) <= limit:
            self._release(CROWD, t, f"{self.rule.zone} is down to {len(self._inside)}")
        elif CROWD not in self._held:
            self._hold(CROWD, t)
            self._fire_if_due(CROWD, t)

    def _hold(self, subject: str, since: float) -> None:
        if subject not in self._held:
            self._held[subject] = Held(since)
            if self.rule.minutes or self.rule.when != "inside":  # else the state is enough
                self._book.changes.held[self.rule.name, subject] = Held(since)

    def _fire_if_due(
        self,
        subject: str,
        t: float,
        lasted: float | None = None,
        text: str | None = None,
        *,
        late: bool = False,
    ) -> None:
        rule, held = self.rule, self._held.get(subject)
        if not held or held.alert:
            return
        if max(0.0, t - held.since if lasted is None else lasted) < self._seconds - 1e-3:
            self._book.timers.set((rule.name, subject), max(held.since + self._seconds, t + 1))
        elif rule.when == "leaves" or self._in_hours(t):
            alert = secrets.token_hex(8)
            self._held[subject] = Held(held.since, alert)
            self._book.changes.held[rule.name, subject] = self._held[subject]
            self._tell(subject, alert, t, text or self._describe(subject), late=late)
        else:
            self._out_of_hours.add(subject)

    def _release(self, subject: str, t: float, text: str) -> None:
        if held := self._held.pop(subject, None):
            self._out_of_hours.discard(subject)
            self._book.changes.held[self.rule.name, subject] = None
            if held.alert:
                self._tell(subject, held.alert, t, text, cleared=True)

    def _describe(self, subject: str) -> str:
        rule, lasted = self.rule, duration(self._seconds)
        if rule.when == "crowd":
            return f"{rule.zone} holds {len(self._inside)}, more than {rule.more_than}"
        if rule.when == "silent":
            return f"{subject} has been silent for {lasted}"
        at_once, where = ("is in", "in") if rule.when == "inside" else ("has left", "out of")
        what = f"has been {where} {rule.zone} for {lasted}"
        return f"{subject} {what}" if rule.minutes else f"{subject} {at_once} {rule.zone}"

    def _in_hours(self, t: float) -> bool:
        book, hours = self._book, self.rule.hours
        return not hours or hours.include(
            datetime.fromtimestamp(t + book.wall_offset, book.time_zone)
        )

    def _tell(
        self,
        subject: str,
        alert: str,
        t: float,
        text: str,
        *,
        cleared: bool = False,
        late: bool = False,
    ) -> None:
        self._book.changes.alerts.append(
            Alert(
                id=cleared_id(alert) if cleared else alert,
                alert=alert,
                rule=self.rule.name,
                type="cleared" if cleared else "fired",
                t=round(t + self._book.wall_offset, 3),
                device=subject or None,
                floor=self.rule.floor,
                zone=self.rule.zone,
                count=len(self._inside) if subject == CROWD else None,
                text=text + _LATE if late else text,
                late=late,
            )
        )
