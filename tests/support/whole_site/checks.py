"""Compares what the site says with what is expected of it."""

from collections import Counter

import pytest

from radiofix_site.reports.usage import usage
from tests.support.whole_site.driver import START
from tests.support.whole_site.expected import CROWD, TICK


class Checks:
    def __init__(self, site, expected, stored):
        self.site, self.expected, self._stored, self._searched = site, expected, stored, None
        self._raised, self._open = {}, {}  # by the id of an alert, its rule and device
        self._areas = {}  # and its room or zone, if its rule names just one

    def locations(self, found, *, by_name):
        """A tick's answers, given the areas in which each device is to be found."""
        answers = self.site.broker.take("location")
        told = {(topic, one["device"], one["floor"], one["room"]) for topic, one in answers}
        rooms = {self._name(device): self.expected.names(own[0]) for device, own in found.items()}
        assert len(answers) >= len(found)
        if by_name:
            assert told == {(name, name, *room) for name, room in rooms.items()}

    def whereabouts(self, *, api):
        expected, states = self.expected, self.site.broker.states
        places = {
            self._name(device): (
                seen.away,
                expected.names(seen.areas[0]),
                {expected.names(area) for area in expected.areas(device)},
            )
            for device, seen in expected.seen.items()
        }
        assert {topic: _place(state) for topic, state in states.items()} == places, "retained"
        assert all(topic == state["device"] for topic, state in states.items())
        if api:  # which on Redis takes a request for each bucket
            assert {d.device: _place(d.model_dump()) for d in self.site.devices()} == places, "API"

    def alerts(self):
        """Each that is published has a cause, each cause an alert, and the store agrees."""
        expected, told = self.expected, []
        for topic, alert in self.site.broker.take("alert"):
            key = self._raised.get(alert["alert"]) or self._subject_of(alert)
            told.append((alert["type"], *key))
            assert told[-1] in expected.changes or key in expected.close_calls, f"no cause: {alert}"
            assert topic == alert["rule"]
            if alert["type"] == "fired":
                self._open[alert["id"]] = self._raised[alert["id"]] = key
                if (rule := expected.setup.rules[key[0]]).floor:
                    (self._areas[alert["id"]],) = expected.setup.watched(rule)
            else:
                del self._open[alert["alert"]]
        assert Counter(expected.changes) <= Counter(told), "an alert was not published"
        assert Counter(self._open.values()) == Counter(expected.open)
        expected.changes, expected.close_calls = [], set()
        stored = self.site.store.alerts.all()
        assert {one.fired.id for one in stored if not one.cleared} == {*self._open}
        devices = CROWD, *self.expected.setup.devices
        kept = {alert for alert, (_, device) in self._raised.items() if device in devices}
        assert {one.fired.id for one in stored} == kept
        for one in stored:
            self._has_todays_names(one.fired)

    def setup(self):
        store, setup = self.site.store, self.expected.setup
        for kind, models in setup.models.items():
            assert store.models.activations(kind) == [model.id for model in reversed(models)]
        assert [floor.name for floor in store.site.get().floors] == [*setup.floors.values()]
        rules = map(setup.as_entered, setup.rules.values())
        assert store.rules.all() == sorted(rules, key=lambda rule: rule.name)
        devices = setup.devices.values()
        assert store.enrolment.names() == {a: one.name for one in devices for a in one.addresses}
        own = {one.name: one.away_seconds for one in devices if one.away_seconds}
        assert store.site_settings.away_seconds() == own
        assert not any(map(self.site.holder, self.expected.revoked)), "a revoked token works"

    def erasures(self):
        """The store holds no name or address that only forgotten devices have had."""
        holders, erased = self.expected.holders, self.expected.erased
        news = {*erased}, len(self.expected.unsure)
        if erased and news != self._searched:  # after each forgetting and each restore
            self._searched, contents = news, self._stored.contents()
            texts = (text for text, devices in holders.items() if devices and devices <= erased)
            places = (contents.find(text.encode()) for text in texts)
            assert not [contents[max(at - 80, 0) : at + 80] for at in places if at >= 0]

    def history(self):
        """Stays are where devices were, and usage is the sum of the stays."""
        expected, stays = self.expected, list(self.site.store.history.stays())
        told = Counter(
            (stay.device, stay.floor, stay.zone, tick)
            for stay in stays
            for tick in range(_tick(stay.since), _tick(stay.until), TICK)
        )
        past = self._named(expected.past)
        assert told <= Counter(past), "history has what never happened"
        assert self._sure(past) <= {*told}, "history has lost something"
        began = {(*stay[:3], _tick(stay.since)) for stay in stays if not stay.resumed}
        assert self._sure(began) == self._sure(self._named(expected.visits))
        history, visited = (
            self.site.store.history,
            {one[:3] for one in self._named(expected.visits)},
        )
        assert {(p.device, p.floor, p.room) for p in history.points()} <= visited
        assert {(e.device, e.floor, e.zone) for e in history.events() if e.zone} <= visited
        self._usage(None, stays)
        if pumps := {one.name for one in expected.setup.devices.values() if one.groups}:
            self._usage("pumps", [stay for stay in stays if stay.device in pumps])

    def _usage(self, group, stays):
        seconds, visits = Counter(), Counter()
        for stay in stays:
            seconds[stay.floor, stay.zone] += stay.until - stay.since
            visits[stay.floor, stay.zone] += not stay.resumed
        report = usage(self.site.store, START - TICK, self.site.now, "hour", group)
        for _, zone, _, device_seconds, _, began in report.rows():
            seconds[zone] -= device_seconds
            visits[zone] -= began
        assert dict(seconds) == pytest.approx(dict.fromkeys(seconds, 0), abs=1), f"use by {group}"
        assert not any(visits.values()), f"visits of {group}: {visits}"

    def _has_todays_names(self, alert):
        number, device = self._raised[alert.id]
        assert alert.device == (None if device is CROWD else self._name(device))
        if rule := self.expected.setup.rules.get(number):
            assert alert.rule == rule.name
        if area := self._areas.get(alert.id):
            assert (alert.floor, alert.zone) == self.expected.names(area)
        assert all(name in alert.text for name in (alert.device, alert.zone) if name)

    def _subject_of(self, alert):
        setup = self.expected.setup
        rules = {rule.name: number for number, rule in setup.rules.items()}
        devices = {device.name: number for number, device in setup.devices.items()}
        return rules.get(alert["rule"]), devices.get(alert["device"], alert["device"])

    def _name(self, device):
        return self.expected.setup.devices[device].name

    def _named(self, facts):
        return {(self._name(d), *self.expected.names(area), t) for d, area, t in facts}

    def _sure(self, facts):
        unsure = self.expected.unsure
        return {fact for fact in facts if not any(a < fact[-1] < b for a, b in unsure)}


def _place(state):
    zones = {(zone["floor"], zone["name"]) for zone in state["zones"]}
    return state["presence"] == "away", (state["floor"], state["room"]), zones


def _tick(time):
    return round(START + round((time - START) / TICK) * TICK)
