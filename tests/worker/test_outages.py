"""What an outage hides is unknown, and what a backlog shows afterwards is told once."""

import random
from itertools import groupby

import pytest

from radiofix_schemas.frames import FixFrame
from radiofix_schemas.rules import Rule
from radiofix_worker.clock import LONGEST_BLACKOUT_SECONDS
from radiofix_worker.ingest.decode import SharedFix
from radiofix_worker.pipeline.blackouts import Blackouts
from radiofix_worker.services.alerts import Alerting
from tests.support.stored import NOON

PUMPS = {"pump-1": "Ward", "pump-2": "Ward"}


def scan_until(timeline, end, rooms, every=2):
    while timeline.now < end:
        for device, room in rooms.items():
            timeline.fix(room, device=device)
        timeline.wait(every)


def send_backlog(timeline, device, rooms_by_second):
    for second, room in rooms_by_second.items():
        timeline.wait(0.001)
        timeline.fix(room, second, device)


def alerting(timeline, *rules):
    timeline.store.rules.put([Rule(name=f"r{n}", **rule) for n, rule in enumerate(rules)])
    service = Alerting(timeline.pipeline)
    service.run()

    def told():
        timeline.alerts.clear()
        service.run()
        return [(a["type"], a["device"], round(a["t"] - NOON), a["late"]) for a in timeline.alerts]

    return told


def test_cut_links_raise_no_alert_but_a_late_one_for_what_happened_meanwhile(timeline):
    everyone = PUMPS | {"visitor": "Hall"}
    told = alerting(timeline, {"when": "leaves", "zone": "Ward"}, {"when": "inside", "zone": "Lab"})
    scan_until(timeline, 20, everyone)
    timeline.story()
    timeline.wait(50)
    assert {timeline.presence(device) for device in everyone} == {"unknown"}
    assert (timeline.story(), told()) == ([], [])
    scan_until(timeline, 71, everyone)
    send_backlog(timeline, "visitor", {t: "Lab" if 30 <= t < 60 else "Hall" for t in range(20, 70)})
    scan_until(timeline, 80, everyone)
    assert told() == [("fired", "visitor", 30, True), ("cleared", "visitor", 60, True)]
    late = [e for e in timeline.store.history.events("visitor") if e.reason == "from a backlog"]
    assert [f"{e.type} {e.zone}" for e in late] == [
        "left Hall",
        "entered Lab",
        "left Lab",
        "entered Hall",
    ]
    assert timeline.alerts[0]["text"] == "visitor is in Lab; known only later, from its backlog"
    assert {timeline.presence(device) for device in everyone} == {"present"}
    assert timeline.story() == []


@pytest.mark.parametrize(("minutes", "expected"), [(0, [30, 60]), (0.25, [45, 60]), (1, [])])
def test_an_absence_in_a_backlog_must_have_lasted(timeline, minutes, expected):
    told = alerting(timeline, {"when": "leaves", "zone": "Ward", "minutes": minutes})
    scan_until(timeline, 20, PUMPS)
    timeline.outage(50)
    scan_until(timeline, 71, PUMPS)
    send_backlog(timeline, "pump-1", {t: "Hall" if 30 <= t < 60 else "Ward" for t in range(20, 70)})
    scan_until(timeline, 80, PUMPS)
    assert [t for _, _, t, _ in told()] == expected


def test_a_device_that_does_not_come_back_goes_away_once_the_others_have(timeline):
    scan_until(timeline, 20, PUMPS | {"gone": "Hall"})
    timeline.wait(100)
    scan_until(timeline, 145, PUMPS)
    assert timeline.presence("gone") == "unknown"
    scan_until(timeline, 155, PUMPS)
    assert timeline.presence("gone") == "away"


def test_those_who_really_leave_together_are_away_in_the_end(timeline):
    scan_until(timeline, 20, PUMPS | {"third": "Hall"})
    timeline.wait(LONGEST_BLACKOUT_SECONDS + 35)
    assert {states[-1].presence for states in timeline.states.values()} == {"away"}
    assert timeline.stays("third") == [("Hall", 0, 18)]


