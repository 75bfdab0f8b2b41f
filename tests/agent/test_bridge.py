"""The bridge, on synthetic messages in the receivers' formats."""

import json

import pytest

from radiofix_agent.bridge.relay import Relay
from radiofix_agent.bridge.report import Sighting
from radiofix_broker.mqtt import Message
from radiofix_schemas.frames import ScanFrame, decode
from radiofix_schemas.identities import device_id
from radiofix_schemas.messages import Status
from tests.support.processes import SCRIPTS, Process
from tests.support.receivers import espresense
from tests.support.sources import read
from tests.support.waiting import wait_until

MAC = "02:00:00:bb:00:02"
BEACON = "ibeacon:00112233-4455-6677-8899-aabbccddeeff-3-41"
SECRET = "5f3c" * 8


@pytest.mark.parametrize(
    ("spelling", "identity"),
    [
        ("020000BB0002", MAC),
        ("known:020000bb0002", MAC),
        ("iBeacon:00112233-4455-6677-8899-AABBCCDDEEFF-3-41", BEACON),
        ("ibeacon:00112233445566778899aabbccddeeff-03-41", BEACON),
        ("eddy:0011223344445566778899-0000000000ab", "eddystone:00112233445566778899-0000000000ab"),
        (" Badge-12", "badge-12"),
        (f"IRK:{SECRET.upper()}", device_id(f"irk:{SECRET}")),
    ],
)
def test_a_device_has_one_spelling(spelling, identity):
    assert device_id(spelling) == device_id(identity) == identity


@pytest.mark.parametrize(
    ("topic", "payload", "meaning"),
    [
        (
            "espresense/devices/badge/hall",
            {"id": "badge", "mac": "020000bb0002", "rssi": -71.25, "rxAdj": 20},
            Sighting("hall", "badge", -51.25, MAC),
        ),
        (
            "espresense/devices/md:0499:26/hall",
            {"id": "md:0499:26", "mac": "020000bb0002", "rssi": -71},
            Sighting("hall", "md:0499:26", -71, MAC),
        ),
        (
            f"espresense/devices/irk:{SECRET}/hall",
            {"mac": "4200aabb0002", "rssi": -71},
            Sighting("hall", device_id(f"irk:{SECRET}"), -71),
        ),
        *(("home/gw/BTtoMQTT/x", {"id": MAC, "rssi": rssi}, None) for rssi in (-127, 0, 127)),
        ("home/TheengsGateway/LWT", "online", None),
        ("espresense/devices/020000bb0002/hall", {"rssi": -71}, Sighting("hall", MAC, -71)),
        ("espresense/devices/badge/hall", {"id": "badge", "distance": 2}, None),
        ("espresense/devices/badge/hall", {"id": "badge", "rssi": 42}, None),
        ("espresense/rooms/hall/telemetry", {"id": "hall", "rssi": -50}, None),
        ("espresense/rooms/hall/status", "offline", ("hall", False)),
        (
            "home/gw/BTtoMQTT/020000BB0002",
            {"id": MAC.upper(), "rssi": -74},
            Sighting("gw", MAC, -74),
        ),
        (
            "home/gw/BTtoMQTT/020000BB0002",
            {
                "id": MAC,
                "rssi": -74,
                "uuid": BEACON[8:44].replace("-", ""),
                "major": 3,
                "minor": 41,
            },
            Sighting("gw", BEACON, -74, MAC),
        ),
        ("home/gw/BTtoMQTT/020000BB0002", {"id": MAC, "presence": "absent"}, None),
        ("home/gw/LWT", "online", ("gw", True)),
    ],
)
def test_messages_are_understood(topic, payload, meaning):
    report = read(topic, payload)
    wills = [sign[:2] for sign in report.signs + report.shared_wills if sign.has_will]
    assert report.sightings + wills == ([meaning] if meaning else [])


def test_sightings_become_a_frame_for_each_receiver():
    sent = []
    relay = Relay("hq", lambda message: sent.append(message) or True)
    for message in [
        espresense("a", -60),
        espresense("a", -63),
        espresense("b", -80),
        espresense("a", -70, "lab"),
        espresense("old", -50)._replace(retain=True),
    ]:
        relay.take(message)

    relay.flush(5.0)
    relay.flush(6.0)

    assert [(m.topic, decode(ScanFrame, m.payload)) for m in sent if not m.retain] == [
        ("radiofix/hq/heard/hall", ScanFrame(t=5.0, age=0, rssi={"a": -61.5, "b": -80})),
        ("radiofix/hq/heard/lab", ScanFrame(t=5.0, age=0, rssi={"a": -70})),
    ]


def test_a_gateway_with_no_will_of_its_own_is_offline_once_it_falls_silent():
    online, now = {}, 0.0

    def publish(message):
        online[message.topic.split("/")[-1]] = Status.model_validate_json(message.payload).online

    relay = Relay("hq", publish, lambda: now)
    reading = json.dumps({"id": MAC, "rssi": -70}).encode()
    relay.take(Message("home/willing/LWT", b"online", retain=True))
    for name in ("willing", "renamed"):
        relay.take(Message(f"home/{name}/BTtoMQTT/x", reading))
    for now, renamed in ((20.0, True), (40.0, False)):  # noqa: B007 (the clock reads it)
        relay.repeat_statuses()
        assert online == {"willing": True, "renamed": renamed}
    relay.take(Message("home/renamed/BTtoMQTT/x", reading))
    assert online["renamed"]


def test_passes_between_brokers_hides_secrets_and_tells_who_is_down(mosquitto, embedded, listen):
    nodes, site = listen(embedded.url), listen(mosquitto.url, "#")
    nodes.publish(Message("espresense/rooms/attic/status", b"offline", qos=1, retain=True))

    def statuses():
        return {
            message.topic.split("/")[-1]: Status.model_validate_json(message.payload).online
            for message in site.heard
            if "/status/" in message.topic
        }

    options = "--broker", mosquitto.url, "--source", embedded.url
    with Process(SCRIPTS / "radiofix-agent", "bridge", *options) as bridge:
        bridge.wait_for("bridging")
        nodes.publish(Message(f"espresense/devices/irk:{SECRET}/hall", b'{"rssi": "?"}'))
        nodes.publish(espresense(f"irk:{SECRET}", -60, irk=SECRET))
        (heard,) = wait_until(lambda: [m for m in site.heard if "/heard/" in m.topic])
        wait_until(lambda: statuses() == {"bridge": True, "attic": False, "hall": True})
        embedded.stop()
        wait_until(lambda: statuses() == {"bridge": True, "attic": False, "hall": False})
        assert bridge.stop() == 0
    wait_until(lambda: not statuses()["bridge"])

    assert decode(ScanFrame, heard.payload).rssi == {device_id(f"irk:{SECRET}"): -60}
    assert SECRET not in repr(site.heard) + bridge.output
