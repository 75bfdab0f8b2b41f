"""Whenever devices are not being located, or a rule cannot fire, something says why.

The scans are simulated, and go through a worker's own batch loop in virtual time.
"""

import re
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from radiofix_estimator.surveys.positions import read_positions
from radiofix_estimator.surveys.reading import read_survey
from radiofix_estimator.training.fitting import fit
from radiofix_estimator.training.from_positions import fit_positions
from radiofix_schemas.groups import Description
from radiofix_schemas.liveness import NO_MODEL, Heartbeat
from radiofix_schemas.messages import Status
from radiofix_schemas.rules import Hours, Rule
from radiofix_schemas.site import Area, Floor, Site
from radiofix_site.devices.groups import describe
from radiofix_site.health.checker import PATIENCE_SECONDS, Checker
from radiofix_site.health.drawing import check_drawing
from radiofix_site.health.findings import SEVERITIES
from radiofix_site.health.parts import read_parts
from radiofix_site.health.rules import Watchable, why_not
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.modelling.receiver_rooms import follow_receiver_rooms
from radiofix_store import open_store
from radiofix_store.tables.devices import Facts
from radiofix_store.tables.health import LastSeen
from radiofix_store.tables.models import FACTS
from tests.support.live import OFFICE, office_model, office_scan
from tests.support.stored import NOON
from tests.support.timeline import Timeline

UP, DOWN = Status(online=True), Status(online=False)
FOREIGN = {f"02:99:00:00:00:{n:02}": -50.0 - n for n in range(8)}
KEYS = "02:00:00:bb:00:02"


