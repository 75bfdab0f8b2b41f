"""The whole state machine: how a site begins, and the steps that concern all of it."""

from collections import Counter

from hypothesis import strategies as st
from hypothesis.stateful import initialize

from tests.support.whole_site.building import FIRST_SURVEY, STUDY
from tests.support.whole_site.device_steps import ADDRESSES, DeviceSteps
from tests.support.whole_site.entered import AWAY_SECONDS
from tests.support.whole_site.expected import TICK
from tests.support.whole_site.place_steps import PlaceSteps
from tests.support.whole_site.rule_steps import RuleSteps, conditions
from tests.support.whole_site.timing import IN_ANY_STATE, RUNNING, pick, picks, step

named_things = st.sampled_from(["devices", "rooms", "floors", "rules"])
harmless_settings = st.sampled_from(
    [("history-days", 90), ("history-days", 7), ("time-zone", "Asia/Kolkata"), ("time-zone", "UTC")]
)


class WholeSite(PlaceSteps, DeviceSteps, RuleSteps):
    @initialize(coordinates=st.booleans(), one=conditions, other=conditions)
    def open_site(self, coordinates, one, other):
        """It has a phone, a tag, a phone with a tag, two rules, a token and a backup."""
        self.tally["sequences"] += 1
        self.expected.coordinates = coordinates
        self.do("set", "away-seconds", self.setup.away_seconds)
        if coordinates:  # the default tracker would doubt a leap across the building
            self.do("set", "tracker", "average:window=1")
        self._start_agent("ann-phone", "kitchen")
        self._start_agent("bob-phone", "bedroom")
        for kind in self.setup.models:
            for spot in FIRST_SURVEY:
                self._survey(kind, spot)
            self._fit(kind, "nearest" if coordinates else "auto")
        self._enrol("pump-one", ADDRESSES[0], ("pumps",), "bay")
        self._enrol("bob-phone", ADDRESSES[1], ("pumps",), "bedroom")
        self._save_rule(None, self._rule("pump-out", **one))
        self._save_rule(None, self._rule("in-store", **other))
        self.token = self.do("issue_token", "kiosk")
        self.do("start_worker")
        self.scan()
        self._back_up()

    @step(IN_ANY_STATE, what=named_things, one=picks, other=picks)
    def swap_names(self, what, one, other):
        """Three renames, with no round of the worker between them."""
        setup, floor = self.setup, pick(self.setup.floors, one)
        rooms = {a: name for a, name in setup.areas.items() if a.floor == floor and a != STUDY}
        names, rename = {
            "floors": (dict(setup.floors), self._rename_floor),
            "rooms": (rooms, self._rename_room),
            "devices": ({n: d.name for n, d in setup.devices.items()}, self._rename_device),
            "rules": ({n: r.name for n, r in setup.rules.items()}, self._rename_rule),
        }[what]
        if len(names) < 2:
            return "skipped"
        one = pick(names, one)
        other = pick((key for key in names if key != one), other)
        rename(one, f"spare-{next(self.numbers):03}")
        rename(other, names[one])
        rename(one, names[other])
        return what

    @step(seconds=st.sampled_from(AWAY_SECONDS), device=st.none() | picks)
    def set_away_seconds(self, seconds, device):
        if device is None or not self.setup.devices:
            self.do("set", "away-seconds", seconds)
            self.setup.away_seconds = seconds
            return "for the site"
        device = pick(self.setup.devices.values(), device)
        self.do("set", "away-seconds", seconds, device.name)
        device.away_seconds = seconds
        return "for a device"

    @step(setting=harmless_settings)
    def change_setting(self, setting):
        self.do("set", *setting)
        self.checks.history()

    @step()
    def revoke_token(self):
        self.do("revoke_token", "kiosk")
        self.expected.revoked.append(self.token)
        self.token = self.do("issue_token", "kiosk")
        assert self.site.holder(self.token) == "kiosk"

    @step()
    def take_backup(self):
        """Hypothesis favours the first rule by count of arguments and name. That is `restore`."""
        self._back_up()

    @step()
    def restore(self):
        self.do("restore")
        self._removed.clear()
        newer = self.expected.restore(self.site.now)
        holders = {n: self.expected.holders[self.setup.devices[n].name] for n in newer}
        self._drop([number for number in newer if holders[number] != {number}])
        return "with an open alert" if self.expected.open else None

    @step(RUNNING, ticks=st.sampled_from([0, 3, 200]), killed=st.booleans())
    def restart(self, ticks, killed):
        self.do("stop_worker", killed=killed)
        self._start_after(ticks)
        return "after an outage" if ticks else "at once"

    @step(RUNNING, ticks=st.sampled_from([3, 200]))
    def move_to_an_empty_store(self, ticks):
        self.do("stop_worker", killed=False)
        self._back_up()
        self.site.store.close()
        self.store.empty()
        self.do("open_store")
        self.do("restore", replace=False)
        self._start_after(ticks)
        return "with an open alert" if self.expected.open else None

    def _back_up(self):
        self.do("back_up")
        self.expected.back_up(self.site.now)

    def _start_after(self, ticks):
        self.tick += ticks * TICK
        self.do("wait", ticks * TICK)
        self.do("start_worker")
        if ticks:
            self.expected.resumed = self.site.now

    def _drop(self, namesakes):
        """A newer device that took another's name may be erased, or be given any that is free."""
        for number in namesakes:
            self.expected.forget(number)
            self.agents.pop(number, None)
        shown = Counter(one.device for one in self.site.devices())
        others = shown - Counter(one.name for one in self.setup.devices.values())
        assert shown.total() == len(shown), "two devices have one name"
        assert len(others) <= len(namesakes)
        for name in others:
            self.do("forget", name)
