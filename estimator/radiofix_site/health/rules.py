"""Why a rule cannot fire as it was meant to."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from radiofix_estimator.model import Model
from radiofix_schemas.errors import near_match
from radiofix_schemas.rules import Rule
from radiofix_site.devices.groups import current_facts
from radiofix_site.health.drawing import DrawnFloor, drawn_floors
from radiofix_site.health.findings import Finding, named
from radiofix_store import Store
from radiofix_store.tables.devices import Membership

_CANNOT = "rule_cannot_fire"
_OPEN = None, "person"  # groups that any device joins by starting to scan
_MOST_FINDINGS = 10  # the rest share one
_MOST_GUESSES = 20  # of near matches, since each reads every name


class _Place(NamedTuple):
    floor: str | None
    name: str
    reached: bool


class Watchable:
    """All that a site's rules can name. Make one, and ask `why_not` of any number of rules."""

    def __init__(
        self, store: Store, models: Iterable[Model], floors: Iterable[DrawnFloor] | None = None
    ) -> None:
        self.store, self.membership = store, Membership(current_facts(store))
        self.has_time_zone = store.site_settings.get().time_zone is not None
        facts = self.membership.facts
        self.stopped = {name for name, one in facts.items() if one.removed}
        self.tags = {*store.enrolment.names().values()}
        self.listed = {*self.tags, *facts} - self.stopped
        self.members: dict[str, list[str]] = defaultdict(list)
        for name in self.listed:
            for group in self.membership.groups_of(name):
                self.members[group].append(name)
        self._guesses, self._only_tags, models = 0, dict[tuple[str, ...], bool](), list(models)
        site, of_tags = store.site.get(), [one for one in models if one.kind == "heard"]
        self.places = _places(models, drawn_floors(site, models) if floors is None else floors)
        self.tag_places = self.places
        """Fewer, if the model for devices that scan knows more than that for tags."""
        if 0 < len(of_tags) < len(models):
            self.tag_places = _places(of_tags, drawn_floors(site, of_tags))

    @cached_property
    def charges(self) -> dict[str, tuple[float | None, float | None]]:
        """Per cent and volts, of each tracked device that has told either."""
        told = ((name, state) for name, state in self.store.tracks.all() if state.battery)
        return {name: state.charge() for name, state in told if name not in self.stopped}

    def are_tags(self, rule: Rule) -> bool:
        """Whether only receivers locate a rule's devices. One that is enrolled may also scan."""
        key = rule.device or "", rule.group or ""
        if key not in self._only_tags:
            closed = rule.group not in _OPEN
            names = [rule.device] if rule.device else self.members.get(key[1], []) * closed
            self._only_tags[key] = (
                bool(names)
                and self.tags.issuperset(names)
                and not any(
                    state.presence.last_fix_at and not state.presence.is_tag
                    for _, state in self.store.tracks.some(names)
                )
            )
        return self._only_tags[key]

    def guess(self, name: str, known: Iterable[str], otherwise: str) -> str:
        """Advice that starts with the near match, if there is one."""
        self._guesses += 1
        near = near_match(name, known) if self._guesses <= _MOST_GUESSES else None
        return f"change it to {near!r} if that is meant, or {otherwise}" if near else otherwise


def why_not(rule: Rule, site: Watchable) -> Finding | None:
    """None if it can fire. The cause does not name the rule, so that it can stand beside it."""
    for check in (_of_place, _of_devices, _of_crowd, _of_battery):
        if found := check(rule, site):
            return found
    if rule.hours and not site.has_time_zone:
        cause = "the site has no time zone, so hours are taken as UTC"
        return Finding("rule_no_time_zone", cause, "set it: `radiofix settings time-zone ZONE`")
    return None


def why_not_each(store: Store, models: Iterable[Model]) -> dict[str, Finding]:
    """`why_not` of each stored rule that has a reason, by its name."""
    rules = store.rules.all()
    return _reasons(rules, Watchable(store, models)) if rules else {}


def check_rules(
    store: Store, models: Iterable[Model], floors: Iterable[DrawnFloor]
) -> Iterator[Finding]:
    """A finding for each reason, with the rules that have it."""
    if not (rules := store.rules.all()):
        return
    shared: dict[tuple[str, str], list[str]] = defaultdict(list)
    reasons = _reasons(rules, Watchable(store, models, floors))
    for name, reason in reasons.items():
        shared[reason.code, reason.cause].append(name)
    rest = []
    for at, ((code, cause), names) in enumerate(shared.items()):
        if code == _CANNOT and at >= _MOST_FINDINGS:
            rest += names
        else:
            what = "cannot fire" if code == _CANNOT else "may fire at the wrong hours"
            yield Finding(code, f"{named('rule', names)} {what}: {cause}", reasons[names[0]].fix)
    if rest:
        cause = f"{named('rule', rest)} cannot fire either"
        yield Finding(_CANNOT, cause, "Alerts and `radiofix rule list` give the reason for each")


