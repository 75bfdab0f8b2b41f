"""Rooms that are known by the receivers in them."""

import time
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.no_survey import measure, tracked
from radiofix_agent.bridge.relay import Relay
from radiofix_estimator.model import Model
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.training.fitting import fit
from radiofix_estimator.training.receiver_rooms import with_receiver_rooms, without_receiver_rooms
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.groups import Description
from radiofix_schemas.messages import EnrolledDevice
from radiofix_site.devices.enrolment import enrol, follow_source
from radiofix_site.devices.forget import forget
from radiofix_site.modelling.fitting import refit
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.modelling.receiver_rooms import follow_receiver_rooms
from radiofix_site.modelling.replacing import replace_transmitters
from radiofix_site.modelling.surveys import import_survey
from radiofix_store import open_store
from radiofix_store.tables.receiver_rooms import ReceiverRoom
from tests.support.fixtures import Stack
from tests.support.house import ROOMS, hits, house
from tests.support.live import Client, RunningWorker
from tests.support.processes import run_radiofix
from tests.support.receivers import espresense
from tests.support.waiting import wait_until

OWN_NAMES = {room: room for room in ROOMS}
TAG, OTHER = "02:00:00:00:00:01", "02:00:00:00:00:02"


@pytest.fixture
def store(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as opened:
        yield opened


def follow(store):
    follow_receiver_rooms(store, ActiveModels(store).get("heard"))
    return ActiveModels(store).get("heard")


def test_a_real_house_has_rooms_at_once_and_a_survey_of_one_spoils_no_other(shared):
    assert min(measure(shared / "data/room-sets/house").values()) >= 0.96


def test_a_survey_adds_a_room_that_has_no_receiver(shared):
    found = measure(shared / "data/room-sets/house-3")
    assert found["stairs"] > found[None] + 0.05


@pytest.mark.parametrize("surveyed", [0, 2])
def test_the_model_opens_again_and_gives_back_its_survey(surveyed):
    survey = house(0)
    own = fit(survey.take(np.isin(survey.room, ROOMS[:2])), kind="heard") if surveyed else None
    model = Model.from_bytes(with_receiver_rooms(own, OWN_NAMES).to_bytes())
    assert hits(model, house(1)) > 0.55
    back = without_receiver_rooms(model)
    assert (back and back.id) == (own and own.id)


def test_one_receiver_is_one_room():
    scans = replace(house(0, each=3), time=np.arange(18.0))
    fixes = Locator(with_receiver_rooms(None, {"lounge": "Lounge"})).locate(scans, "track")
    assert {fix.room for fix in fixes} == {"Lounge"}


def test_nodes_that_are_not_named_after_their_rooms_add_none_to_a_survey():
    surveyed = fit(house(0), kind="heard")
    for odd in (ROOMS, ROOMS[:1]):
        rooms = OWN_NAMES | {name: f"node {name}" for name in odd}
        assert with_receiver_rooms(surveyed, rooms, named=ROOMS).rooms == surveyed.rooms
        assert with_receiver_rooms(surveyed, rooms, reported=ROOMS).rooms == surveyed.rooms


def test_rooms_keep_their_floor_and_their_accuracy_when_a_survey_names_a_floor():
    survey, scans = house(0), replace(house(1), time=np.arange(600.0))
    study = survey.take(survey.room == "study")
    plain, floored = (
        with_receiver_rooms(fit(one, kind="heard"), OWN_NAMES)
        for one in (study, replace(study, floor=np.full(len(study), "1", object)))
    )
    assert set(floored.rooms) - set(plain.rooms) == {("1", "study")}
    assert tracked(floored, scans) == pytest.approx(tracked(plain, scans), abs=0.02)


def test_one_position_does_not_replace_the_rooms_and_a_new_receiver_takes_the_old_ones(store):
    store.receiver_rooms.note({name: ReceiverRoom(name, "area") for name in ROOMS})
    enrol(store, [("keys", TAG)])
    follow(store)
    study = house(0).take(np.arange(200, 230))
    import_survey(store, replace(study, xy=np.ones((30, 2))), "heard")
    assert not refit(store).active
    replace_transmitters(store, [("nook", "new")], None)
    model = follow(store)
    assert (sorted(model.unsurveyed_rooms), "nook" in model.transmitters) == (sorted(ROOMS), False)


def test_a_site_follows_its_receivers_through_a_survey_and_a_rollback(store):
    store.receiver_rooms.note({name: ReceiverRoom(name, "name") for name in ROOMS})
    assert follow(store) is None
    enrol(store, [("keys", TAG)])
    assert sorted(follow(store).unsurveyed_rooms) == sorted(ROOMS)
    survey = house(0)
    import_survey(store, survey.take(survey.room == "study"), "heard")
    assert refit(store).active
    store.receiver_rooms.put("porch", "Garden")
    store.receiver_rooms.put("nook", None)
    assert follow(store).unsurveyed_rooms == ["Garden", "attic", "lounge", "pantry"]
    assert len(store.models.all()) == 2
    store.models.rollback()
    assert follow(store).unsurveyed_rooms == ["Garden", "attic", "lounge", "pantry", "study"]


def test_the_names_of_nodes_leave_a_surveyed_site_alone(store):
    survey = house(0)
    store.models.push(model := fit(survey.take(survey.room != "nook"), kind="heard"))
    store.receiver_rooms.note({name: ReceiverRoom(name, "name") for name in ROOMS})
    assert follow(store).id == model.id
    store.receiver_rooms.put("nook", "Nook")
    assert follow(store).unsurveyed_rooms == ["Nook"]


def test_a_source_changes_only_the_devices_that_it_enrolled(store):
    enrol(store, [("keys", TAG)], {"keys": Description("asset")})
    assert follow_source(store, "home", [EnrolledDevice(name="keys", id=OTHER)]) == ["keys"]
    listed = [EnrolledDevice(name="other", id=TAG), EnrolledDevice(name="watch", id=OTHER)]
    follow_source(store, "home", listed)
    assert store.enrolment.names() == {TAG: "keys", OTHER: "watch"}
    follow_source(store, "home", [EnrolledDevice(name="bag", id=OTHER, kind="asset")])
    assert store.enrolment.names() == {TAG: "keys", OTHER: "bag"}
    assert store.device_facts.assets() == {"keys", "bag"}
    enrol(store, [("bag", OTHER)])
    with pytest.raises(RadiofixError, match="change it there"):
        enrol(store, [("bag", OTHER)], {"bag": Description("person")})
    follow_source(store, "home", [])
    assert store.enrolment.names() == {TAG: "keys"}
    forget(store, "bag")
    assert "bag" not in store.device_facts.all()


def test_espresense_nodes_give_rooms_by_their_names_until_one_is_set(mosquitto, redis):
    stack = Stack(mosquitto.url, redis.url)
    run_radiofix("device", "add", "keys", TAG, "--kind", "asset", "--store", stack.store)
    with Client(stack.broker) as client, RunningWorker(stack):
        relay = Relay("default", client.connection.publish)

        def is_in(room):
            for node, rssi in (("living_room", -58), ("hall", -80)):
                relay.take(espresense(TAG, rssi + time.time() % 1, node))
            relay.flush(time.time())
            time.sleep(0.3)
            return [state["room"] for state in client.got("state", "keys")][-1:] == [room]

        wait_until(lambda: is_in("Living room"))
        run_radiofix("receiver", "set", "living_room", "--room", "Den", "--store", stack.store)
        wait_until(lambda: is_in("Den"))
    listed = run_radiofix("receiver", "list", "--store", stack.store).stdout
    assert listed.split() == ["receiver,room,from", "hall,Hall,name", "living_room,Den,set"]
