"""The zone events of a backlog, less those that live scans tell of too.

Live scans on either side of a gap tell of each zone's net change. So a backlog's crossings of a
zone are told in pairs, each a whole visit or absence, and an odd last one is left to those scans.
"""

from collections.abc import Collection
from typing import cast

from radiofix_schemas.messages import BACKDATED, FROM_BACKLOG, Event, EventType
from radiofix_store import DeviceState
from radiofix_store.history.records import Records, ZoneKey
from radiofix_store.history.trail import Zones


class Crossings:
    """Keeps the first of each pair in a device's state. Times are Unix seconds."""

    def __init__(self, device: str, state: DeviceState, out: Records) -> None:
        self._device, self._state, self._out = device, state, out

    def told_leaving(self, zones: Zones) -> None:
        """The device was declared away, so its first leaving of these has had its event."""
        self._state.crossings = [(floor, name, "told", 0.0, 0.0) for floor, name, _ in zones]

    def note(self, kind: EventType, zones: Zones, time: float) -> None:
        """The device has entered or left some zones."""
        waiting = {one[:2]: one for one in self._state.crossings}
        for floor, name, since in zones:
            first = waiting.pop((floor, name), None)
            if first is None or first[2] == kind:
                waiting[floor, name] = floor, name, kind, time, since
            elif first[2] != "told":
                self._tell(*first, time)
        self._state.crossings = [*waiting.values()]

    def settle(self, zones: Collection[ZoneKey], time: float, end: float) -> None:
        """A gap has ended with the device in these zones, which completes some pairs at `time`.

        The other crossings have had their events at `end`, and are backdated for the rules.
        """
        for first in self._state.crossings:
            floor, zone, kind, t, _ = first
            if kind == ("left" if (floor, zone) in zones else "entered"):
                self._tell(*first, time)
            elif kind != "told":
                self._emit(floor, zone, kind, t, end - t, BACKDATED)
        self._state.crossings = ()

    def _tell(
        self, floor: str | None, zone: str, kind: str, time: float, since: float, until: float
    ) -> None:
        visit = kind == "entered"
        self._emit(floor, zone, kind, time, None if visit else time - since)
        self._emit(
            floor, zone, "left" if visit else "entered", until, until - time if visit else None
        )

    def _emit(
        self,
        floor: str | None,
        zone: str,
        kind: str,
        t: float,
        dwell: float | None,
        reason: str = FROM_BACKLOG,
    ) -> None:
        self._state.rev += 1
        event = Event(
            id=f"{self._device}/{self._state.rev}/0",
            device=self._device,
            rev=self._state.rev,
            type=cast("EventType", kind),
            t=round(t, 3),
            floor=floor,
            zone=zone,
            dwell=dwell and round(dwell, 1),
            reason=reason,
        )
        self._out.events.append(event.model_dump_json().encode())