def _places(models: Collection[Model], floors: Iterable[DrawnFloor]) -> dict[str, list[_Place]]:
    """By name, in lower case."""
    places, drawn = defaultdict(list), set()
    for one in floors:
        for area in (*one.floor.rooms, *one.floor.zones):
            reached = not models or area.name not in one.unreached
            places[area.name.casefold()].append(_Place(one.floor.name, area.name, reached))
            drawn.add((one.floor.name, area.name))
    for floor, room in {room for model in models for room in model.rooms} - drawn:
        places[room.casefold()].append(_Place(floor or None, room, reached=True))
    return places


def _reasons(rules: Collection[Rule], site: Watchable) -> dict[str, Finding]:
    return {rule.name: reason for rule in rules if (reason := why_not(rule, site))}


def _of_place(rule: Rule, site: Watchable) -> Finding | None:
    if not rule.zone:
        return None
    namesakes = site.places.get(rule.zone.casefold(), [])
    own = [place for place in namesakes if rule.watches(place.floor, place.name)]
    where = f"{rule.zone!r} on floor {rule.floor}" if rule.floor else repr(rule.zone)
    if not own:
        names = (places[0].name for places in site.places.values())
        fix = "choose the floor that has it, or none"
        fix = fix if namesakes else site.guess(rule.zone, names, "draw or survey it")
        return Finding(_CANNOT, f"the site has no room or zone {where}", fix)
    if not any(place.reached for place in own):
        fix = "survey there and fit the model again, or correct the drawing"
        return Finding(_CANNOT, f"no model can place a device in {where}", fix)
    for_tags = site.tag_places.get(rule.zone.casefold(), [])
    if not any(
        one.reached and rule.watches(one.floor, one.name) for one in for_tags
    ) and site.are_tags(rule):
        fix = "put a receiver there and give it that room, or survey there with a tag"
        return Finding(_CANNOT, f"the model for tags cannot place one in {where}", fix)
    return None


def _of_devices(rule: Rule, site: Watchable) -> Finding | None:
    device, group = rule.device, rule.group
    if group not in _OPEN and group not in site.members:
        fix = site.guess(group or "", site.members, "put devices in it in Set up, Devices")
        return Finding(_CANNOT, f"no device is in the group {group!r}", fix)
    if device and device in site.stopped:
        fix = "enrol it again, or remove the rule"
        return Finding(_CANNOT, f"the device {device!r} is no longer tracked", fix)
    if device and device not in site.listed and not site.store.tracks.get(device):
        fix = site.guess(device, site.listed, "enrol or start that device, or remove the rule")
        return Finding(_CANNOT, f"no device is named {device!r}", fix)
    if device and not site.membership.includes(group, device):
        fix = "leave out the group or the device, or put the device in the group"
        return Finding(_CANNOT, f"the device {device!r} is not in the group {group!r}", fix)
    return None


def _of_crowd(rule: Rule, site: Watchable) -> Finding | None:
    group, many = rule.group, (rule.more_than or 0) + 1
    if rule.device and many > 1:
        return Finding(_CANNOT, "one device is never a crowd", "leave out the device")
    if group not in _OPEN and (size := len(site.members[group or ""])) < many:
        cause = f"it takes {many:,} devices, and the group {group!r} has only {size:,}"
        return Finding(_CANNOT, cause, "lower the number, or put more devices in the group")
    return None


def _of_battery(rule: Rule, site: Watchable) -> Finding | None:
    if rule.when != "battery":
        return None
    other_measure = False
    for name in site.charges.keys() & {rule.device} if rule.device else site.charges:
        if site.membership.includes(rule.group, name):
            percent, volts = (one is not None for one in site.charges[name])
            if (rule.below and percent) or (rule.below_volts and volts):
                return None
            other_measure |= percent or volts
    if other_measure:
        asked, told = ("per cent", "volts") if rule.below else ("volts", "per cent")
        cause = f"its devices tell their batteries in {told}, and not in {asked}"
        return Finding(_CANNOT, cause, f"give it a level in {told}")
    fix = "check that the tags send it, and that their receivers or bridge pass it on"
    return Finding(_CANNOT, "no device that it watches has told its battery", fix)
