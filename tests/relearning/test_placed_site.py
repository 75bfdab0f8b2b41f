"""A site whose radios are placed on its plan: its model starts, follows and improves by itself."""

import json
import math
import time
from types import SimpleNamespace

import numpy as np
import pytest

from radiofix_estimator.model.summary import given_positions
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.site import Site
from radiofix_site.devices.enrolment import enrol
from radiofix_site.devices.forget import erase
from radiofix_site.health.checker import Checker
from radiofix_site.health.parts import read_parts
from radiofix_site.modelling.fitting import refit
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.modelling.positions import follow_positions
from radiofix_site.modelling.receiver_rooms import follow_receiver_rooms
from radiofix_site.modelling.relearning import relearn_site
from radiofix_site.modelling.replacing import replace_transmitters
from radiofix_site.modelling.survey_advice import advise
from radiofix_site.modelling.surveys import import_survey
from radiofix_site.plans.description import save_site
from radiofix_site.plans.renaming import rename_floor, rename_room
from radiofix_site.restoring import restore
from radiofix_store import open_store
from radiofix_store.backup.file import write_backup
from radiofix_store.tables.receiver_rooms import ReceiverRoom
from radiofix_worker.device.steps import Step
from radiofix_worker.pipeline.run_sampling import RunSampler
from radiofix_worker.pipeline.snapshot import SiteSnapshot
from tests.relearning.test_calibration import RADIO, SITE, first, scored
from tests.support import placed
from tests.support.fixtures import Stack
from tests.support.live import Client, RunningWorker
from tests.support.placed import tracked
from tests.support.waiting import wait_until

IDS, TAG = [one.id for one in RADIO.transmitters], "02:00:00:00:00:01"


@pytest.fixture
def store(store_url):
    with open_store(store_url) as opened:
        save_site(opened, SITE, {})
        enrol(opened, [("tag", TAG)])
        opened.receiver_rooms.note({name: ReceiverRoom(name, "name") for name in IDS})
        yield opened


def follow(store):
    follow_receiver_rooms(store, ActiveModels(store).get("heard"))
    return ActiveModels(store).get("heard")


def edit(store, change):
    """Apply a change to each floor's list of positions."""
    site = store.site.get().model_dump()
    for floor in site["floors"]:
        floor["transmitters"] = change(floor.get("transmitters", []))
    save_site(store, Site.model_validate(site), {})


def sample(store, scans, between=lambda: None):
    """Pass scans through a worker's sampler, a second at a time."""
    sampler = RunSampler(store, "heard", lambda: second)
    snapshot, second = SiteSnapshot(locators={"heard": Locator(follow(store))}), 0
    for second in range(-1, int(scans.time.max()) + 60):
        updates = []
        for row in np.flatnonzero(scans.time == second):
            step = Step("heard", scans.readings(row), 1.7e9 + second, 1.0, 0.0)
            at = {"floor": scans.floor[row], "x": scans.xy[row, 0], "y": scans.xy[row, 1]}
            answers = [(step, json.dumps(at).encode())]
            updates.append(SimpleNamespace(device=scans.device[row], answers=answers))
        sampler.offer(updates)
        if second == 20:
            between()
        sampler.store(snapshot)
    return store.relearning["heard"].runs


def calibrate(store):
    sample(store, placed.walks(RADIO, 1, each=90))
    outcome = relearn_site(store, "heard")
    assert outcome.update
    assert not outcome.misplaced
    return follow(store)


def test_it_starts_improves_and_survives_renaming_rollback_and_restore(store, tmp_path):
    first, learnt = follow(store), calibrate(store)
    assert tracked(learnt, scored())[0] < 0.9 * tracked(first, scored())[0]
    assert (first.floors, first.rooms) == (("1", "2"), ())  # drawn rooms, and not nodes' names

    rename_floor(store, "1", "Ground")
    rename_room(store, "2", "S2-1", "Den")
    assert (follow(store).id, follow(store).floors) == (learnt.id, ("Ground", "2"))
    write_backup(store, tmp_path / "site.backup")

    store.models.rollback("heard")
    assert follow(store).id == first.id
    assert relearn_site(store, "heard").held_back
    assert follow(store).id == first.id

    restore(store, tmp_path / "site.backup", replace=True)
    assert follow(store).id == learnt.id
    assert not store.relearning["heard"].runs.count()


