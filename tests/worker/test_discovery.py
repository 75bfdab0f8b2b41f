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
from radiofix_schemas.site import Site
from radiofix_site.modelling.receiver_rooms import follow_receiver_rooms
from radiofix_site.plans.description import save_site
from radiofix_store import open_store
from radiofix_store.names.register import Register
from radiofix_store.tables.receiver_rooms import ReceiverRoom
from radiofix_worker.pipeline.snapshot import SnapshotLoader
from radiofix_worker.services.home_assistant.discovery import Discovery
from radiofix_worker.services.home_assistant.entities import device_entities, device_topics
from radiofix_worker.services.home_assistant.native import Native
from radiofix_worker.services.home_assistant.service import Mirror
from radiofix_worker.services.home_assistant.site_state import SiteState, SiteView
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
        if config["name"] != "Health"
    }


def home(kitchen, hall, room=None, presence="home"):
    zones = {"Kitchen Occupancy": kitchen, "Hall Occupancy": hall}
    keys = {"keys Room": room, "keys Presence": presence, "keys tracker": presence}
    return zones | keys if room else zones


def expect(probe, entities):
    wait_until(lambda: shown(probe) == entities, lambda: f"{entities}, not {shown(probe)}")


@contextlib.contextmanager
def integration(server, rooms=("Kitchen", "Hall"), stored=(), **more):
    site = SimpleNamespace(view=SiteView({(None, room) for room in rooms}, **more))
    with (
        contextlib.closing(
            Mirror(Broker.from_url(server.url), "home", 0.2, stored=lambda: stored)
        ) as mirror,
        repeating(lambda: mirror.publish(site.view), 0.1),
    ):
        yield site


class Offline:
    """An outlet with no broker. `sent` is the latest payload by topic, less its first levels."""

    def __init__(self, outlet=Discovery):
        self.state, self.sent, self.messages = SiteState(), {}, []
        self.outlet = outlet("home", self.state)

    def hear(self, name, payload, now=None, **more):
        payload = payload and payload.model_dump_json().encode()
        self.state.hear(Message(f"radiofix/home/state/{name}", payload), now or time.time(), **more)

    def show(self, view, clock=0.0):
        self.state.follow(view, clock)
        self.outlet.send(lambda message: self.messages.append(message) or True, clock)
        self.sent = {
            m.topic.split("home-assistant/")[-1]: m.payload.decode() for m in self.messages
        }
        return self.sent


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
    site, now, view = Offline(), time.time(), SiteView(set())
    site.hear("keys", state(1, "Hall"), now)
    for later, expected in [(0, "home"), (500, "home"), (700, "None")]:
        site.state.expire(now + later)
        assert site.show(view)["presence/keys"] == expected
    site.hear("keys", state(2, "Hall"), now)
    assert site.show(view)["presence/keys"] == "home"


def test_a_tag_that_was_never_heard_is_away_once_receivers_have_listened_for_it():
    site, view = Offline(), SiteView(set(), tags={"keys": 180.0}, listening=True)
    deaf = view._replace(listening=False)
    for clock, then, expected in [
        (0, view, "None"),
        (170, deaf, "None"),
        (340, view, "None"),
        (350, view, "not_home"),
        (360, deaf, "not_home"),
    ]:
        assert site.show(then, clock)["presence/keys"] == expected
    site.hear("keys", state(1, "Hall"))
    assert site.show(view, 370)["presence/keys"] == "home"
    assert site.show(view._replace(tags={}, stopped={"keys"}), 380)["presence/keys"] == ""


def test_the_store_overrules_an_old_state_that_the_broker_has_kept(mosquitto):
    with Probe(mosquitto.url, *EVERYTHING) as probe:
        probe.send("radiofix/home/state/keys", state(1, "Kitchen"), retain=True)
        with integration(mosquitto, stored=[state(2, "Hall")]):
            expect(probe, home("OFF", "ON", "Hall"))
        assert not any(message.payload == b"Kitchen" for message in probe.heard)


def test_a_view_of_a_large_site_fits_the_secured_broker():
    site, rooms = Offline(Native), {("é" * 64, f"{n:é>64}") for n in range(300)}
    for name in (f"{n:é>64}" for n in range(300)):
        site.hear(name, state(1, name, name, x=1.0, y=2.0, lat=48.1, lon=11.5))
    site.show(SiteView(rooms))
    assert max(len(message.payload) for message in site.messages) < 262_144
    parts = [json.loads(message.payload)["things"].keys() for message in site.messages]
    assert len(set().union(*parts)) == 601
    assert all("radiofix_home" in part for part in parts)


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
            wait_until(lambda: len(probe.latest) == 3)
        devices = [json.loads(config)["device"] for config in probe.latest.values()]
    areas = {device["name"]: device.get("suggested_area") for device in devices}
    assert areas == {"Hall": "Hall", "Desk": None, "radiofix home": None}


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
        site.hear(name, payload, register=register)
        return site.show(SiteView({(None, "Hall")}, register=register))

    site, register = Offline(), Register()
    before = hear("keys", state(1, "Hall"))
    draft = Register(draft=True)
    draft.rename_room(None, "Hall", "Lobby", only=True)
    draft.devices.rename("keys", "Car keys")
    register = Register.unpack(draft.pack())
    assert all(hear("keys", b"").values())
    values = hear("Car keys", state(2, "Lobby", "Car keys"))
    assert values.keys() == before.keys()
    assert (values["room/keys"], values["zone/__Hall_occupancy"]) == ("Lobby", "ON")
    assert json.loads(values["count/__Hall_occupancy"])["occupants"] == ["Car keys"]


@pytest.mark.parametrize("drawn_first", [False, True])
@pytest.mark.parametrize("floors", [0, 1, 2])
@pytest.mark.parametrize(
    ("guessed", "drawn"), [("Den", "Den"), ("den", "Den"), ("living_room", "Living room")]
)
def test_a_guessed_room_and_its_drawing_share_one_sensor(
    tmp_path, floors, guessed, drawn, drawn_first
):
    def sensors(*plan, guess=True):
        described = [{"name": str(n), "rooms": rooms} for n, rooms in enumerate(plan)]
        save_site(store, Site.model_validate({"floors": described}), {})
        store.receiver_rooms.note({"node": ReceiverRoom(guessed, "name")} if guess else {})
        follow_receiver_rooms(store, loader.models.get("heard"))
        loader.refresh()
        register = loader.current.register
        sent = site.show(SiteView(loader.current.rooms, register=register))
        return [topic for topic, text in sent.items() if text and topic.startswith("zone/")]

    outline = {"type": "Polygon", "coordinates": [[[0, 0], [4, 0], [4, 4], [0, 0]]]}
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        site, loader = Offline(), SnapshotLoader(store)
        store.enrolment.add([("keys", "02:00:00:00:00:01")])
        plan = *[[]] * (floors - 1), [{"name": drawn, "geometry": outline}]
        before = sensors(*plan, guess=False) if drawn_first else sensors(*[[]] * floors)
        assert len(before) == 1
        assert sensors(*plan) == sensors(*plan) == before
