"""An agent's scans reach a real worker through outages, whoever comes back first."""

import contextlib
import itertools
import time

import pytest

from radiofix_agent.agent import Agent
from radiofix_agent.delivery import outbox, workers
from radiofix_broker.background import repeating
from radiofix_broker.hosting.mosquitto.logins import Login
from radiofix_broker.hosting.mosquitto.server import SecuredBroker
from radiofix_broker.mqtt import Broker
from radiofix_schemas.frames import FixFrame, ScanFrame, decode
from radiofix_store import open_store
from radiofix_worker import Worker
from radiofix_worker.ingest.router import Router
from radiofix_worker.observability import status
from tests.support.fixtures import Stack
from tests.support.live import RunningWorker, office_model, office_scan
from tests.support.proxy import Proxy
from tests.support.servers import Mosquitto, free_port, need_program
from tests.support.waiting import wait_until

CHANNELS = pytest.mark.parametrize("channel", ["scan", "heard"])


@pytest.fixture(autouse=True)
def _quickly(monkeypatch):
    monkeypatch.setattr(status, "STATUS_SECONDS", 0.3)
    monkeypatch.setattr(workers, "VANISH_SECONDS", 0.5)
    for name in ("STALL_SECONDS", "PROBE_SECONDS", "REJOIN_SECONDS"):
        monkeypatch.setattr(outbox, name, 0.5)


@pytest.fixture
def store_url(tmp_path):
    url = f"sqlite:///{tmp_path / 'store.db'}"
    with open_store(url) as store:
        store.models.push(office_model())
    return url


@pytest.fixture
def received(monkeypatch):
    """The frames that reach any worker, in order."""
    frames, route = [], Router.route

    def note(router, message):
        if (channel := message.topic.split("/")[2]) != "status":
            frames.append(decode(FixFrame if channel == "fix" else ScanFrame, message.payload))
        route(router, message)

    monkeypatch.setattr(Router, "route", note)
    return frames


class Cart(Agent):
    def __init__(self, broker, channel="scan"):
        address = Broker.from_url(broker) if isinstance(broker, str) else broker
        super().__init__(address, "default", "cart", channel=channel)
        self.made, self._channel = [], channel
        self._times = itertools.count(time.time(), 0.001)

    @property
    def connected(self):
        return self._link.connection.connected

    def scan(self, count=1):
        for t in itertools.islice(self._times, count):
            self.made.append(t)
            fix = self._channel == "fix"
            self.send(FixFrame(t=t, room="hall") if fix else ScanFrame(t=t, rssi=office_scan()))

    def wait_for_all(self, frames):
        made = set(self.made)
        wait_until(lambda: made <= {frame.t for frame in list(frames)}, "every scan")


@pytest.mark.parametrize("channel", ["scan", "heard", "fix"])
def test_a_broker_takes_the_agent_back_before_any_worker(
    broker, store_url, received, listen, channel
):
    stack = Stack(broker.url, store_url)
    with Cart(broker.url, channel) as cart:
        with RunningWorker(stack):
            cart.scan(3)
            cart.wait_for_all(received)
            broker.kill()
        cart.scan(60)
        broker.start()
        bystander = listen(broker.url, f"radiofix/default/{channel}/cart")
        wait_until(lambda: cart.connected)
        with repeating(cart.scan, 0.1):
            wait_until(lambda: len(bystander.heard) >= 10, "live scans, with no worker")
            with RunningWorker(stack):
                cart.wait_for_all(received)


@CHANNELS
def test_an_agent_starts_before_any_worker_and_scans_no_more(broker, store_url, received, channel):
    with Cart(broker.url, channel) as cart:
        cart.scan(40)
        with RunningWorker(Stack(broker.url, store_url)):
            cart.scan()
            cart.wait_for_all(received)


@CHANNELS
def test_a_stalled_link_is_cut_with_frames_in_flight(broker, store_url, received, channel):
    with (
        RunningWorker(Stack(broker.url, store_url)),
        Proxy(broker.url) as link,
        Cart(link.url, channel) as cart,
    ):
        cart.scan()
        cart.wait_for_all(received)
        with contextlib.ExitStack() as outage:
            with link.stalled():
                cart.scan(5)
                outage.enter_context(link.down())
            cart.scan(50)
            time.sleep(0.5)
        cart.wait_for_all(received)

    backlog = list({frame.seq: frame for frame in received if frame.seq}.values())
    assert [(frame.seq, frame.t) for frame in backlog] == list(enumerate(cart.made))[1:]
    assert min(frame.age for frame in backlog) >= 0.5
    assert len({frame.boot for frame in received}) == 1


