"""The integration, the add-on and the blueprint, in a real Home Assistant."""

import itertools
import json
import random

import msgpack
import pandas as pd
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from radiofix_schemas.identities import beacon_id, device_id
from tests.support.home_assistant import PROXIES, Home
from tests.support.mqtt import Probe
from tests.support.waiting import wait_until

TAG, STRANGER = "C2:00:00:00:00:01", "D2:11:22:33:44:55"
KEY = "00112233445566778899aabbccddeeff"
IBEACON = "0215" + "ab" * 16 + "00010002c5"
ROOM, KITCHEN = "sensor.phone_room", "binary_sensor.kitchen_occupancy"
AREAS = dict(zip(("livingroom", "kitchen", "stairs", "bedroom"), PROXIES.values(), strict=True))


def automation(name, **trigger):
    return {"alias": name, "triggers": [trigger], "actions": []}


AUTOMATIONS = [
    {
        "alias": "enters",
        "use_blueprint": {
            "path": "radiofix/someone_enters_a_room.yaml",
            "input": {"room": KITCHEN, "actions": []},
        },
    },
    *(
        automation(f"{entity} {new}", trigger="state", entity_id=entity, to=new, **{"from": old})
        for entity in (KITCHEN, "binary_sensor.phone_presence")
        for old, new in itertools.permutations(("on", "off"))
    ),
    automation("away", trigger="state", entity_id=[ROOM, "person.resident"], to="not_home"),
    *(
        automation(
            trigger,
            trigger=trigger,
            target={"entity_id": "person.resident"},
            options={"zone": "zone.home"},
        )
        for trigger in ("zone.entered", "zone.left")
    ),
]
RESIDENT = [{"id": "resident", "name": "Resident", "device_trackers": ["device_tracker.phone"]}]


def in_area(area):
    return {
        source: (-55 if own == area else -85) + random.randrange(-3, 4)
        for source, own in PROXIES.items()
    }


def private_address(number):
    """One that KEY resolves, as the Bluetooth Core specification makes them."""
    prand = bytes([0x40 + number, 0x12, 0x34])
    cipher = Cipher(algorithms.AES(bytes.fromhex(KEY)), modes.ECB()).encryptor()  # noqa: S305
    return (prand + cipher.update(bytes(13) + prand)[-3:]).hex(":").upper()


def offered(page):
    return [option["value"] for option in page["fields"][0]["selector"]["select"]["options"]]


def complaints(home):
    """Home Assistant's warnings and errors, but for the one that it gives of any custom part."""
    lines = home.core.stderr.splitlines()
    return [line for line in lines if "has not been tested" not in line] + home.call("repairs")


def test_from_the_form_to_the_rooms_of_a_real_house(mosquitto, shared, tmp_path):
    scans = pd.read_csv(shared / "data/room-sets/house/test.csv.gz")
    scans.columns = [*scans.columns[:3], *PROXIES]

    def replaying(room):
        rows = itertools.cycle(scans[scans.room == room][list(PROXIES)][:60].iterrows())
        return lambda: [(TAG, {k: round(v) for k, v in next(rows)[1].dropna().items()})]

    with Home(mosquitto, tmp_path, person=RESIDENT) as home:
        home.radios = replaying("kitchen")
        wait_until(lambda: offered(home.call("fill_in")) == [TAG.lower()])
        refused = home.call("fill_in", {"id": f"irk:{KEY}", "name": "a/b"})
        assert refused["errors"] == {"id": "bad_id", "name": "bad_name"}
        assert home.call("fill_in", {"id": TAG, "name": "phone"})["type"] == "create_entry"
        home.expect(ROOM, "Kitchen")
        home.expect(KITCHEN, "on")
        home.expect("zone.home", "1")
        assert home.call("area", KITCHEN) == "kitchen"
        kitchen = home.call("states")[KITCHEN][1]
        assert (kitchen["friendly_name"], kitchen["occupants"]) == ("Kitchen Occupancy", ["phone"])
        for room in ("stairs", "bedroom", "livingroom"):
            home.radios = replaying(room)
            home.expect(ROOM, AREAS[room])
        home.expect(KITCHEN, "off")
        home.expect("binary_sensor.radiofix_health", "off")
        assert home.call("states")["binary_sensor.radiofix_health"][1]["findings"] == []
        home.call("plug_in", {next(iter(PROXIES)): "Den"})
        home.expect(ROOM, "Den")
        assert complaints(home) == []


