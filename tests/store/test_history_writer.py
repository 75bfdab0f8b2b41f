"""Appending and compacting, and queries that write nothing, on each store and history database."""

import zlib
from collections import deque

import pytest

from radiofix_schemas.groups import Description
from radiofix_site.devices.forget import forget
from radiofix_site.devices.groups import describe
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.reports.exports import export_history
from radiofix_site.reports.playback import stored_playback
from radiofix_site.reports.usage import usage
from radiofix_store import open_store
from radiofix_store.backup.file import write_backup
from radiofix_store.backup.restore import restore_backup
from radiofix_store.history import retention, segments, writing
from radiofix_store.history.blocks import KINDS
from radiofix_store.history.records import DAY, HOUR, LAST_HOUR, Records, Span
from radiofix_store.history.sql_tables import ROW_BYTES, STAYS, TOTALS
from radiofix_worker.services import history as service
from tests.support.stored import NOON, move, record, walk
from tests.support.timeline import Timeline

LAB = (None, "Lab")
SEGMENTS = [*segments.TABLES.values()]
TWIN = next(n for n in map(str, range(9_999)) if segments.shard_of(n) == segments.shard_of("ann"))


@pytest.fixture
def store(historic):
    return historic


def everything(store):
    history = store.history
    reports = [usage(store, 0, NOON + DAY, "hour", group) for group in (None, "person", "asset")]
    parts = history.points(), history.stays(), history.events(), history.totals()
    return [[*part] for part in (*parts, *(report.rows() for report in reports))]


def stored(store, *tables):
    archive = store.history.archive()
    periods = (
        (table, at)
        for table in tables
        for at in archive.periods(table, 0, 10**12 if table in SEGMENTS else LAST_HOUR)
    )
    return [block for table, at in periods for block in archive.blocks(table, at)]


def test_a_drain_only_appends_and_a_closed_hour_is_compacted(store):
    seen = []
    for minute in range(4):
        for device in ("ann", TWIN, "bob"):
            move(store, device, NOON + 60 * minute)
        before = everything(store)
        store.history.drain()
        assert everything(store) == before
        assert set(seen) < set(seen := stored(store, *SEGMENTS))
    assert len(seen) == 4 * 2 * 2  # drains, shards and kinds
    assert len([*store.history.points("ann")]) == 4
    store.history.trim(NOON + HOUR + 60)  # a point of that hour may still be open
    assert (stored(store, *SEGMENTS), stored(store, *KINDS)) == (seen, [])
    store.history.trim(NOON + 2 * HOUR)
    assert (stored(store, *SEGMENTS), len(stored(store, *KINDS))) == ([], 3 * 2)
    assert everything(store) == before
    blocks = stored(store, *KINDS)
    move(store, "ann", NOON + 30)  # from a backlog
    store.history.drain()
    assert stored(store, *KINDS) == blocks
    store.history.trim(NOON + 2 * HOUR)
    assert [p.time - NOON for p in store.history.points("ann")] == [0, 30, 60, 120, 180]


def test_upkeep_comes_in_slices_between_which_drains_and_queries_go_on(store, monkeypatch):
    monkeypatch.setattr(retention, "SLICE_ROWS", 100)
    for n in range(5):
        record(store, walk(f"cart-{n}", NOON, 400))
    store.history.drain()
    left, added = set(), 0
    for added, _ in enumerate(store.history.upkeep(NOON + DAY, NOON + DAY, sums=True), 1):
        left.add(len(stored(store, "point_segments")))
        record(store, Records(spans=[Span(f"late-{added}", NOON, NOON + 10, [LAB])]))
        store.history.drain()
        assert len([*store.history.points()]) == 5 * 200
    assert left == {5, 4, 3, 2, 1, 0}
    assert [total.visits for total in store.history.totals() if total.zone == "Lab"] == [added]


def test_a_query_misses_nothing_that_is_compacted_while_it_reads(store):
    for hour in range(3):
        move(store, "ann", NOON + hour * HOUR)
    store.history.drain()
    points = store.history.points()
    first = next(points)
    store.history.trim(NOON + DAY)
    assert [point.time - NOON for point in (first, *points)] == [0, HOUR, 2 * HOUR]


def test_forgetting_and_expiry_reach_into_segments(store):
    def held():
        return b"".join(zlib.decompress(block.packed) for block in stored(store, *SEGMENTS, *KINDS))

    for device, second in (("ann", 0), (TWIN, 0), (TWIN, 600)):
        move(store, device, NOON + second)
    store.history.drain()
    assert b"ann" in held()
    forget(store, "ann")
    assert b"ann" not in held()
    assert {block.key for block in stored(store, *KINDS)} == {TWIN}
    move(store, "bob", NOON - HOUR)
    move(store, "bob", NOON + 5)
    store.history.drain()
    store.site_settings.change({"history-days": 600 / DAY})
    store.history.trim(NOON + 900)
    assert b"bob" not in held()
    assert [(point.device, point.time) for point in store.history.points()] == [(TWIN, NOON + 600)]
    assert [event.t for event in store.history.events()] == [NOON + 600]


def test_the_running_size_is_that_of_what_is_kept(store):
    history = store.history
    for device in ("ann", "bob"):
        for start in (0, 2_000, 1_000):
            record(store, walk(device, NOON + start, 2_000))
            history.drain()
    history.trim(NOON + 7 * DAY + 500)
    forget(store, "ann")
    size = history.trim(NOON + 7 * DAY + 500)
    blocks = sum(len(block.packed) + 100 for block in stored(store, *SEGMENTS, *KINDS, "usage"))
    if history.archive().name.startswith("redis"):
        blocks += sum(len(block.packed) + 100 for block in stored(store, "stays"))
    else:
        blocks += ROW_BYTES[STAYS] * len([*history.stays()])
        blocks += ROW_BYTES[TOTALS] * len([*history.totals()])
    assert size == blocks
    with history.archive().transaction() as held:
        writing.clear(held)
    assert history.archive().size() == 0


