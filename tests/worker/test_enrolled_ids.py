"""Whatever id a device is enrolled by, it is tracked."""

import json
import time

from radiofix_agent.bridge.relay import Relay
from radiofix_broker.mqtt import Message
from radiofix_site.devices.enrolment import enrol
from tests.support.live import RunningWorker, office_model
from tests.support.waiting import wait_until

UUID = "00112233445566778899aabbccddeeff"


def wait_for_merged(client, names):
    wait_until(lambda: all(client.got("merged", name) for name in names), "a scan of each")


def test_ids_from_a_receiver_of_ones_own_match(stack, store, client):
    ids = {
        "prefixed": "tag:020000bb0002",
        "bare-key": "5f3c" * 8,
        "key": "IRK:" + "a1" * 16,
        "beacon": f"iBeacon:{UUID}-3-41",
    }
    store.models.push(office_model(kind="heard"))
    enrol(store, ids.items())
    with RunningWorker(stack):
        client.send("heard", "hall", {"t": time.time(), "rssi": dict.fromkeys(ids.values(), -60)})
        wait_for_merged(client, ids)


def test_an_ibeacon_that_is_enrolled_by_its_address_is_tracked(stack, store, client):
    adverts = {
        "espresense/devices/x/hall": {"id": f"iBeacon:{UUID}-3-41", "mac": "020000bb0001"},
        "home/gw/BTtoMQTT/x": {"id": "02:00:00:BB:00:02", "uuid": UUID, "major": 3, "minor": 42},
    }
    store.models.push(office_model(kind="heard"))
    enrol(store, [("keys", "02:00:00:bb:00:01"), ("cart", "02:00:00:bb:00:02")])
    with RunningWorker(stack):
        relay = Relay("default", client.connection.publish)
        for topic, advert in adverts.items():
            relay.take(Message(topic, json.dumps(advert | {"rssi": -60}).encode()))
        relay.flush(time.time())
        wait_for_merged(client, ["keys", "cart"])