def test_a_phone_keeps_its_track_and_no_key_or_stranger_is_kept(mosquitto, tmp_path):
    addresses, beacon = [private_address(0)], beacon_id({0x004C: bytes.fromhex(IBEACON)}, {})
    with Probe(mosquitto.url, "#") as probe, Home(mosquitto, tmp_path) as home:
        home.call("add_key", "Phone", KEY)
        home.radios = lambda: [
            (addresses[-1], in_area("Kitchen")),
            (TAG, in_area("Stairs"), IBEACON),
            (STRANGER, in_area("Bedroom")),
        ]
        nearby = {device_id(f"irk:{KEY}"), beacon, STRANGER.lower()}
        wait_until(lambda: set(offered(home.call("fill_in"))) == nearby)
        home.call("fill_in", {"id": device_id(f"irk:{KEY}"), "name": "phone"})
        home.expect(ROOM, "Kitchen")
        home.call(
            "fill_in", {"next_step_id": "add"}, {"id": beacon, "name": "bag", "kind": "asset"}
        )
        home.expect("sensor.bag_room", "Stairs")
        assert home.state("binary_sensor.stairs_occupancy") == "off"

        def count(topic):
            return sum(one.topic == f"radiofix/default/{topic}" for one in list(probe.heard))

        events = count("event/phone")
        for number in (1, 2):
            addresses.append(private_address(number))
            enough = count("location/phone") + 4
            wait_until(lambda enough=enough: count("location/phone") >= enough)
        assert count("event/phone") == events
        frames = [
            msgpack.unpackb(one.payload) for one in list(probe.heard) if "/heard/" in one.topic
        ]
        assert any(frame["others"] for frame in frames)
        home.call("fill_in", {"next_step_id": "remove"}, {"devices": ["bag"]})
        wait_until(lambda: "bag" not in probe.latest["radiofix/default/enrol/home-assistant"])
        assert complaints(home) == []
        home.addon.stop()
        files = [file for file in (tmp_path / "data").rglob("*") if file.is_file()]
        kept = [home.logs.encode(), *map(repr, probe.heard), *(f.read_bytes() for f in files)]
    everything = repr(kept).lower()
    assert beacon in everything
    for secret in (KEY, STRANGER, *addresses):
        assert secret.lower() not in everything


def test_a_room_keeps_the_entity_id_that_the_first_release_gave_it(mosquitto, tmp_path):
    entity = "binary_sensor.radiofix_default_kitchen"
    released = {
        "name": "Kitchen",
        "state_topic": "radiofix/default/home-assistant/zone/__Kitchen_occupancy",
        "unique_id": "radiofix_default____Kitchen_occupancy",
        "device": {"identifiers": ["radiofix_default"], "name": "radiofix default"},
    }
    with Home(mosquitto, tmp_path) as home, Probe(mosquitto.url) as probe:
        topic = "homeassistant/binary_sensor/radiofix_default/__Kitchen_occupancy/config"
        wait_until(lambda: probe.send(topic, json.dumps(released)) or home.state(entity))
        home.radios = lambda: [(TAG, in_area("Kitchen"))]
        home.call("fill_in", {"id": TAG, "name": "phone"})
        home.expect(entity, "on")
        assert home.state(KITCHEN) is None
        home.core.stop()
        home.start_core()
        home.call("plug_in", PROXIES)
        home.expect(entity, "on")
        assert home.call("area", entity) == "kitchen"


def _steps(home, *, crash):
    """How to stop and to start each part."""

    def end(part):
        return lambda: part().kill() if crash else part().stop()

    def start_core():
        home.start_core()
        if proxies:
            home.call("plug_in", PROXIES)

    def switch_proxies(*, on):
        nonlocal proxies
        proxies = on
        if home.core.running:
            home.call(*(("plug_in", PROXIES) if on else ("unplug",)))

    def start_addon():
        home.start_addon()
        home.addon.wait_for("is running|waiting")

    proxies = True
    return {
        "core": (end(lambda: home.core), start_core),
        "broker": (end(lambda: home.broker), home.broker.start),
        "addon": (end(lambda: home.addon), start_addon),
        "proxies": (lambda: switch_proxies(on=False), lambda: switch_proxies(on=True)),
    }


@pytest.mark.timeout(400)
def test_no_restart_fires_an_automation(mosquitto, tmp_path):
    with (
        Home(mosquitto, tmp_path, person=RESIDENT, automation=AUTOMATIONS) as home,
        Probe(mosquitto.url, "radiofix/default/location/phone") as locations,
    ):
        home.radios = lambda: [(TAG, in_area("Stairs"))]
        home.call("fill_in", {"id": TAG, "name": "phone"})
        home.expect(ROOM, "Stairs")
        home.expect(KITCHEN, "off")
        home.radios = lambda: [(TAG, in_area("Kitchen"))]
        wait_until(lambda: {"enters", f"{KITCHEN} on"} <= set(home.fired), lambda: home.logs)
        before = home.fired
        states = home.call("states")
        assert {states[one][0] for one in states if one.startswith("automation.")} == {"on"}

        def recovered():
            home.expect(ROOM, "Kitchen")
            home.expect(KITCHEN, "on")
            # Three more windows of the site's own work, in which a late automation would fire.
            enough = len(locations.heard) + 3
            wait_until(lambda: len(locations.heard) >= enough, "more locations")
            home.call("settle")
            assert home.fired == before, home.logs

        for name, (stop, start) in _steps(home, crash=False).items():
            stop()
            if name != "core":
                home.expect(KITCHEN, "unavailable")
                home.expect(ROOM, "unavailable")
            start()
            recovered()
        for down, up in [
            ("proxies addon broker core", "addon core broker proxies"),
            ("broker core proxies addon", "proxies broker core addon"),
        ]:
            steps = _steps(home, crash=True)
            for name in down.split():
                steps[name][0]()
            for name in up.split():
                steps[name][1]()
            recovered()


def test_an_online_that_a_power_cut_left_retained_is_not_believed(mosquitto, tmp_path):
    with Home(mosquitto, tmp_path) as home, Probe(mosquitto.url) as probe:
        home.radios = lambda: [(TAG, in_area("Kitchen"))]
        home.call("fill_in", {"id": TAG, "name": "phone"})
        home.expect(KITCHEN, "on")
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
        assert (home.state(KITCHEN), home.state(ROOM)) == ("unavailable", "unavailable")
