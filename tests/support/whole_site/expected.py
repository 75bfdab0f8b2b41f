"""What a user would expect of a site: who is where, who has been where, and what is alerting.

None of that is kept by name, so a rename changes nothing but the `Setup`.
"""

from collections import defaultdict
from copy import deepcopy
from typing import NamedTuple

from tests.support.whole_site.building import NEXT_DOOR, SPOTS
from tests.support.whole_site.entered import Device, Setup

TICK = 20  # seconds between scans. No time-out is a multiple of it, so none is a close call
LEAVES_SECONDS, SILENT_SECONDS = (0, 30), 70
CROWD = None  # in place of a device


class Seen(NamedTuple):
    """Where a device was last found."""

    time: float
    areas: tuple  # the room, and then any zone
    away: bool = False


class Backup(NamedTuple):
    time: float
    setup: Setup
    left: dict


class Expected:
    def __init__(self):
        self.setup, self.backup = Setup(), Backup(0.0, Setup(), {})
        self.coordinates = False  # whether surveys have them, without which nobody is in a zone
        self.resumed = 0.0  # when the last outage ended
        self.revoked = []  # tokens
        self.holders = defaultdict(set)  # by name or address, the devices that have had it
        self.erased = set()  # devices of which the store must hold nothing
        self.seen = {}  # by device
        self.past = set()  # device, area, and the start of a tick that it spent there
        self.visits = set()  # device, area, and when it came
        self.unsure = []  # periods whose history a restore may have dropped
        self.open = set()  # rule and device
        self.changes = []  # "fired" or "cleared", rule and device
        self.close_calls = set()  # that may fire and clear, as a crowd that one joins as one leaves
        self._left = {}  # by rule and device, when
        self._crowds = {}  # by rule, who is in its zone

    def names(self, area):
        return self.setup.floors[area.floor], self.setup.areas[area]

    def found(self, spot, kind):
        """The areas in which the active model finds a device."""
        known = spot in self.setup.models[kind][-1].spots
        _, room, zone = SPOTS[spot if known else NEXT_DOOR[spot]]
        return (room, zone) if zone and self.coordinates else (room,)

    def areas(self, device):
        seen = self.seen.get(device)
        return seen.areas if seen and not seen.away else ()

    # What people do

    def add_device(self, number, name):
        self.setup.devices[number] = Device(name, name)
        self.holders[name].add(number)

    def enrol(self, number, address, groups):
        device = self.setup.devices[number]
        device.addresses.add(address)
        device.groups, device.watched = groups or (device.groups if device.watched else ()), True
        self.holders[address].add(number)

    def rename_device(self, number, name):
        device, rules = self.setup.devices[number], self.setup.rules
        rules |= {n: r._replace(device=name) for n, r in rules.items() if r.device == device.name}
        device.name = name
        self.holders[name].add(number)

    def rename_area(self, area, name):
        rules, watched = self.setup.rules, self.setup.watched
        rules |= {n: r._replace(zone=name) for n, r in rules.items() if watched(r) == {area}}
        self.setup.areas[area] = name

    def save_rule(self, number, rule):
        before, self.setup.rules[number] = deepcopy(self.setup), rule
        if number in before.rules:
            self._follow_edit(number, before)

    def forget(self, device):
        """No restore brings it back. A rule that names it stays as it is."""
        if not (self.setup.has_a_rule_for(device) or self.backup.setup.has_a_rule_for(device)):
            self.erased.add(device)
        for own in self.setup.devices, self.backup.setup.devices, self.seen:
            own.pop(device, None)
        self.past = {one for one in self.past if one[0] != device}
        self.visits = {one for one in self.visits if one[0] != device}

    def back_up(self, now):
        self.backup = Backup(now, deepcopy(self.setup), dict(self._left))

    def restore(self, now):
        """Return the devices that are newer. They are still seen, but lose what was entered."""
        before, self.setup = self.setup, deepcopy(self.backup.setup)
        newer = [number for number in before.devices if number not in self.setup.devices]
        for number, old in before.devices.items():
            device = self.setup.devices.setdefault(number, Device(old.first_name, old.first_name))
            device.away_seconds = device.away_seconds or old.away_seconds  # settings are merged
        for number in before.rules.keys() & self.setup.rules.keys():
            self._follow_edit(number, before)
        self._left |= {key: t for key, t in self.backup.left.items() if key[0] not in before.rules}
        self.unsure.append((self.backup.time - TICK, now))
        return newer

    # What happens by itself

    def hear(self, now, found):
        """Take in a tick's scans: by device, its areas."""
        self._fire_for_absences(now)
        for device, areas in found.items():
            stayed = self.areas(device)
            if stayed and (since := self.seen[device].time) > self.resumed:
                ticks = range(round(since), round(now), TICK)
                self.past |= {(device, area, tick) for area in stayed for tick in ticks}
            self.visits |= {(device, area, round(now)) for area in areas if area not in stayed}
            self._move(device, Seen(now, areas), now)

    def pass_time(self, now):
        """Let time-outs run out, and rules fire and clear."""
        for device, seen in self.seen.items():
            allowed = self.setup.devices[device].away_seconds or self.setup.away_seconds
            if now - max(seen.time, self.resumed) > allowed:
                self._move(device, seen._replace(away=True), now)
        self._left = {key: t for key, t in self._left.items() if self._is_out(*key)}
        holding = {(n, device) for n in self.setup.rules for device in self._holding(n, now)}
        for key in self.open - holding - self._left.keys():
            self._change("cleared", key)
        for key in holding - self.open:
            self._change("fired", key)
        self._fire_for_absences(now)

    def allow_for_lateness(self, now):
        """What an action has made true may end before a late worker sees it, and fire or not."""
        holding = {(n, device) for n in self.setup.rules for device in self._holding(n, now)}
        self.close_calls |= holding - self.open

    def _move(self, device, seen, now):
        leaves = (n for n, rule in self.setup.rules.items() if rule.when == "leaves")
        inside = [n for n in leaves if self._is_inside(self.setup.rules[n], device)]
        self.seen[device] = seen
        self._left |= {(n, device): now for n in inside if self._is_out(n, device)}

    def _is_inside(self, rule, device):
        return not self.setup.watched(rule).isdisjoint(self.areas(device))

    def _is_out(self, number, device):
        rule = self.setup.rules.get(number)
        return rule and self.setup.concerns(rule, device) and not self._is_inside(rule, device)

    def _is_silent(self, number, device, now):
        excused = 0 if (number, device) in self.open else self.resumed
        return device in self.seen and now - max(self.seen[device].time, excused) > SILENT_SECONDS

    def _holding(self, number, now):
        """Those of whom a rule's condition is true, other than by having left."""
        rule = self.setup.rules[number]
        own = [device for device in self.setup.devices if self.setup.concerns(rule, device)]
        inside = {device for device in own if self._is_inside(rule, device)}
        before, self._crowds[number] = self._crowds.get(number, set()), inside
        if rule.when == "crowd" and before - inside and inside - before:
            self.close_calls.add((number, CROWD))
        return {
            "silent": [device for device in own if self._is_silent(number, device, now)],
            "crowd": [CROWD] if len(inside) > 1 else [],
            "inside": inside,
            "leaves": [],
        }[rule.when]

    def _fire_for_absences(self, now):
        for key, since in self._left.items():
            if key not in self.open and now - since >= self.setup.rules[key[0]].seconds:
                self._change("fired", key)

    def _follow_edit(self, number, before):
        """A rule's alerts end if it gets another kind of condition, or another room."""
        old, new = before.rules[number], self.setup.rules[number]
        moved = old.zone and before.watched(old).isdisjoint(self.setup.watched(new))
        if old.when != new.when or moved:
            self._left = {key: t for key, t in self._left.items() if key[0] != number}
            for key in [key for key in self.open if key[0] == number]:
                self._change("cleared", key)

    def _change(self, change, key):
        self.open ^= {key}
        self.changes.append((change, *key))