@pytest.mark.parametrize("leaving", [[20, 20], [20, 30, 40, 50]], ids=["two", "one by one"])
def test_leaving_is_no_blackout(timeline, leaving):
    for n, until in enumerate(leaving):
        scan_until(timeline, until, {f"d{later}": "Hall" for later in range(n, len(leaving))})
    timeline.wait(31)
    assert {s.presence for states in timeline.states.values() for s in states} == {
        "present",
        "stale",
        "away",
    }
    assert {states[-1].presence for states in timeline.states.values()} == {"away"}


def test_devices_that_scan_seldom_do_not_keep_a_quick_one_from_leaving(timeline):
    for _ in range(3):
        scan_until(timeline, timeline.now + 1, PUMPS | {"pump-3": "Ward"}, every=0.5)
        scan_until(timeline, timeline.now + 299, {"quick": "Hall"})
    scan_until(timeline, timeline.now + 1, PUMPS | {"pump-3": "Ward", "quick": "Hall"}, every=1)
    timeline.wait(31)
    assert (timeline.presence("quick"), timeline.presence("pump-1")) == ("away", "present")


def test_scans_that_an_outage_has_cost_show_as_a_gap_however_short(timeline):
    scan_until(timeline, 20, {"cart": "Office"})
    timeline.outage(12)
    scan_until(timeline, 40, {"cart": "Office"})
    assert timeline.stays() == [("Office", 0, 18), ("Office", 32, 38)]
    assert timeline.story() == ["present", ("entered", "Office")]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("live_first", [True, False])
def test_each_crossing_is_in_history_once(timeline, seed, live_first):
    rng = random.Random(seed)
    rooms = [room for _ in range(20) for room in [rng.choice("ABC")] * rng.choice([6, 10, 16])]
    for start in (0, 60, 120):
        while timeline.now < start + 30:
            timeline.fix(rooms[round(timeline.now)])
            timeline.wait(1)
        lost = {second: rooms[second] for second in range(round(timeline.now), start + 60)}
        timeline.outage(start + 60 - timeline.now)
        if live_first:
            timeline.fix(rooms[start + 60])
        send_backlog(timeline, "cart", lost)
        timeline.wait(2)
    for _ in range(3):
        timeline.fix(rooms[round(timeline.now)])
        timeline.wait(1)
    stays = [room for room, _ in groupby(zone for zone, *_ in timeline.stays())]
    for room in "ABC":
        told = [event.type for event in timeline.store.history.events() if event.zone == room]
        whole = ["entered", "left"] * stays.count(room)
        assert told == (whole[:-1] if room == stays[-1] else whole)


def test_a_leaving_that_was_announced_is_not_told_again(timeline):
    scan_until(timeline, 20, {"cart": "Office"})
    timeline.wait(60)
    scan_until(timeline, 81, {"cart": "Office"})
    send_backlog(timeline, "cart", {t: "Lab" if 30 <= t < 60 else "Office" for t in range(20, 80)})
    timeline.wait(5)
    office = [event.type for event in timeline.store.history.events() if event.zone == "Office"]
    assert office == ["entered", "left", "entered"]


def test_a_new_time_out_for_one_device_publishes_no_other(timeline):
    scan_until(timeline, 2, PUMPS)
    review, snapshots = timeline.pipeline.review, timeline.pipeline.snapshots
    review.find_outdated(snapshots.current)
    review.due.clear()
    for values, device, expected in [
        ({"away-seconds": 600}, "pump-1", ["pump-1"]),
        ({"history-days": 30}, None, []),
        ({"away-seconds": 600}, None, [*PUMPS]),
    ]:
        timeline.store.site_settings.change(values, device)
        timeline.follow_settings()
        review.find_outdated(snapshots.current)
        assert sorted(review.due) == expected
        review.due.clear()


def watching(timeline, told, end, rooms, every=2):
    """Scan, with a round of the rules each time."""
    alerts = []
    while timeline.now < end:
        scan_until(timeline, timeline.now + 1e-3, rooms, every)
        alerts += told()
    return alerts


