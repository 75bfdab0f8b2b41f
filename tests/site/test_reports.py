"""Exports, usage and playback: what they hold, and the names that they refuse."""

import csv
import json
import re

import numpy as np
import pytest
import shapely

from radiofix_estimator.core import Scans
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.errors import RadiofixError, UnknownNameError
from radiofix_schemas.groups import Description
from radiofix_schemas.messages import Event
from radiofix_schemas.site import Site
from radiofix_site.devices.groups import describe
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.plans.renaming import rename_floor, rename_room
from radiofix_site.reports import usage
from radiofix_site.reports.areas import Areas
from radiofix_site.reports.exports import export_history
from radiofix_site.reports.playback import stored_playback
from radiofix_store import open_store
from radiofix_store.history.records import DAY, HOUR, Records
from tests.support import clinic
from tests.support.hospital import area
from tests.support.processes import run_radiofix
from tests.support.stored import NOON, record

EVER = 0, NOON + DAY


@pytest.fixture
def store(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as opened:
        opened.site.put(clinic.site())
        describe(opened, {"pump-1": Description("asset", ["pumps"])})
        clinic.rested(opened, "Ann", NOON, HOUR, (1.5, 1.5), "3", "Kitchen", "Stove")
        clinic.rested(opened, "bob", NOON, 600, (3, 3), "4", "Kitchen")
        clinic.rested(opened, "bob", NOON + 900, 600, (9, 9), "5", "Old ward")
        yield opened


def features(store, what, device=None, since=0):
    text = "".join(export_history(store, what, "geojson", device, since, NOON + DAY))
    return [(one["properties"], one["geometry"]) for one in json.loads(text)["features"]]


def happened(store, device, kind, t, floor=None, zone=None):
    fields = {"type": kind, "t": t, "floor": floor, "zone": zone}
    event = Event(id=f"{device}/{t}", device=device, rev=1, reason="", **fields)
    record(store, Records(events=[event.model_dump_json().encode()]))


def used(store, groups=(), since=0, **chosen):
    reports = usage.of_groups(store, since, NOON + 9 * DAY, "day", groups, **chosen)
    _, *rows = csv.reader("".join(usage.as_csv(reports)).splitlines())
    return [f"{floor}/{zone}" for _, floor, zone, *_ in rows]


@pytest.mark.parametrize("what", ["stays", "totals"])
def test_stays_and_totals_have_the_outline_of_their_room(store, what):
    outlines = {
        (row["floor"], row["zone"]): geometry and shapely.geometry.shape(geometry).bounds
        for row, geometry in features(store, what)
    }
    assert outlines == {
        ("3", "Kitchen"): (0, 0, 4, 4),
        ("3", "Stove"): (0, 0, 2, 2),
        ("4", "Kitchen"): (0, 0, 4, 4),
        ("5", "Old ward"): None,
    }


def test_on_earth_an_outline_is_in_degrees_and_anticlockwise(store):
    store.site.put(clinic.site(earth={"lat": 48, "lon": 11}))
    happened(store, "Ann", "present", NOON)
    outline = shapely.geometry.shape(features(store, "stays", "Ann")[0][1])
    ((_, event),) = features(store, "events")
    assert outline.exterior.is_ccw
    assert outline.bounds == pytest.approx((11, 48, 11, 48), abs=1e-4)
    assert outline.contains(shapely.geometry.shape(event))


def test_an_event_is_where_its_device_was_or_else_in_its_room(store):
    happened(store, "Ann", "entered", NOON, "3", "Kitchen")
    happened(store, "bob", "left", NOON + 900, "4", "Kitchen")  # by then on another floor
    happened(store, "cy", "entered", NOON + 950, "3", "Café")  # whose points were dropped
    happened(store, "Ann", "away", NOON + HOUR + 300)
    found = [(row["floor"], point["coordinates"]) for row, point in features(store, "events")]
    assert found == [("3", [1.5, 1.5]), ("4", [2, 2]), ("3", [46, 2]), ("3", [1.5, 1.5])]
    ((_, last),) = features(store, "events", since=NOON + HOUR + 200)
    assert last["coordinates"] == [1.5, 1.5]


def test_time_by_room_holds_a_moment_once(store):
    played = stored_playback(store, ActiveModels(store), "Ann", *EVER)
    assert played.rooms == [("3", "Kitchen", HOUR, HOUR)]
    assert played.zones == [("3", "Stove", HOUR, HOUR)]


def test_a_zone_lies_over_rooms_and_larger_zones_but_not_its_neighbours(store):
    areas = Areas(store, ActiveModels(store))
    assert areas.under(areas.keys) == {
        ("3", "Yard"): [],
        ("3", "Stove"): [("3", "Kitchen")],
        ("3", "Hob"): [("3", "Kitchen"), ("3", "Stove")],
    }


def test_a_surveyed_room_on_no_floor_has_an_outline_and_can_lie_under_a_zone(store):
    xy = [(x + shift, y) for shift in (0, 20) for x in (1, 3) for y in (1, 3)] * 2
    levels = -50 - np.array([(x, y, 30 - x) for x, y in xy])
    rooms = ["Lab" if x < 10 else "Hall" for x, _ in xy]
    store.models.push(fit(Scans.from_dense(levels, "abc", xy=np.array(xy), room=rooms), "nearest"))
    floor = {
        "name": "G",
        "rooms": [area("Hall", 20, 0, 24, 4)],
        "zones": [area("Bin", 0, 0, 1, 0.5)],
    }
    store.site.put(Site(floors=[floor]))
    areas = Areas(store, ActiveModels(store))
    (lab,) = [key for key in areas.keys if key[1] == "Lab"]
    assert sorted(name for _, name in areas.keys) == ["Bin", "Hall", "Lab"]
    assert areas.outline(lab).bounds == (1, 1, 3, 3)
    assert areas.under(areas.keys) == {("G", "Bin"): [lab]}


def test_usage_is_of_the_chosen_rooms(store):
    assert used(store) == ["3/Kitchen", "3/Stove", "4/Kitchen", "5/Old ward"]
    assert used(store, zones=["Kitchen"]) == ["3/Kitchen", "4/Kitchen"]
    assert used(store, zones=["4/Kitchen", "Stove"]) == ["3/Stove", "4/Kitchen"]
    assert used(store, zones=["Kitchen"], floor="4") == used(store, floor="4") == ["4/Kitchen"]
    assert used(store, zones=["Café"]) == []


def test_a_renamed_room_and_floor_keep_their_usage_outline_and_zone(store):
    rename_floor(store, "3", "Ground")
    rename_room(store, "Ground", "Kitchen", "Galley")
    rename_room(store, "Ground", "Stove", "Range")
    assert used(store, zones=["Galley"], floor="Ground") == ["Ground/Galley"]
    assert all(geometry for _, geometry in features(store, "stays", "Ann"))
    played = stored_playback(store, ActiveModels(store), "Ann", *EVER)
    assert (played.rooms[0][:2], played.zones[0][:2]) == (("Ground", "Galley"), ("Ground", "Range"))


def test_what_only_history_knows_is_known(store):
    assert used(store, zones=["Old ward"]) == used(store, floor="5") == ["5/Old ward"]
    assert used(store, since=NOON + 2 * DAY, zones=["Old ward"]) == []
    assert features(store, "tracks", "bob", since=NOON + 2 * HOUR) == []
    assert features(store, "tracks", "pump-1") == []


@pytest.mark.parametrize(
    ("chosen", "said"),
    [
        ({"zones": ["Stove", "Kitchn"]}, 'room or zone "Kitchn"; did you mean "Kitchen"?'),
        ({"zones": ["4/Stove"]}, 'room or zone "4/Stove"; did you mean "3/Stove"?'),
        ({"zones": ["Stove"], "floor": "4"}, 'room or zone "Stove"; there are "Hall", "Kitchen"'),
        ({"zones": [""]}, 'room or zone ""'),
        ({"floor": "9"}, 'floor "9"; there are "3", "4", "5"'),
        ({"groups": ["person", "pump"]}, 'group "pump"; did you mean "pumps"?'),
    ],
)
def test_usage_refuses_an_unknown_name(store, chosen, said):
    with pytest.raises(UnknownNameError, match=re.escape(said)):
        used(store, **chosen)


def test_history_refuses_an_unknown_device_and_a_period_that_runs_backwards(store):
    for what in ("tracks", "events", "stays"):
        with pytest.raises(UnknownNameError, match='device "ann"; did you mean "Ann"'):
            export_history(store, what, "csv", "ann", *EVER)
    with pytest.raises(UnknownNameError, match='did you mean "pump-1"'):
        stored_playback(store, ActiveModels(store), "pump1", *EVER)
    with pytest.raises(RadiofixError, match="ends before it begins"):
        export_history(store, "stays", "csv", None, NOON, 0)


def test_the_commands_refuse_likewise_and_read_dates_in_the_site_s_time_zone(store, tmp_path):
    where, kept = ("--store", f"sqlite:///{tmp_path}/store.db"), tmp_path / "kept.csv"
    kept.write_text("earlier")
    assert '"Ann"' in run_radiofix("history", "ann", "-o", kept, *where, status=1).stderr
    assert '"Kitchen"' in run_radiofix("usage", "--zone", "kitchen", *where, status=1).stderr
    assert kept.read_text() == "earlier"
    store.site_settings.change({"time-zone": "Asia/Tokyo"})
    stays = run_radiofix("history", "Ann", "--stays", "--since", "2026-01-01T21:30", *where).stdout
    assert "Ann,3,Kitchen,2026-01-01T12:30:00.000+00:00" in stays
