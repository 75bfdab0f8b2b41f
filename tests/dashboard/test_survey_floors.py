"""A survey's stop, walk or room is always stored on a floor, where the site has any."""

import pytest
from typer.testing import CliRunner

from radiofix.commands.guide import guide
from radiofix_broker.commands import App
from radiofix_estimator.training.receiver_rooms import with_receiver_rooms
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.site import Site
from radiofix_site.devices.enrolment import enrol
from radiofix_site.modelling import guided
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.modelling.receiver_rooms import follow_receiver_rooms
from radiofix_site.modelling.stops import floor_for
from radiofix_store import open_store
from tests.support.hospital import area

BATH = area("Bath", 0, 0, 4, 4)
HOUSE = Site(
    floors=[
        {"name": "1", "rooms": [BATH]},
        {"name": "2", "rooms": [BATH, area("Bedroom", 4, 0, 8, 4)]},
    ]
)


@pytest.fixture
def store(store_url):
    with open_store(store_url) as opened:
        opened.site.put(HOUSE)
        enrol(opened, [("keys", "badge-1")])
        opened.models.push(with_receiver_rooms(None, {"a": "bedroom", "b": "Bath", "c": "Den"}))
        yield opened


def test_the_guide_lists_each_room_once_and_on_its_floor(store):
    listed = [(one.floor, one.name) for one in guided.rooms(store, ActiveModels(store), "keys")]
    assert listed == [(None, "Den"), ("1", "Bath"), ("2", "Bath"), ("2", "Bedroom")]


def test_a_placed_receiver_gives_its_room_a_floor(store):
    upstairs = dict(HOUSE.floors[1]) | {"transmitters": [{"id": "c", "x": 9, "y": 1}]}
    store.site.put(Site(floors=[HOUSE.floors[0], upstairs]))
    store.receiver_rooms.put("c", "Den")
    follow_receiver_rooms(store, (models := ActiveModels(store)).get("heard"))
    assert floor_for(store, models, None, "den") == "2"


def test_a_floor_is_taken_from_the_room_or_the_site_and_never_guessed(store):
    models = ActiveModels(store)
    assert floor_for(store, models, None, "BEDROOM") == "2"
    for room in ("Bath", "Den", None):
        with pytest.raises(RadiofixError, match=r"say which floor .* is on: 1, 2"):
            floor_for(store, models, None, room)
    store.site.put(Site(floors=HOUSE.floors[:1]))
    assert floor_for(store, models, None) == "1"


def test_the_api_refuses_a_stop_or_walk_on_no_floor(served):
    served.store.site.put(HOUSE)
    for path in ("survey/visits", "survey/walks"):
        refused = served.api.post(path, json={"device": "phone", "x": 1, "y": 1})
        assert "say which floor" in refused.json()["detail"]
    assert served.api.get("jobs").json() == []


def test_the_terminal_asks_for_a_floor_that_is_not_known(store, store_url, embedded, monkeypatch):
    def record(_broker, _store, stop, *_):
        stops.append((stop.floor, stop.room))
        raise RadiofixError("nothing was heard")

    stops, app = [], App()
    app.command()(guide)
    monkeypatch.setattr(guided, "record", record)
    words = ["--store", store_url, "--broker", embedded.url, "--device", "keys"]
    typed = "den\n2\nbedroom\n2\nbath\n3\nbath\n2\n\n"
    said = CliRunner().invoke(app, words, input=typed, catch_exceptions=False).output
    assert stops == [("2", "Den"), ("2", "Bedroom"), ("1", "Bath"), ("2", "Bath")]
    assert 'no such floor "3"' in said
