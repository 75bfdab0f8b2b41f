"""Contacts, and who was in a room, against a case worked out by hand, on each kind of history."""

import csv
import random
from collections import Counter

import pytest

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.groups import Description
from radiofix_schemas.site import Site
from radiofix_site.devices.forget import forget
from radiofix_site.devices.groups import describe
from radiofix_site.devices.renaming import rename_device
from radiofix_site.limited import Limit, LimitedError
from radiofix_site.plans.description import remove_area
from radiofix_site.plans.renaming import rename_floor, rename_room
from radiofix_site.reports.contacts import as_csv, contacts, occupants
from radiofix_site.reports.exports import export_history
from radiofix_store import open_store
from radiofix_store.history.records import Records, Span
from tests.support.hospital import area
from tests.support.processes import run_radiofix
from tests.support.stored import NOON, record
from tests.support.timeline import Timeline

# The Bench is in the Lab, and the Ward lies over all of floor 1. Times are minutes from NOON.
ROOMS = [area("Lab", 0, 0, 5, 5), area("Hall", 5, 0, 10, 5)]
ZONES = [area("Bench", 1, 1, 2, 2), area("Ward", 0, 0, 20, 5)]
SITE = Site(floors=[{"name": "1", "rooms": ROOMS, "zones": ZONES}, {"name": "2", "rooms": ROOMS}])
DAY = [
    ("ann", 0, 20, "1", "Lab", "Ward"),
    ("ann", 20, 40, "1", "Lab", "Bench", "Ward"),
    ("ann", 40, 50, "1", "Hall", "Ward"),
    ("ann", 50, 60, "1", "Ward"),
    ("ann", 60, 130, "2", "Lab"),
    ("bob", 10, 45, "1", "Lab", "Bench", "Ward"),  # 30 in the Lab, the Bench not again
    ("bob", 45, 70, "1", "Hall", "Ward"),  # 5; then she is in no room, and he is in one
    ("cy", 0, 65, "2", "Lab"),  # 5, once she has come upstairs
    ("dee", 0, 40, "1", "Hall", "Ward"),  # none: next door, and leaves as she enters
    ("=eve", 48, 57, "1", "Ward"),  # 7, with both in no room
    ("pump", -900, 900, "2", "Lab"),  # 70
]

each_history = pytest.mark.parametrize(
    ("url", "historic"),
    [("sqlite", "own"), ("sqlite", "postgres"), ("redis", "own")],
    indirect=True,
)


def at(minutes):
    return NOON + 60 * minutes


def live(store, rows):
    spans = [
        Span(name, at(a), at(b), [(floor, z) for z in zones]) for name, a, b, floor, *zones in rows
    ]
    record(store, Records(spans=spans))


def met(store, device="ann", since=-1e3, until=1e3, **options):
    found = contacts(store, device, at(since), at(until), **options)
    return [(one.device, round(one.seconds / 60, 2)) for one in found]


def were_in(store, zone, since=-1e3, until=1e3, what="stays", **options):
    lines = export_history(store, what, "csv", None, at(since), at(until), zones=[zone], **options)
    rows = csv.DictReader(lines)
    return [(row["device"], row["floor"], row["zone"], float(row["seconds"]) / 60) for row in rows]


@each_history
def test_a_day_worked_out_by_hand(historic):
    historic.site.put(SITE)
    live(historic, DAY)
    for _ in ("in the log", "in the archive"):
        assert met(historic) == [("pump", 70), ("bob", 35), ("=eve", 7), ("cy", 5)]
        assert met(historic, since=35, until=62) == [
            ("bob", 10),
            ("=eve", 7),
            ("cy", 2),
            ("pump", 2),
        ]
        assert met(historic, minutes=7) == [("pump", 70), ("bob", 35), ("=eve", 7)]
        assert met(historic, "bob") == [("ann", 35)]
        assert met(historic, "=eve") == [("ann", 7)]
        assert were_in(historic, "Lab", 30, 62) == [
            ("ann", "1", "Lab", 10),
            ("bob", "1", "Lab", 15),
            ("ann", "2", "Lab", 2),
            ("cy", "2", "Lab", 32),
            ("pump", "2", "Lab", 32),
        ]
        assert were_in(historic, "2/Lab", 200, 201) == [("pump", "2", "Lab", 1)]
        historic.history.drain()
    assert as_csv(contacts(historic, "ann", at(0), at(60))).splitlines() == [
        "device,minutes,first,last,rooms",
        "bob,35.0,2026-01-01T12:10:00.000+00:00,2026-01-01T12:50:00.000+00:00,1/Lab; 1/Hall",
        "'=eve,7.0,2026-01-01T12:50:00.000+00:00,2026-01-01T12:57:00.000+00:00,1/Ward",
    ]

    rename_room(historic, "1", "Lab", "Studio")
    rename_floor(historic, "1", "G")
    rename_device(historic, "bob", "rob")
    remove_area(historic, historic.site.get(), "G", "Ward")
    forget(historic, "pump")
    assert met(historic) == [("rob", 35), ("=eve", 7), ("cy", 5)]
    assert contacts(historic, "rob", 0, at(99))[0].rooms == [
        ("G", "Studio", 1800),
        ("G", "Hall", 300),
    ]
    assert were_in(historic, "Studio") == [("ann", "G", "Studio", 40), ("rob", "G", "Studio", 35)]
    assert were_in(historic, "Lab") == [("cy", "2", "Lab", 65), ("ann", "2", "Lab", 70)]
    with pytest.raises(RadiofixError, match='no such device "pump"'):
        met(historic, "pump")


