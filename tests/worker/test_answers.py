"""Scans in, locations out: on the embedded default, and on Mosquitto with Redis."""

import gc
import logging
import math

import pytest

from radiofix_estimator.core.scans import Scans
from radiofix_estimator.tracking.locator import Locator
from radiofix_schemas.earth import Earth
from radiofix_schemas.messages import Location
from radiofix_schemas.prior import Prior, RoomWeight
from radiofix_schemas.site import Site
from radiofix_store import open_store
from radiofix_store.backends.base import STAMP_BYTES, Write
from radiofix_store.formats import pack_device_state
from radiofix_store.tables.models import FILES
from radiofix_worker.ingest.decode import Scanned
from tests.support.live import Client, RunningWorker, office_model, office_scan
from tests.support.waiting import wait_until


def test_a_live_track_is_the_one_that_locate_gives(worker, client, store):
    readings = [office_scan(3 + n, 8, seed=n) for n in range(20)]
    for n, rssi in enumerate(readings):
        client.send("scan", "cart", {"t": 1000 + 2 * n, "rssi": rssi})
    answers = client.wait("location", 20)
    scans = Scans.from_readings(readings, time=range(1000, 1040, 2), device=["cart"] * 20)
    fixes = Locator(office_model()).locate(scans, "track")
    fields = ("x", "y", "floor", "room", "radius95")
    assert [tuple(map(answer.get, fields)) for answer in answers] == [fix[:5] for fix in fixes]
    assert all(Location(**answer).model_dump() == answer for answer in answers)
    points = list(store.history.points("cart"))
    for fix, t in zip(fixes, range(1000, 1040, 2), strict=True):
        point = [point for point in points if point.t <= t][-1]
        assert math.dist((point.x, point.y), fix[:2]) < 1


def test_a_late_scan_gets_the_current_track_and_stays_out_of_history(worker, client, store):
    current = client.ask("cart", t=100)
    late = client.ask("cart", t=99, rssi=office_scan(28, 13))
    assert (late["late"], late["t"], late["x"]) == (True, 99, current["x"])
    assert late["rev"] > current["rev"]
    assert [point.t for point in store.history.points()] == [100]


def test_a_scan_with_nothing_known_has_no_fix_and_no_presence(worker, client, store):
    answer = client.ask("cart", rssi={"stranger": -40})
    assert (answer["x"], answer["y"], answer["room"]) == (None, None, None)
    assert store.tracks.get("cart").state("cart", 0) is None


def test_bad_frames_are_counted_logged_once_and_cost_no_answer(worker, client, caplog):
    with caplog.at_level(logging.WARNING):
        for junk in (b"\xc1", b"{}", {"t": 1}, {"t": 1, "rssi": {"a": 99}}, bytes(200_000)):
            client.send("scan", "cart", junk)
        client.send("scan", "x" * 99, {"t": 1, "rssi": {}})
        client.send("scan", "cart", {"t": 1, "rssi": {}, "boot": "9" * 70})
        assert client.ask("cart")["x"] is not None
    assert worker.dropped("bad_frame") == 7
    assert caplog.text.count("as bad_frame") == len(client.got("location")) == 1


def test_a_record_that_breaks_a_step_costs_no_other_device(worker, client, store):
    client.ask("broken")
    (stored,) = store.tracks.table.read(["broken"])
    record = store.tracks.get("broken")
    record.trail.point = ["noon"]
    write = Write("broken", stored[:STAMP_BYTES], pack_device_state(record), 9e9)
    assert store.tracks.table.commit([write], 0) == [True]
    for device in ("a", "broken", "b"):
        client.send("scan", device, {"t": 2e9, "rssi": office_scan()})
    assert {answer["device"] for answer in client.wait("location", 3)[1:]} == {"a", "b"}
    assert worker.dropped("error") == 1


