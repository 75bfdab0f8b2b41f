"""What an outage hides is unknown, and what a backlog shows afterwards is told once."""

import random
from itertools import groupby

import pytest

from radiofix_schemas.rules import Rule
from radiofix_worker.clock import LONGEST_BLACKOUT_SECONDS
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
