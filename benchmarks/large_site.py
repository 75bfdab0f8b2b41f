"""A large site at work: Mosquitto, Redis, PostgreSQL and two workers, one of which is killed.

The model is uji1's, with 200 rooms drawn over it and 1,000 rules. The devices are simulated: each
sends real scans of the place where it stands, and a tenth of them walk from place to place. It
fails if a stay is lost or doubled. A site of a tenth as many devices is run first, for its cost.
"""

import argparse
import json
import random
import sys
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path

import msgpack
import numpy as np
import psutil
import shapely
from scipy.spatial import KDTree

from benchmarks.rig import site
from benchmarks.rig.site import WorkerProcess
from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_estimator.model import Model
from radiofix_schemas.groups import Description
from radiofix_schemas.rules import Rule
from radiofix_schemas.site import Site
from radiofix_site.devices.groups import describe
from radiofix_store import Store, open_store
from radiofix_store.backends.base import HISTORY
from radiofix_store.history.records import events_in
from radiofix_worker.ingest.bulk_client import BulkClient
from tests.support.postgres import Postgres
from tests.support.servers import Mosquitto, Redis

ROOMS, ROOM_METRES, GROUPS, SILENT_RULES = 200, 20, 20, 20
INTERVAL, WALKING, WALK_SCANS = 10, 0.1, 6
WARM_UP = 60  # seconds before the measurement, in the first two thirds of which the devices come
ROOT = "radiofix/default"