def test_a_stop_joins_what_was_learnt_and_outlasts_a_moved_receiver(store):
    learnt = calibrate(store)
    stop = RADIO.scans([RADIO.building.position(12, 3, "1")], np.random.default_rng(0), 10)
    import_survey(store, stop, "heard")
    assert refit(store).active
    model = follow(store)
    assert (model.floors, model.summary["survey"]["places"]) == (("1", "2"), 1)
    assert tracked(model, scored())[0] < 1.03 * tracked(learnt, scored())[0]

    edit(store, lambda placed: [one | {"x": 9.0} if one["id"] == IDS[0] else one for one in placed])
    model = follow(store)
    assert given_positions(model)[IDS[0]] == (9.0, 3.0, "1")
    assert model.summary["survey"]["places"] == 1
    assert not store.relearning["heard"].runs.count()


def test_it_follows_receivers_that_are_replaced_and_removed_down_to_their_rooms(store):
    follow(store)
    replace_transmitters(store, [(IDS[1], "spare")])
    edit(store, lambda placed: [one for one in placed if one["id"] != IDS[0]])
    assert {*follow(store).transmitters} == {"spare", *IDS[2:]}
    edit(store, lambda _: [])
    assert len(follow(store).unsurveyed_rooms) == len(IDS)


def test_health_names_a_receiver_that_is_not_where_it_was_placed(store):
    edit(store, lambda placed: [one | {"x": 28} if one["id"] == IDS[0] else one for one in placed])
    sample(store, placed.walks(RADIO, 1, each=120))
    assert [*relearn_site(store, "heard").misplaced] == IDS[:1]
    found = Checker(store).check(ActiveModels(store).all(), None, time.time())
    assert IDS[0] in {one.code: one.cause for one in found}["radio_misplaced"]


def test_rooms_serve_until_most_receivers_are_placed(store):
    edit(store, lambda placed: placed[:2])
    assert follow(store).unsurveyed_rooms
    save_site(store, SITE, {})
    assert len(given_positions(follow(store))) == len(IDS)
    assert len(store.models.all()) == 1


def test_a_surveyed_model_is_never_displaced(store):
    survey = RADIO.survey(np.random.default_rng(0), spacing=6, repeats=1)
    store.models.push(model := fit(survey, "knn:k=3", kind="heard"))
    assert follow(store).id == model.id


def test_runs_are_nameless_leave_out_rest_and_go_with_forget(store):
    assert not sample(store, placed.at_rest(RADIO, each=60)).count()
    walks = placed.walks(RADIO, 1, each=25)
    assert not sample(store, walks, lambda: erase(store, ["walker1-0"])).count()
    runs = sample(store, walks)
    assert all(scans[0][0] == 0 and len(scans) <= 30 for _, scans in runs.all())
    assert runs.count()
    assert "walker" not in repr(runs.all())
    erase(store, ["walker1-0"])
    assert not runs.count()


def test_receivers_give_no_model_for_devices_that_scan(store):
    store.health.note_drops({"no_model"}, time.time())
    assert not follow_positions(store, "scan", None)


def test_a_pushed_model_of_positions_is_never_displaced(store):
    store.models.push(first())
    edit(store, lambda placed: placed[1:])
    assert follow(store).id == first().id


