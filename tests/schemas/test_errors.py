"""The words of a refusal."""

import json

import pytest

from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.rules import Rule, RuleFile


@pytest.mark.parametrize(
    ("name", "known", "ending"),
    [
        ("Pump-1", ["Pump-2", "pump-1"], '; did you mean "pump-1"?'),
        ("pump-1 ", ["pump-10", "pump-1"], '; did you mean "pump-1"?'),
        ("nroth", ["south", "north"], '; did you mean "north"?'),
        ("x", ["south", "north"], '; there are "north", "south"'),
        ("x", ["north"], '; there is only "north"'),
        ("x", [], ""),
        ("x", [f"pump-{n}" for n in range(9)], ""),
    ],
)
def test_an_unknown_name_comes_with_what_may_be_meant(name, known, ending):
    assert str(unknown("device", name, known)) == f'no such device "{name}"{ending}'


def test_the_near_match_is_found_among_very_many_that_are_alike():
    known = (f"pump-{n:05}" for n in range(100_000))
    assert str(unknown("device", "pmp-73519", known)).endswith('did you mean "pump-73519"?')


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"minuts": 3}, 'rules.0.minuts: is not a known field; did you mean "minutes"?'),
        ({"name": ..., "nmae": "r"}, 'rules.0.nmae: is not a known field; did you mean "name"?'),
        ({"hours": {"day": []}}, 'rules.0.hours.day: is not a known field; did you mean "days"?'),
        ({"zzz": 1}, "rules.0.zzz: is not a known field"),
        ({"name": ...}, "rules.0.name: is missing"),
        ({"name": 3}, "rules.0.name: must be text"),
        ({"minutes": "few"}, "rules.0.minutes: must be a number"),
        ({"minutes": -1}, "rules.0.minutes: must be at least 0"),
        ({"more_than": 1.5}, "rules.0.more_than: must be a whole number"),
        ({"hours": "night"}, "rules.0.hours: must be an object"),
        ({"hours": {"days": []}}, "rules.0.hours.days: must not be empty"),
        ({"hours": {"days": "mon"}}, "rules.0.hours.days: must be a list"),
    ],
)
def test_a_fault_in_a_file_is_told_in_plain_words(changes, words):
    rule = {"name": "r", "when": "inside", "zone": "Lab"} | changes
    file = {"rules": [{name: value for name, value in rule.items() if value is not ...}]}
    with pytest.raises(RadiofixError) as refused:
        RuleFile.parse(json.dumps(file).encode(), "file")
    assert str(refused.value) == f"file: {words}"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"more_than": 1, "group": "person"}, "more than 1 person is in Lab"),
        ({"more_than": 2, "group": "person"}, "more than 2 people are in Lab"),
        ({"more_than": 2, "group": "pumps"}, "more than 2 devices of pumps are in Lab"),
        ({"more_than": 1}, "more than 1 device is in Lab"),
        ({"group": "asset"}, "any asset is in Lab"),
        ({"group": "pumps", "device": "cart"}, "cart (if it is a device of pumps) is in Lab"),
    ],
)
def test_a_rule_reads_as_a_sentence_that_hides_nothing(fields, words):
    when = "crowd" if "more_than" in fields else "inside"
    assert str(Rule(name="r", when=when, zone="Lab", **fields)) == words
