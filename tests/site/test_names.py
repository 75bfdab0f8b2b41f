"""Floors, rooms, rules and devices stay what they are, whatever they are called."""

import json

import numpy as np
import pytest

from radiofix_estimator.methods import METHODS
from radiofix_estimator.model import Model
from radiofix_estimator.model.relabelling import relabelled
from radiofix_estimator.surveys import from_frames
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.groups import Description
from radiofix_schemas.prior import Prior
from radiofix_schemas.rules import Rule
from radiofix_schemas.site import Site
from radiofix_site.alerts.rules import save_rules
from radiofix_site.devices import forget as forgetting
from radiofix_site.devices.enrolment import enrol, unenrol
from radiofix_site.devices.renaming import rename_device
from radiofix_site.modelling.fitting import adopt_survey, refit
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.modelling.surveys import import_survey
from radiofix_site.plans.description import export_site, import_site, remove_area, save_site
from radiofix_site.plans.renaming import rename_floor, rename_room
from radiofix_site.restoring import restore
from radiofix_store import open_store
from radiofix_store.backup.file import write_backup
from radiofix_store.tables.receiver_rooms import ReceiverRoom
from tests.support.hospital import area
from tests.support.two_floors import PLACES, House, draw, stop

SURVEY = [scan for spot, place in PLACES.items() for scan in stop(spot, *place)]
OUT = Rule(name="out", when="leaves", zone="Kitchen", device="pump")