@pytest.mark.parametrize(
    ("role", "channel", "reads_status"),
    [("device", "scan", False), ("receiver", "heard", True), ("receiver", "heard", False)],
)
def test_all_workers_are_down_under_our_acl_and_the_first_releases(
    tmp_path, store_url, received, role, channel, reads_status
):
    need_program("mosquitto")
    server = SecuredBroker(tmp_path, free_port(), "127.0.0.1")
    own, workers_login = (
        server.admit(Login(site="default", name=name, role=kind))
        for name, kind in (("cart", role), ("worker", "worker"))
    )
    acl, rule = server.folder / "acl", "topic read radiofix/default/status/worker/+\n"
    if not reads_status:
        acl.write_text(acl.read_text().replace(rule, ""))

    def worker():
        running = RunningWorker(Stack("mqtt://127.0.0.1", store_url))
        Worker.__init__(running, workers_login, store_url, settings={"max-age": 600})
        return running

    with server, Cart(own, channel) as cart:
        with worker():
            cart.scan(3)
            cart.wait_for_all(received)
        cart.scan(50)
        cart._link.connection.flush()  # noqa: SLF001
        with worker(), repeating(cart.scan, 0.2):
            cart.wait_for_all(received)


@pytest.mark.parametrize("hangs_up", [False, True])
def test_a_login_that_may_only_publish_sends_live_scans_and_its_backlog(
    tmp_path, store_url, received, hangs_up
):
    class Strict(Proxy):
        def alter(self, data, *, to_server):
            if hangs_up and to_server and data[0] == 0x82:
                raise OSError
            return data if to_server or data[0] != 0x90 else data[:-1] + b"\x87"

    (tmp_path / "acl").write_text("topic readwrite #\nuser cart\ntopic write #\n")
    with (
        Mosquitto(f"acl_file {tmp_path / 'acl'}") as broker,
        RunningWorker(Stack(broker.url, store_url)),
        Strict(broker.url) as link,
        Cart(Broker.from_url(link.url, "cart")) as cart,
    ):
        cart.scan(5)
        cart.wait_for_all(received)
        assert [frame.age for frame in received] == [0] * 5
        with link.down():
            cart.scan(40)
        cart.wait_for_all(received)


@CHANNELS
def test_on_a_working_site_each_frame_is_let_go(broker, store_url, received, channel):
    with RunningWorker(Stack(broker.url, store_url)), Cart(broker.url, channel) as cart:
        cart.scan(20)
        cart.wait_for_all(received)
        wait_until(lambda: not cart._link.outbox.frames._frames)  # noqa: SLF001


def test_up_is_stopped_and_started_under_an_agent(tmp_path, store_url, start_radiofix):
    port = free_port()
    url, up = f"mqtt://127.0.0.1:{port}", ("up", "--data-dir", tmp_path, "--http-port", 0)
    first = start_radiofix(*up, "--mqtt-port", port)
    first.wait_for("is running")
    with Cart(url) as cart:
        assert first.stop() == 0
        cart.scan(60)
        start_radiofix(*up, "--mqtt-port", port).wait_for("is running")
        with repeating(cart.scan, 0.2):
            wait_until(lambda: cart._link.outbox.frames.owed == 0)  # noqa: SLF001
        wait_until(lambda: not cart._link.outbox.frames._frames, "an answer to each")  # noqa: SLF001
        assert cart._link.outbox.frames.dropped == 0  # noqa: SLF001


def test_a_step_of_the_agents_clock_changes_no_age(mosquitto, store_url, received, monkeypatch):
    with Cart(mosquitto.url) as cart:
        cart.scan(5)
        monkeypatch.setattr(time, "time", lambda real=time.time: real() + 86_400)
        cart.scan(5)
        with RunningWorker(Stack(mosquitto.url, store_url)):
            cart.wait_for_all(received)
    assert all(0 <= frame.age < 600 for frame in received)