def test_the_next_stop_is_suggested_from_the_start_and_then_elsewhere(store):
    follow(store)
    x, y = advise(store, ActiveModels(store), "heard", "1").next
    assert 3 < x < 27
    assert 2 < y < 14
    stop = RADIO.scans([RADIO.building.position(x, y, "1")], np.random.default_rng(0), 5)
    import_survey(store, stop, "heard")
    assert math.dist(advise(store, ActiveModels(store), "heard", "1").next, (x, y)) > 5


def test_a_tag_that_waits_for_positions_is_not_taken_for_a_device_that_scans(mosquitto, store_url):
    with (
        open_store(store_url) as store,
        RunningWorker(Stack(mosquitto.url, store_url)) as worker,
        Client(mosquitto.url) as client,
    ):
        enrol(store, [("tag", TAG)])

        def is_dropped():
            client.send("heard", IDS[0], {"t": time.time(), "rssi": {TAG: -60}})
            return worker.dropped("no_model")

        wait_until(is_dropped, "a drop")
        assert not worker.metrics.dropping["default"]
        parts = read_parts(store, lambda _: {}, time.time())
        codes = {one.code for one in Checker(store).check({}, parts, time.time())}
    assert "no_tag_model" in codes
    assert "no_scan_model" not in codes


def test_a_running_site_locates_a_phone_once_access_points_are_placed(mosquitto, store_url):
    at = RADIO.building.position(12, 12, "2")
    frame = {"rssi": dict(zip(IDS, RADIO.mean_levels(at).round().tolist(), strict=True))}
    with (
        open_store(store_url) as store,
        RunningWorker(Stack(mosquitto.url, store_url)),
        Client(mosquitto.url) as client,
    ):
        save_site(store, SITE, {})

        def located():
            client.send("scan", "phone", frame | {"t": time.time()})
            return client.got("location")

        location = wait_until(located, "a location")[0]
    assert location["floor"] == "2"
    assert location["room"]
    assert np.hypot(location["x"] - at.x, location["y"] - at.y) < 5


def test_two_workers_calibrate_one_of_two_sites_across_a_restart(mosquitto, redis):
    stack = Stack(mosquitto.url, redis.url)
    walks, sites = placed.walks(RADIO, 1, each=120), ("default", "annex")

    def play(seconds, *workers):
        for second in seconds:
            for worker in workers:
                worker.skip(1)
            answers = len(client.got("location"))
            for row in (rows := np.flatnonzero(walks.time == second)):
                frame = {"t": workers[0].wall(), "rssi": walks.readings(row)}
                client.send("scan", walks.device[row], frame)
            client.wait("location", answers + len(rows))

    def has_model(client):
        client.send("scan", "probe", {"t": time.time(), "rssi": walks.readings(0)})
        return client.got("location")

    with (
        open_store(stack.store) as store,
        open_store(stack.store, "annex") as annex,
        Client(stack.broker) as client,
        Client(stack.broker, "annex") as other,
        RunningWorker(stack, sites) as staying,
    ):
        for one in (store, annex):
            save_site(one, SITE, {})
        with RunningWorker(stack, sites) as leaving:
            wait_until(lambda: has_model(client) and has_model(other), "both sites' models")
            start = store.models.active("scan")
            wait_until(lambda: staying.models and leaving.models, "both workers")
            play(range(60), staying, leaving)
        with RunningWorker(stack, sites) as restarted:
            restarted.skip(staying.offset)
            wait_until(lambda: restarted.models, "the new worker")
            play(range(60, 120), staying, restarted)

            def is_calibrated():
                for worker in (staying, restarted):
                    worker.skip(2)
                return store.models.active("scan") != start

            wait_until(is_calibrated, "a calibration")
        learnt = ActiveModels(store).get("scan")
        assert tracked(learnt, scored())[0] < 0.95 * tracked(first(), scored())[0]
        assert (len(annex.models.all()), annex.relearning["scan"].runs.count()) == (1, 0)
        assert store.relearning["scan"].runs.count()
        erase(store, ["walker1-0"])
        assert not store.relearning["scan"].runs.count()
