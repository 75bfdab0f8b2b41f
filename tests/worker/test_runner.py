"""The runner of services: leases, and the watchdog."""

import threading

import pytest

from radiofix_broker.background import repeating
from radiofix_schemas.rules import Rule
from radiofix_store import HistoryError, open_store
from radiofix_worker.services import runner
from radiofix_worker.services.alerts import Alerting
from radiofix_worker.services.base import Service
from radiofix_worker.services.history import HistoryWriter
from radiofix_worker.services.runner import Runner
from tests.support.health import stored_findings
from tests.support.timeline import Timeline
from tests.support.waiting import wait_until


@pytest.fixture(autouse=True)
def _no_pause(monkeypatch):
    monkeypatch.setattr(runner, "RESTART_SECONDS", 0)


def service(act=lambda _: None, **attributes):
    """Its `rounds` hold the instance that did each."""

    class Counting(Service):
        name, seconds, rounds, stopped = "counting", 0.005, [], []

        def run(self):
            self.rounds.append(self)
            act(len(self.rounds))

        def stop(self):
            self.stopped.append(self)

    return type("Counting", (Counting,), attributes)


def ticking(condition, *runners):
    wait_until(lambda: [one.tick() for one in runners] and condition())


@pytest.mark.parametrize(("leased", "running"), [(True, 1), (False, 2)])
def test_work_that_is_needed_once_is_done_by_one_worker(timeline, leased, running):
    kind = service(leased=leased)
    first, second = (Runner(one.pipeline, [kind]) for one in (timeline, Timeline(timeline.store)))
    ticking(lambda: len(kind.rounds) > 40, first, second)
    assert len(set(kind.rounds)) == running
    first.stop()
    ticking(lambda: len(set(kind.rounds)) == 2, second)
    second.stop()
    assert set(kind.stopped) == set(kind.rounds)


def test_a_worker_that_has_lost_its_lease_stops(timeline):
    kind, other = service(), Timeline(timeline.store)
    first, second = Runner(timeline.pipeline, [kind]), Runner(other.pipeline, [kind])
    ticking(lambda: kind.rounds, first)
    timeline.now = other.now = runner.LEASE_SECONDS + 1
    ticking(lambda: len(set(kind.rounds)) == 2, second)
    ticking(lambda: kind.stopped, first)
    assert kind.stopped == kind.rounds[:1]
    second.stop()


@pytest.mark.parametrize("fault", ["failed with KeyError", "was stuck for 0.2 s"])
def test_a_failed_or_stuck_service_is_restarted_and_health_says_so(timeline, fault, monkeypatch):
    release = threading.Event()

    def act(count):
        if count == 1:
            return release.wait(60) if "stuck" in fault else {}["ann's room"]
        return None

    kind = service(act, stuck_seconds=0.2 if "stuck" in fault else 60)
    watching = Runner(timeline.pipeline, [kind])
    ticking(lambda: len(kind.rounds) > 1, watching)
    release.set()
    watching.stop()
    assert kind.rounds[0] is not kind.rounds[1]
    monkeypatch.setattr("time.time", timeline.clock.wall)
    (concern,) = stored_findings(timeline.store)
    assert f"service for counting {fault}, and was restarted" in concern.cause
    assert "ann" not in concern.cause


def test_a_worker_whose_services_stay_stuck_asks_to_be_restarted(timeline):
    release = threading.Event()
    watching = Runner(timeline.pipeline, [service(lambda _: release.wait(60), stuck_seconds=0.05)])
    ticking(lambda: watching.stuck, watching)
    release.set()
    wait_until(lambda: not watching.stuck)


def test_trouble_outside_is_no_failure(timeline):
    mended = threading.Event()

    def act(_):
        if not mended.is_set():
            raise HistoryError("it is down")

    watching = Runner(timeline.pipeline, [kind := service(act)])
    ticking(lambda: watching.problem("counting") == "it is down", watching)
    mended.set()
    ticking(lambda: not watching.problem("counting"), watching)
    watching.stop()
    assert (len(set(kind.rounds)), timeline.store.health.failures()) == (1, {})


def test_a_heartbeat_outlives_an_exception():
    beats = []
    with repeating(lambda: beats.append(1) or 1 / (len(beats) - 1), 0.005):
        wait_until(lambda: len(beats) > 2)


def test_a_worker_that_has_lost_the_broker_yields_to_one_that_has_not(timeline):
    kind, other = service(), Timeline(timeline.store)
    first, second = Runner(timeline.pipeline, [kind]), Runner(other.pipeline, [kind])
    timeline.connected = False
    ticking(lambda: kind.rounds, first)
    ticking(lambda: kind.rounds[-1].pipeline is other.pipeline, second)
    timeline.now = other.now = runner.LEASE_SECONDS / 2
    ticking(lambda: kind.stopped, first, second)
    assert kind.stopped == kind.rounds[:1]
    second.stop()


def test_a_worker_that_starts_on_a_full_redis_empties_the_log(redis):
    with open_store(redis.url) as store:
        worker = Timeline(store)
        store.rules.put([Rule(name="r", when="inside", zone="Lab")])
        worker.follow_settings()
        worker.fix("Lab")
        redis.client().config_set("maxmemory", 1)
        running = Runner(worker.pipeline, [HistoryWriter, Alerting])
        ticking(lambda: not store.log.lag("history") + store.log.lag("alerts"), running)
        running.stop()
        assert len(store.alerts.all()) == 1
