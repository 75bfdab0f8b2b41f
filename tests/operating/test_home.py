"""A flat with four simulated ESPresense nodes, and no plan, coordinates or Redis."""

import json
import math
import time

import numpy as np

from radiofix_broker import Broker
from radiofix_estimator.core.scans import Scans
from tests.support.mqtt import Probe
from tests.support.processes import run_radiofix
from tests.support.servers import Mosquitto
from tests.support.waiting import wait_until

ROOMS = {"Kitchen": (2, 2), "Lounge": (6, 2), "Bedroom": (2, 6), "Study": (6, 6)}  # their centres
NODES = {"kitchen": (1, 1), "lounge": (7, 1), "bedroom": (1, 7), "study": (7, 7)}
TAG = "iBeacon:00112233-4455-6677-8899-aabbccddeeff-1-7"
WALL_LOSS, NOISE = 5.0, 3.0  # dB


def levels(place, rng):
    heard = {}
    for node, stands in NODES.items():
        walls = sum((one > 4) != (other > 4) for one, other in zip(place, stands, strict=True))
        loss = 27 * math.log10(max(1, math.dist(place, stands))) + WALL_LOSS * walls
        heard[node] = round(-59 - loss + rng.normal(0, NOISE), 2)
    return heard


def room_survey(rng):
    rooms = [room for room in ROOMS for _ in range(30)]
    scans = [levels(ROOMS[room] + rng.uniform(-1.8, 1.8, 2), rng) for room in rooms]
    return Scans.from_readings(scans, room=rooms)


def test_from_espresense_to_a_steady_room_sensor(tmp_path, start_up, write_survey):
    rng = np.random.default_rng(0)
    (tmp_path / "password").write_text("open sesame\n")
    with Mosquitto(logins={"home": "open sesame"}) as mosquitto:
        up = start_up(
            *("--broker", mosquitto.url, "--username", "home"),
            *("--password-file", tmp_path / "password", "--bridge", "--home-assistant"),
            *("--survey", write_survey(room_survey(rng)), "--kind", "heard"),
        )
        run_radiofix("device", "add", "keys", TAG, "--data-dir", tmp_path / "data")
        login = Broker.from_url(mosquitto.url, "home", password="open sesame")
        with Probe(login) as nodes, Probe(login, "homeassistant/#", "radiofix/#") as assistant:
            for node in NODES:
                nodes.send(f"espresense/rooms/{node}/status", "online", retain=True)

            def configs():
                found = [text for key, text in assistant.latest.items() if key.endswith("/config")]
                return {
                    (one["device"] if one["name"] == "Occupancy" else one)["name"]: one
                    for one in map(json.loads, found)
                }

            def values(entity):
                topic = configs().get(entity, {}).get("state_topic")
                return [m.payload.decode() for m in list(assistant.heard) if m.topic == topic]

            def rest_in(room):
                for node, level in levels(ROOMS[room], rng).items():
                    reading = {"id": TAG, "rssi": level, "rxAdj": 0, "distance": 2.0}
                    nodes.send(f"espresense/devices/{TAG}/{node}", json.dumps(reading))
                    time.sleep(0.25)
                return values("Room")[-1:] == [room]

            for room in ("Kitchen", "Lounge"):
                wait_until(lambda room=room: rest_in(room), lambda: up.output)
                assert all(rest_in(room) for _ in range(4))
            for entity, expected in ("Room", ["Kitchen", "Lounge"]), ("Presence", ["home"]):
                assert values(entity) in (expected, ["None", *expected])  # until it is first heard
            occupied = {room: values(room)[-1] for room in ROOMS}
            assert occupied == dict.fromkeys(ROOMS, "OFF") | {"Lounge": "ON"}
        assert up.stop() == 0
        assert "open sesame" not in up.output