@pytest.fixture
def empty(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        yield House(store)


@pytest.fixture
def house(empty):
    draw(empty.store, ("1", ["Kitchen"], []), ("2", ["Bedroom"], []))
    empty.store.surveys.add(SURVEY)
    refit(empty.store, method="knn:k=2")
    return empty


@pytest.fixture
def pump_is_out(house):
    house.be("kitchen")
    save_rules(house.store, [OUT])
    house.settle()
    house.be("hall")
    assert house.settle() == ["+pump has left Kitchen"]
    return house


def surveyed(store):
    return {(frame.floor, frame.room) for _, frame in store.surveys.scans()}


def open_alerts(store):
    return [one.fired for one in store.alerts.all() if not one.cleared]


def test_a_renaming_writes_the_register_alone_and_the_past_follows(house):
    store = house.store
    house.be("bedroom")
    house.story()
    before = store.revisions()
    rename_floor(store, "2", "Upstairs")
    rename_room(store, "Upstairs", "Bedroom", "Nursery")
    changed = {table for table, _ in store.revisions().items() - before.items()}
    assert changed == {"register", "register_lock"}
    house.settle()
    state = house.states["pump"][-1]
    assert (state.floor, state.room, state.zones[0].name) == ("Upstairs", "Nursery", "Nursery")
    assert house.be("bedroom") == ("Upstairs", "Nursery")
    assert not house.story()
    assert house.rooms_in_history() == [("Upstairs", "Nursery")]
    assert [(one.floor, one.zone, one.visits) for one in store.history.totals()] == [
        ("Upstairs", "Nursery", 1)
    ]
    shown = [house.answers[-1], *store.history.points(), *store.history.events(), store.site.get()]
    assert "Bedroom" not in repr(shown)
    assert "'2'" not in repr(shown)


def test_an_old_model_serves_under_the_new_names(house):
    store, first = house.store, house.store.models.active()
    save_rules(store, [Rule(name="in", when="inside", floor="2", zone="Hall")])
    rename_floor(store, "2", "Upstairs")
    rename_room(store, "Upstairs", "Hall", "Landing")
    refit(store, method="knn:k=1", force=True)
    assert store.models.rollback().id == first
    assert house.be("landing") == ("Upstairs", "Landing")
    assert house.answers[-1]["model"] == first
    assert house.settle() == ["+pump is in Landing"]
    assert house.be("hall") == ("1", "Hall")


def test_a_renaming_leaves_a_model_that_was_held_back_so(house):
    store = house.store
    store.surveys.add(
        (), replacing=[one for one in store.surveys.scans() if one.frame.floor == "2"]
    )
    assert not refit(store).active
    before = store.models.all()
    rename_floor(store, "1", "Ground")
    house.settle()
    assert store.models.all() == before


@pytest.mark.parametrize("method", sorted(METHODS))
def test_a_relabelled_model_answers_the_same(method):
    survey = from_frames(SURVEY)
    model = fit(survey, method)
    labels = {(f, r): ({"1": "z", "2": "a"}[f], r[::-1]) for f, r in model.labels}
    again = Model.from_bytes(relabelled(model, labels).to_bytes())
    old, new = (one.locate(survey).posterior.best for one in (model, again))
    assert np.array_equal(old.xy, new.xy)
    assert [labels[one] for one in zip(old.floor_names, old.room_names, strict=True)] == [
        *zip(new.floor_names, new.room_names, strict=True)
    ]


def test_a_name_that_was_given_up_can_be_another_rooms(house):
    store = house.store
    house.be("kitchen")
    rename_room(store, "1", "Kitchen", "x")
    rename_room(store, "1", "Hall", "Kitchen")
    rename_room(store, "1", "x", "Hall")
    assert house.be("hall") == ("1", "Kitchen")
    rename_room(store, "2", "Bedroom", "Nursery")
    store.surveys.add(stop("landing", "2", "Bedroom"))
    refit(store, force=True)
    assert house.be("landing") == ("2", "Bedroom")
    assert house.be("bedroom") == ("2", "Nursery")
    assert house.rooms_in_history()[:2] == [("1", "Hall"), ("1", "Kitchen")]


def test_what_was_written_down_before_a_renaming_still_means_the_same_room(house):
    store, pulled = house.store, ActiveModels(house.store).portable("scan")
    rename_floor(store, "1", "Ground")
    rename_room(store, "Ground", "Kitchen", "Pantry")
    assert not import_survey(store, from_frames(SURVEY), "scan")
    store.models.push(fit(from_frames(SURVEY), "nearest"))
    assert house.be("kitchen") == ("Ground", "Pantry")
    store.surveys.add(stop("hall", "1", "Hall"))
    assert ("1", "Hall") not in surveyed(store)
    house.fix("Kitchen", floor="1")
    assert house.answers[-1]["room"] == "Pantry"
    assert ("1", "Kitchen") in pulled.rooms
    assert ("Ground", "Pantry") in Model.from_bytes(
        ActiveModels(store).portable("scan").to_bytes()
    ).rooms


def test_a_sites_survey_file_does_not_bring_an_old_name_back(empty):
    adopt_survey(empty.store, from_frames(SURVEY[1:]))
    rename_room(empty.store, None, "Kitchen", "Pantry")
    assert adopt_survey(empty.store, from_frames(SURVEY[1:])) is None
    adopt_survey(empty.store, from_frames(SURVEY))
    assert empty.be("kitchen") == ("1", "Pantry")
    assert ("1", "Kitchen") not in surveyed(empty.store)


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        (lambda store: rename_room(store, "1", "Kitchen", "Pantry"), "pump has left Pantry"),
        (lambda store: rename_floor(store, "1", "Ground"), "pump has left Kitchen"),
        (lambda store: rename_device(store, "pump", "Pump 7"), "Pump 7 has left Kitchen"),
        (
            lambda store: save_rules(
                store, [OUT.model_copy(update={"name": "away", "floor": "1"})], renaming="out"
            ),
            "pump has left Kitchen",
        ),
    ],
)
def test_an_open_alert_stays_open_until_the_pump_is_back(pump_is_out, change, shown):
    store, [fired] = pump_is_out.store, open_alerts(pump_is_out.store)
    change(store)
    assert pump_is_out.settle() == []
    [rule], [still] = store.rules.all(), open_alerts(store)
    assert (still.id, still.rule, still.text) == (fired.id, rule.name, shown)
    pump_is_out.be("kitchen")
    assert pump_is_out.settle() == [f"-{rule.device} is back in {rule.zone}"]
    assert pump_is_out.alerts[0]["alert"] == fired.id


@pytest.mark.parametrize("into", ["the same site", "an empty store"])
def test_an_open_alert_outlives_a_restore(pump_is_out, into, tmp_path):
    store, [fired] = pump_is_out.store, open_alerts(pump_is_out.store)
    write_backup(store, backup := tmp_path / "backup")
    save_rules(store, [OUT.model_copy(update={"name": "away"})], renaming="out")
    save_rules(store, [Rule(name="out", when="inside", zone="Hall")])
    pump_is_out.settle()
    with open_store(f"sqlite:///{tmp_path}/new.db") as new:
        house = pump_is_out if into == "the same site" else House(new)
        house.now = pump_is_out.now
        restore(house.store, backup, replace=True)
        assert not [text for text in house.settle() if text != "-the rule was removed"]
        assert open_alerts(house.store) == [fired]
        house.be("kitchen")
        assert house.settle() == ["-pump is back in Kitchen"]


