"""Adding, editing, renaming and removing the site's rules."""

from hypothesis import strategies as st
from hypothesis.stateful import precondition

from tests.support.whole_site.entered import Rule
from tests.support.whole_site.expected import LEAVES_SECONDS, SILENT_SECONDS
from tests.support.whole_site.timing import Timed, pick, picks, step

names = st.sampled_from(["busy", "flat-battery", "night", "late", "pump-out", "in-store"])
conditions = st.fixed_dictionaries(
    {
        "when": st.sampled_from(["leaves", "inside", "leaves", "crowd", "silent"]),
        "area": picks,
        "on_floor": st.booleans(),
        "who": st.sampled_from([None, "pumps"]) | picks,
        "seconds": st.sampled_from(LEAVES_SECONDS),
    }
)


class RuleSteps(Timed):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._removed = {}  # by name, rules that are the same again if they are added again

    @step(name=names, condition=conditions)
    def add_rule(self, name, condition):
        return self._save_rule(None, self._rule(name, **condition))

    @precondition(lambda self: self.setup.rules)
    @step(rule=picks, condition=conditions, part=st.sampled_from(["who", "seconds", "all"]))
    def edit_rule(self, rule, condition, part):
        number, old = pick(self.setup.rules.items(), rule)
        new = self._rule(old.name, **condition)
        if part == "who":
            new = old._replace(group=new.group, device=new.device)
        elif part == "seconds":
            new = old._replace(seconds=condition["seconds"]) if old.when == "leaves" else old
        return self._save_rule(number, new)

    @precondition(lambda self: self.setup.rules)
    @step(rule=picks, name=names)
    def rename_rule(self, rule, name):
        return self._rename_rule(pick(self.setup.rules, rule), name)

    @precondition(lambda self: self.setup.rules)
    @step(rule=picks)
    def remove_rule(self, rule):
        number = pick(self.setup.rules, rule)
        self.do("remove_rule", name := self.setup.rules.pop(number).name)
        self._removed[name] = number

    def _rule(self, name, when, area, on_floor, who, seconds):
        area, devices = pick(self.setup.known_areas(), area), self.setup.devices
        new = Rule(name, when, group="pumps" if who == "pumps" else None)
        if isinstance(who, int) and devices and when != "crowd":
            new = new._replace(device=pick(devices.values(), who).name)
        if when == "silent":
            return new._replace(seconds=SILENT_SECONDS)
        new = new._replace(zone=self.setup.areas[area], floor=area.floor if on_floor else None)
        return new._replace(seconds=seconds) if when == "leaves" else new

    def _rename_rule(self, number, name):
        return self._save_rule(number, self.setup.rules[number]._replace(name=name))

    def _save_rule(self, number, new):
        rules = self.setup.rules
        arguments = self.setup.as_entered(new), rules[number].name if number else None
        if any(one.name == new.name for n, one in rules.items() if n != number):
            return self.refused("save_rule", *arguments)
        self.do("save_rule", *arguments)
        former, is_open = self._removed.pop(new.name, None), number in dict(self.expected.open)
        self.expected.save_rule(number or former or next(self.numbers), new)
        return "with an open alert" if is_open else None
