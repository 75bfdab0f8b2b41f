"""One rule, followed through events and then checked against devices' states. No I/O."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from radiofix_schemas.messages import Alert, Event
from radiofix_schemas.rules import duration
from radiofix_store import DeviceState
from radiofix_store.tables.alerts import RuleMemory
from radiofix_store.tables.devices import Membership

CROWD = ""  # the one subject of such a rule
QUIET_SECONDS = 60.0  # the shortest silence that a rule can ask for
RESUMING_SECONDS = 300.0  # after an outage, for devices to be heard before they count as silent


class Circumstances(NamedTuple):
    """What holds for all the rules of a round."""

    now: float  # on the site's clock
    wall_offset: float  # Unix time minus that
    resumed: float  # when the workers' last outage ended
    time_zone: ZoneInfo
    membership: Membership


class Watch:
    """Changes a rule's memory, and gathers what that raises in `alerts`."""

    def __init__(self, memory: RuleMemory, circumstances: Circumstances) -> None:
        self.alerts: list[Alert] = []
        self.rule, self._memory, self._site = memory.rule, memory, circumstances
        self._seconds = memory.rule.minutes * 60

    def take(self, events: Sequence[Event], t: float) -> None:
        """Follow the events of one update of one device, which happened at `t`."""
        own = [event for event in events if self.rule.watches(event.floor, event.zone)]
        if not own or not self._concerns(device := own[0].device):
            return
        if self.rule.when != "inside":
            self._fire_if_due(CROWD if self.rule.when == "crowd" else device, t)
        if any(event.type == "entered" for event in own):
            self._enter(device, t, t)
        else:
            if self.rule.when == "inside":
                self._fire_if_due(device, t, own[0].dwell)
            self._leave(device, t, away=any(event.type == "away" for event in events))

    def check(
        self,
        states: Mapping[str, DeviceState],
        occupants: Mapping[str, float],
        listed: Collection[str],
        outdated: Collection[str],
    ) -> None:
        """Catch up with the present, and fire what has lasted long enough.

        `occupants` are in the rule's zone, since these times. `listed` devices exist even with no
        state. The states of `outdated` ones are older than the events that were taken.
        """
        memory, now = self._memory, self._site.now
        for device in {*memory.inside, *memory.holding} - {CROWD}:
            if not self._concerns(device) or not (
                device in states or device in listed or device in outdated
            ):
                memory.inside.pop(device, None)
                self._release(device, now, f"{device} is no longer watched")
        if self.rule.when == "silent":
            self._check_silence(states, listed)
        else:
            for device in memory.inside.keys() - occupants.keys() - {*outdated}:
                self._leave(device, now, away=False)
            for device in occupants.keys() - memory.inside.keys() - {*outdated}:
                if self._concerns(device):
                    self._enter(device, occupants[device], now)
            self._count(now)
        for subject, since in memory.holding.items():
            # A device has stayed only for as long as it was heard there.
            state = states.get(subject) if self.rule.when == "inside" else None
            lasted = max(0.0, state.presence.last_fix_at - since) if state else None
            self._fire_if_due(subject, now, lasted)

    def end(self, cause: str) -> None:
        """Clear every open alert."""
        for subject in list(self._memory.open):
            self._release(subject, self._site.now, cause)

    def _concerns(self, device: str) -> bool:
        membership = self._site.membership
        removed = device in membership.facts and membership.facts[device].removed
        chosen = self.rule.device in (None, device)
        return chosen and not removed and membership.includes(self.rule.group, device)

    def _enter(self, device: str, since: float, t: float) -> None:
        memory = self._memory
        memory.inside.setdefault(device, since)
        if self.rule.when == "inside":
            memory.holding.setdefault(device, since)
            self._fire_if_due(device, t, 0.0)
        elif self.rule.when == "leaves":
            self._release(device, t, f"{device} is back in {self.rule.zone}")
        self._count(t)

    def _leave(self, device: str, t: float, *, away: bool) -> None:
        if self._memory.inside.pop(device, None) is None:
            return
        text = f"{device} {'is no longer heard in' if away else 'has left'} {self.rule.zone}"
        if self.rule.when == "inside":
            self._release(device, t, text)
        elif self.rule.when == "leaves" and self._in_hours(t):
            self._memory.holding[device] = t
            self._fire_if_due(device, t, text=text)
        self._count(t)

    def _count(self, t: float) -> None:
        if (limit := self.rule.more_than) is None:
            return
        if len(self._memory.inside) > limit:
            self._memory.holding.setdefault(CROWD, t)
            self._fire_if_due(CROWD, t)
        else:
            self._release(CROWD, t, f"{self.rule.zone} is down to {len(self._memory.inside)}")

    def _check_silence(self, states: Mapping[str, DeviceState], listed: Collection[str]) -> None:
        holding, now = self._memory.holding, self._site.now
        for device in filter(self._concerns, {*states, *listed}):
            if device not in states:  # it has never been heard, or its state has expired
                holding.setdefault(device, now)
                continue
            heard = states[device].ordering.last_received_at
            if now - heard < QUIET_SECONDS or heard > holding.get(device, heard):
                self._release(device, heard, f"{device} is heard again")
            if now - heard >= QUIET_SECONDS:
                holding[device] = heard

    def _fire_if_due(
        self, subject: str, t: float, lasted: float | None = None, text: str | None = None
    ) -> None:
        memory, rule = self._memory, self.rule
        if subject in memory.open or subject not in memory.holding:
            return
        lasted = max(0.0, t - memory.holding[subject]) if lasted is None else lasted
        if lasted < self._seconds or not (rule.when == "leaves" or self._in_hours(t)):
            return
        if rule.when == "silent" and t - self._site.resumed < min(self._seconds, RESUMING_SECONDS):
            return
        memory.open[subject] = secrets.token_hex(8)
        self._tell(subject, memory.open[subject], t, text or self._describe(subject), cleared=False)

    def _release(self, subject: str, t: float, text: str) -> None:
        self._memory.holding.pop(subject, None)
        if alert := self._memory.open.pop(subject, None):
            self._tell(subject, alert, t, text, cleared=True)

    def _describe(self, subject: str) -> str:
        rule, lasted = self.rule, duration(self._seconds)
        return {
            "leaves": f"{subject} has been out of {rule.zone} for {lasted}",
            "inside": f"{subject} has been in {rule.zone} for {lasted}"
            if rule.minutes
            else f"{subject} is in {rule.zone}",
            "crowd": f"{rule.zone} holds {len(self._memory.inside)}, more than {rule.more_than}",
            "silent": f"{subject} has been silent for {lasted}",
        }[rule.when]

    def _in_hours(self, t: float) -> bool:
        site, hours = self._site, self.rule.hours
        return not hours or hours.include(
            datetime.fromtimestamp(t + site.wall_offset, site.time_zone)
        )

    def _tell(self, subject: str, alert: str, t: float, text: str, *, cleared: bool) -> None:
        self.alerts.append(
            Alert(
                id=f"{alert}-cleared" if cleared else alert,
                alert=alert,
                rule=self.rule.name,
                type="cleared" if cleared else "fired",
                t=round(t + self._site.wall_offset, 3),
                device=subject or None,
                floor=self.rule.floor,
                zone=self.rule.zone,
                count=len(self._memory.inside) if subject == CROWD else None,
                text=text,
            )
        )
