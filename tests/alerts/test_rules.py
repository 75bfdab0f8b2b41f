"""Rules in virtual time, on devices that go through the worker's own steps."""

import json

import pytest

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.groups import Description
from radiofix_schemas.rules import Hours, Rule, RuleFile
from radiofix_schemas.webhooks import Endpoint
from radiofix_site.alerts import evaluation
from radiofix_site.alerts.evaluation import Evaluator, Now
from radiofix_site.alerts.rules import save_rules
from radiofix_site.alerts.webhooks import set_webhook
from radiofix_site.devices.enrolment import enrol, unenrol
from radiofix_site.devices.forget import forget
from radiofix_site.devices.groups import describe
from radiofix_store import open_store
from radiofix_store.backup.file import write_backup
from radiofix_store.backup.restore import restore_backup
from radiofix_worker.services.alerts import Alerting
from tests.support.stored import NOON
from tests.support.timeline import Timeline


class Site(Timeline):
    """NOON is 12:00 UTC on a Thursday."""

    def __init__(self, store):
        super().__init__(store)
        self.service = Alerting(self.pipeline)
        describe(store, {"pump": Description("asset", ["pumps"])})

    def rule(self, **fields):
        save_rules(self.store, [Rule(name="r", **fields)])
        return self.told()

    def be(self, room, device="pump", seconds=5):
        for _ in range(0, seconds, 5):
            self.fix(room, device=device, floor="1")
            self.wait(5)

    def told(self):
        """Do a round, and give the text of each new alert, with + or - for fired or cleared."""
        self.alerts.clear()
        self.service.run()
        return [("+" if one["type"] == "fired" else "-") + one["text"] for one in self.alerts]

    def take_over(self):
        self.service.stop()
        self.service = Alerting(self.pipeline)


class Unsteady(Site):
    """Another worker does each round."""

    def told(self):
        self.take_over()
        return super().told()