@pytest.mark.parametrize(("awake", "period"), [(1, 30), (5, 30), (15, 300)])
def test_devices_that_scan_in_step_soon_cause_no_more_blackouts(timeline, awake, period):
    everyone = PUMPS | {"third": "Hall"}
    scan_until(timeline, 20, everyone | {"gone": "Ward"})
    for start in range(period, 9 * period, period):
        timeline.wait(start - timeline.now)
        scan_until(timeline, start + awake, everyone)
        if start == 4 * period:
            assert timeline.presence("gone") == "away"
            timeline.states.clear()
    assert "unknown" not in {state.presence for state in timeline.states["third"]}
    assert timeline.stays("third")[-1][1] <= 4 * period


def test_a_worker_that_starts_during_a_blackout_knows_it(timeline):
    scan_until(timeline, 20, PUMPS | {"third": "Hall"})
    timeline.pipeline.batches._blackouts = Blackouts(timeline.pipeline.site)  # noqa: SLF001
    timeline.story()
    timeline.outage(30)
    timeline.wait(100)
    assert (timeline.story(), timeline.presence("third")) == ([], "unknown")


def test_the_scan_that_ends_a_blackout_makes_its_device_present(timeline):
    scan_until(timeline, 20, PUMPS | {"third": "Hall"})
    timeline.wait(100)
    for device in PUMPS:
        frame = FixFrame(t=NOON + timeline.now, room="Ward")
        timeline.run(device, [SharedFix(frame, 0, frame.t - 0.05, 1)])
        timeline.wait(0.5)
    timeline.wait(8)
    assert {timeline.presence(device) for device in PUMPS} == {"present"}


@pytest.mark.parametrize("back_at", [400, 1_100])
def test_time_that_is_unknown_is_no_stay_and_no_crowd(timeline, back_at):
    timeline.store.site_settings.change({"time-zone": "UTC"})
    told = alerting(
        timeline,
        {"when": "inside", "zone": "Lab", "minutes": 5},
        {"when": "inside", "zone": "Lab", "hours": {"start": "12:05"}},
        {"when": "crowd", "zone": "Lab", "more_than": 2, "minutes": 5},
    )
    assert watching(timeline, told, 30, dict.fromkeys("abcd", "Lab")) == []
    assert watching(timeline, told, back_at, {}, 10) == []
    assert watching(timeline, told, back_at + 20, dict.fromkeys("abcd", "Hall")) == []


@pytest.mark.parametrize(
    ("rule", "away", "expected"),
    [
        ({"when": "leaves", "zone": "Ward", "minutes": 2}, range(30, 180), [("fired", 150)]),
        ({"when": "inside", "zone": "Hall", "minutes": 1}, range(30, 180), [("fired", 90)]),
        ({"when": "inside", "zone": "Ward", "minutes": 2}, range(30, 90), []),
    ],
)
def test_a_duration_counts_from_when_the_backlog_says(timeline, rule, away, expected):
    def room(second):
        return "Hall" if second in away else "Ward"

    told = alerting(timeline, rule | {"device": "pump-1"})
    watching(timeline, told, 20, PUMPS)
    timeline.outage(80)
    alerts = watching(timeline, told, 101, {"pump-1": room(100)})
    send_backlog(timeline, "pump-1", {second: room(second) for second in range(20, 100, 2)})
    alerts += watching(timeline, told, 170, {"pump-1": room(100)})
    assert [(kind, pytest.approx(t, abs=2)) for kind, _, t, _ in alerts] == expected
    assert "backdated" not in {event.reason for event in timeline.store.history.events()}


def test_a_change_of_floor_in_a_backlog_leaves_no_zone_of_the_same_name(timeline):
    told = alerting(timeline, {"when": "leaves", "zone": "Ward"})
    for second in [*range(0, 20, 2), 70, *range(20, 70, 2), 72]:
        timeline.wait(max(0.001, second - timeline.now) if second != 70 else 0)
        if second == 70:
            timeline.outage(70 - timeline.now)
        timeline.fix("Ward", second, floor="2" if 30 <= second < 60 else "1")
    timeline.wait(5)
    assert len(timeline.stays()) == 3
    assert told() == []


def test_a_backlog_counts_after_a_single_live_scan(timeline):
    timeline.fix("Office")
    timeline.outage(16)
    timeline.fix("Office")
    send_backlog(timeline, "cart", dict.fromkeys(range(2, 16, 2), "Lab"))
    timeline.wait(5)
    assert [zone for zone, *_ in timeline.stays()] == ["Office", "Lab", "Office"]
