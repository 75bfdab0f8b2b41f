"""What people have entered in a site, and so what a restore takes back.

Devices and rules are known by a number, and floors and rooms by their first names.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from radiofix_schemas import rules
from tests.support.whole_site.building import AREAS, FLOORS, STUDY

AWAY_SECONDS = 30, 50
KINDS = "scan", "heard"


@dataclass
class Device:
    name: str
    first_name: str
    addresses: set[str] = field(default_factory=set)
    groups: tuple[str, ...] = ()
    watched: bool = True  # false once it is no longer tracked
    away_seconds: int | None = None


class Rule(NamedTuple):
    name: str
    when: str
    zone: str | None = None  # by today's name: with no floor, it means every area of that name
    floor: str | None = None
    group: str | None = None
    device: str | None = None  # by today's name, which a forgotten device leaves to the next
    seconds: int = 0


class Fitted(NamedTuple):
    id: str
    spots: frozenset[str]


@dataclass
class Setup:
    floors: dict = field(default_factory=lambda: {floor: floor for floor in FLOORS})
    areas: dict = field(default_factory=lambda: {area: area.name for area in AREAS})
    surveyed: dict = field(default_factory=lambda: dict.fromkeys(KINDS, frozenset()))
    mistakes: list[str] = field(default_factory=list)  # visits that are stored under a wrong room
    models: dict = field(default_factory=lambda: {kind: [] for kind in KINDS})  # the active last
    devices: dict[int, Device] = field(default_factory=dict)
    rules: dict[int, Rule] = field(default_factory=dict)
    away_seconds: int = AWAY_SECONDS[0]

    def known_areas(self):
        has_study = any("study" in spots for spots in self.surveyed.values())
        return [area for area in AREAS if area != STUDY or has_study]

    def device_named(self, name):
        return next((number for number, one in self.devices.items() if one.name == name), None)

    def has_a_rule_for(self, device):
        return any(self.device_named(rule.device) == device for rule in self.rules.values())

    def watched(self, rule):
        """The areas of a rule."""
        named = (area for area, name in self.areas.items() if name == rule.zone)
        return {area for area in named if rule.floor in (None, area.floor)}

    def concerns(self, rule, number):
        device = self.devices.get(number)
        chosen = device and device.watched and rule.device in (None, device.name)
        return chosen and rule.group in (None, *device.groups)

    def as_entered(self, rule):
        return rules.Rule(
            name=rule.name,
            when=rule.when,
            zone=rule.zone,
            floor=self.floors.get(rule.floor),
            group=rule.group,
            device=rule.device,
            more_than=1 if rule.when == "crowd" else None,
            minutes=rule.seconds / 60,
        )
