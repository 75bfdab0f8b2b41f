import contextlib
import json
import re
import time
from types import SimpleNamespace

import pytest

from radiofix_broker import Broker, State
from radiofix_broker.background import repeating
from radiofix_broker.mqtt import Message
from radiofix_schemas.messages import Zone
from radiofix_store.names.register import Register
from radiofix_worker.services.home_assistant.entities import device_entities, device_topics
from radiofix_worker.services.home_assistant.entity_state import EntityState, SiteView
from radiofix_worker.services.home_assistant.service import Mirror
from tests.support.mqtt import Probe
from tests.support.waiting import wait_until

EVERYTHING = "homeassistant/+/+/+/config", "radiofix/home/home-assistant/#"


def state(rev, room, device="keys", presence="present", **more):
    zones = [] if presence == "away" else [Zone(floor=None, name=room)]
    times = {"t": 1, "seen": 1, "valid_until": time.time() + 600}
    return State(device=device, rev=rev, presence=presence, room=room, zones=zones, **times, **more)


def shown(probe):
    """Each entity's value by its name, as Home Assistant would have it."""
    latest = probe.latest
    configs = [json.loads(text) for topic, text in latest.items() if topic.endswith("/config")]
    return {
        f"{config['device']['name']} {config['name'] or 'tracker'}": (
            latest.get(config["state_topic"])
            if latest.get(config["availability"][0]["topic"]) == "online"
            else "unavailable"
        )
        for config in configs
    }


def home(kitchen, hall, room=None, presence="home"):
    zones = {"Kitchen Occupancy": kitchen, "Hall Occupancy": hall}
    keys = {"keys Room": room, "keys Presence": presence, "keys tracker": presence}
    return zones | keys if room else zones


def expect(probe, entities):
    wait_until(lambda: shown(probe) == entities, lambda: f"{entities}, not {shown(probe)}")


@contextlib.contextmanager
def integration(server, rooms=("Kitchen", "Hall"), **more):
    site = SimpleNamespace(view=SiteView({(None, room) for room in rooms}, **more))
    with (
        contextlib.closing(Mirror(Broker.from_url(server.url), "home", 0.2)) as mirror,
        repeating(lambda: mirror.publish(site.view), 0.1),
    ):
        yield site


def test_entities_follow_a_device_until_it_is_forgotten(broker):
    with Probe(broker.url, *EVERYTHING) as probe, integration(broker):
        for payload, entities in [
            (state(1, "Kitchen"), home("ON", "OFF", "Kitchen")),
            (state(2, "Hall", presence="stale"), home("OFF", "ON", "Hall")),
            (state(3, "Hall", presence="away"), home("OFF", "OFF", "not_home", "not_home")),
            (state(4, "Hall"), home("OFF", "ON", "Hall")),
            (b"", home("OFF", "OFF")),
        ]:
            probe.send("radiofix/home/state/keys", payload, retain=True)
            expect(probe, entities)
        wait_until(lambda: not any("keys" in topic for topic in probe.latest))


def test_a_state_that_no_worker_renews_lapses_until_one_does():
    mirror, now, presence = (
        EntityState("home"),
        time.time(),
        "radiofix/home/home-assistant/presence/keys",
    )
    message = Message("radiofix/home/state/keys", state(1, "Hall").model_dump_json().encode())
    mirror.hear(message, now)
    for later, expected in [(0, "home"), (500, "home"), (700, "None")]:
        mirror.expire(now + later)
        assert mirror.unsent[presence] == expected
    mirror.hear(message._replace(payload=state(2, "Hall").model_dump_json().encode()), now)
    assert mirror.unsent[presence] == "home"


def test_all_is_sent_again_when_home_assistant_or_the_broker_restarts(embedded):
    with Probe(embedded.url, *EVERYTHING) as probe, integration(embedded):
        probe.send("radiofix/home/state/keys", state(1, "Hall"), retain=True)
        expect(probe, home("OFF", "ON", "Hall"))
        probe.heard.clear()
        probe.send("homeassistant/status", "online")
        expect(probe, home("OFF", "ON", "Hall"))
        embedded.stop()
        wait_until(lambda: not probe.connected)
        probe.heard.clear()
        embedded.start()
        wait_until(lambda: probe.connected)
        probe.send("radiofix/home/state/keys", state(1, "Hall"), retain=True)  # a worker's sweep
        expect(probe, home("OFF", "ON", "Hall"))


