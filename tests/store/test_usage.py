"""Usage reports against figures worked out by hand, on each store and history database."""

import csv
from datetime import datetime

import pytest

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.groups import Description
from radiofix_site.devices.enrolment import enrol, unenrol
from radiofix_site.devices.forget import forget
from radiofix_site.devices.groups import describe
from radiofix_site.reports import usage
from radiofix_site.reports.playback import time_by_room
from radiofix_store import open_store
from radiofix_store.backup.file import write_backup
from radiofix_store.backup.restore import restore_backup
from radiofix_store.history.records import DAY, Records, Span, Total, hour_of
from radiofix_store.migrations import old_backups
from tests.support.stored import record

WARD = ("1", "=Ward")


def at(text):
    return datetime.fromisoformat(text).timestamp()


def stay(store, device, since, until, zone=WARD):
    record(store, Records(spans=[Span(device, at(since), at(until), [zone])]))


def report(store, by="day", groups=(), since=0, until=1e10):
    """Rows of start, group, hours in use, device-hours, peak and visits."""
    text = "".join(usage.as_csv(usage.of_groups(store, since, until, by, groups)))
    _, *rows = csv.reader(text.splitlines())
    assert {tuple(row[1:3]) for row in rows} <= {("1", "'=Ward")}
    return [(row[0], row[3], *map(float, row[4:])) for row in rows]


@pytest.fixture
def autumn(store):
    """Berlin's clocks went back from 03:00 to 02:00 on 25 October 2026."""
    store.site_settings.change({"time-zone": "europe/berlin"})
    describe(store, {"pump": Description("asset", ["pumps"]), "ann": Description(None, ["staff"])})
    stay(store, "pump", "2026-10-24T23:00+02:00", "2026-10-26T00:30+01:00")
    stay(store, "ann", "2026-10-24T23:30+02:00", "2026-10-25T00:15+02:00")
    stay(store, "ann", "2026-10-25T02:30+02:00", "2026-10-25T02:30+01:00")
    stay(store, "bob", "2026-10-25T02:15+01:00", "2026-10-25T02:45+01:00")
    store.history.drain()
    return store


SATURDAY, SUNDAY = "2026-10-24T00:00:00+02:00", "2026-10-25T00:00:00+02:00"
MONDAY = "2026-10-26T00:00:00+01:00"
DAYS = [(SATURDAY, "", 1, 1.5, 2, 2), (SUNDAY, "", 25, 26.75, 3, 2), (MONDAY, "", 0.5, 0.5, 1, 0)]
STAFF = [(SATURDAY, "staff", 0.5, 0.5, 1, 1), (SUNDAY, "staff", 1.25, 1.25, 1, 1)]
LATER = at("2026-12-01T00:00Z")


@pytest.mark.parametrize("history", ["own", "postgres"])
def test_across_midnight_and_the_end_of_daylight_saving(autumn, history, request):
    assert report(autumn) == DAYS
    if history == "postgres":
        autumn.site_settings.change({"history": request.getfixturevalue("postgres").url})
    assert report(autumn, groups=["person", "staff"]) == [
        (SATURDAY, "person", 0.5, 0.5, 1, 1),
        (SUNDAY, "person", 1.5, 1.75, 2, 2),
        *STAFF,
    ]
    twice = at("2026-10-25T02:10+02:00"), at("2026-10-25T03:00+01:00")
    assert report(autumn, "hour", ["person"], *twice) == [
        ("2026-10-25T02:00:00+02:00", "person", 0.5, 0.5, 1, 1),
        ("2026-10-25T02:00:00+01:00", "person", 0.75, 1, 2, 1),
    ]
    assert report(autumn, since=at(SUNDAY), until=at(MONDAY)) == DAYS[1:2]
    autumn.history.drain()
    autumn.history.trim(LATER)
    assert not list(autumn.history.stays())
    assert report(autumn) + report(autumn, groups=["staff"]) == DAYS + STAFF
    autumn.history.trim(LATER + 731 * DAY)
    assert report(autumn) == []


