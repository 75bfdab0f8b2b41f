"""A worker's own parts on one thread, and a stand-in for its broker."""

import json
import time

from radiofix_schemas import topics
from radiofix_schemas.frames import encode
from radiofix_store import open_store
from radiofix_worker.clock import Clocks, SiteClock
from radiofix_worker.context import SiteContext
from radiofix_worker.ingest.fair_queue import Arrival
from radiofix_worker.ingest.receivers import Receivers
from radiofix_worker.observability.circuit_breaker import CircuitBreaker
from radiofix_worker.observability.metrics import Metrics
from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.pipeline.sweeper import Sweeper
from radiofix_worker.services.alerts import Alerting
from radiofix_worker.services.history import HistoryWriter
from radiofix_worker.services.housekeeping import Housekeeper
from radiofix_worker.services.receiver_rooms import RoomFollower
from radiofix_worker.services.retained import Retained


class Broker:
    """Accepts every message, and outlives the workers."""

    backlog, connected = 0, True  # as a Connection

    def __init__(self):
        self.states = {}  # retained, by the name in the topic
        self._new = {"location": [], "alert": []}
        self._ids = set()

    def subscribe(self, *_arguments, **_options):
        pass

    def publish(self, message, on_done=None):
        root, _, channel, name = message.topic.split("/", 3)
        if root == topics.ROOT and channel in ("state", *self._new):
            self._keep(channel, name, json.loads(message.payload or "{}"))
        if on_done:
            on_done(None)
        return True

    def take(self, channel):
        """The name in the topic and the payload of each message since it was last asked."""
        taken, self._new[channel] = self._new[channel], []
        return taken

    def _keep(self, channel, name, payload):
        if channel == "state" and payload:
            self.states[name] = payload
        elif channel == "state":
            self.states.pop(name, None)
        elif payload.get("id") not in self._ids:  # as subscribers do
            self._new[channel].append((name, payload))
            self._ids |= {payload.get("id")} - {None}


class Worker:
    """It has a connection to the store of its own, as another process would."""

    def __init__(self, url, broker):
        self._store = store = open_store(url)
        self._clock = SiteClock(store.service_time, Clocks(time.time, time.time))
        self._metrics = metrics = Metrics([store.site_name])
        shared = broker, metrics, CircuitBreaker(metrics), None
        site = SiteContext(store.site_name, store, url, self._clock, *shared)
        self._pipeline = pipeline = Pipeline(site, Receivers())
        self._sweeper, self._housekeeper = Sweeper(pipeline), Housekeeper(pipeline)
        self._housekeeper.run()
        self._clock.beat()
        self._before_sweep = [RoomFollower(pipeline), Retained(pipeline)]
        self._after_sweep = [HistoryWriter(pipeline), Alerting(pipeline)]

    def receive(self, frames):
        """Answer a batch of frames, each with the channel and name of its topic."""
        site, now = self._store.site_name, time.time()
        arrivals = [Arrival(topics.Topic(site, *to), encode(frame), 1, now) for to, frame in frames]
        self._clock.beat()
        self._pipeline.run(self._pipeline.decode(arrivals))

    def reload(self):
        self._housekeeper.run()

    def work(self):
        """A round of each service, and of the sweeper."""
        self._clock.beat()
        self.reload()
        self._run(self._before_sweep)
        self._sweeper.sweep()
        self._run(self._after_sweep)
        assert not self._metrics.total("dropped")

    def stop(self, *, killed=False):
        self._clock.beat()  # a real one has done so within the last second
        if not killed:
            for service in self._before_sweep + self._after_sweep:
                service.stop()
            self._sweeper.clear_outbox()
        self._store.close()

    @staticmethod
    def _run(services):
        for service in services:
            while service.run():
                pass