def visit(timeline, device, *rooms):
    for room in rooms:
        for _ in range(3):
            timeline.fix(room, device=device)
            timeline.wait(2)


def test_queries_write_nothing_and_see_the_archive_the_log_and_open_trails(
    store, tmp_path, monkeypatch
):
    timeline, history = Timeline(store), store.history
    visit(timeline, "ann", "Lab", "Hall")
    history.drain()
    history.trim(NOON + 60)
    visit(timeline, "ann", "Ward", "Lab")
    describe(store, {"ann": Description("asset", [])})
    store.site_settings.change({"time-zone": "Asia/Kolkata"})
    archive, lag = history.archive(), store.log.lag("history")
    before = archive.notes(), archive.size(), stored(store, *SEGMENTS, *KINDS, "usage")
    with archive.transaction(), monkeypatch.context() as patch:  # another holds the lock
        patch.setattr(type(archive), "transaction", None)
        seen = everything(store)
        played = stored_playback(store, ActiveModels(store), None, NOON, NOON + 60)
        exported = [*export_history(store, "stays", "csv", "ann", 0, NOON + 60)]
        write_backup(store, tmp_path / "backup")
    assert (archive.notes(), archive.size(), stored(store, *SEGMENTS, *KINDS, "usage")) == before
    assert store.log.lag("history") == lag > 0
    assert timeline.stays("ann") == [
        ("Lab", 0, 6),
        ("Hall", 6, 12),
        ("Ward", 12, 18),
        ("Lab", 18, 22),
    ]
    assert [(t.zone, t.device_seconds, t.visits) for t in seen[3]] == [
        ("Hall", 6, 1),
        ("Lab", 10, 2),
        ("Ward", 6, 1),
    ]
    assert (seen[5], seen[6]) == ([], seen[4])
    assert (len(played.rooms), len(exported)) == (3, 1 + 4)
    history.drain()
    history.trim(NOON + 60)
    assert everything(store) == seen
    with open_store(f"sqlite:///{tmp_path}/restored.db") as restored:
        restore_backup(restored, tmp_path / "backup")
        assert everything(restored) == seen


def test_a_query_makes_no_history_file(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        move(store, "cart", NOON)
        assert all(everything(store)[:6])
    assert not [*tmp_path.glob("*history*")]


def test_a_restart_adds_no_visit(store, tmp_path):
    def visits(store):
        (report,) = [usage(store, NOON, NOON + DAY, "day", "person")]
        found = {zone[1]: count for _, zone, *_, count in report.rows()}
        assert found == {total.zone: total.visits for total in store.history.totals()}
        return found

    timeline = Timeline(store)
    for room in ("Lab", "Hall"):
        for _ in range(10):
            timeline.fix("Lab", device="ann")
            timeline.fix(room, device="bob")
            timeline.wait(2)
        if room == "Lab":
            timeline.outage(50)
    assert timeline.stays("ann") == [("Lab", 0, 18), ("Lab", 70, 88)]
    assert visits(store) == {"Lab": 2, "Hall": 1}
    visit(timeline, "ann", "Hall", "Lab")
    expected = {"Lab": 3, "Hall": 2}
    store.history.drain()
    store.history.trim(NOON + 200)
    assert visits(store) == expected
    write_backup(store, tmp_path / "backup")
    with open_store(f"sqlite:///{tmp_path}/restored.db") as restored:
        restore_backup(restored, tmp_path / "backup")
        assert visits(restored) == expected
        restored.site_settings.change({"history": f"sqlite:///{tmp_path}/moved.db"})
        restored.history.drain()
        assert visits(restored) == expected


def test_of_stays_that_join_the_earliest_says_whether_it_is_a_visit(store):
    def visits(*spans):
        record(store, Records(spans=[Span("a", NOON + a, NOON + b, [LAB], r) for a, b, r in spans]))
        store.history.drain()
        return [total.visits for total in store.history.totals()]

    assert visits((100, 100, [LAB]), (100, HOUR + 50, [])) == [0, 0]
    assert visits((HOUR + 50, HOUR + 60, [])) == [0, 0]
    assert visits((0, 100, [])) == [1, 0]  # a backlog fills the outage
    assert visits((100, 200, [LAB])) == [1, 0]


def test_a_quiet_home_is_written_seldom_and_a_busy_site_soon(tmp_path, monkeypatch):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        timeline, commits = Timeline(store), []
        writer, kind = service.HistoryWriter(timeline.pipeline), type(store.history.archive())

        def run_for(seconds):
            for _ in range(seconds // 5):
                timeline.now += 5
                deque(iter(writer.run, False), 0)

        move(store, "tag", NOON)
        run_for(5)
        transaction = kind.transaction
        monkeypatch.setattr(kind, "transaction", lambda one: commits.append(1) or transaction(one))
        run_for(1_000)
        move(store, "tag", NOON + 1_000)
        run_for(60)
        assert (commits, store.log.lag("history")) == ([], 1)
        for n in range(service.FEW_ENTRIES):
            move(store, "tag", NOON + 1_001 + n / 100)
        run_for(5)
        assert (commits, store.log.lag("history")) == ([1], 0)
        move(store, "tag", NOON + 1_060)
        run_for(int(service.FEW_SECONDS))
        assert store.log.lag("history") == 0
