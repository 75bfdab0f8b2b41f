"""Receivers' packets played as ESPresense messages, through a bridge and two workers."""

import contextlib
import functools
import json
import time
from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pandas as pd

import radiofix
from radiofix_broker.mqtt import Message
from radiofix_schemas.identities import device_id
from radiofix_schemas.messages import Location
from radiofix_store import open_store
from tests.support.mqtt import Probe
from tests.support.processes import start_radiofix
from tests.support.sources import Packet
from tests.support.waiting import wait_until


def espresense(device, level, receiver="hall", **fields):
    """A synthetic reading in ESPresense's format."""
    payload = json.dumps({"id": device, "rssi": level, "distance": 2.8} | fields).encode()
    return Message(f"espresense/devices/{device}/{receiver}", payload)


def stranger(number):
    address = f"{0x4000_0000_0000 + number:012x}"
    return espresense(address, -80, f"node{number % 12}", mac=address)


@contextlib.contextmanager
def receiver_site(broker, store):
    """Two workers and a bridge, all listening, and a probe on locations and statuses."""
    with contextlib.ExitStack() as running:
        start = running.enter_context
        probe = start(Probe(broker, "radiofix/default/location/+", "radiofix/default/status/#"))
        workers = [
            start(start_radiofix("worker", "--broker", broker, "--store", store)) for _ in range(2)
        ]
        bridge = start(start_radiofix("bridge", "--broker", broker))

        def all_ready():
            statuses = [json.loads(text) for text in probe.latest.values()]
            return sum(s["online"] and not s.get("problem") for s in statuses) >= 3

        wait_until(all_ready, lambda: f"two workers and a bridge in {probe.latest}")
        yield SimpleNamespace(probe=probe, workers=workers, bridge=bridge)


def locations(probe):
    heard = [message for message in list(probe.heard) if "/location/" in message.topic]
    return [Location.model_validate_json(message.payload) for message in heard]


def _address(receiver):
    return receiver.removeprefix("rx-")


@functools.cache
def _tetam_model(data):
    survey = pd.read_csv(data / "tetam/survey.csv.gz").rename(columns=_address)
    return radiofix.fit(survey, kind="heard")


class TetamWalks:
    """The real walks of a tag past 12 receivers, each moved to start at time 0."""

    def __init__(self, shared, store, seconds=np.inf):
        self._data, self._seconds = shared / "data", seconds
        self.packets = self._read("packets/tetam-walks.csv.gz").sort_values("time")
        walks = self.packets.device.unique()
        self._ids = {walk: f"020000bb00{number:02x}" for number, walk in enumerate(walks)}
        self.packets["receiver"] = self.packets.receiver.map(_address)
        self._model = _tetam_model(self._data)
        with open_store(store, "default") as opened:
            opened.models.push(self._model)
            opened.enrolment.add(
                [(walk, device_id(address)) for walk, address in self._ids.items()]
            )

    def offline_error(self):
        """The mean error in metres of `radiofix locate --track` on the walks' one-second scans."""
        truth = self._read("tetam/test.csv.gz").reset_index(drop=True)
        found = radiofix.locate(self._model, truth.drop(columns=["x", "y", "floor"]), "track")
        return np.hypot(found.x - truth.x, found.y - truth.y).mean()

    def live_errors(self, probe, send=None, every=0.01):
        """Play all walks at once in real time, and give each location's error in metres.

        `send` takes the packets of `every` so many seconds. By default they go as ESPresense's.
        """

        def as_espresense(packets):
            assert all(probe.publish(espresense(p.device, p.rssi, p.receiver)) for p in packets)

        rows = list(self.packets.itertuples())
        started = time.time()
        for step, own in groupby(rows, lambda row: row.time // every):
            time.sleep(max(0, started + (step + 1) * every - time.time()))
            packets = [
                Packet(r.receiver, self._ids[r.device], r.rssi, started + r.time) for r in own
            ]
            (send or as_espresense)(packets)
        time.sleep(2)  # for the last window to close
        errors = []
        for location in locations(probe):
            walk = self.packets[self.packets.device == location.device]
            x, y = (np.interp(location.t - started, walk.time, walk[axis]) for axis in "xy")
            errors.append(np.hypot(location.x - x, location.y - y))
        return np.array(errors)

    def _read(self, name):
        table = pd.read_csv(self._data / name).rename(columns=_address)
        table["time"] -= table.groupby("device").time.transform("min")
        return table[table.time < self._seconds]
