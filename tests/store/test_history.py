"""The contract of history, on each store and on each history database."""

import json
import math
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radiofix_site.devices.forget import forget
from radiofix_store import TrackPoint
from radiofix_store.history import writing
from radiofix_store.history.blocks import Block, rows_by_hour, with_rows
from radiofix_store.history.records import DAY, HOUR, Records, Span, Stay, Total, hour_of
from radiofix_store.history.stays import with_spans
from radiofix_store.history.trail import Pace, Trail
from tests.support.health import stored_findings
from tests.support.stored import NOON, move, record, walk

LAB, HALL = ("1", "=lab"), (None, "Hall")


@pytest.fixture
def store(historic):
    return historic


def test_it_is_queried_by_device_and_time(store):
    times = [NOON + 50 * n for n in range(6)] + [NOON + 86_400]
    for time in times:
        move(store, "b", time)
        move(store, "a", time + 1)
    assert [p.time for p in store.history.points("b")] == times
    window = store.history.points(since=NOON + 50, until=NOON + 100.5)
    assert [(p.device, p.time - NOON) for p in window] == [("b", 50), ("a", 51), ("b", 100)]
    assert [e.t for e in store.history.events("a", since=NOON + 999)] == [NOON + 86_401]
    assert not list(store.history.points("nobody"))


def test_a_rest_is_found_from_any_moment_in_it(store):
    start = NOON + HOUR - 100
    record(store, Records([TrackPoint("a", start, 5.0, 1.0, 2.0, *LAB, 3.0, held=500)]))
    assert [(p.time - start, p.t) for p in store.history.points()] == [(0, 5), (500, 505)]
    cut = store.history.points("a", start + 200, start + 300)
    assert [(p.time - start, p.x) for p in cut] == [(200, 1), (300, 1)]


def test_records_that_come_twice_are_there_once(store):
    records = walk("a", NOON + 3_000, 1_500)
    for _ in range(2):
        record(store, records)
        store.history.drain()
        assert len(list(store.history.points())) == 750
        stays = [(stay.since - NOON, stay.until - NOON) for stay in store.history.stays()]
        assert stays == [*pairwise([3_000, 3_300, 3_600, 3_900, 4_200, 4_498])]
        assert sum(total.device_seconds for total in store.history.totals()) == 1_498