class Watched:
    """A site with a worker, whose parts' statuses a test sets."""

    def __init__(self, store):
        self.store, self.timeline, self.checker = store, Timeline(store), Checker(store)
        self.statuses = {"worker": {"w": UP}, "agent": {}, "receiver": {}, "bridge": {}}
        self.models = ActiveModels(store)

    @property
    def now(self):
        return NOON + self.timeline.now

    def push(self, model):
        self.store.models.push(model)
        facts = self.store.models.facts(model.id).model_copy(update={"pushed": self.now})
        self.store.kv.write({(FACTS, model.id): facts.model_dump_json().encode()})

    def with_tags(self):
        self.push(model := office_model(kind="heard"))
        self.store.enrolment.add([("keys", KEYS)])
        self.statuses["receiver"] = dict.fromkeys(model.transmitters, UP)

    def send(self, rssi, seconds=40, devices=("cart",), *, tag=False):
        for step in range(seconds // 2):
            varied = {name: level + step % 2 for name, level in rssi.items()}
            for device in devices:
                (self.timeline.hear if tag else self.timeline.scan)(varied, device=device)
            self.timeline.wait(2)

    def all(self):
        def heartbeats(channel):
            own = self.statuses[channel.removeprefix("status/")]
            return {name: Heartbeat(name, one, one.t or self.now) for name, one in own.items()}

        parts = read_parts(self.store, heartbeats, self.now)
        return self.checker.check(self.models.all(), parts, self.now)

    def found(self):
        return {one.code: str(one) for one in self.all()}

    def amiss(self):
        return {one.code for one in self.all() if one.severity != "note"}


@pytest.fixture
def site(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        yield Watched(store)


def box(name, x, y, side=5.0):
    ring = [(x, y), (x + side, y), (x + side, y + side), (x, y + side), (x, y)]
    return Area(name=name, geometry={"coordinates": [ring]})


def unlabelled_model():
    survey = OFFICE.survey(np.random.default_rng(0), spacing=4.0, repeats=1)
    return fit(replace(survey, room=np.full(len(survey), "", object)), "nearest")


def test_a_new_site_has_no_fault(site):
    site.statuses["worker"]["w"] = Status(online=True, problem=NO_MODEL, models={})
    assert [*site.found()] == ["not_set_up"]
    assert not site.amiss()


def test_devices_that_locate_themselves_need_no_model(site):
    site.statuses["agent"]["cart"] = UP
    site.timeline.fix("Lab")
    assert site.found() == {}


def test_a_busy_site_has_no_finding_and_none_but_notes_once_everybody_has_gone(site):
    site.push(office_model())
    site.with_tags()
    site.store.rules.put([Rule(name="out", when="leaves", zone=office_model().rooms[0][1])])
    phones = "ann", "bob", "cy", "di"
    site.statuses["agent"] = dict.fromkeys([*phones, "laptop"], UP)
    site.send(office_scan(), 6, [*phones, "laptop"])
    site.send(office_scan(), 6, ["keys"], tag=True)
    assert site.found() == {}

    site.statuses["agent"]["laptop"] = DOWN
    site.send(FOREIGN, 40, phones)  # they go on scanning at home
    assert not site.amiss()
    site.timeline.wait(1_800)
    site.send(FOREIGN, 4, phones)
    assert {*site.found()} == {"agents_offline", "devices_elsewhere"}
    assert not site.amiss()


def test_receivers_that_report_only_tags_are_not_down_when_those_have_left(site):
    site.with_tags()
    site.send(office_scan(), 6, ["keys"], tag=True)
    site.store.health.note_receivers(dict.fromkeys(site.statuses["receiver"], site.now))
    site.statuses["receiver"] = {}
    assert site.found() == {}
    site.timeline.wait(600)
    assert ([*site.found()], site.amiss()) == (["receivers_quiet"], set())


@pytest.mark.parametrize(
    ("status", "code", "text"),
    [
        (DOWN, "no_worker", "radiofix worker"),
        (Status(online=True, t=NOON - 60, interval=10), "no_worker", "nothing is located"),
        (Status(online=True, t=NOON + 60), "worker_clock", "60 s ahead"),
        (Status(online=True, problem="the store is full"), "worker_problem", "the store is full"),
    ],
)
def test_what_is_wrong_with_a_worker_is_named(site, status, code, text):
    site.statuses["worker"]["w"] = status
    assert site.amiss() == {code}
    assert text in site.found()[code]


def test_a_worker_has_time_to_take_up_a_new_model(site):
    site.push(office_model())
    site.statuses["worker"]["w"] = Status(online=True, models={"scan": "old"})
    assert not site.amiss()
    site.timeline.wait(PATIENCE_SECONDS)
    assert site.amiss() == {"worker_models"}


def test_scans_with_no_model_are_a_fault(site):
    site.with_tags()
    assert "no_scan_model" not in site.found()
    site.store.health.note_drops(["no_model"], site.now)
    assert "no_scan_model" in site.found()
    site.push(office_model())
    assert "no_scan_model" not in site.found()


def test_drops_are_told_for_a_while(site):
    site.store.health.note_drops(["too_many_devices", "bad_frame", "store", "broker"], site.now)
    assert [one.code for one in site.all()][:-1] == ["device_limit", "bad_frames", "scans_dropped"]
    site.timeline.wait(301)
    assert not site.amiss()


def test_each_step_from_bare_receivers_to_a_located_tag_names_the_next(site):
    store = site.store
    site.statuses["receiver"] = {"den": UP, "hall": UP}
    assert site.amiss() == {"nothing_enrolled"}
    store.enrolment.add([("keys", KEYS)])
    assert site.amiss() == {"no_tag_model", "never_heard"}
    site.timeline.hear({"den": -50}, device="keys")
    assert site.amiss() == {"no_tag_model"}
    store.receiver_rooms.put("den", "Den")
    follow_receiver_rooms(store, None)
    assert site.amiss() == {"receivers_unused"}
    assert re.search("receiver hall .* receiver set", site.found()["receivers_unused"])
    store.receiver_rooms.put("hall", None)  # it is meant to have none
    assert not site.amiss()


def test_tags_with_no_receiver_or_with_others_than_the_model_s(site):
    site.with_tags()
    first, *others = site.statuses["receiver"]
    site.statuses["receiver"] = {}
    assert site.amiss() == {"no_receivers"}
    site.statuses["receiver"] = {"renamed": UP}
    assert "transmitter replace" in site.found()["receivers_unknown"]
    site.statuses["receiver"] = dict.fromkeys(others, UP)
    assert first in site.found()["receivers_missing"]


def test_receivers_and_a_bridge_that_are_down(site):
    site.statuses["receiver"] = {"den": DOWN, "hall": UP, "loft": UP}
    site.statuses["worker"]["w"] = Status(online=True, deaf=["loft"])
    assert site.amiss() - {"nothing_enrolled"} == {"receivers_down", "receivers_deaf"}
    site.statuses["receiver"]["hall"] = Status(online=True, t=NOON - 60, interval=15)
    site.statuses["bridge"]["bridge"] = DOWN
    assert "start the bridge" in site.found()["all_receivers_down"]
    assert "radiofix bridge" in site.found()["bridge_down"]


def test_a_receiver_that_went_offline_stays_so_when_the_broker_has_forgotten_it(site):
    site.store.health.note_receivers({"den": site.now - 100})
    site.store.health.note_parts({("receiver", "den"): LastSeen(site.now - 90, online=False)})
    assert "all_receivers_down" in site.amiss()


def test_agents_are_grouped_by_what_ails_them(site):
    site.statuses["agent"] = {f"cart-{n}": DOWN for n in range(7)}
    site.statuses["agent"]["van"] = Status(online=True, problem="the radio\x1b is off")
    found = site.found()
    assert "7 agents (cart-0, cart-1, cart-2, cart-3, cart-4 and 2 more)" in found["agents_offline"]
    assert "the agent van says: the radio is off" in found["part_problem"]


def test_a_tag_that_was_never_heard_or_not_for_days_or_only_faintly(site):
    site.with_tags()
    assert "the tag keys is enrolled, but no receiver" in site.found()["never_heard"]
    site.send({next(iter(office_scan())): -96.0}, 10, ["keys"], tag=True)
    assert [*site.found()] == ["tags_faint"]
    site.timeline.now += 4 * 86_400
    assert [*site.found()] == ["long_unheard"]


def test_a_model_of_another_site_is_a_fault_until_it_has_located_something(site):
    site.push(office_model())
    assert [*site.found()] == ["no_devices"]
    site.send(FOREIGN, 4)
    assert "the device cart hears no transmitter" in site.found()["model_misfit"]
    site.send(office_scan(), 4, ["ann"])
    assert [*site.found()] == ["devices_elsewhere"]


@pytest.mark.parametrize(("left_since", "amiss"), [(0, {"model_misfit"}), (600, set())])
def test_a_new_model_is_blamed_for_devices_that_it_lost_but_not_for_those_gone_before(
    site, left_since, amiss
):
    site.push(office_model())
    site.send(office_scan(), 6)
    site.timeline.wait(left_since)
    site.push(office_model("nearest"))
    site.send(FOREIGN)
    assert site.amiss() == amiss


def test_everything_outside_and_scans_that_hear_nothing(site):
    site.push(office_model())
    carts = "a", "b", "c"
    site.send(office_scan(), 6, carts)
    site.send(FOREIGN | {next(iter(office_scan())): -95.0}, 40, carts)
    assert site.timeline.answers[-1]["outside"]
    assert site.amiss() == {"all_outside"}
    site.send({}, 4, carts)
    assert site.amiss() == {"empty_scans"}


@pytest.mark.parametrize(
    ("floors", "code", "text"),
    [
        ([Floor(name="Ground")], "floors_unmatched", "(Ground) are not the survey's (1, 2)"),
        ([Floor(name="1", rooms=[box("A", 200, 0)])], "rooms_off_survey", "x 200 to 205"),
        ([Floor(name="1", rooms=[box("A", 4.0, 2.0, 1e-4)])], "rooms_off_survey", "in degrees"),
        (
            [Floor(name="1", rooms=[box("A", 0, 0)], zones=[box("Yard", 0, 90)])],
            "areas_off_survey",
            "the area Yard",
        ),
        (
            [Floor(name="1", rooms=[box("A", 0, 0)]), Floor(name="3")],
            "floor_not_surveyed",
            "the floor 3",
        ),
        ([], "no_rooms", "draw rooms"),
    ],
)
def test_a_drawing_that_misses_the_survey(site, floors, code, text):
    model = unlabelled_model()
    (finding,) = check_drawing(Site(floors=floors), [model])
    assert (finding.code, text in str(finding)) == (code, True)
    site.push(model)
    site.store.site.put(Site(floors=floors))
    assert finding in site.all()


def test_rooms_beside_a_real_flat_hold_no_surveyed_place(shared):
    folder = shared / "data/flat"
    surveyed = fit(read_survey(folder / "survey.csv.gz"), "nearest")
    for model in (surveyed, fit_positions(read_positions(folder / "receivers.csv"))):
        beside, over = (Site(floors=[Floor(name="1", rooms=[box("A", x, 0)])]) for x in (40, 0))
        assert [one.code for one in check_drawing(beside, [model])] == ["rooms_off_survey"]
        assert check_drawing(over, [model]) == []


def test_a_drawing_that_fits_has_no_finding_with_or_without_a_model():
    site = Site(floors=[Floor(name="1", rooms=[box("A", 0, 0)], zones=[box("Z", 3, 3, 0.5)])])
    assert check_drawing(site, [unlabelled_model()]) == check_drawing(site, []) == []


def test_a_model_of_rooms_alone_reaches_only_the_drawn_rooms_of_its_names(site):
    site.store.enrolment.add([("keys", KEYS)])
    site.store.receiver_rooms.put("den", "Den")
    follow_receiver_rooms(site.store, None)
    drawn = Site(floors=[Floor(name="1", rooms=[box("Den", 0, 0)], zones=[box("Sofa", 1, 1, 2)])])
    (finding,) = check_drawing(drawn, site.models.all().values())
    assert "the area Sofa is drawn on floor 1, but unknown to a model of rooms" in finding.cause


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({}, None),
        ({"zone": "STORE", "floor": "1", "group": "pumps", "device": "pump-1"}, None),
        ({"when": "crowd", "more_than": 1, "group": "pumps"}, None),
        ({"when": "crowd", "more_than": 99, "group": "person"}, None),
        ({"device": "cart", "group": "person"}, None),
        ({"zone": "Stroe"}, "no room or zone 'Stroe': change it to 'Store'"),
        ({"floor": "2"}, "no room or zone 'Store' on floor 2"),
        ({"zone": "Yard"}, "no model can place a device in 'Yard'"),
        ({"group": "pump"}, "no device is in the group 'pump': change it to 'pumps'"),
        ({"group": "beds"}, "no device is in the group 'beds'"),
        ({"device": "Pump-1"}, "no device is named 'Pump-1': change it to 'pump-1'"),
        ({"device": "bed"}, "'bed' is no longer tracked"),
        ({"device": "cart", "group": "pumps"}, "'cart' is not in the group 'pumps'"),
        ({"device": "pump-1", "group": "person"}, "'pump-1' is not in the group 'person'"),
        ({"when": "crowd", "more_than": 1, "device": "cart"}, "never a crowd"),
        ({"when": "crowd", "more_than": 2, "group": "pumps"}, "has only 2"),
        ({"hours": Hours(start="20:00")}, "no time zone"),
    ],
)
def test_a_rule_says_why_it_cannot_fire(site, fields, text):
    store, zones = site.store, [box("Store", 0, 0), box("Yard", 0, 90)]
    site.push(office_model())
    store.site.put(Site(floors=[Floor(name="1", zones=zones)]))
    describe(store, dict.fromkeys(["pump-1", "pump-2"], Description("asset", ("pumps",))))
    store.device_facts.put({"bed": Facts(groups=("beds",), removed=True)})
    site.send(office_scan(), 2)
    store.rules.put([rule := Rule(**{"name": "r", "when": "inside", "zone": "Store"} | fields)])
    reason = why_not(rule, Watchable(store, [office_model()]))
    told = [one for one in site.all() if one.code.startswith("rule")]
    if text is None:
        assert (reason, told) == (None, [])
    else:
        assert text in str(reason)
        assert [one.cause.endswith(reason.cause) for one in told] == [True]
        assert told[0].cause.startswith("the rule r ")


