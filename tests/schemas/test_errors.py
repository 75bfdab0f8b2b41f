"""The words of a refusal."""

import pytest

from radiofix_schemas.errors import unknown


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