@pytest.fixture(params=[Site, Unsteady])
def site(request, tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        yield request.param(store)


def test_leaving_fires_once_and_clears_on_return(site):
    site.be("Ward 3")
    site.be("Ward 3", "ann")
    assert site.rule(when="leaves", group="Pumps", zone="ward 3") == []
    site.be("Hall")
    site.be("Hall", "ann")
    assert site.told() == ["+pump has left ward 3"]
    (fired,) = site.alerts
    site.be("Lift")
    assert site.told() == []
    site.be("Ward 3")
    assert site.told() == ["-pump is back in ward 3"]
    assert site.alerts[0]["alert"] == fired["id"] != site.alerts[0]["id"]
    site.wait(600)
    assert site.told() == ["+pump is no longer heard in ward 3"]


def test_visits_between_two_rounds_are_all_told_at_their_own_times(site):
    site.rule(when="inside", group="person", zone="Plant")
    for room in ("Plant", "Hall", "Plant", "Hall"):
        site.be(room, "visitor")
    assert site.told() == ["+visitor is in Plant", "-visitor has left Plant"] * 2
    assert [round(one["t"] - NOON) for one in site.alerts] == [0, 5, 10, 15]


def test_a_stay_counts_from_before_the_rule_and_only_while_it_is_heard(site):
    site.be("Corridor", seconds=40)
    assert site.rule(when="inside", zone="Corridor", minutes=1) == []
    site.be("Corridor", seconds=25)
    assert site.told() == ["+pump has been in Corridor for 1 min"]
    site.be("Hall")
    site.be("Corridor", seconds=55)
    assert site.told() == ["-pump has left Corridor"]
    site.wait(20)
    assert site.told() == []
    site.wait(600)
    assert site.told() == []


def test_a_short_absence_is_forgiven(site):
    site.be("Ward")
    site.rule(when="leaves", zone="Ward", floor="1", minutes=1)
    site.be("Hall", seconds=50)
    site.be("Ward")
    assert site.told() == []
    site.be("Hall", seconds=70)
    site.be("Ward")
    assert site.told() == ["+pump has been out of Ward for 1 min", "-pump is back in Ward"]


def test_a_crowd_is_of_one_group(site):
    site.rule(when="crowd", group="person", zone="Lab", more_than=2)
    for device in ("pump", "a", "b"):
        site.fix("Lab", device=device)
    assert site.told() == []
    for device, room in (("c", "Lab"), ("d", "Lab"), ("a", "Hall"), ("b", "Hall")):
        site.wait(1)
        site.fix(room, device=device)
    assert site.told() == ["+Lab holds 3, more than 2", "-Lab is down to 2"]


def test_silence_outlasts_a_devices_state_and_covers_a_tag_that_was_never_heard(site):
    site.store.site_settings.change({"history-days": 0})
    site.follow_settings()
    enrol(site.store, [("new", "02:00:00:bb:00:01")], {"new": Description(None, ["pumps"])})
    site.be("Ward")
    site.rule(when="silent", group="pumps", minutes=120)
    site.wait(600)
    assert site.told() == []
    site.wait(6_700)
    assert not site.store.tracks.get("pump")
    assert sorted(site.told()) == [f"+{d} has been silent for 2 hours" for d in ("new", "pump")]
    site.be("Ward")
    unenrol(site.store, "new")
    assert sorted(site.told()) == ["-new is no longer watched", "-pump is heard again"]


def test_neither_an_outage_nor_a_step_of_the_clock_is_a_devices_silence(site):
    site.be("Ward")
    site.rule(when="silent", minutes=60)
    site.wall_step = 86_400
    assert site.told() == []
    site.outage(7_200)
    assert site.told() == []
    site.be("Ward", seconds=400)
    assert site.told() == []


def test_hours_are_local_and_may_run_over_midnight(site):
    night = {"days": ["Thursday"], "start": "22:00", "end": "6:00"}
    with pytest.raises(RadiofixError, match="no time zone"):
        site.rule(when="inside", zone="Plant", hours=night)
    site.store.site_settings.change({"time-zone": "Europe/Berlin"})
    site.rule(when="inside", zone="Plant", hours=night)
    for hour, fires in ((21.9, False), (22.1, True), (29.9, True), (30.1, False), (46.5, False)):
        site.now = (hour - 13) * 3_600
        site.be("Plant")
        site.be("Hall")
        assert bool(site.told()) == fires, hour


def test_a_crash_before_the_cursor_moves_and_a_second_worker_repeat_nothing(site, monkeypatch):
    site.rule(when="inside", zone="Plant")
    site.be("Plant")
    site.be("Hall")
    stale = site.store.alerts.last_round()
    with monkeypatch.context() as crash:
        crash.setattr(site.store.log, "advance", lambda *_: None)
        assert len(site.told()) == 2
    with monkeypatch.context() as slow:
        slow.setattr(site.store.alerts, "last_round", lambda: stale)
        assert site.told() == []
    assert site.told() == []
    assert not site.store.log.lag("alerts")


def test_an_edit_clears_only_the_alerts_that_the_rule_no_longer_has(site):
    site.be("Plant")
    assert site.rule(when="inside", zone="Plant") == ["+pump is in Plant"]
    assert site.rule(when="inside", zone="Plant") == []
    assert site.rule(when="inside", zone="plant", group="asset", minutes=1) == []
    assert site.rule(when="inside", zone="Plant", group="person") == ["-pump is no longer watched"]
    assert site.rule(when="inside", zone="Plant") == ["+pump is in Plant"]
    assert site.rule(when="inside", zone="Hall") == ["-the rule was changed"]
    assert site.rule(when="inside", zone="Plant") == ["+pump is in Plant"]
    save_rules(site.store, [], remove=["r"])
    assert site.told() == ["-the rule was removed"]
    site.store.alerts.expire(NOON + 60)
    assert site.store.alerts.all() == []


def test_a_forgotten_device_leaves_no_trace_in_alerts_or_queues(site, tmp_path):
    set_webhook(site.store, Endpoint(name="w", url="http://127.0.0.1/", events=True))
    site.be("Plant", "annabel")
    save_rules(site.store, [Rule(name="r", when="inside", zone="Plant")])
    Evaluator(site.store).run(Now(NOON + 5))
    site.be("Hall", "annabel")
    assert b"annabel" in b"".join(path.read_bytes() for path in tmp_path.iterdir())
    forget(site.store, "annabel")
    assert site.told() == ["-its device was forgotten"]
    assert site.store.webhooks.queue("w", "alerts").count() == 1
    assert b"annabel" not in b"".join(path.read_bytes() for path in tmp_path.iterdir())


def test_a_restore_leaves_no_queue_of_a_webhook_that_it_removes(site, tmp_path):
    write_backup(site.store, tmp_path / "site.backup")
    set_webhook(site.store, Endpoint(name="w", url="http://127.0.0.1/"))
    site.be("Plant", "annabel")
    save_rules(site.store, [Rule(name="r", when="inside", zone="Plant")])
    site.told()
    assert (queue := site.store.webhooks.queue("w", "alerts")).count() == 1
    restore_backup(site.store, tmp_path / "site.backup", replace=True)
    assert queue.count() == 0


@pytest.mark.parametrize("day", ["mon-fri", "sat, sun", "t"])
def test_a_day_is_never_guessed(day):
    assert Hours(days=["Tuesday", "THURS"]).days == ("tue", "thu")
    with pytest.raises(ValueError, match="name each day by itself"):
        Hours(days=[day])


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        (None, "rules: "),
        ([{"name": "a/b", "when": "inside", "zone": "x"}], "break an MQTT topic"),
        ([{"name": "a", "when": "inside"}], "name the room or zone"),
        ([{"name": "a", "when": "crowd", "zone": "x"}], "needs more_than"),
        ([{"name": "a", "when": "silent"}], "at least 1"),
        ([{"name": "a", "when": "inside", "zone": "x", "for": 5}], "rules.0.for: is not a known"),
        ([{"name": "a", "when": "inside", "zone": "x", "hours": {"end": "25:00"}}], "to 24:00"),
        ([{"name": "a", "when": "inside", "zone": "x"}] * 2, "2 rules are named"),
    ],
)
def test_a_wrong_file_is_refused(rules, cause):
    with pytest.raises(RadiofixError, match=cause):
        RuleFile.parse(json.dumps({"rules": rules}).encode(), "rules.json")