def test_a_crash_between_commit_and_acknowledgement_doubles_nothing(store, monkeypatch):
    move(store, "cart", NOON)
    with monkeypatch.context() as patch:
        patch.setattr(type(store.log), "advance", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            store.history.drain()
    assert store.log.lag("history") == 1
    history = store.history
    assert [len(list(rows)) for rows in (history.points(), history.events(), history.stays())] == [
        1
    ] * 3


def test_a_stay_grows_across_hours_and_a_backlog_cuts_it(store):
    for start in range(0, 3 * HOUR, 600):
        record(store, Records(spans=[Span("a", NOON + start, NOON + start + 600, [HALL])]))
        store.history.drain()
    assert list(store.history.stays()) == [Stay("a", *HALL, NOON, NOON + 3 * HOUR)]
    assert [total.visits for total in store.history.totals()] == [1, 0, 0]
    record(store, Records(spans=[Span("a", NOON + 3_000, NOON + 4_000, [LAB])]))
    assert [(s.zone, s.since - NOON, s.until - NOON) for s in store.history.stays()] == [
        ("Hall", 0, 3_000),
        ("=lab", 3_000, 4_000),
        ("Hall", 4_000, 3 * HOUR),
    ]
    assert [t.device_seconds for t in store.history.totals() if t.zone == "Hall"] == [
        3_000,
        3_200,
        HOUR,
    ]
    cut = store.history.stays("a", NOON + 5_000, NOON + 6_000)
    assert list(cut) == [Stay("a", *HALL, NOON + 5_000, NOON + 6_000)]


def test_totals_outlive_stays_and_last_two_years(store):
    spans = [("a", 0, 1_800), ("b", 600, 1_200), ("c", 3_000, 3_700)]
    record(store, Records(spans=[Span(d, NOON + a, NOON + b, [LAB]) for d, a, b in spans]))
    hour = hour_of(NOON)
    expected = [Total(hour, *LAB, 2_400, 3_000, 2, 3), Total(hour + 1, *LAB, 100, 100, 1, 0)]
    store.history.drain()
    store.history.trim(NOON + DAY)
    record(store, Records(spans=[Span("b", NOON + 700, NOON + 800, [LAB])]))  # sums it up again
    store.history.drain()
    store.history.trim(NOON + 700 * DAY)
    assert (list(store.history.stays()), list(store.history.totals())) == ([], expected)
    store.history.trim(NOON + 733 * DAY)
    assert not list(store.history.totals())


def test_seven_days_are_kept_and_no_more(store):
    for hours in range(-2, 3):
        move(store, "cart", NOON + 1_800 * hours + 900)
    store.history.drain()
    store.history.trim(NOON + 1_000 + 7 * DAY)
    kept = [NOON + 2_700, NOON + 4_500]
    assert [point.time for point in store.history.points()] == kept
    assert [event.t for event in store.history.events()] == kept
    assert [stay.since for stay in store.history.stays()] == kept


def test_a_long_stay_is_cut_off_where_the_retention_ends(store):
    record(store, Records(spans=[Span("a", NOON, NOON + 9 * DAY, [LAB])]))
    store.history.drain()
    store.history.trim(NOON + 9 * DAY + 100)
    assert [stay.since for stay in store.history.stays()] == [NOON + 2 * DAY + 100]


def test_when_space_gives_the_oldest_points_are_thinned_and_it_is_said(store):
    store.site_settings.change({"history-days": 36_500})
    record(store, walk("a", NOON, 6 * HOUR))
    move(store, "b", NOON)
    history = store.history
    history.drain()
    whole = list(history.stays()), list(history.events())

    def by_hour():
        return [
            len(list(history.points("a", NOON + n * HOUR, NOON + (n + 1) * HOUR - 1)))
            for n in range(6)
        ]

    size = history.trim(NOON + DAY)
    assert (by_hour(), stored_findings(store)) == ([1_800] * 6, [])
    store.site_settings.change({"history-mb": 0.7 * size / 2**20})
    assert history.trim(NOON + DAY) <= 0.7 * size
    assert by_hour()[0] < 100
    assert by_hour()[-1] == 1_800
    assert "thinned to one a minute" in stored_findings(store)[0].cause
    store.site_settings.change({"history-mb": 0})
    history.trim(NOON + DAY)
    assert by_hour() == [0] * 6
    assert (list(history.stays()), list(history.events())) == whole
    assert "are gone" in stored_findings(store)[0].cause


def test_a_wiped_store_does_not_shorten_the_retention(store):
    store.site_settings.change({"history-days": 90})
    move(store, "cart", NOON)
    store.history.drain()
    store.history.trim(NOON + 60 * DAY)
    store.site_settings.change({"history-days": None})
    store.history.trim(NOON + 61 * DAY)
    assert len(list(store.history.points())) == 1
    assert store.site_settings.get().history_days == 90


def test_forgetting_covers_the_archive_and_the_log(store):
    for device in ("alpha", "alphabet"):
        move(store, device, NOON)
        store.history.drain()
        move(store, device, NOON + HOUR)
    store.site_settings.change({"away-seconds": 60}, "alpha")
    forget(store, "alpha")
    history = store.history
    assert {one.device for one in (*history.points(), *history.events(), *history.stays())} == {
        "alphabet"
    }
    assert "alpha" not in json.dumps(store.site_settings.stored())


def test_a_failed_transaction_changes_nothing(store):
    move(store, "cart", NOON)
    archive = store.history.drain()

    def fail():
        with archive.transaction() as held:
            writing.clear(held)
            writing.apply(held, walk("a", NOON, 100))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [point.device for point in store.history.points()] == ["cart"]


metres = st.none() | st.floats(-1e8, 1e8) | st.integers(-(10**6), 10**6).map(lambda cm: cm / 100)


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.tuples(st.floats(0, 3_599) | st.integers(0, 3_599), metres, metres), max_size=8))
def test_a_block_returns_exactly_what_it_was_given(rows):
    points = {
        NOON + time: TrackPoint("a", NOON + time, float(time), x, y, "1", None, x, y)
        for time, x, y in rows
    }
    hour = hour_of(NOON)
    rows = rows_by_hour(Records([*points.values()]), "points")[hour]["a"]
    block = Block(hour, "a", with_rows("points", hour, b"", rows))
    assert block.points() == [points[time] for time in sorted(points)]


@settings(derandomize=True, max_examples=200)
@given(
    st.lists(
        st.tuples(st.integers(0, 20), st.integers(1, 8), st.sets(st.sampled_from([LAB, HALL]))),
        max_size=8,
    )
)
def test_each_second_belongs_to_the_last_span_that_covers_it(rows):
    spans = [Span("a", start, start + length, [*zones]) for start, length, zones in rows]
    stays = with_spans([], spans)
    for time in (n + 0.5 for n in range(30)):
        last = [span.zones for span in spans if span.since < time < span.until][-1:]
        found = [stay[1:3] for stay in stays if stay.since < time < stay.until]
        assert sorted(found, key=str) == sorted(last[0] if last else [], key=str)
    assert not [a for a in stays for b in stays if a[:3] == b[:3] and a.until == b.since]
    assert set(with_spans(stays, spans)) == set(stays)


def test_a_device_at_rest_costs_a_point_in_ten_minutes():
    trail, records = Trail(), Records()
    for n in range(0, HOUR, 2):
        point = TrackPoint("a", NOON + n, n, 0.3 * math.sin(n), 0.3 * math.cos(n), *LAB, 3.0)
        trail.add(point, [LAB], Pace(5, 30), records)
    trail.flush("a", records)
    assert [point.held for point in records.points] == [598] * 6
    assert with_spans([], records.spans) == [Stay("a", *LAB, NOON, NOON + HOUR - 2)]
