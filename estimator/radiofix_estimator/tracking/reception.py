"""Whether a tag is heard well enough to be in a room. See docs/guide/rooms.md.

The room model matches a scan at any RSSI offset, so it always names a room: next door if the
right one's receiver is down, and the nearest if the tag is in none. This checks the RSSI itself.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple, Self

import numpy as np

from radiofix_estimator.methods.auto import Auto
from radiofix_estimator.methods.auto.database import FingerprintDatabase
from radiofix_estimator.model import Model
from radiofix_estimator.tracking.areas import AreaId
from radiofix_estimator.tracking.floors_and_rooms import ByArea, filter_rooms
from radiofix_estimator.tracking.parameters import Parameters
from radiofix_estimator.tracking.track import Levels

Readings = Mapping[str, float]

MAX_UNHEARD = 60.0  # seconds for which a tag keeps its room through scans that hold nothing
_ROOM_RSSI = -68.0  # dBm, the most that is expected at a room's own receiver
# By how many dB the loudest reading may fall short of what is expected:
_FAINT_MARGIN = 8.0  # if it does not lead the second,
_USUAL_MARGIN = 4.0  # or this much more than is usual for a weak tag,
_LEAD_WEIGHT, _MAX_LEAD = 3.0, 20.0  # and this much more for each dB of its lead, up to a cap;
_LONE_MARGIN = 12.0  # where only one receiver works;
_BLIND_MARGIN = 2.0  # while a rival room's receivers are down.
_BLIND_LEAD_WEIGHT = {False: 0.25, True: 0.5}  # then, to enter a room and to stay in it
_MIN_RIVAL = 0.05  # a room's odds against the likeliest, from which it is a rival
_RISE = 6.0  # dB at another receiver that take a tag out of a room whose own are down
_MARGIN_SCALE = 3.0  # dB, of the logistic: one reading is no surer
_LEVEL_TIME = 120.0  # seconds over which a tag's RSSI is averaged
_UNHEARD = -100.0  # dBm that stand for a receiver's silence
_FAINT = -85.0  # dBm; a receiver that starts to hear a tag is taken to have heard it so before
_INSIDE = -80.0  # dBm; a receiver that hears no room this well on average is in none of them
_LONGEST_GAP = 10.0  # seconds for which one scan can count in an average
_KEPT_RECEIVERS = 6  # the loudest, whose mean RSSI a track holds


class Outage(NamedTuple):
    """Which rooms have lost their receivers, and which receivers work."""

    blind: Collection[AreaId]  # rooms whose own receivers are all offline
    working: frozenset[str]


@dataclass(frozen=True)
class Reception:
    """The room filter for tags. It adds the state "in no room", which is the room named ""."""

    own: Mapping[AreaId, frozenset[str]]  # of each room that has any, the receivers in it
    expected: Mapping[AreaId, float]  # dBm at the receiver that hears each room best
    receivers: frozenset[str]
    params: Parameters

    @classmethod
    def of(cls, model: Model, params: Parameters) -> Self | None:
        """For a model of tags that has rooms and no coordinates."""
        database = model.fitted.database if isinstance(model.fitted, Auto) else None
        if model.kind != "heard" or database is None or isinstance(database, FingerprintDatabase):
            return None
        heard, rssi = database.predict_rssi(database.places)
        rssi, rooms = np.where(heard > 1 / 2, rssi, _UNHEARD), database.places.rooms
        own: dict[AreaId, frozenset[str]] = defaultdict(frozenset)
        for receiver, by_room in zip(model.transmitters, rssi.T, strict=True):
            if by_room.max() >= _INSIDE and receiver not in model.absent:
                own[rooms[by_room.argmax()]] |= {receiver}
        # A survey may be made beside a receiver, and a guess is: the far corner must count too.
        expected = np.minimum(rssi.max(axis=1), _ROOM_RSSI).tolist()
        by_room = dict(zip(rooms, expected, strict=True))
        return cls(dict(own), by_room, frozenset(model.transmitters), params)

    def outage(self, offline: Collection[str]) -> Outage:
        """What follows for a batch of scans from these receivers being offline."""
        working = self.receivers.difference(offline)
        return Outage([room for room, own in self.own.items() if own.isdisjoint(working)], working)

    def step(
        self,
        old: ByArea,
        scan: ByArea,
        readings: Readings,
        outage: Outage,
        levels: Levels | None,
        gap: float,
    ) -> tuple[dict[AreaId, float], Levels]:
        """`filter_rooms`, with the `scan`'s probabilities weighed by how well the tag is heard."""
        rssi = {name: value for name, value in readings.items() if name in self.receivers}
        levels, current = levels or Levels(), next(iter(old), None)
        if not (rssi and scan):
            return filter_rooms(old, scan, gap, len(readings), self.params), levels
        blind = {room for room in outage.blind if self.own[room].isdisjoint(rssi)}
        seen = {room: p for room, p in scan.items() if room not in blind}
        best, fit = max(seen or scan, key=scan.__getitem__), 0.0
        if seen:
            least = _MIN_RIVAL * seen[best]
            rivals = {room for room in blind if room == current or scan.get(room, 0.0) >= least}
            fit = self._fit(best, rssi, levels, Outage(rivals, outage.working), current)
        if seen and best not in self.own:  # it is always faint, so only the survey can tell
            fit *= seen[best] / (seen[best] + sum(scan.get(room, 0.0) for room in blind))
        weights = {room: fit * p / seen[best] for room, p in seen.items()}
        nowhere = (current or best)[0], ""
        weights[nowhere] = 1 - fit
        if current in blind:  # nothing says that it has left, so that is taken to be less likely
            weights |= {current: 1 - fit, nowhere: (1 - fit) / 2}
        rooms = filter_rooms(old, weights, gap, len(readings), self.params)
        room = next(iter(rooms))
        if room[1] and (fit > 1 / 2 or room in blind):
            levels = self._learnt(levels, room, rssi, gap, entered=room != current)
        return rooms, levels

    def _fit(
        self, room: AreaId, rssi: Readings, levels: Levels, outage: Outage, current: AreaId | None
    ) -> float:
        """The probability that a tag so loud is in a room: a logistic of its least margin in dB."""
        expected = self.expected.get(room, _ROOM_RSSI)
        (nearest, loudest), *others = heapq.nlargest(2, rssi.items(), key=itemgetter(1))
        excess, weak = loudest - expected, levels.excess
        alone = not others and outage.working <= {nearest}
        # A pocket weakens all receivers alike, so one still leads. From outside, none does.
        lead = 0.0 if alone else min(loudest - (others[0][1] if others else _UNHEARD), _MAX_LEAD)
        margin = excess + _LEAD_WEIGHT * lead + max(_FAINT_MARGIN, _USUAL_MARGIN - weak)
        if alone:
            margin = excess + _LONE_MARGIN
        if outage.blind and room in self.own:  # the one that is down might lead by more
            lead *= _BLIND_LEAD_WEIGHT[room == current]
            margin = min(margin, excess + lead + _BLIND_MARGIN - min(weak, 0.0))
        if current in outage.blind:
            before = levels.means.get(nearest, _UNHEARD)
            margin = min(margin, loudest - min(before, _ROOM_RSSI) - _RISE)
        return (1 + math.tanh(margin / _MARGIN_SCALE / 2)) / 2

    def _learnt(
        self, levels: Levels, room: AreaId, rssi: Readings, gap: float, *, entered: bool
    ) -> Levels:
        """With a scan that was made in a room. Both are moving averages."""
        gain, own = min(gap, _LONGEST_GAP) / _LEVEL_TIME, self.own.get(room, frozenset())
        means, excess = dict(rssi if entered else levels.means), levels.excess
        for name, value in rssi.items():
            before = means.get(name, value if name in own else min(value, _FAINT))
            means[name] = before + gain * (value - before)
        if inside := [rssi[name] - self.expected[room] for name in own if name in rssi]:
            excess += gain * (max(inside) - excess)
        return Levels(excess, dict(heapq.nlargest(_KEPT_RECEIVERS, means.items(), itemgetter(1))))
