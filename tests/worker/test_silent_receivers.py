"""Silence from a receiver is not distance from it. The house is simulated, and time is virtual."""

import functools
import random

import numpy as np
import pytest

from radiofix_estimator.core import Scans
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.training.fitting import fit
from radiofix_estimator.training.receiver_rooms import with_receiver_rooms
from radiofix_store import open_store
from radiofix_worker.services.home_assistant.entities import device_entities
from tests.support.nodes import Nodes
from tests.support.stored import NOON

# By room, the mean RSSI at each room's node.
LEVELS = {
    "den": {"den": -65, "hall": -81, "loft": -87},
    "hall": {"den": -80, "hall": -67, "loft": -86},
    "loft": {"den": -88, "hall": -86, "loft": -64},
    "garden": {"den": -89, "hall": -88, "loft": -90},
    "street": {},
}
ROOMS = ("den", "hall", "loft")


def heard(room, second, weaker=0, spread=4):
    noise = random.Random(f"{room} {second}")
    rssi = {node: mean - weaker + noise.gauss(0, spread) for node, mean in LEVELS[room].items()}
    return {node: value for node, value in rssi.items() if value > -100}


def route(*stays):
    """A tag that is in each room from a second on."""
    return lambda second: heard([room for since, room in stays if since <= second][-1], second)


def resting(room):
    return route((0, room))


@functools.cache
def house(*, surveyed=False, nodes=ROOMS):
    if not surveyed:
        return with_receiver_rooms(None, {node: node for node in nodes})
    scans = [heard(room, -n) for room in ROOMS for n in range(60)]
    return fit(Scans.from_readings(scans, room=np.repeat(ROOMS, 60)), kind="heard")


@pytest.fixture
def site(tmp_path):
    with open_store(f"sqlite:///{tmp_path / 'store.db'}") as store:
        yield lambda model=None, **options: Nodes(store, model or house(), **options)


@pytest.mark.parametrize("surveyed", [False, True])
def test_a_tag_that_wakes_passes_through_no_other_room(site, surveyed):
    tags = {room: route((0, room), (20, "street"), (80, room)) for room in ROOMS}
    nodes = site(house(surveyed=surveyed), tags=tags)
    nodes.play(95)
    for room in ROOMS:
        assert set(nodes.rooms[room]) <= {room, None}
        assert set(nodes.rooms[room][15:]) == {room}
    awake = [one for one in nodes.answers if one["t"] > nodes.answers[0]["t"] + 70]
    assert all(one["scan"]["room"] == one["device"] for one in awake)


def test_a_tag_that_wakes_in_another_room_is_found_there(site):
    nodes = site(tags={"tag": route((0, "den"), (20, "street"), (80, "loft"))})
    nodes.play(95)
    assert nodes.rooms["tag"][-1] == "loft"
    assert "hall" not in nodes.rooms["tag"]


@pytest.mark.parametrize(("strangers", "named"), [(1, {"den"}), (0, set())])
def test_a_deaf_node_is_named_and_its_tag_keeps_its_room(site, strangers, named):
    nodes = site(tags={"tag": resting("den")}, strangers=strangers, workers=2)
    nodes.play(60)
    nodes.delivered["den"] = 0
    nodes.play(150)
    assert set(nodes.rooms["tag"][15:]) == {"den"}
    assert [worker.deliveries.deaf for worker in nodes.workers] == [named, named]
    nodes.delivered["den"] = 1
    nodes.play(25)
    assert not nodes.deaf


def test_a_dead_node_with_a_retained_online_is_named_and_its_tag_is_not_next_door(site):
    nodes = site(tags={"tag": resting("den")})
    nodes.delivered["den"] = 0
    nodes.play(130)
    assert nodes.deaf == {"den"}
    assert set(nodes.rooms["tag"]) == {None}


def test_a_node_that_delivers_a_tenth_is_deaf_also_after_a_restart(site):
    nodes = site(strangers=10)
    nodes.play(60)
    nodes.delivered["den"] = 0.1
    nodes.play(150)
    assert nodes.deaf == {"den"}
    nodes.restart()
    nodes.play(30)
    assert nodes.deaf == {"den"}