def test_a_rule_on_tags_needs_a_room_that_their_own_model_has(site):
    store = site.store
    site.push(office_model())
    store.enrolment.add([("pump", KEYS)])
    describe(store, {"pump": Description("asset", ("pumps",))})
    store.receiver_rooms.put("den", "Den")
    follow_receiver_rooms(store, None)

    def reason(**fields):
        watchable = Watchable(store, site.models.all().values())
        return why_not(Rule(name="r", when="leaves", **fields), watchable)

    assert reason(zone="Den", group="pumps") is reason(zone="Kitchen") is None
    for who in ({"group": "pumps"}, {"device": "pump"}):
        assert "for tags cannot place one in 'Kitchen'" in reason(zone="Kitchen", **who).cause
    site.send(office_scan(), 2, ["pump"])
    assert reason(zone="Kitchen", device="pump") is None


def test_a_large_site_gets_a_short_list_and_its_devices_are_not_read_for_each_look(
    site, monkeypatch
):
    store, passes = site.store, []
    store.rules.put(Rule(name=f"r{n}", when="inside", zone=f"Z{n}") for n in range(1_000))
    every = store.tracks.all
    monkeypatch.setattr(store.tracks, "all", lambda: passes.append(time.time()) or every())
    found = site.all()
    assert len(found) < 15
    assert any(one.cause.startswith("990 rules") for one in found)
    site.statuses["worker"].clear()
    assert "no_worker" in site.found()
    assert len(passes) == 1
    store.rules.put([], remove=[rule.name for rule in store.rules.all()])
    site.timeline.wait(site.checker.pause)
    assert site.amiss() == {"no_worker"}


def test_the_manual_lists_every_code_under_its_severity():
    manual = (Path(__file__).parents[2] / "docs/guide/health.md").read_text("utf-8")
    for severity in ("fault", "warning", "note"):
        table = manual.partition(f"### {severity.title()}s")[2].partition("\n#")[0]
        codes = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", table, re.MULTILINE)))
        assert {*codes} == {code for code, own in SEVERITIES.items() if own == severity}
