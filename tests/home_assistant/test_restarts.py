"""Automations through restarts, a backup and an upgrade, in a real Home Assistant."""

import itertools
import json
import subprocess
from collections import Counter

import pytest

from tests.support.home_assistant import (
    HEALTH,
    KITCHEN,
    PROXIES,
    RESIDENT,
    ROOM,
    ROOT,
    TAG,
    Home,
    in_area,
)
from tests.support.mqtt import Probe
from tests.support.waiting import wait_until

RELEASE = "52bc400"
PERSON, TRACKER = "person.resident", "device_tracker.phone"


def automation(name, **trigger):
    return {"alias": name, "triggers": [trigger], "actions": []}


AUTOMATIONS = [
    {
        "alias": "blueprint",
        "use_blueprint": {
            "path": "radiofix/someone_enters_a_room.yaml",
            "input": {"room": KITCHEN, "actions": []},
        },
    },
    *(
        automation(f"{entity} {to}", trigger="state", entity_id=entity, to=to)
        for entity, to in [
            *itertools.product((PERSON, TRACKER), ("home", "not_home")),
            *itertools.product([ROOM], ("Kitchen", "not_home")),
            *itertools.product((KITCHEN, "binary_sensor.phone_presence"), ("on", "off")),
            *itertools.product(["zone.home"], "01"),
        ]
    ),
    *(
        automation(f"zone {event}", trigger="zone", entity_id=PERSON, zone="zone.home", event=event)
        for event in ("enter", "leave")
    ),
    *(
        automation(name, trigger=name, target={"entity_id": PERSON}, options={"zone": "zone.home"})
        for name in ("zone.entered", "zone.left")
    ),
    automation("health", trigger="state", entity_id=HEALTH, to=None),
]
LEAVING = [
    *(f"{entity} not_home" for entity in (PERSON, TRACKER, ROOM)),
    *(f"{KITCHEN} off", "binary_sensor.phone_presence off", "zone.home 0"),
    *("zone leave", "zone.left"),
]
ARRIVING = [
    *(f"{PERSON} home", f"{TRACKER} home", f"{ROOM} Kitchen", "blueprint"),
    *(f"{KITCHEN} on", "binary_sensor.phone_presence on", "zone.home 1"),
    *("zone enter", "zone.entered"),
]


def _steps(home, locations, *, crash):
    """How to stop and to start each part."""

    def end(part):
        return lambda: part().kill() if crash else part().stop()

    def start_core():
        home.start_core()
        if proxies:
            home.call("plug_in", PROXIES)

    def unplug():
        nonlocal proxies
        proxies = False
        if home.core.running:
            home.call("unplug")

    def plug_in():
        """The tag's own proxy is the last to connect."""
        nonlocal proxies
        proxies = True
        if home.core.running and not crash:
            home.call("plug_in", {at: area for at, area in PROXIES.items() if area != "Kitchen"})
            _wait_for_more(locations, 6)
        if home.core.running:
            home.call("plug_in", PROXIES)

    def start_addon():
        home.start_addon()
        home.addon.wait_for("is running|waiting")

    proxies = True
    return {
        "core": (end(lambda: home.core), start_core),
        "broker": (end(lambda: home.broker), home.broker.start),
        "addon": (end(lambda: home.addon), start_addon),
        "proxies": (unplug, plug_in),
    }


def _wait_for_more(probe, count):
    enough = len(probe.heard) + count
    wait_until(lambda: len(probe.heard) >= enough, f"{count} more messages")


@pytest.mark.timeout(400)
@pytest.mark.parametrize(
    "outages",
    [
        [("addon", "addon"), ("broker", "broker"), ("core proxies", "core proxies")],
        [
            ("core addon broker", "broker addon core"),
            ("crash proxies addon broker core", "addon core broker proxies"),
        ],
    ],
    ids=["each", "all"],
)
def test_no_restart_fires_an_automation(mosquitto, tmp_path, outages):
    with (
        Home(mosquitto, tmp_path, person=RESIDENT, automation=AUTOMATIONS) as home,
        Probe(mosquitto.url, "radiofix/default/location/phone") as locations,
        Probe(mosquitto.url, "radiofix/default/home-assistant/view") as views,
    ):
        before = _settle_in_the_kitchen(home)
        for down, up in outages:
            steps = _steps(home, locations, crash="crash" in down)
            for name in down.removeprefix("crash ").split():
                steps[name][0]()
            views.heard.clear()
            for name in up.split():
                steps[name][1]()
            wait_until(lambda: any(b'"present"' in one.payload for one in list(views.heard)))
            _wait_for_more(locations, 3)  # in which a late automation would fire
            home.call("settle")
            assert home.call("diagnostics")["seconds_since_worker"] <= 10
            assert home.fired == before, (down, home.logs)
            assert (home.state(ROOM), home.state(PERSON)) == ("Kitchen", "home")