def test_a_node_that_was_offline_is_not_deaf_when_it_comes_back(site):
    nodes = site()
    nodes.play(60)
    nodes.delivered["den"] = 0
    nodes.will("den", "offline")
    nodes.play(200)
    nodes.delivered["den"] = 1
    nodes.will("den", "online")
    for _ in range(10):
        nodes.play(1)
        assert not nodes.deaf


@pytest.mark.parametrize("strangers", [0, 2])
def test_when_a_household_leaves_with_all_its_devices_no_node_is_deaf(site, strangers):
    nodes = site(tags={"tag": route((0, "hall"), (60, "street"))}, strangers=strangers)
    nodes.play(60)
    nodes.strangers = dict.fromkeys(ROOMS, 0)
    nodes.play(190)
    assert (nodes.deaf, nodes.rooms["tag"][-1]) == (set(), "away")


def test_a_node_whose_surroundings_can_be_empty_is_taken_for_deaf_only_once(site):
    nodes, named = site(), []
    for _ in range(2):
        nodes.strangers["loft"] = 1
        nodes.play(60)
        nodes.strangers["loft"] = 0
        nodes.play(620)
        named.append(nodes.deaf)
    assert named == [{"loft"}, set()]


def test_a_tag_that_only_a_deaf_node_heard_is_unknown_and_not_away(site):
    nodes = site(tags={"tag": lambda second: {"den": heard("den", second)["den"]}})
    nodes.play(60)
    nodes.story()
    nodes.delivered["den"] = 0
    nodes.play(300)
    assert nodes.presence("tag") == "unknown"
    assert "away" not in nodes.story()


@pytest.mark.parametrize("surveyed", [False, True])
def test_while_a_node_is_offline_tags_keep_their_rooms_and_are_followed_to_others(site, surveyed):
    tags = {
        "stays": resting("den"),
        "next-door": resting("hall"),
        "leaves": route((0, "den"), (90, "hall")),
        "enters": route((0, "hall"), (90, "den")),
    }
    nodes = site(house(surveyed=surveyed), tags=tags)
    nodes.play(30)
    nodes.delivered["den"] = 0
    nodes.play(22)
    nodes.will("den", "offline")
    nodes.play(88)
    assert set(nodes.rooms["stays"][15:]) == {"den"}
    assert set(nodes.rooms["next-door"][15:]) == {"hall"}
    assert set(nodes.rooms["leaves"][120:]) == {"hall"}
    assert set(nodes.rooms["enters"][120:]) == {None}


def test_faint_receivers_keep_a_tag_home_while_its_own_is_offline(site):
    nodes = site(tags={"tag": lambda second: {"den": -65 - second % 3, "hall": -94 - second % 3}})
    nodes.play(30)
    nodes.delivered["den"] = 0
    nodes.will("den", "offline")
    nodes.play(220)
    assert set(nodes.rooms["tag"][15:]) == {"den"}


@pytest.mark.parametrize("interval", [15, 30, 60])
def test_nodes_that_report_seldom_and_in_turns_move_no_tag(site, interval):
    nodes = site(tags={"tag": resting("den")}, interval=interval)
    nodes.play(300)
    assert (set(nodes.rooms["tag"][15:]), nodes.deaf) == ({"den"}, set())


@pytest.mark.parametrize(("nodes", "place"), [(("den",), "loft"), (ROOMS, "garden")])
def test_a_tag_that_is_heard_too_faintly_is_at_home_and_in_no_room(site, nodes, place):
    tag = route((0, "den"), (30, place), (150, "den"))
    played = site(house(nodes=nodes), tags={"tag": tag})
    played.play(150)
    state, location = played.states["tag"][-1], played.answers[-1]
    assert (state.presence, state.room, state.zones) == ("present", None, [])
    assert location["room"] is None
    assert sum(one["p"] for one in location["rooms"]) < 0.5
    shown = {
        t.split("/")[-2]: text
        for t, text in device_entities("default", state.device, state).items()
    }
    assert (shown["room"], shown["presence"]) == ("None", "home")
    played.play(30)
    assert played.story() == ["present", ("entered", "den"), ("left", "den"), ("entered", "den")]
    played.wait(200)
    assert [zone for zone, _, _ in played.stays("tag")] == ["den", "den"]


