"""A worker's handling of devices in virtual time, on a real store and with a real model."""

import json
import zlib
from collections import defaultdict

import msgpack

from radiofix_estimator.tracking.locator import Locator
from radiofix_schemas.frames import FixFrame, ScanFrame
from radiofix_worker.device.backfill import Backfill
from radiofix_worker.device.steps import Moment
from radiofix_worker.device.update import DeviceUpdate
from radiofix_worker.ingest.decode import Heard, Scanned, SharedFix
from radiofix_worker.pipeline.locate import locate_and_track
from radiofix_worker.pipeline.snapshot import SiteSnapshot
from tests.support.live import office_model
from tests.support.stored import NOON


class Timeline:
    """Times are seconds from NOON. `wait` does whatever falls due on the way."""

    def __init__(self, store, heard=None):
        self.store, self._table = store, store.tracks.table
        self.now = self.resumed = self.wall_step = 0.0
        self.down = set()  # receivers
        self.events, self.answers, self.states = [], [], defaultdict(list)
        self.clashes, self.feeds = set(), False
        models = [heard] if heard else [office_model(kind=kind) for kind in ("scan", "heard")]
        locators = {model.kind: Locator(model) for model in models}
        self._snapshot, self._deadlines = SiteSnapshot(locators=locators), {}
        self.follow_settings()

    def follow_settings(self):
        self._settings = self.store.site_settings.get(), self.store.site_settings.away_seconds()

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
            self.now = max(self.now, due) + 1e-4
            self.run(min(self._deadlines, key=self._deadlines.get), [])
        self.now = max(self.now, until)

    def run(self, device, inputs):
        update = DeviceUpdate(device, self._table.read([device])[0], inputs, self._moment())
        locate_and_track([update], self._snapshot, self._offline())
        self._commit(update.finish(crowded=False, enrolled=False))
        self.events += [json.loads(event) for event in update.events]
        self.answers += [json.loads(answer) for _, answer in update.answers]
        self.clashes |= {device} if update.intake.clashed else set()
        if update.publishes_state and (state := update.state.state(device, self._t(None))):
            self.states[device].append(state)
        while update.has_backlog_due:
            (stored,), (parked,) = self._table.read([device]), self._table.parked([device], 25)
            receivers, last = office_model(kind="heard").transmitters, len(parked) < 25
            fill = Backfill(device, stored, parked[:24], self._moment(), receivers, last=last)
            locate_and_track([fill], self._snapshot, ())
            self._commit(fill.finish())
            update.has_backlog_due = not last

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

    def _offline(self):
        return self.down

    def _moment(self):
        now, resumed = NOON + self.now, NOON + self.resumed
        return Moment(now, self.wall_step, resumed, False, *self._settings, self.down.issuperset)

    def _commit(self, write):
        assert self._table.commit([write._replace(feed=self.feeds)], NOON + self.now) == [True]
        self._deadlines[write.device] = write.deadline
        if not write.state:
            del self._deadlines[write.device]