def test_a_rule_for_every_hall_stays_with_those_that_are_left(house):
    save_rules(house.store, [Rule(name="r", when="inside", zone="Hall")])
    rename_room(house.store, "1", "Hall", "Lobby")
    assert house.store.rules.all()[0].zone == "Hall"
    rename_room(house.store, "2", "Hall", "Landing")
    assert house.store.rules.all()[0].zone == "Landing"


def test_a_prior_follows_its_room(house):
    rooms = [{"room": "Kitchen", "weight": 0.5}, {"floor": "2", "room": "Hall", "weight": 2}]
    house.store.priors.put({"pump": Prior(rooms=rooms)})
    rename_room(house.store, None, "Kitchen", "Pantry")
    rename_floor(house.store, "2", "Up")
    shown = house.store.priors.all()["pump"].rooms
    assert [(one.floor, one.room) for one in shown] == [(None, "Pantry"), ("Up", "Hall")]
    house.settle()
    snapshot = house.pipeline.snapshots.current
    weighted = {(one.floor, one.room) for one in snapshot.priors["pump"].rooms}
    assert len(weighted & {*snapshot.locators["scan"].model.rooms}) == 2


def test_a_room_that_is_only_surveyed_is_renamed_and_is_one_in_any_case(empty):
    store = empty.store
    store.surveys.add(stop("kitchen", None, "Kitchn", mapped=False))
    store.surveys.add(stop("hall", None, "Hall", mapped=False))
    refit(store)
    rename_room(store, None, "kitchn", "Kitchen")
    store.surveys.add(stop("bedroom", None, "KITCHEN", mapped=False))
    assert surveyed(store) == {(None, "Kitchen"), (None, "Hall")}
    assert empty.be("kitchen") == (None, "Kitchen")
    rooms = [area("Den", 0, 0, 1, 1), area("den", 2, 2, 3, 3)]
    with pytest.raises(RadiofixError, match="'Den' and 'den' are one name"):
        save_site(store, Site(floors=[{"name": "1", "rooms": rooms}]), {})


