"""A worker's own batch loop in virtual time, on a real store and with a real model."""

import json
import math
import zlib
from collections import defaultdict
from dataclasses import replace
from types import SimpleNamespace

import msgpack

from radiofix_estimator.tracking.locator import Locator
from radiofix_schemas.frames import FixFrame, ScanFrame
from radiofix_schemas.messages import State
from radiofix_worker.clock import GRACE_SECONDS, Clocks, SiteClock
from radiofix_worker.context import SiteContext
from radiofix_worker.ingest.decode import Heard, Scanned, SharedFix
from radiofix_worker.observability.metrics import Metrics
from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.pipeline.sweeper import Sweeper
from tests.support.live import office_model
from tests.support.stored import NOON

POLL_SECONDS = 0.1


class Timeline:
    """Times are seconds from NOON. `wait` does whatever falls due on the way.

    It stands in for the broker, and for what is known of receivers: those in `down` are.
    """

    backlog, connected = 0, True  # as a Connection

    def __init__(self, store, heard=None):
        self.store, self.now, self.wall_step = store, -2 * GRACE_SECONDS, 0.0
        self.down = set()
        self.events, self.answers, self.alerts, self.states = [], [], [], defaultdict(list)
        self.receivers = SimpleNamespace(
            are_down=lambda names, now: self.down.issuperset(names),
            offline=lambda names, now: self.down,
            silence=lambda name, now: 0.0,
            deliveries=SimpleNamespace(steady_for=lambda name, now: math.inf),
        )
        self.clock = SiteClock(store.service_time, Clocks(lambda: self._t(None), lambda: self.now))
        name, self._deadlines = store.site_name, {}
        self._note_deadlines(store.tracks.table)
        site = SiteContext(name, store, "", self.clock, self, Metrics([name]), None, None)
        self.pipeline = Pipeline(site, _Forwarding(self))
        self._sweeper, self.clashes = Sweeper(self.pipeline), self.pipeline.batches.clashes
        models = [heard] if heard else [office_model(kind=kind) for kind in ("scan", "heard")]
        self._locators = {model.kind: Locator(model) for model in models}
        self.follow_settings()
        self.clock.beat()
        self.now = 0.0

    def follow_settings(self):
        snapshots = self.pipeline.snapshots
        snapshots.refresh()
        snapshots.current = replace(snapshots.current, locators=self._locators)

    def scan(self, rssi, made=None, device="cart", **fields):
        frame = ScanFrame(t=self._t(made), rssi=rssi, **fields)
        checksum = zlib.crc32(msgpack.packb(frame.model_dump()))
        self.run(device, [Scanned(frame, checksum, NOON + self.now, 1)])

    def fix(self, room, made=None, device="cart", **place):
        frame = FixFrame(t=self._t(made), room=room, **place)
        self.run(device, [SharedFix(frame, 0, NOON + self.now, 1)])

    def hear(self, rssi, device="tag", lag=0.0):
        at = NOON + self.now
        self.run(device, [Heard(name, value, at - lag, at, lag) for name, value in rssi.items()])

    def wait(self, seconds):
        until = self.now + seconds
        while self._deadlines and (due := min(self._deadlines.values()) - NOON) <= until:
            if (step := due + 1e-4 if due >= self.now else self.now + POLL_SECONDS) > until + 1e-3:
                break
            self.now = step
            self._loop()
        self.now = max(self.now, until)

    def outage(self, seconds):
        """No worker runs for a while."""
        self.clock.beat()
        self.now += seconds
        self.clock.note_outage()
        self.clock.beat()
        self.pipeline.review.find_outdated(self.pipeline.snapshots.current)
        self._loop()

    def run(self, device, inputs):
        self.clock.beat()
        self.pipeline.run({device: inputs})
        self._after_batch()

    def publish(self, message, on_done=None):
        _, _, channel, name = message.topic.split("/")
        if channel == "state" and message.payload:
            self.states[name].append(State.model_validate_json(message.payload))
        kept = {"location": self.answers, "event": self.events, "alert": self.alerts}
        if channel in kept:
            kept[channel].append(json.loads(message.payload))
        if on_done:
            on_done(None)
        return True

    def story(self):
        """The events since it was last asked."""
        told, self.events = (
            [(e["type"], e["zone"]) if e["zone"] else e["type"] for e in self.events],
            [],
        )
        return told

    def presence(self, device):
        return self.states[device][-1].presence

    def stays(self, device="cart"):
        stays = self.store.history.stays(device)
        return [(s.zone, round(s.since - NOON), round(s.until - NOON)) for s in stays]

    def _t(self, made):
        return NOON + (self.now + self.wall_step if made is None else made)

    def _note_deadlines(self, table):
        """So that `wait` can leap from one to the next."""

        def commit(writes, now):
            self._deadlines |= {w.device: w.deadline if w.state else math.inf for w in writes}
            return table.commit(writes, now)

        def erase(device):
            self._deadlines.pop(device, None)
            table.erase(device)

        own = {name: getattr(table, name) for name in dir(table) if not name.startswith("_")}
        self.store.tracks.table = SimpleNamespace(**own | {"commit": commit, "erase": erase})

    def _loop(self):
        self.clock.beat()
        self._sweeper.sweep()
        self._after_batch()

    def _after_batch(self):
        while self.pipeline.backlogs.due:
            self.pipeline.work_on_backlogs()
        assert not self.pipeline.site.metrics.total("dropped", reason="error")


class _Forwarding:
    def __init__(self, timeline):
        self._timeline = timeline

    def __getattr__(self, name):
        return getattr(self._timeline.receivers, name)
