"""A fresh site under load, to which a fault is done."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgpack

from benchmarks.rig import site
from benchmarks.rig.fleet import Fleet, Frame
from benchmarks.rig.site import WorkerProcess
from radiofix_estimator.model import Model
from radiofix_store import open_store
from tests.support.movable_proxy import MovableProxy
from tests.support.servers import Mosquitto, Redis

DEVICES = 400  # each scans once a second
FAULT_SECONDS = 5


class Case(NamedTuple):
    """A fault, and the site that it needs."""

    fault: Callable[["Trial"], None]
    spares_all: bool = False  # every scan must have exactly one answer
    redis: Callable[[], Any] = Redis
    prepare: Callable[["Trial"], None] | None = None
    """Called before the workers start, to add servers, `worker_options` and `worker_env`."""


class Trial(contextlib.ExitStack):
    """Two workers, which reach the broker and a single Redis through links that can fail."""

    def __init__(self, case: Case, model: Model) -> None:
        super().__init__()
        self.case, self.model = case, model
        self.worker_options: list[object] = []
        self.worker_env: dict[str, object] = {}
        self.extra: Any = None
        """What the case's `prepare` made for its fault."""
        self.broken: list[str] = []
        """Promises that the fault itself found broken."""
        self.wiped = self.clocks_wrong = False
        self._surveyed = 0

    def start(self) -> None:
        """Start the servers, the workers and the devices."""
        self.broker = self.enter_context(Mosquitto())
        self.redis = self.enter_context(self.case.redis())
        single = isinstance(self.redis, Redis)  # otherwise servers give out their own addresses
        servers = [self.broker, self.redis] if single else [self.broker]
        self.links = [self.enter_context(MovableProxy(server.url)) for server in servers]
        self._urls = self.links[0].url, self.links[1].url if single else self.redis.url
        self.store = self.enter_context(open_store(self.redis.url))
        self.store.models.push(self.model)
        if self.case.prepare:
            self.case.prepare(self)
        self.workers = [self.start_worker() for _ in range(2)]
        self.fleet = Fleet(self.broker.url, site.scans(), DEVICES)

    def start_worker(self) -> WorkerProcess:
        """One more like the first two."""
        worker = WorkerProcess(*self._urls, *self.worker_options, env=self.worker_env)
        return self.enter_context(worker)

    def load(self, seconds: int) -> None:
        """Send scans, and survey scans beside them."""
        for _ in range(5 * seconds):
            self.step()

    def step(self) -> None:
        """A fifth of a second of that load."""
        self._surveyed += 1
        frame = {"v": 1, "id": str(self._surveyed), "t": 1, "rssi": {"a": -50}, "room": "lab"}
        self.fleet.publish("survey/surveyor", msgpack.packb(frame), 1)
        self.fleet.run(DEVICES, 0.2)

    def during(self, act: Callable[[], object]) -> None:
        """Keep up the load while something slow is done."""
        thread = threading.Thread(target=act)
        thread.start()
        while thread.is_alive():
            self.fleet.run(DEVICES, 0.05)

    @contextlib.contextmanager
    def tampering(self, tamper: Callable[[str, Frame], list[Frame]]) -> Iterator[None]:
        """Change what the devices send, for the length of a block."""
        honest, self.fleet.tamper = self.fleet.tamper, tamper
        yield
        self.fleet.tamper = honest