@pytest.mark.parametrize(
    ("rename", "said"),
    [
        (lambda store: rename_room(store, "1", "Kitchn", "x"), 'did you mean "Kitchen"'),
        (lambda store: rename_room(store, "3", "Hall", "x"), 'no such floor "3"'),
        (lambda store: rename_room(store, None, "Hall", "x"), "2 floors have a Hall"),
        (lambda store: rename_room(store, "1", "Hall", "kitchen"), "room named 'kitchen' already"),
        (lambda store: rename_room(store, "1", "Hall", "Hall"), "is named 'Hall' already"),
        (lambda store: rename_room(store, "1", "Hall", " "), "label is empty"),
        (lambda store: rename_floor(store, "1", "2.0"), "floor named '2' already"),
        (lambda store: rename_device(store, "Surveyor", "x"), 'did you mean "surveyor"'),
        (lambda store: rename_device(store, "surveyor", "a/b"), "break an MQTT topic"),
        (lambda store: draw(store, ("Ground", [], [])), "are not the survey's"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(house, rename, said):
    before = house.store.revisions()
    with pytest.raises(RadiofixError, match=said):
        rename(house.store)
    assert house.store.revisions() == before


def test_a_drawn_floor_that_takes_a_surveyed_ones_name_is_matched_with_it(house):
    store = house.store
    draw(store, ("1", ["Kitchen"], []), ("Plan B", ["Box room"], []))
    house.be("landing")
    house.story()
    rename_floor(store, "Plan B", "2")
    assert house.be("landing") == ("2", "Hall")
    assert not house.story()
    rename_room(store, "2", "Box room", "Study")
    rename_floor(store, "2", "Up")
    assert house.be("bedroom") == ("Up", "Study")
    assert [floor.name for floor in store.site.get().floors] == ["1", "Up"]


def test_a_removed_room_leaves_the_model_with_no_fit_and_comes_back_when_drawn(house):
    store, before = house.store, house.store.site.get()
    house.be("kitchen")
    remove_area(store, before, "1", "Kitchen")
    assert house.be("kitchen", seconds=60) == ("1", None)
    assert ("1", None) in surveyed(store)
    assert house.rooms_in_history() == [("1", "Kitchen")]
    save_site(store, before, {})
    assert surveyed(store) == {*PLACES.values()}


def test_what_names_no_floor_stays_on_the_one_that_was_drawn_first(empty):
    store = empty.store
    store.surveys.add([*stop("kitchen", None, "Kitchen"), *stop("hall", None, "Hall")])
    refit(store, method="knn:k=2")
    assert empty.be("hall") == (None, "Hall")
    draw(store, ("Plan", [], []))
    draw(store, ("Ground", [], []), ("Cellar", ["Hall"], []))
    draw(store, ("Cellar", ["Hall"], []), ("Ground", [], []))
    rename_room(store, "Cellar", "Hall", "Stairs")
    assert empty.be("hall") == ("Ground", "Hall")
    assert surveyed(store) == {("Ground", "Kitchen"), ("Ground", "Hall")}
    assert {*empty.rooms_in_history()} == {("Ground", "Hall")}
    assert [(one.floor, one.zone) for one in store.history.totals()] == [("Ground", "Hall")]


def test_a_room_surveyed_by_name_goes_to_the_floor_where_it_is_drawn(empty):
    store = empty.store
    store.surveys.add(stop("kitchen", None, "Kitchen", mapped=False))
    store.surveys.add(stop("bedroom", None, "Bedroom", mapped=False))
    draw(store, ("1", [], []), ("2", [], []))
    refit(store)
    draw(store, ("1", [], []), ("2", ["Bedroom"], []))
    assert empty.be("bedroom") == ("2", "Bedroom")
    assert empty.be("kitchen") == ("1", "Kitchen")


@pytest.mark.parametrize("order", ["rooms first", "placed first"])
def test_a_receivers_room_is_on_its_floor_and_follows_a_renaming(empty, order):
    store = empty.store
    floors = ("1", ["Bedroom"], ["kitchen"]), ("2", ["Bedroom"], ["bedroom"])
    enrol(store, [("tag", "badge-1")])
    if order == "placed first":
        draw(store, *floors)
    for spot in "kitchen", "bedroom":
        store.receiver_rooms.put(f"at-{spot}", "Bedroom")
    empty.settle()
    draw(store, *floors)
    empty.settle()
    assert empty.be("bedroom", "badge-1", tag=True) == ("2", "Bedroom")
    model = store.models.active("heard")
    rename_room(store, "2", "Bedroom", "Attic")
    empty.settle()
    assert store.models.active("heard") == model
    assert empty.be("bedroom", "badge-1", tag=True) == ("2", "Attic")
    assert empty.be("kitchen", "badge-1", 60, tag=True) == ("1", "Bedroom")
    assert ActiveModels(store).get("heard").floors == ("1", "2")


def test_a_receiver_that_goes_on_reporting_the_old_name_stays_in_its_room(empty):
    store, says = empty.store, {"node": ReceiverRoom("living_room", "name")}
    draw(store, ("1", [], []), ("2", ["Living room"], []))
    store.receiver_rooms.note(says)
    assert store.receiver_rooms.with_floors() == {"node": ("2", ("Living room", "name"))}
    rename_room(store, None, "Living room", "Lounge")
    store.receiver_rooms.note(says)
    assert store.receiver_rooms.with_floors() == {"node": ("2", ("Lounge", "name"))}


def test_an_exported_site_has_its_receivers_rooms(empty, tmp_path):
    draw(empty.store, ("1", [], []), ("2", ["Bedroom"], ["bedroom"]))
    empty.store.receiver_rooms.put("at-bedroom", "Bedroom")
    empty.store.receiver_rooms.put("garden", None)
    file = export_site(empty.store)
    text = file.model_dump_json(exclude_none=True)
    assert json.loads(text)["receiver_rooms"] == {"at-bedroom": "Bedroom", "garden": None}
    with open_store(f"sqlite:///{tmp_path}/new.db") as new:
        import_site(new, file.parse(text.encode(), "the file"))
        assert new.receiver_rooms.with_floors() == empty.store.receiver_rooms.with_floors()


def test_a_renamed_device_keeps_all_it_had_while_its_agent_sends_as_before(house):
    store = house.store
    house.be("kitchen")
    store.site_settings.change({"away-seconds": 900}, "pump")
    assert "go on sending as pump" in rename_device(store, "pump", "Pump 7")
    house.settle()
    assert house.cleared == ["radiofix/default/state/pump"]
    assert house.states["Pump 7"][-1].room == "Kitchen"
    for sender in "pump", "Pump 7":
        house.be("hall", sender)
        assert house.answers[-1]["device"] == "Pump 7"
    assert house.rooms_in_history("Pump 7") == [("1", "Kitchen"), ("1", "Hall")]
    assert house.rooms_in_history("pump") == []
    assert store.site_settings.away_seconds() == {"Pump 7": 900}
    with pytest.raises(RadiofixError, match="device named 'Pump 7' already"):
        rename_device(store, "surveyor", "Pump 7")


def test_agents_whose_names_are_swapped_and_swapped_back_keep_their_own_devices(house):
    for device, spot in ("ann", "kitchen"), ("bob", "bedroom"):
        house.be(spot, device)
    for shown in "bob", "ann":
        for old, new in ("ann", "x"), ("bob", "ann"), ("x", "bob"):
            rename_device(house.store, old, new)
        house.be("kitchen", "ann")
        assert house.answers[-1]["device"] == shown
    house.be("hall", "x")
    assert house.rooms_in_history("x") == [("1", "Hall")]


@pytest.mark.parametrize(("first", "second"), [("bob", "ann"), ("ann", "bob")])
def test_a_tags_old_name_is_free_for_another_device(house, monkeypatch, first, second):
    monkeypatch.setattr(forgetting, "_RELOAD_SECONDS", 0)
    store = house.store
    enrol(store, [("ann", "badge-1")], {"ann": Description("person", ["staff"])})
    rename_device(store, "ann", "bob")
    house.be("hall", "ann")
    assert house.answers[-1]["device"] == "ann"
    assert store.enrolment.names() == {"badge-1": "bob"}
    assert store.device_facts.membership().groups_of("ann") == ("person",)
    forgetting.forget(store, first)
    assert house.rooms_in_history("ann") == [("1", "Hall")] * (first == "bob")
    forgetting.forget(store, second)
    assert not store.names.get().devices.entries


def test_a_renamed_device_is_forgotten_under_every_name_and_no_restore_brings_it_back(
    house, tmp_path_factory, tmp_path
):
    store, backup = house.store, tmp_path_factory.mktemp("backups") / "backup"
    house.be("kitchen", "annabel")
    write_backup(store, backup)
    rename_device(store, "annabel", "beatrice")
    rename_device(store, "beatrice", "caroline")
    house.be("hall", "annabel")
    assert forgetting.aliases(store, "caroline") == {"annabel", "caroline"}
    forgetting.forget(store, "caroline")
    files = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert not [name for name in (b"annabel", b"beatrice", b"caroline") if name in files]
    assert restore(store, backup, replace=True)[1] == 1
    assert house.rooms_in_history() == []


def test_importing_an_earlier_export_takes_its_names_back(pump_is_out):
    store, file = pump_is_out.store, export_site(pump_is_out.store)
    rename_floor(store, "1", "Ground")
    rename_floor(store, "2", "Upper")
    rename_room(store, "Ground", "Kitchen", "Pantry")
    import_site(store, file)
    assert (export_site(store), surveyed(store)) == (file, {*PLACES.values()})
    assert store.rules.all() == [OUT]
    assert pump_is_out.settle() == []


@pytest.mark.parametrize("floor", [None, "1"])
def test_a_rule_follows_a_room_that_has_taken_the_name_it_waited_for(house, floor):
    save_rules(house.store, [Rule(name="r", when="inside", floor=floor, zone="Pantry")])
    house.be("kitchen")
    house.story()
    for old, new in ("Kitchen", "Pantry"), ("Pantry", "Larder"):
        rename_room(house.store, "1", old, new)
        assert house.be("kitchen") == ("1", new)
        assert house.store.rules.all()[0].zone == new
    assert not house.story()


def test_receivers_rooms_leave_no_floor_behind_when_it_is_removed(empty):
    empty.store.receiver_rooms.put("node", "Den")
    draw(empty.store, ("1", [], []), ("2", [], []))
    draw(empty.store, ("2", [], []))
    assert empty.store.receiver_rooms.with_floors()["node"][0] == "2"


def test_a_stopped_tags_name_is_watched_again_once_something_scans_under_it(house):
    enrol(house.store, [("pump", "badge-1")])
    unenrol(house.store, "pump")
    save_rules(house.store, [Rule(name="r", when="inside", zone="Kitchen")])
    house.settle()
    house.be("kitchen")
    assert house.settle() + house.settle() == ["+pump is in Kitchen"]


def test_a_survey_that_is_removed_draws_no_receivers_room_to_its_floor(empty):
    store = empty.store
    draw(store, ("1", [], []))
    store.receiver_rooms.put("node", "Kitchen")
    store.surveys.add(stop("kitchen", "9", "Kitchen"))
    assert store.receiver_rooms.with_floors()["node"][0] == "9"
    store.surveys.remove("kitchen")
    assert store.receiver_rooms.with_floors()["node"][0] == "1"