@pytest.mark.parametrize("surveyed", [False, True])
def test_a_phone_that_goes_into_a_pocket_keeps_its_rooms(site, surveyed):
    def phone(second):
        return heard("den" if second < 120 else "loft", second, weaker=15 * (second > 30))

    nodes = site(house(surveyed=surveyed), tags={"phone": phone})
    nodes.play(180)
    assert set(nodes.rooms["phone"][15:120]) == {"den"}
    assert set(nodes.rooms["phone"][150:]) == {"loft"}


def wake(timeline, seconds):
    for second in range(0, seconds, 5):
        timeline.hear(heard("den", timeline.now + second))
        timeline.wait(5)


def test_a_sleepers_silence_is_learnt_and_it_still_goes_away(site):
    nodes, aways = site(), []
    for awake in (60, 15, 15, 15, 15):
        wake(nodes, awake)
        nodes.wait(300 - awake)
        aways.append("away" in nodes.story())
    assert aways == [True, True, False, False, False]
    nodes.wait(450)
    assert nodes.presence("tag") == "away"
    assert len(nodes.stays("tag")) == 3


def test_absences_are_not_learnt_as_sleep(site):
    nodes = site()
    for _ in range(3):
        wake(nodes, 150)
        nodes.wait(190)
        assert nodes.presence("tag") == "away"
        nodes.wait(400)


def test_a_device_that_stays_awake_is_no_longer_taken_to_sleep(timeline):
    for awake, silence in ((20, 400), (20, 400), (20, 400), (1_900, 0)):
        for _ in range(awake // 4):
            timeline.fix("Lab")
            timeline.wait(4)
        timeline.wait(silence)
    assert timeline.story().count("away") == 2
    timeline.wait(40)
    assert timeline.presence("cart") == "away"


@pytest.mark.parametrize(("strangers", "presence"), [(1, "present"), (0, "away")])
def test_a_steady_rssi_is_believed_while_its_receivers_others_vary(site, strangers, presence):
    nodes = site(tags={"tag": lambda _: {"den": -52}}, strangers=strangers, workers=2)
    nodes.play(260)
    assert nodes.presence("tag") == presence
    assert (("left", "den") in nodes.story()) == (presence == "away")


def test_a_value_that_is_left_behind_when_other_nodes_lose_a_tag_is_still_frozen(site):
    nodes = site(tags={"tag": lambda second: heard("den", second) if second < 30 else {"den": -52}})
    nodes.play(290)
    assert nodes.presence("tag") == "away"


def test_a_step_back_of_the_clock_makes_no_node_deaf(site):
    nodes = site()
    nodes.play(60)
    ahead = nodes.store.health.deliveries()["den"]._replace(t=NOON + 400)
    nodes.store.health.note_receivers({}, {"den": ahead})
    nodes.play(500)
    assert not nodes.deaf


@pytest.mark.parametrize("mode", ["track", "smooth"])
def test_a_recording_is_tracked_as_it_is_live_and_empty_scans_keep_a_room_for_a_minute(mode):
    places = ["den"] * 10 + ["street"] * 20 + ["garden"] * 30 + ["loft"] * 10
    readings = [heard(place, second, spread=2) for second, place in enumerate(places)]
    locator, live, tracks = Locator(house()), [], [None]
    for rssi in readings:
        (fix,), tracks = locator.step([rssi], [5.0], tracks)
        live.append(fix.room)
    fixes = locator.locate(Scans.from_readings(readings, time=5.0 * np.arange(70)), mode)
    rooms = [fix.room for fix in fixes]
    assert (rooms[:30], rooms[55], rooms[-1]) == (["den"] * 22 + [None] * 8, None, "loft")
    assert mode == "smooth" or rooms == live