class Campus:
    """The surveyed places, each with its scans and its neighbours."""

    def __init__(self) -> None:
        survey, scans = site.survey(), defaultdict(list)
        for row, (floor, xy) in enumerate(zip(survey.floor, survey.xy.tolist(), strict=True)):
            if readings := {name: int(rssi) for name, rssi in survey.readings(row).items()}:
                scans[str(floor), *xy].append(msgpack.packb(readings))
        self.places, self.scans = list(scans), list(scans.values())
        points = [(1e3 * float(floor), x, y) for floor, x, y in self.places]
        self.neighbours = KDTree(points).query(points, 5)[1][:, 1:].tolist()

    def description(self) -> Site:
        """The squares of a grid that hold the most places are its rooms."""
        squares = Counter((f, x // ROOM_METRES, y // ROOM_METRES) for f, x, y in self.places)
        floors = defaultdict(list)
        for number, ((floor, i, j), _) in enumerate(squares.most_common(ROOMS)):
            box = shapely.box(*(ROOM_METRES * edge for edge in (i, j, i + 1, j + 1)))
            floors[floor].append({"name": f"room {number}", "geometry": box.__geo_interface__})
        return Site(floors=[{"name": name, "rooms": rooms} for name, rooms in floors.items()])


def rules(devices: int) -> list[Rule]:
    """Five for each room. Those whose names start with `now` fire on the scan that causes them."""
    found = []
    for n in range(ROOMS):
        zone, groups = f"room {n}", [f"g{(n + k) % GROUPS}" for k in range(4)]
        found += [
            Rule(name=f"now-in-{n}", when="inside", zone=zone, group=groups[0]),
            Rule(name=f"now-out-{n}", when="leaves", zone=zone, group=groups[1]),
            Rule(name=f"parked-{n}", when="inside", zone=zone, group=groups[2], minutes=5),
            Rule(name=f"crowd-{n}", when="crowd", zone=zone, more_than=devices // ROOMS),
            Rule(name=f"silent-{n}", when="silent", group=groups[0], minutes=2)
            if n < SILENT_RULES
            else Rule(name=f"gone-{n}", when="leaves", zone=zone, group=groups[3], minutes=2),
        ]
    return found


class Devices:
    """Sends their scans, and keeps what comes back."""

    def __init__(self, url: str, campus: Campus, count: int) -> None:
        self.count, self.sent, self.answered = count, 0, 0
        self.waits: list[float] = []  # seconds from a scan to its alert
        self.alerts = 0
        self.entered: dict[str, tuple[str, str]] = {}  # by the event's id: device and room
        self._campus, self._random = campus, random.Random(0)
        self._at = [self._random.randrange(len(campus.places)) for _ in range(count)]
        self._walking, self._times = [0] * count, [[0.0] for _ in range(count)]
        self._start, self._turns, self._beats = time.monotonic(), 0, 0
        self._link = Connection(Broker.from_url(url), on_message=self._heard, client=BulkClient)
        for channel, qos in (("location", 0), ("event", 1), ("alert", 1)):
            self._link.subscribe(f"{ROOT}/{channel}/+", qos)
        self._link.connect()

    def run(self, seconds: float, *, scanning: bool = True) -> None:
        """One more device, `clock`, changes its room each second: its events date the log."""
        until = time.monotonic() + seconds
        while (now := time.monotonic()) < until:
            elapsed = now - self._start
            while scanning and self._turns < elapsed * self.count / INTERVAL:
                turn, device = divmod(self._turns, self.count)
                self._turns += 1
                if device % 4 <= turn:
                    self._scan(device)
            if scanning and elapsed > self._beats:
                self._beats += 1
                fix = {"v": 1, "t": time.time(), "room": f"tick {self._beats % 2}"}
                self._link.publish(Message(f"{ROOT}/fix/clock", msgpack.packb(fix)))
            self._link.poll(0)
            time.sleep(0.01)

    def _scan(self, device: int) -> None:
        if not self._walking[device] and self._random.random() < WALKING / WALK_SCANS:
            self._walking[device] = WALK_SCANS
        if self._walking[device]:
            self._walking[device] -= 1
            self._at[device] = self._random.choice(self._campus.neighbours[self._at[device]])
        self._times[device] = [*self._times[device][-2:], now := time.time()]
        # An empty map is one byte, the frame's last, and the packed scan takes its place.
        head = msgpack.packb({"v": 1, "t": now, "rssi": {}})[:-1]
        rssi = self._random.choice(self._campus.scans[self._at[device]])
        self._link.publish(Message(f"{ROOT}/scan/d{device}", head + rssi))
        self.sent += 1

    def _heard(self, message: Message) -> None:
        if "/location/" in message.topic:
            self.answered += not message.topic.endswith("/clock")
            return
        told = json.loads(message.payload)
        if told["type"] == "entered":
            self.entered[told["id"]] = told["device"], told["zone"]
        elif "rule" in told:
            self.alerts += 1
            if told["rule"].startswith("now") and "no longer" not in told["text"]:
                sent = [t for t in self._times[int(told["device"][1:])] if t <= told["t"] + 1e-3]
                self.waits.append(time.time() - max(sent, default=0.0))


def history_lag(store: Store) -> float:
    """Seconds since the oldest event of `clock` that history has yet to take in."""
    events = (e for entry in store.log.unread(HISTORY, "clock") for e in events_in(entry.packed))
    return max((time.time() - json.loads(event)["t"] for event in events), default=0.0)


def cpu_seconds(pid: int) -> float:
    """Of a process and its children."""
    process = psutil.Process(pid)
    return sum(process.cpu_times()[:4]) + sum(cpu_seconds(one.pid) for one in process.children())


def run(model: Model, campus: Campus, count: int, seconds: int) -> tuple[float, bool]:
    """Print a site's figures. Return the workers' CPU time for a scan, and whether stays match."""
    with ExitStack() as stack:
        start = stack.enter_context
        broker, redis, postgres = start(Mosquitto()), start(Redis()), start(Postgres())
        store = start(open_store(redis.url))
        store.models.push(model)
        store.site.put(campus.description())
        store.site_settings.change({"history": postgres.url})
        describe(store, {f"d{n}": Description("asset", [f"g{n % GROUPS}"]) for n in range(count)})
        store.rules.put(rules(count))
        workers = [start(WorkerProcess(broker.url, redis.url)) for _ in range(2)]
        devices = Devices(broker.url, campus, count)
        devices.run(WARM_UP)

        def spent() -> Counter[str]:
            servers = {"Mosquitto": broker, "Redis": redis, "PostgreSQL": postgres}
            own = sum(worker.cpu_seconds() for worker in workers if worker.running)
            return Counter(
                {name: cpu_seconds(one.process.pid) for name, one in servers.items()}, workers=own
            )

        cost, lags = Counter[str](), []
        cost.subtract(spent())
        before, devices.waits, devices.alerts = devices.sent, [], 0
        for second in range(seconds):
            devices.run(1)
            lags.append(history_lag(store))
            if second == seconds // 2:  # the first to start has the leases
                cost["workers"] += workers[0].cpu_seconds()
                workers[0].kill()
                threading.Thread(
                    target=lambda: workers.append(start(WorkerProcess(broker.url, redis.url)))
                ).start()
        cost.update(spent())
        devices.run(8, scanning=False)
        sent, unanswered = devices.sent - before, devices.sent - devices.answered
        told = Counter(devices.entered.values())
        kept = Counter((stay.device, stay.zone) for stay in store.history.stays())
        p50, p99, worst = np.quantile(devices.waits, [0.5, 0.99, 1])
        megabytes = max(worker.megabytes() for worker in workers if worker.running)
        stored = (
            redis.client().info("memory")["used_memory"] / 2**20,
            store.history.archive().size(),
        )
    print(f"{count:,} devices for {seconds} s: {sent:,} scans, {unanswered:,} unanswered")
    print(
        f"  {devices.alerts:,} alerts; from the scan, of {len(devices.waits):,} of them:", end=" "
    )
    print(f"median {p50:.2f} s, 99% within {p99:.2f} s, at most {worst:.1f} s")
    print(f"  history behind: median {np.median(lags):.1f} s, at most {max(lags):.1f} s")
    print(
        f"  {told.total():,} stays: {(told - kept).total()} lost, {(kept - told).total()} doubled"
    )
    print("  µs of CPU a scan:", ", ".join(f"{k} {1e6 * v / sent:.0f}" for k, v in cost.items()))
    print(f"  MB: a worker {megabytes:.0f}, Redis {stored[0]:.0f}, history {stored[1] / 2**20:.0f}")
    return cost["workers"] / sent, told == kept


def main() -> None:
    """Run the small site for a fifth of the time, and then the large one."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a model of uji1, to save fitting one")
    parser.add_argument("--devices", type=int, default=20_000)
    parser.add_argument("--seconds", type=int, default=600)
    options = parser.parse_args()
    model, campus = site.model(options.model), Campus()
    small, small_whole = run(model, campus, options.devices // 10, options.seconds // 5)
    large, large_whole = run(model, campus, options.devices, options.seconds)
    print(f"A scan costs the workers {large / small:.2f} times as much on the larger site")
    sys.exit(not (small_whole and large_whole))


if __name__ == "__main__":
    main()
