"""Setting the integration up and using it, in a real Home Assistant with the add-on."""

import itertools
import json

import msgpack
import pandas as pd
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from radiofix_schemas.identities import beacon_id, device_id
from radiofix_schemas.site import Site
from radiofix_site import audit
from radiofix_site.devices.known import known_devices
from radiofix_site.plans.description import save_site
from tests.support.home_assistant import (
    HEALTH,
    KITCHEN,
    PROXIES,
    RESIDENT,
    ROOM,
    TAG,
    Home,
    in_area,
    offered,
)
from tests.support.mqtt import Probe
from tests.support.waiting import wait_until

STRANGER, TWIN, ADAPTER = "D2:11:22:33:44:55", "C2:00:00:00:00:02", "02:00:00:00:BB:01"
KEY = "00112233445566778899aabbccddeeff"
IBEACON = "0215" + "ab" * 16 + "00010002c5"
BEACON = beacon_id({0x004C: bytes.fromhex(IBEACON)}, {})
AREAS = dict(zip(("livingroom", "kitchen", "stairs", "bedroom"), PROXIES.values(), strict=True))


def private_address(number):
    """One that KEY resolves, as the Bluetooth Core specification makes them."""
    prand = bytes([0x40 + number, 0x12, 0x34])
    cipher = Cipher(algorithms.AES(bytes.fromhex(KEY)), modes.ECB()).encryptor()  # noqa: S305
    return (prand + cipher.update(bytes(13) + prand)[-3:]).hex(":").upper()


def frames(probe, source):
    topic = f"radiofix/default/heard/{source.lower()}"
    return [msgpack.unpackb(one.payload) for one in list(probe.heard) if one.topic == topic]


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
        home.expect(HEALTH, "off")
        assert home.call("states")[HEALTH][1]["findings"] == []
        home.call("plug_in", {next(iter(PROXIES)): "Den"})
        home.expect(ROOM, "Den")
        assert {one[0] for one in home.call("registered").values()} == {"radiofix"}
        assert home.complaints == []

        home.radios = replaying("bedroom")
        done = home.call("act", "survey", ROOM, {"area_id": "bedroom", "seconds": 1})
        assert (done["room"], done["scans"], done["active"]) == ("Bedroom", 10, True)
        with home.store() as store:
            assert [(one.first.room, one.scans) for one in store.surveys.visits()] == [
                ("Bedroom", 10)
            ]
        assert "Choose a device" in home.call("act", "survey", KITCHEN, {"area_id": "kitchen"})


def test_a_phone_keeps_its_track_and_no_key_or_stranger_is_kept(mosquitto, tmp_path):
    addresses = [private_address(0)]
    with Probe(mosquitto.url, "#") as probe, Home(mosquitto, tmp_path) as home:
        home.call("add_key", "Phone", KEY)
        home.radios = lambda: [
            (addresses[-1], in_area("Kitchen")),
            (TAG, in_area("Stairs"), IBEACON),
            (STRANGER, in_area("Bedroom")),
        ]
        nearby = {device_id(f"irk:{KEY}"), BEACON, STRANGER.lower()}
        wait_until(lambda: set(offered(home.call("fill_in"))) == nearby)
        home.call("fill_in", {"id": device_id(f"irk:{KEY}"), "name": "phone"})
        home.call(
            "fill_in", {"next_step_id": "add"}, {"id": BEACON, "name": "bag", "kind": "asset"}
        )
        home.expect(ROOM, "Kitchen")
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
        assert any(frame["others"] for frame in frames(probe, next(iter(PROXIES))))

        diagnostics = home.call("diagnostics")
        assert [one["known_by"] for one in diagnostics["devices"]] == ["key", "ibeacon"]
        assert len(diagnostics["scanners"]) == len(PROXIES)
        for private in (device_id(f"irk:{KEY}"), "abab", "02:00", "phone", "bag", "kitchen"):
            assert private not in json.dumps(diagnostics).lower()

        assert home.call("act", "forget", ROOM, {}) is None
        home.expect(ROOM, None)
        home.expect(KITCHEN, "off")
        wait_until(lambda: "radiofix/default/state/phone" not in probe.latest)
        home.call("fill_in", {"next_step_id": "remove"}, {"devices": ["bag"]})
        home.expect("sensor.bag_room", None)
        with home.store() as store:
            assert (known_devices(store), store.enrolment.names()) == ({"bag"}, {})
            assert [(one.via, one.action) for one in audit.rows(store)] == [
                ("home-assistant", "erase")
            ]
        assert home.complaints == []
        home.core.stop()
        home.addon.stop()
        assert "phone" not in (tmp_path / "config/.storage/radiofix").read_text()
        files = [file for file in (tmp_path / "data").rglob("*") if file.is_file()]
        kept = [home.logs.encode(), *map(repr, probe.heard), *(f.read_bytes() for f in files)]
    everything = repr([*kept, diagnostics]).lower()
    assert BEACON in everything
    for secret in (KEY, STRANGER, *addresses):
        assert secret.lower() not in everything