def test_a_day_of_23_hours_and_a_zone_at_half_past(store):
    stay(store, "a", "2026-03-08T00:00-05:00", "2026-03-09T00:00-04:00")
    store.site_settings.change({"time-zone": "America/New York"})
    assert report(store) == [("2026-03-08T00:00:00-05:00", "", 23, 23, 1, 1)]
    store.site_settings.change({"time-zone": "Asia/Kolkata"})
    assert report(store) == [
        ("2026-03-08T00:00:00+05:30", "", 13.5, 13.5, 1, 1),
        ("2026-03-09T00:00:00+05:30", "", 9.5, 9.5, 1, 0),
    ]


def test_groups_apply_to_the_stays_that_are_kept_and_leave_older_days_alone(autumn):
    autumn.history.trim(at("2026-10-25T01:00+02:00") + 7 * DAY)
    describe(autumn, {"ann": Description(None, []), "bob": Description(None, ["staff"])})
    assert report(autumn, groups=["staff"]) == [STAFF[0], (SUNDAY, "staff", 0.75, 0.75, 1, 1)]
    assert report(autumn) == DAYS


def test_a_removed_tag_keeps_its_kind_and_a_forgotten_one_takes_its_own_group_along(autumn):
    enrol(autumn, [("pump", "02:00:00:bb:00:01")])
    unenrol(autumn, "pump")
    assert sum(row[3] for row in report(autumn, groups=["asset"])) == 26.5
    autumn.history.trim(LATER)
    describe(autumn, {"ann": Description(None, [])})
    assert report(autumn, groups=["staff"])
    forget(autumn, "ann")
    assert not list(autumn.history.usage("staff", 0, LATER))
    with pytest.raises(RadiofixError, match='no such group "staff"'):
        report(autumn, groups=["staff"])
    assert report(autumn) == DAYS


def test_it_outlives_a_backup_after_the_stays_have_gone(autumn, tmp_path):
    autumn.history.trim(at("2026-10-25T02:40+02:00") + 7 * DAY)
    write_backup(autumn, tmp_path / "site.backup")
    with open_store(f"sqlite:///{tmp_path}/store.db") as restored:
        restore_backup(restored, tmp_path / "site.backup")
        assert report(restored) + report(restored, groups=["staff"]) == DAYS + STAFF


def test_totals_from_before_there_was_usage_are_reported(store):
    hour = hour_of(at("2026-05-01T10:00Z"))
    with store.history.archive().transaction() as held:
        batch = ["archive", "totals", [Total(hour, *WARD, 1_800, 5_400, 3, 4)]]
        old_backups.load_history(held, lambda: [batch])
    assert report(store) == [("2026-05-01T00:00:00+00:00", "", 0.5, 1.5, 3, 4)]


def test_a_longer_retention_and_then_a_change_of_groups_lose_no_older_usage(autumn):
    autumn.history.trim(LATER)
    autumn.site_settings.change({"history-days": 90})
    autumn.history.trim(LATER + 60)
    describe(autumn, {"bob": Description(None, ["staff"])})
    for _ in range(2):
        assert report(autumn) + report(autumn, groups=["staff"]) == DAYS + STAFF
        autumn.history.trim(LATER + 120)


def test_after_forgetting_all_devices_counts_the_others_as_history_does(historic):
    store, hour = historic, "2026-05-01T10:00:00+00:00"
    stay(store, "ann", "2026-05-01T10:00Z", "2026-05-01T10:45Z")
    stay(store, "bob", "2026-05-01T10:00Z", "2026-05-01T10:06Z")
    store.history.drain()
    store.history.trim(at("2026-05-01T10:45Z"))
    forget(store, "ann")
    stay(store, "bob", "2026-05-01T10:06Z", "2026-05-01T10:15Z")
    for _ in range(2):
        assert report(store, "hour") == [(hour, "", 0.25, 0.25, 1, 1)]
        assert [total[3:] for total in store.history.totals()] == [(900, 900, 1, 1)]
        assert time_by_room(store.history.stays()) == [(*WARD, 900, 900)]
        store.history.drain()
        store.history.trim(at("2026-05-01T10:50Z"))
    forget(store, "bob")
    store.history.trim(LATER)
    assert report(store) == []