@each_history
def test_random_days_agree_with_counting_minute_by_minute(historic):
    historic.site.put(SITE)
    rng, rows, places = random.Random(1), [], {}
    choices = [
        ("1", "Lab"),
        ("1", "Lab", "Bench"),
        ("1", "Hall", "Ward"),
        ("2", "Lab"),
        ("1", "Ward"),
    ]
    for device in "abcdef":
        start = 0
        while start < 1_500:
            end, place = start + rng.choice([1, 1, 2, 3, 4, 20, 59, 61, 300]), rng.choice(choices)
            rows.append((device, start, end, *place))
            places |= {(device, minute): place[:2] for minute in range(start, end)}
            start = end + rng.choice([0, 0, 0, 30])
    live(historic, [row for row in rows if row[1] < 1_200])
    historic.history.drain()
    live(historic, [row for row in rows if row[1] >= 1_200])
    for device, since, until in ("a", 0, 2_000), ("b", 333, 1_300), ("c", 700, 720):
        together = Counter(
            other
            for (other, minute), place in places.items()
            if other != device and since <= minute < until and places.get((device, minute)) == place
        )
        assert dict(met(historic, device, since, until)) == together


@pytest.fixture
def own(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        yield store


def test_open_stays_count_and_an_outage_does_not(own):
    site = Timeline(own)

    def sit(seconds):
        for _ in range(0, seconds + 1, 5):
            site.wait(5)
            for device in ("ann", "bob"):
                site.fix("Lab", device=device)

    sit(60)
    site.outage(600)
    sit(120)
    assert met(own) == [("bob", 3)]
    assert [row[::3] for row in were_in(own, "Lab")] == [
        ("ann", 1),
        ("bob", 1),
        ("ann", 2),
        ("bob", 2),
    ]


def test_an_answer_can_be_limited_to_some_devices(own):
    own.site.put(SITE)
    live(own, DAY)
    describe(own, {name: Description(groups=["icu"]) for name in ("ann", "cy")})
    view = Limit(("icu",), own.device_facts.membership()).view(own)
    assert met(view) == [("cy", 5)]
    assert {row[0] for row in were_in(view, "Lab")} == {"ann", "cy"}
    assert [one.device for one in occupants(view, ["Lab"], None, 0, at(1e3))] == ["ann", "cy"]
    for name in ("bob", "bobb"):
        with pytest.raises(RadiofixError, match=f'no such device "{name}"') as refusal:
            met(view, name)
        assert "bob" not in str(refusal.value).replace(f'"{name}"', "")
    with pytest.raises(LimitedError, match="totals count every device"):
        were_in(view, "Lab", what="totals")
    with pytest.raises(RadiofixError, match='did you mean "Hall"'):
        were_in(view, "Hal")


def test_the_occupants_of_a_room_are_summed_from_their_stays(own):
    own.site.put(SITE)
    live(own, DAY)

    def minutes(*zones, floor=None):
        found = occupants(own, zones, floor, at(15), at(100))
        return [(one.device, one.seconds / 60) for one in found]

    assert minutes("Lab") == [("pump", 85), ("ann", 65), ("cy", 50), ("bob", 30)]
    assert minutes("1/Lab") == minutes("Lab", floor="1") == [("bob", 30), ("ann", 25)]
    assert minutes("1/Lab", "Bench") == minutes("1/Lab")  # the Bench is in the Lab


def test_the_command_says_when_a_device_was_in_no_room(own, tmp_path):
    live(own, DAY)
    options = "--store", f"sqlite:///{tmp_path}/store.db", "--since", "2026-02-01"
    done = run_radiofix("contacts", "ann", *options)
    assert done.stdout == "device,minutes,first,last,rooms\n"
    assert "ann in no room or zone" in done.stderr