def test_a_local_adapter_gives_each_packet_and_twins_are_told_apart(mosquitto, tmp_path):
    with Probe(mosquitto.url, "radiofix/#") as probe, Home(mosquitto, tmp_path) as home:
        short = IBEACON[:-2]  # with no power
        home.radios = lambda: [(TAG, in_area("Kitchen"), short)]
        wait_until(lambda: offered(home.call("fill_in")) == [BEACON])
        home.call("fill_in", {"id": BEACON, "name": "phone"})
        home.call("fill_in", {"next_step_id": "add"}, {"id": STRANGER, "name": "keys"})
        home.call("add_adapter", ADAPTER)
        for socket, levels, mean in (False, [-80], -80), (True, [-70, -75, 127], -72.5):

            def heard(socket=socket, levels=levels, mean=mean):
                home.call("adapter_hears", STRANGER, levels, -61, socket)
                return {STRANGER.lower(): mean} in [one["rssi"] for one in frames(probe, ADAPTER)]

            wait_until(heard, lambda: frames(probe, ADAPTER))
        assert not any(-61 in one["rssi"].values() for one in frames(probe, ADAPTER))

        home.expect(ROOM, "Kitchen")
        home.radios = lambda: [(TWIN, in_area("Bedroom"), short), (TAG, in_area("Kitchen"), short)]
        wait_until(lambda: f"twins_{TAG}" in home.call("repairs"))
        assert {*offered(home.call("fill_in", {"next_step_id": "add"}))} == {
            TAG.lower(),
            TWIN.lower(),
        }
        by_area = {area: frames(probe, source)[-3:] for source, area in PROXIES.items()}
        assert all(one["rssi"][BEACON] > -60 for one in by_area["Kitchen"])
        assert all(one["rssi"][BEACON] < -80 for one in by_area["Bedroom"])
        assert offered(home.call("fix", f"twins_{TAG}")) == [TAG, TWIN]
        home.call("fix", f"twins_{TAG}", {"id": TWIN})
        home.call("fill_in", {"next_step_id": "add"}, {"id": TAG, "name": "bag"})
        home.expect(ROOM, "Bedroom")
        home.expect("sensor.bag_room", "Kitchen")
        assert home.complaints == []


def test_an_absent_tag_repairs_a_drawn_room_and_deleting_the_integration(mosquitto, tmp_path):
    with Home(mosquitto, tmp_path) as home:
        home.radios = lambda: [(TAG, in_area("Living room"))]
        home.call("fill_in", {"id": TAG, "name": "phone"})
        home.call("fill_in", {"next_step_id": "add"}, {"id": TWIN, "name": "[keys](x)"})
        home.call("set_constant", "health", "PATIENCE_SECONDS", 0)
        home.expect(ROOM, "Living room")
        assert home.state("device_tracker.keys_x") == "unknown"
        before = home.call("registered")
        with home.store() as store:
            store.site_settings.change({"away-seconds": 1}, "[keys](x)")
            room = {
                "name": "Living-Room",
                "geometry": {"type": "Polygon", "coordinates": [[[0, 0], [4, 0], [4, 4], [0, 0]]]},
            }
            save_site(store, Site.model_validate({"floors": [{"name": "1", "rooms": [room]}]}), {})
        home.expect("device_tracker.keys_x", "not_home")
        home.expect(ROOM, "Living-Room")
        home.expect("binary_sensor.living_room_occupancy", "on")
        assert home.call("registered") == before

        home.call("unplug", [*PROXIES][-1])
        wait_until(lambda: home.call("repairs").keys() == {"never_heard", "receivers_down"})
        assert "in Bedroom is offline" in home.call("repairs")["receivers_down"]["cause"]
        home.call("plug_in", PROXIES)
        assert r"\[keys\](x) is enrolled" in home.call("repairs")["never_heard"]["cause"]
        assert home.state(HEALTH) == "on"
        home.call("fill_in", {"next_step_id": "remove"}, {"devices": ["[keys](x)"]})
        home.expect(HEALTH, "off")
        assert home.complaints == []

        home.addon.stop()
        home.broker.stop()
        home.call("delete_integration")
        home.broker.start()
        home.start_addon()
        with home.store() as store:
            wait_until(lambda: not store.enrolment.names(), lambda: home.logs)
        wait_until(lambda: home.call("registered").get(HEALTH, [None])[0] == "mqtt")
        home.expect("binary_sensor.kitchen_floor_1_occupancy", "unavailable")
        assert home.state(ROOM) is None