def test_a_backup_fires_nothing_leaving_and_arriving_once_and_a_long_outage_shows(
    mosquitto, tmp_path
):
    with Home(mosquitto, tmp_path, person=RESIDENT, automation=AUTOMATIONS) as home:
        before, radios = Counter(_settle_in_the_kitchen(home)), home.radios
        home.supervisor.back_up(tmp_path / "data", lambda: home.call("settle"))
        assert (home.addon.running, Counter(home.fired)) == (True, before)
        with home.store() as store:
            store.site_settings.change({"away-seconds": 4})
        home.radios = lambda: [("D2:11:22:33:44:55", in_area("Bedroom"))]
        home.expect(PERSON, "not_home")
        home.call("settle")
        assert Counter(home.fired) - before == Counter(LEAVING)
        home.radios = radios
        home.expect(PERSON, "home")
        home.expect(KITCHEN, "on")
        home.call("settle")
        assert Counter(home.fired) - before == Counter(LEAVING + ARRIVING)

        home.addon.stop()
        home.call("set_constant", "site", "HOLD_SECONDS", 2)
        for entity in ROOM, TRACKER, KITCHEN:
            home.expect(entity, "unavailable")
        home.expect(HEALTH, "on")
        assert [*home.call("repairs")] == ["no_worker"]
        home.core.stop()
        home.start_core()
        assert (home.state(ROOM), home.state(HEALTH)) == ("unavailable", "on")
        assert "does not answer" in home.call("act", "forget", ROOM, {})
        home.call("plug_in", PROXIES)
        home.start_addon()
        home.expect(ROOM, "Kitchen")
        home.expect(HEALTH, "off")
        assert home.complaints == []


def _settle_in_the_kitchen(home):
    home.radios = lambda: [(TAG, in_area("Kitchen"))]
    home.call("fill_in", {"id": TAG, "name": "phone"})
    wait_until(lambda: {"zone enter", f"{KITCHEN} on"} <= set(home.fired), lambda: home.logs)
    home.call("settle")
    states = home.call("states")
    assert {states[one][0] for one in states if one.startswith("automation.")} == {"on"}
    return home.fired


@pytest.fixture
def release(tmp_path):
    archive = subprocess.run(
        ["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=False
    )
    if archive.returncode:
        pytest.skip(f"this checkout has no commit {RELEASE}")
    (tmp_path / "release").mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path / "release", check=True)
    return tmp_path / "release"


@pytest.mark.timeout(400)
@pytest.mark.parametrize("first", ["add-on", "integration"])
def test_an_upgrade_keeps_every_entity_and_device(mosquitto, tmp_path, release, first):
    with Home(mosquitto, tmp_path, release) as home, Probe(mosquitto.url) as probe:
        home.radios = lambda: [(TAG, in_area("Kitchen"))]
        home.call("fill_in", {"id": TAG, "name": "phone"})
        home.expect(KITCHEN, "on")
        wait_until(lambda: len(home.call("registered")) == 7, "discovery of the other entities")
        home.call("customise", ROOM, "sensor.where", False)
        home.call("customise", *["binary_sensor.stairs_occupancy"] * 2, True)
        before, devices = home.call("registered"), home.call("devices")
        assert [one[0] for one in before.values()] == ["mqtt"] * 7

        def upgrade_addon():
            home.addon.stop()
            home.expect(KITCHEN, "unavailable")
            home.release = None
            home.start_addon()

        def upgrade_integration():
            home.core.stop()
            home.install(ROOT)
            home.start_core()
            home.call("plug_in", PROXIES)

        order = [upgrade_addon, upgrade_integration]
        for upgrade in order if first == "add-on" else order[::-1]:
            upgrade()
            home.expect(KITCHEN, "on")  # by discovery, until both are new
        wait_until(lambda: home.call("registered").get(HEALTH, [None])[0] == "radiofix")
        home.radios = lambda: [(TAG, in_area("Bedroom"))]
        home.expect("sensor.where", "Bedroom")
        after = home.call("registered")
        assert after.pop(HEALTH)
        assert after == {entity: ["radiofix", *rest] for entity, (_, *rest) in before.items()}
        names = sorted([*(name for _, name in devices), "radiofix"])
        assert home.call("devices") == [["radiofix", name] for name in names]
        assert home.complaints == []
        with Probe(
            mosquitto.url, "homeassistant/+/+/+/config", "radiofix/+/home-assistant/#"
        ) as left:
            probe.send("radiofix/default/home-assistant/end", "end")
            wait_until(lambda: "end" in left.latest.values())
            retained = {one.topic.rpartition("/")[2] for one in left.heard if one.retain}
        assert retained == {"availability"}


def test_with_no_integration_discovery_believes_no_online_that_a_power_cut_left(
    mosquitto, tmp_path
):
    """Its room's sensor also keeps the entity id that the first release gave it."""
    entity = "binary_sensor.radiofix_default_kitchen"
    released = {
        "name": "Kitchen",
        "state_topic": "radiofix/default/home-assistant/zone/__Kitchen_occupancy",
        "unique_id": "radiofix_default____Kitchen_occupancy",
        "device": {"identifiers": ["radiofix_default"], "name": "radiofix default"},
    }
    with Home(mosquitto, tmp_path) as home, Probe(mosquitto.url) as probe:
        with home.store() as store:
            store.enrolment.add([("phone", TAG)])
            store.receiver_rooms.put("node", "Kitchen")
        topic = "homeassistant/binary_sensor/radiofix_default/__Kitchen_occupancy/config"
        wait_until(lambda: probe.send(topic, json.dumps(released)) or home.state(entity))
        home.expect(ROOM, "unknown")
        assert home.state(KITCHEN) is None
        home.addon.stop()
        home.core.stop()
        probe.send("radiofix/default/home-assistant/availability", "online", retain=True)
        with Probe(mosquitto.url, "homeassistant/status") as status:
            home.start_core()
            wait_until(
                lambda: any(one.payload == b"online" for one in status.heard),
                "the birth message, which follows discovery",
            )
        home.call("settle")
        assert (home.state(entity), home.state(ROOM)) == ("unavailable", "unavailable")
        assert home.call("area", entity) == "kitchen"
