"""Finding the nearest devices to what a person types."""

import time

import pytest

from radiofix_schemas.frames import FixFrame, encode
from tests.support import clinic
from tests.support.mqtt import Probe
from tests.support.waiting import wait_until

DEVICES = {
    "Søren": (3.0, 2.0, "4", "Kitchen"),
    "Ann": (4.5, 2.0, "3", "Hall"),
    "cook": (0.2, 3.8, "3", "Kitchen"),
    "edge": (44.0, 2.0, "3", "Café"),
    "far-end": (43.0, 2.0, "3", "Hall"),
}


@pytest.fixture
def near(working):
    working.store.site.put(clinic.site())
    working.store.enrolment.add([("Unheard", "02:00:00:bb:00:01")])
    with Probe(working.broker) as probe:

        def are_located():
            for name, (x, y, floor, room) in DEVICES.items():
                fix = FixFrame(t=time.time(), x=x, y=y, floor=floor, room=room, radius95=0.1)
                probe.send(f"radiofix/default/fix/{name}", encode(fix))
            return len(working.api.get("devices").json()) == len(DEVICES)

        wait_until(are_located)

    def ask(to, **more):
        found = working.api.get("nearest", params={"to": to, **more} if to else more).json()
        return (
            found["detail"] if "detail" in found else [(d["device"], d["distance"]) for d in found]
        )

    return ask


def test_a_place_is_found_however_it_is_spelt_and_measured_to_its_edge(near):
    assert near("ann")[0] == ("cook", 4.7)
    assert near("SOREN") == near("Søren")
    assert near("Cafe")[:2] == near("CAFÉ")[:2] == [("edge", 0), ("far-end", 1)]
    assert near("hall", floor="3")[:4] == [("Ann", 0), ("far-end", 0), ("edge", 0), ("cook", 3.8)]
    assert near("kitchen floor 3")[:2] == [("cook", 0), ("Ann", 0.5)]
    upstairs = near("Kitchen", floor="4")
    assert upstairs[:2] == [("Søren", 0), ("cook", 0)]
    for said in ("Kitchen floor 4", "kitchen, on the 4th floor", "Floor 4 Kitchen"):
        assert near(said) == near(said, floor="3") == upstairs

    assert 'try "Kitchen floor 3"' in near("Kitchen")
    assert 'did you mean "Kitchen"' in near("Kitchn")
    assert 'did you mean "Kitchen floor 4"' in near("Kitchn floor 4")
    assert 'no such floor "9"' in near("Kitchen floor 9")
    assert 'no such floor "9"' in near("Kitchen", floor="9")
    assert 'no such floor "9"' in near(None, x=1, y=1, floor="9")
    assert near("unheard") == "Unheard has not been located"
    assert 'did you mean "asset"' in near("Ann", group="aset")
