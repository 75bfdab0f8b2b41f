"""A worker on a thread with a clock that tests can move, and a client that talks to it."""

import functools
import json
import threading
import time
from collections import defaultdict

import msgpack
import numpy as np

from radiofix.simulation import office
from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_estimator.training.fitting import fit
from radiofix_worker import Worker
from radiofix_worker.clock import Clocks
from tests.support.waiting import wait_until

OFFICE = office(seed=0)


@functools.cache
def office_model(method="knn:k=5", kind="scan"):
    """A quickly fitted model of the simulated office."""
    return fit(OFFICE.survey(np.random.default_rng(0), repeats=1), method, kind=kind)


def office_scan(x=4.0, y=3.0, floor="1", seed=0):
    """A simulated scan at a point."""
    return OFFICE.scan(OFFICE.building.position(x, y, floor), np.random.default_rng(seed))


class RunningWorker(Worker):
    """Runs while in a `with` block. `skip` lets time pass, and `wall_step` sets the clock."""

    def __init__(self, stack, sites=("default",), **settings):
        self.offset = self.wall_step = 0.0
        settings = {"max_age": 600.0} | settings  # a busy test machine is no overload
        settings = {name.replace("_", "-"): value for name, value in settings.items()}
        clocks = Clocks(self.wall, lambda: time.monotonic() + self.offset)
        super().__init__(Broker.from_url(stack.broker), stack.store, sites, settings, clocks)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self.run, args=(self._stop,), daemon=True)

    @property
    def ready(self):
        return self.problem is None

    @property
    def site_clock(self):
        return next(iter(self._sites.values())).pipeline.site.clock

    @property
    def models(self):
        return self._sites["default"].pipeline.snapshots.models

    def wall(self):
        return time.time() + self.offset + self.wall_step

    def skip(self, seconds):
        self.offset += seconds

    def publish_status(self):
        self._status_at = 0.0

    def dropped(self, reason):
        return self.metrics.total("dropped", reason=reason)

    def __enter__(self):
        self._thread.start()
        wait_until(self.listening.is_set, "the worker to subscribe")
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join(30)


class Client:
    """Publishes frames, and keeps every message that workers publish."""

    def __init__(self, url, site="default"):
        self._root = f"radiofix/{site}"
        self._got = defaultdict(list)
        self.connection = Connection(Broker.from_url(url), on_message=self._keep, keepalive=4)
        for channel in ("location", "state", "event", "ack", "merged", "status/worker"):
            self.connection.subscribe(f"{self._root}/{channel}/+", 1)

    def send(self, channel, name, payload, qos=1, retain=False):
        """Publish bytes, or a frame given as its fields."""
        if isinstance(payload, dict):
            payload = msgpack.packb({"v": 1} | payload)
        message = Message(f"{self._root}/{channel}/{name}", payload, qos, retain)
        wait_until(lambda: self.connection.publish(message), "the broker")

    def ask(self, device, **fields):
        """Publish a scan, and return its answer."""
        before = len(self.got("location", device))
        self.send("scan", device, {"t": time.time(), "rssi": office_scan()} | fields)
        return self.wait("location", before + 1, device)[before]

    def got(self, channel, name=None):
        return [message for own, message in list(self._got[channel]) if name in (None, own)]

    def wait(self, channel, count, name=None):
        wait_until(
            lambda: len(self.got(channel, name)) >= count,
            lambda: f"{count} on {channel}, not {len(self.got(channel, name))}",
        )
        return self.got(channel, name)

    def _keep(self, message):
        channel, _, name = message.topic.removeprefix(f"{self._root}/").rpartition("/")
        read = msgpack.unpackb if channel in ("ack", "merged") else json.loads
        self._got[channel].append((name, read(message.payload) if message.payload else None))

    def __enter__(self):
        self.connection.start()
        return self

    def __exit__(self, *_):
        self.connection.close()
