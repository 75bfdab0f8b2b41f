"""Which last wills are receivers' statuses. The messages are synthetic."""

import json
import threading

import pytest

from radiofix_agent.bridge.relay import Relay
from radiofix_agent.bridge.service import run_bridge
from radiofix_agent.bridge.sources.mapping import Mapping
from radiofix_broker.mqtt import Broker, Message
from tests.support.waiting import wait_until

GATEWAY, TAG = "02:00:00:aa:00:01", "c2:00:00:00:00:01"
READING = json.dumps({"id": TAG, "gw_mac": GATEWAY, "rssi": -70})


class House:
    def __init__(self, **mapping):
        self.online, self.now = {}, 0.0
        mappings = [Mapping(**mapping).source("mapped")] if mapping else []
        self.relay = Relay("hq", self._publish, lambda: self.now, mappings)

    def _publish(self, message):
        if "/status/receiver/" in message.topic:
            status = json.loads(message.payload or "{}")
            self.online[message.topic.split("/")[-1]] = status.get("online")
        return True

    def take(self, topic, payload, *, retain=False):
        self.relay.take(Message(topic, payload.encode(), retain=retain))

    def later(self):
        self.now += 3_600
        self.online.clear()
        self.relay.repeat_statuses()
        return self.online


@pytest.mark.parametrize(
    ("topic", "payload", "retain"),
    [
        ("home/ble/BTtoMQTT/C20000000001", READING, False),
        ("home/ble/BTtoMQTT/C20000000001", READING, True),
        ("home/ble/BTtoMQTT/C20000000001/id", TAG, False),
        ("home/ble/BTtoMQTT", '{"bleconnect": false, "interval": 100}', False),
    ],
)
def test_a_will_counts_once_its_gateway_has_reported_bluetooth(topic, payload, retain, caplog):
    house = House()
    for name in ("rf433", "ble"):
        house.take(f"home/{name}/LWT", "online", retain=True)
    assert house.later() == {}
    house.take(topic, payload, retain=retain)
    assert house.later() == {"ble": True}
    for name in ("rf433", "ble"):
        house.take(f"home/{name}/LWT", "offline")
    assert house.online == {"ble": False}
    house.relay.lose_senders()
    house.take("home/ble/LWT", "online", retain=True)
    assert house.later() == {"ble": True}
    assert not caplog.records


@pytest.mark.parametrize("order", [1, -1])
def test_a_retained_status_tells_a_receiver_until_it_is_cleared(order):
    house, topic = House(), "radiofix/hq/status/receiver/ble"
    for step in [
        lambda: house.take("home/ble/LWT", "online", retain=True),
        lambda: house.relay.note_status(Message(topic, b'{"online": false}', retain=True)),
    ][::order]:
        step()
    assert house.later() == {"ble": True}
    house.relay.note_status(Message(topic, b""))
    house.take("home/ble/LWT", "online")
    assert house.later() == {}


def test_a_bridge_that_restarts_in_a_quiet_house_knows_its_gateway(broker, listen):
    house = listen(broker.url, "radiofix/quiet/status/receiver/+")
    for name in ("rf433", "ble"):
        house.publish(Message(f"home/{name}/LWT", b"online", qos=1, retain=True))

    def statuses():
        return {m.topic.split("/")[-1]: json.loads(m.payload)["online"] for m in house.heard}

    def heard():
        house.publish(Message("home/ble/BTtoMQTT/C20000000001", READING.encode()))
        return statuses()

    for look in (heard, statuses):
        stop = threading.Event()
        bridge = threading.Thread(
            target=run_bridge, args=(Broker.from_url(broker.url), "quiet", stop)
        )
        bridge.start()
        try:
            wait_until(lambda look=look: look() == {"ble": True})
        finally:
            stop.set()
            bridge.join()
        wait_until(lambda: statuses() == {"ble": False})
    for name in ("rf433", "ble"):
        house.publish(Message(f"home/{name}/LWT", b"", qos=1, retain=True))


def test_ruuvis_status_is_its_will(caplog):
    house = House(topic="ruuvi/{receiver}/{device}")
    house.take(f"ruuvi/{GATEWAY.upper()}/gw_status", '{"state": "online"}', retain=True)
    assert house.later() == {GATEWAY: True}
    house.take(f"ruuvi/{GATEWAY.upper()}/gw_status", '{"state": "offline"}')
    assert house.online == {GATEWAY: False}
    assert not caplog.records


@pytest.mark.parametrize(
    ("level", "payload"), [("gw_status", '{"state":"online"}'), ("LWT", "Online")]
)
def test_under_a_wide_filter_only_a_gateways_will_counts(level, payload, caplog):
    house = House(topic="gateways/#", receiver="gw_mac", device="id")
    for sender in (GATEWAY, "plug", f"{GATEWAY}/{TAG}"):
        house.take(f"gateways/{sender}/{level}", payload, retain=True)
    house.take(f"gateways/{GATEWAY}/{TAG}", READING)
    assert house.later() == {GATEWAY: True}
    assert not caplog.records
