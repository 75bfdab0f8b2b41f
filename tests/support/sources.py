"""Sightings and scans recast in each source's format. All of these messages are synthetic."""

import hmac
import json
from collections import defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

from radiofix_agent.bridge.relay import Relay
from radiofix_agent.bridge.routes import Routes
from radiofix_agent.bridge.sources import SOURCES
from radiofix_broker.mqtt import Message
from radiofix_schemas.frames import HeardFrame, ScanFrame, decode
from tests.support.stored import NOON

RUUVI = """
[ruuvi]
topic = "ruuvi/{receiver}/{device}"
rssi = "rssi"
time = "ts"
advertisement = "data"
"""


class Packet(NamedTuple):
    """Both addresses are 12 hex digits."""

    receiver: str
    device: str
    rssi: float
    t: float


class Bench:
    """A relay, what it has published, and its clock."""

    def __init__(self):
        self.sent, self.now = [], 0.0
        self.relay = Relay("hq", lambda one: self.sent.append(one) or True, lambda: self.now)

    def take(self, messages, wall=NOON):
        for topic, payload, *_ in messages:
            (source,) = self.relay.routes.matching(topic)
            self.relay.add(source, source.report(topic.split("/"), payload), wall)

    def frames(self, channel, wall=NOON):
        self.relay.flush(wall)
        own = [one for one in self.sent if f"/{channel}/" in one.topic]
        self.sent = [one for one in self.sent if one not in own]
        return [decode(HeardFrame if channel == "heard" else ScanFrame, m.payload) for m in own]

    def status(self, name):
        self.relay.repeat_statuses()
        last = [one.payload for one in self.sent if one.retain and one.topic.endswith(name)][-1]
        return json.loads(last) if last else None


def read(topic, payload, *mappings):
    """What the one source that takes a topic makes of a message."""
    text = payload if isinstance(payload, str | bytes) else json.dumps(payload)
    sources = list(Routes("hq", [*SOURCES.values(), *mappings]).matching(topic))
    (source,) = sources or [SOURCES["sightings"]._replace(read=lambda *_: None)]
    return source.report(topic.split("/"), text if isinstance(text, bytes) else text.encode())


def iso(t):
    return datetime.fromtimestamp(t, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def colons(address):
    return bytes.fromhex(address).hex(":").upper()


def minew(packets, now, gateways=()):
    by_gateway = defaultdict(list, {gateway: [] for gateway in gateways})
    for one in packets:
        entry = {"type": "Unknown", "mac": one.device.upper(), "rssi": one.rssi}
        by_gateway[one.receiver].append(entry | {"rawData": "020106", "timestamp": iso(one.t)})
    for gateway, entries in by_gateway.items():
        head = {"type": "Gateway", "mac": gateway.upper(), "timestamp": iso(now)}
        yield Message(f"/gw/{gateway}/status", json.dumps([head, *entries]).encode())


def meraki(packets):
    for receiver, device, rssi, t in packets:
        fields = {"mrMac": colons(receiver), "clientMac": colons(device), "rssi": f"{rssi:.0f}"}
        fields |= {"radio": "ble", "timestamp": iso(t).replace("T", " ").removesuffix("Z")}
        topic = f"meraki/v1/mr/N_1/{colons(receiver)}/ble/{colons(device)}/"
        yield Message(topic, json.dumps(fields).encode())


def ruuvi(packets):
    for receiver, device, rssi, t in packets:
        fields = {"gw_mac": colons(receiver), "rssi": rssi, "ts": str(int(t)), "data": "020106"}
        yield Message(f"ruuvi/{colons(receiver)}/{colons(device)}", json.dumps(fields).encode())


def sightings(packets):
    keys = ("receiver", "device", "rssi", "time")
    return json.dumps([dict(zip(keys, one, strict=True)) for one in packets]).encode()


def mist(packets):
    events = [
        {"device_id": f"00000000-0000-0000-1000-{receiver}", "mac": device, "beam": 3}
        | {"rssi": rssi, "timestamp": t}
        for receiver, device, rssi, t in packets
    ]
    return json.dumps({"topic": "asset-raw-rssi", "events": events}).encode()


def mist_headers(secret, body):
    return {"X-Mist-Signature-v2": hmac.new(secret.encode(), body, "sha256").hexdigest()}


def sensor_logger(prefix, entries, session="a"):
    """One batch. Each entry is a sensor's name, a time and its values."""
    payload = [{"name": name, "time": int(t * 1e9), "values": own} for name, t, own in entries]
    batch = {"sessionId": session, "payload": payload}
    return Message(f"{prefix}sensor-logger", json.dumps(batch).encode())


def network_survey(prefix, rssi, t, ssid="Staff network"):
    for bssid, level in rssi.items():
        data = {"deviceTime": iso(t), "bssid": bssid, "signalStrength": level, "ssid": ssid}
        data |= {"latitude": 51.477811, "longitude": -0.001475, "deviceSerialNumber": "f00d"}
        record = {"version": "1.9.0", "messageType": "WifiBeaconRecord", "data": data}
        yield Message(f"{prefix}80211_beacon_message", json.dumps(record).encode(), 1)