def test_entities_are_unavailable_only_when_the_last_worker_leaves(mosquitto):
    with Probe(mosquitto.url, *EVERYTHING) as probe:
        with integration(mosquitto):
            with integration(mosquitto):
                expect(probe, home("OFF", "OFF"))
            wait_until(lambda: any(message.payload == b"offline" for message in probe.heard))
            expect(probe, home("OFF", "OFF"))
        expect(probe, home("unavailable", "unavailable"))


def test_zones_that_are_gone_lose_their_sensors(mosquitto):
    with Probe(mosquitto.url, *EVERYTHING) as probe:
        with integration(mosquitto, ["Kitchen", "Hall", "Attic"]):
            wait_until(lambda: len(shown(probe)) == 3)
        with integration(mosquitto) as running:
            expect(probe, home("OFF", "OFF"))
            running.view = SiteView({("1", "Hall")})
            expect(probe, {"Hall (floor 1) Occupancy": "OFF"})


def test_people_occupy_a_room_and_things_do_not(mosquitto):
    attributes = "radiofix/home/home-assistant/count/__Hall_occupancy"
    with Probe(mosquitto.url, *EVERYTHING) as probe, integration(mosquitto, assets={"keys"}):
        probe.send("radiofix/home/state/keys", state(1, "Hall"), retain=True)
        expect(probe, home("OFF", "OFF", "Hall"))
        probe.send("radiofix/home/state/phone", state(1, "Hall", "phone"), retain=True)
        wait_until(lambda: shown(probe)["Hall Occupancy"] == "ON")
        assert json.loads(probe.latest[attributes]) == {"count": 1, "occupants": ["phone"]}


def test_only_rooms_ask_for_an_area(mosquitto):
    with Probe(mosquitto.url, EVERYTHING[0]) as probe:
        with integration(mosquitto, ["Hall"], zones={(None, "Desk")}):
            wait_until(lambda: len(probe.latest) == 2)
        devices = [json.loads(config)["device"] for config in probe.latest.values()]
    areas = {device["name"]: device.get("suggested_area") for device in devices}
    assert areas == {"Hall": "Hall", "Desk": None}


def test_a_position_on_earth_is_in_the_attributes_until_the_device_is_away():
    def attributes(**fields):
        entities = device_entities("home", "keys", state(1, "Hall", lat=48.1, lon=11.5, **fields))
        return json.loads(entities["radiofix/home/home-assistant/attributes/keys"])

    assert attributes() == {"presence": "present", "latitude": 48.1, "longitude": 11.5}
    assert attributes(presence="away") == {"presence": "away"}


@pytest.mark.parametrize("names", [("a b", "a_b"), ("a b", "a_20b"), ("é", "è"), ("{{x}}", "x")])
def test_different_names_never_share_a_topic(names):
    first, second = (set(device_topics("my site", name)) for name in names)
    assert not first & second
    configs = [topic for topic in first if topic.endswith("/config")]
    assert len(configs) == 3
    assert all(re.fullmatch(r"[a-zA-Z0-9_/-]+", topic) for topic in configs)


def test_entities_keep_their_ids_and_values_when_a_room_and_a_device_are_renamed():
    def hear(name, payload):
        mirror.hear(Message(f"radiofix/home/state/{name}", payload), time.time(), register)
        mirror.show_site(SiteView({(None, "Hall")}, register=register), 0.0)

    mirror, register = EntityState("home"), Register()
    hear("keys", state(1, "Hall").model_dump_json().encode())
    before = dict(mirror.unsent)
    draft = Register(draft=True)
    draft.rename_room(None, "Hall", "Lobby", only=True)
    draft.devices.rename("keys", "Car keys")
    register = Register.unpack(draft.pack())
    hear("keys", b"")
    assert all(mirror.unsent.values())
    hear("Car keys", state(2, "Lobby", "Car keys").model_dump_json().encode())
    assert mirror.unsent.keys() == before.keys()
    values = {topic.split("home-assistant/")[-1]: text for topic, text in mirror.unsent.items()}
    assert (values["room/keys"], values["zone/__Hall_occupancy"]) == ("Lobby", "ON")
    assert json.loads(values["count/__Hall_occupancy"])["occupants"] == ["Car keys"]