def test_it_waits_for_a_model_then_follows_pushes_and_rollbacks(stack, client, caplog):
    first, second = office_model(), office_model("knn:k=2")

    def serves(model):
        wait_until(lambda: worker.ready and client.ask("cart")["model"] == model.id)

    caplog.set_level(logging.INFO)
    with RunningWorker(stack) as worker, open_store(stack.store) as store:
        client.send("scan", "cart", {"t": 1, "rssi": office_scan()})
        wait_until(lambda: worker.dropped("no_model"))
        assert worker.problem == "waiting for a model"
        assert "waiting for a model" in caplog.text
        store.models.push(first)
        serves(first)
        store.models.push(second)
        serves(second)
        store.models.rollback()
        serves(first)
    assert all(answer["speed"] is not None for answer in client.got("location")[1:])  # one track


def test_a_damaged_model_leaves_the_one_before_it_serving(stack, store, client):
    damaged = office_model("knn:k=2")
    store.models.push(damaged)
    store.kv.write({(FILES, damaged.id): damaged.to_bytes()[:-99]})
    with RunningWorker(stack):
        assert client.ask("cart")["model"] == office_model().id


def test_a_change_of_site_is_picked_up_live(worker, client, store):
    assert client.ask("cart")["lat"] is None
    store.site.put(Site(earth=Earth(lat=48, lon=11)))
    assert wait_until(lambda: client.ask("cart")["lat"]) == pytest.approx(48, abs=1e-3)


def test_a_devices_own_prior_applies_live(stack, store, client):
    model = office_model("kernel:sigma=12")
    store.models.push(model)
    room = Locator(model).step([office_scan()], [0], [None])[0][0].room
    store.priors.put({"cart": Prior(rooms=[RoomWeight(room=room, weight=0)])})
    with RunningWorker(stack):
        assert client.ask("other")["room"] == room != client.ask("cart")["room"]


def test_one_worker_serves_sites_apart(stack, store, client):
    with open_store(stack.store, "annex") as annex:
        annex.models.push(office_model("knn:k=2"))
    with RunningWorker(stack, ["default", "annex"]), Client(stack.broker, "annex") as other:
        here, there = client.ask("cart", t=9), other.ask("cart", t=1)
    assert (here["model"], there["model"]) == (office_model().id, office_model("knn:k=2").id)
    assert not there["late"]


def test_a_retained_scan_is_not_taken_for_a_fresh_one(stack, store, client):
    client.send("scan", "old", {"t": 1, "rssi": office_scan()}, retain=True)
    client.connection.flush()
    with RunningWorker(stack):
        client.ask("cart")
    assert not client.got("location", "old")


def test_survey_scans_are_acknowledged_once_stored(worker, client, store):
    frame = {"id": "s1", "t": 1, "rssi": {"a": -50}}
    client.send("survey", "cart", frame | {"room": "lab"})
    client.send("survey", "cart", frame | {"room": "lab"})
    assert client.wait("ack", 2) == [{"v": 1, "id": "s1"}] * 2
    client.send("survey", "cart", frame | {"id": "s2"})
    assert "a place needs" in client.wait("ack", 3)[2]["error"]
    assert [scan.frame.id for scan in store.surveys.scans()] == ["s1"]


def test_only_enrolled_devices_are_merged_and_tracked(stack, store, client):
    store.models.push(office_model(kind="heard"))
    store.enrolment.add([("badge", "02:00:00:bb:00:02")])
    levels = office_scan()
    with RunningWorker(stack):
        for receiver, level in levels.items():
            client.send("heard", receiver, {"t": 5, "rssi": {"020000BB0002": level, "x": -50}})
        wait_until(lambda: levels in [scan["rssi"] for scan in client.got("merged", "badge")])
        assert client.wait("location", 1)[0]["model"] == office_model(kind="heard").id
    assert list(dict(store.tracks.all())) == ["badge"]


def test_a_batch_is_freed_without_the_cycle_collector(worker, client):
    """A worker runs the collector rarely, so a cycle would keep hundreds of batches in memory."""
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        for n in range(3):
            client.ask("cart", t=n)
        gc.collect()
        assert not [each for each in gc.garbage if isinstance(each, Scanned)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