def test_a_round_reads_only_the_states_that_a_timer_asks_for(tmp_path, monkeypatch):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        site = Site(store)
        for device in ("pump", "ann", "bob"):
            site.be("Hall", device)
        rules = [Rule(name=f"r{n}", when="inside", zone=f"room {n}", minutes=1) for n in range(50)]
        save_rules(store, rules)
        site.told()
        read, some = [], store.tracks.some
        monkeypatch.setattr(store.tracks, "all", None)
        monkeypatch.setattr(store.tracks, "some", lambda names: read.extend(names) or some(names))
        site.be("room 7", seconds=30)
        read.clear()
        assert (site.told(), read) == ([], [])
        site.be("room 7", seconds=40)
        read.clear()
        assert (site.told(), read) == (["+pump has been in room 7 for 1 min"], ["pump"])


def test_silence_fires_while_events_wait_and_an_unread_return_is_forgiven(tmp_path, monkeypatch):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        site = Site(store)
        site.be("Ward", "ann")
        site.be("Ward")
        silent = Rule(name="s", when="silent", device="ann", minutes=2)
        save_rules(
            store, [silent, Rule(name="l", when="leaves", zone="Ward", group="pumps", minutes=1)]
        )
        site.told()
        for room in ("Hall", "Lift", "Hall", "Lift"):
            site.be(room)
        site.be("Ward", seconds=120)
        monkeypatch.setattr(evaluation, "ENTRIES_AT_ONCE", 1)
        assert site.told() == ["+ann has been silent for 2 min"]
        while store.log.lag("alerts"):
            assert site.told() == []


def test_a_device_that_is_inside_when_the_hours_begin_fires_then(site):
    site.store.site_settings.change({"time-zone": "UTC"})
    site.rule(when="inside", zone="Plant", hours={"start": "12:02"})
    site.be("Plant", seconds=110)
    assert site.told() == []
    site.be("Plant", seconds=15)
    assert site.told() == ["+pump is in Plant"]


def test_a_stay_goes_on_across_floors(site):
    site.rule(when="inside", zone="Stairs", minutes=1)
    for floor in "112233":
        assert site.told() == []
        for _ in range(2):
            site.fix("Stairs", floor=floor)
            site.wait(5)
    site.be("Stairs", "cart", seconds=10)
    assert site.told() == ["+cart has been in Stairs for 1 min"]


def test_devices_that_a_restore_brings_back_are_watched(site, tmp_path):
    site.be("Ward")
    site.rule(when="leaves", zone="Ward")
    write_backup(site.store, tmp_path / "site.backup")
    site.store.tracks.table.erase("pump")
    site.take_over()
    site.told()
    restore_backup(site.store, tmp_path / "site.backup", replace=True)
    site.told()
    site.be("Hall")
    assert site.told() == ["+pump has left Ward"]


def test_a_round_during_forgetting_stores_no_name(site, tmp_path, monkeypatch):
    describe(site.store, {"annabel": Description("asset", [])})
    site.rule(when="silent", minutes=5)
    erase = site.store.history.erase
    monkeypatch.setattr(site.store.history, "erase", lambda name: (site.told(), erase(name)))
    forget(site.store, "annabel")
    assert b"annabel" not in b"".join(path.read_bytes() for path in tmp_path.iterdir())


def test_a_step_back_of_the_clock_does_not_delay_an_event_that_is_unread(site):
    site.be("Ward")
    site.rule(when="leaves", zone="Ward", minutes=1)
    site.be("Hall")
    site.wall_step = -3_600
    assert site.told() == []
    site.be("Hall", seconds=65)
    assert site.told() == ["+pump has been out of Ward for 1 min"]
