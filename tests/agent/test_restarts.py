"""What an agent scans during an outage reaches history, though it is restarted."""

import time

import pytest

from radiofix_agent.agent import Agent
from radiofix_agent.delivery import kept, link
from radiofix_broker.background import repeating
from radiofix_broker.mqtt import Broker
from radiofix_schemas.frames import ScanFrame
from radiofix_store import open_store
from tests.support.fixtures import Stack
from tests.support.live import Client, RunningWorker, office_model, office_scan
from tests.support.mqtt import Probe
from tests.support.processes import SCRIPTS, Process, run_radiofix
from tests.support.proxy import Proxy
from tests.support.radios import iw_scan
from tests.support.receivers import espresense
from tests.support.waiting import wait_until

WEST, MIDDLE, EAST = (office_scan(x) for x in (4.0, 16.0, 28.0))


@pytest.fixture
def store(mosquitto, redis):
    """Of a site whose worker is running."""
    with open_store(redis.url) as opened:
        for kind in ("scan", "heard"):
            opened.models.push(office_model(kind=kind))
        opened.enrolment.add([("cart", "badge")])
        with RunningWorker(Stack(mosquitto.url, redis.url), tracker="average:window=1"):
            yield opened


def saved(tools):
    return set(tools.env["XDG_STATE_HOME"].rglob("*.backlog"))


def restart_twice_in_an_outage(device, start, move_to, cable, store, tools):
    """Kill it in the east and stop it in the middle, and check that history has both stays."""

    def times_between(west, east):
        return [point.time for point in store.history.points() if west < point.x < east]

    move_to(WEST)
    with start() as first:
        wait_until(lambda: store.tracks.get(device), "a live position")
        wait_until(lambda: store.tracks.get(device).presence.interval, "its pace to be learnt")
        assert not tools.env["XDG_STATE_HOME"].exists()
        with cable.down():
            move_to(EAST)
            began = time.time()
            wait_until(lambda: len(saved(tools)) >= 3, "a backlog on disk")
            first.kill()
            killed, before = time.time(), saved(tools)
            move_to(MIDDLE)
            with start() as second:
                wait_until(lambda: len(saved(tools) - before) >= 2, "more of it")
                assert second.stop() == 0
            stopped = time.time()
    move_to(WEST)
    with start():
        wait_until(lambda: times_between(22, 99) and times_between(10, 22), "both stays")
        wait_until(lambda: not saved(tools), "the files to go")
    assert all(began < at < killed for at in times_between(22, 99))
    assert all(began < at < stopped for at in times_between(10, 22))
    assert max(times_between(10, 22)) > killed


def test_an_agent(mosquitto, store, tools):
    with Proxy(mosquitto.url) as cable:
        options = "--broker", cable.url, "--device", "trolley", "--scanner", "iw", "--interval", 0.5
        restart_twice_in_an_outage(
            "trolley",
            lambda: Process(SCRIPTS / "radiofix-agent", "agent", *options, env=tools.env),
            lambda levels: tools.install_iw(iw_scan(levels)),
            cable,
            store,
            tools,
        )


def test_a_bridge_writes_no_stranger_to_disk_and_its_restart_is_a_gap(
    mosquitto, embedded, store, tools
):
    def report():
        for receiver, level in WEST.items():
            for device in ("badge", "stranger"):
                nodes.publish(espresense(device, level, receiver))

    def presence():
        return (state := store.tracks.get("cart")) and state.presence

    with Proxy(mosquitto.url) as cable, Probe(embedded.url) as nodes, repeating(report, 1.0):
        command = (
            SCRIPTS / "radiofix-agent",
            "bridge",
            "--broker",
            cable.url,
            "--source",
            embedded.url,
        )
        with Process(*command, env=tools.env) as first:
            wait_until(lambda: presence() and presence().interval, "its pace to be learnt")
            with cable.down():
                wait_until(lambda: presence().unknown, "its receivers to be down")
                assert first.stop() == 0
        with Process(*command, env=tools.env):
            wait_until(lambda: len(list(store.history.stays("cart"))) == 2, "a second stay")
    assert not tools.env["XDG_STATE_HOME"].exists()


@pytest.mark.parametrize("channel", ["scan", "heard"])
def test_nothing_is_written_on_a_working_site(mosquitto, store, tmp_path, monkeypatch, channel):
    monkeypatch.setattr(link, "SAVE_SECONDS", 0.01)
    broker, spool = Broker.from_url(mosquitto.url), tmp_path / "spool"
    with (
        Client(mosquitto.url) as client,
        Agent(broker, "default", "hall", channel=channel, spool=spool) as agent,
    ):
        for count in range(1, 3):
            rssi = WEST if channel == "scan" else {"badge": -60}
            agent.send(ScanFrame(t=time.time(), rssi=rssi))
            client.wait("location", count)
    assert not spool.exists()


def test_the_files_hold_no_more_than_memory_does(mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr(link, "SAVE_SECONDS", 0.01)
    monkeypatch.setattr(kept, "MAX_BYTES", 4 * kept.OVERHEAD_BYTES)
    spool, seen = tmp_path / "spool", set()
    with Agent(Broker.from_url(mosquitto.url), "default", "cart", spool=spool) as agent:
        for _ in range(10):
            agent.send(ScanFrame(t=time.time(), rssi={"a": -60}))
            seen |= wait_until(lambda: set(spool.glob("*.backlog")) - seen)  # noqa: B023
    assert len(list(spool.iterdir())) == 3


def test_an_agent_with_no_usable_disk_still_delivers_its_backlog(mosquitto, redis, tools):
    tools.env["XDG_STATE_HOME"].touch()  # in the folder's way, which stops root too
    tools.install_iw(iw_scan(EAST))
    with open_store(redis.url) as store:
        store.models.push(office_model())
        options = "--broker", mosquitto.url, "--scanner", "iw", "--interval", 0.5
        with Process(SCRIPTS / "radiofix-agent", "agent", *options, env=tools.env) as agent:
            agent.wait_for("a restart would lose it")
            warned = time.time()
            with RunningWorker(Stack(mosquitto.url, redis.url)):
                wait_until(lambda: any(point.time < warned for point in store.history.points()))


def test_private_mode_leaves_nothing_on_disk_in_an_outage(mosquitto, tools, tmp_path):
    office_model().save(model := tmp_path / "office.model")
    tools.install_iw(iw_scan(WEST))
    options = "--share", "position", "--broker", mosquitto.url, "--scanner", "iw", "--scans", 3
    here = run_radiofix("here", model, *options, "--interval", 0.05, env=tools.env)
    assert "that no worker has received" in here.stderr
    assert not tools.env["XDG_STATE_HOME"].exists()
