"""What history's writer costs: CPU for a simulated fleet, and bytes written for a home."""

import argparse
import json
import random
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from radiofix_store import Store, TrackPoint, open_store
from radiofix_store.backends.base import Entry
from radiofix_store.history.history import CLOSING_SECONDS
from radiofix_store.history.records import DAY, HOUR, Records
from radiofix_store.history.segments import shard_of
from radiofix_store.history.trail import Pace, Trail
from radiofix_worker.services.history import DRAIN_SECONDS, HistoryWriter
from tests.support.postgres import Postgres
from tests.support.servers import Redis
from tests.support.stored import NOON
from tests.support.timeline import Timeline

DEVICES, INTERVAL, ROOMS = 20_000, 10, 200
CHANGE = 0.05  # of scans find a device in another room


class Devices:
    """Simulated devices, whose entries go straight to the log."""

    def __init__(self, store: Store) -> None:
        self._log, self._rng = store.database.tables(store.site_name).log, random.Random(0)
        self._trails, self._rooms, self.entries = defaultdict(Trail), Counter(), 0

    def scan(self, scans: list[tuple[str, float]], metres: float, change: float) -> None:
        """Each device is placed at random within `metres`."""
        entries, rng = [], self._rng
        for device, t in scans:
            records = Records()
            if rng.random() < change:
                self._rooms[device] = rng.randrange(ROOMS)
                event = {"device": device, "rev": int(t), "t": t, "floor": "1", "reason": "moved"}
                for kind in ("left", "entered"):
                    own = {"id": f"{device}/{t}/{kind}", "type": kind, "zone": "Room"}
                    records.events.append(json.dumps(event | own).encode())
            room = f"Room {self._rooms[device]}"
            x, y, radius, *scan = (round(rng.uniform(0, metres), 2) for _ in range(6))
            point = TrackPoint(device, t, t, x, y, "1", room, radius, *scan[:2], "1", scan[2])
            self._trails[device].add(point, [("1", room)], Pace(50, 150), records)
            entries += [Entry(device, records.pack())] if records else []
        self._log.append(entries)
        self.entries += len(entries)


def _cpu(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def _upkeep(store: Store, now: float) -> list[float]:
    steps, seconds = store.history.upkeep(now, now, sums=True), []
    done = []
    while not done:
        seconds.append(_cpu(lambda: next(steps, True) and done.append(True)))
    return seconds


def _fill(store: Store, names: list[str], seconds: int, step: float) -> tuple[int, float]:
    """The entries made, and the CPU seconds of draining them."""
    devices, cpu, each = Devices(store), 0.0, INTERVAL / len(names)
    for n in range(int(seconds / step)):
        turns = range(int(n * step / each), int((n + 1) * step / each))
        devices.scan(
            [(names[k % len(names)], round(NOON + k * each, 3)) for k in turns], 30, CHANGE
        )
        cpu += _cpu(store.history.drain)
    return devices.entries, cpu


def fleet() -> None:
    """A minute of the whole fleet for draining, and an hour of one shard for the rest."""
    names = [f"badge-{n}" for n in range(DEVICES)]
    with Redis() as redis, Postgres() as postgres:
        with open_store(redis.url, "minute") as store:
            store.site_settings.change({"history": postgres.url})
            store.history.drain().notes()
            entries, cpu = _fill(store, names, 60, DRAIN_SECONDS)
            print(f"draining: {cpu / entries * 1e6:.1f} µs an entry, of {entries:,}")
        with open_store(redis.url, "hour") as store:
            store.site_settings.change({"history": postgres.url})
            shard = [name for name in names if shard_of(name) == 0]
            entries, _ = _fill(store, shard, HOUR, DRAIN_SECONDS)
            query = _cpu(lambda: list(store.history.points(shard[0])))
            print(f"a device's hour, from segments: {query:.2f} s of CPU")
            for job, now in (
                ("summing", NOON + HOUR),
                ("compacting", NOON + HOUR + CLOSING_SECONDS),
                ("expiring a third of it", NOON + 7 * DAY + HOUR / 3),
            ):
                steps = _upkeep(store, now)
                print(
                    f"{job}: {sum(steps) / entries * 1e6:.1f} µs; longest step {max(steps):.2f} s"
                )


def _written() -> int:
    fields = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(fields["wchar"])


def home(metres: float, hours: int = 6) -> None:
    """Five tags in virtual time, with what the writer passes to `write` in both files."""
    with tempfile.TemporaryDirectory() as folder, open_store(f"sqlite:///{folder}/s.db") as store:
        timeline, devices, written = Timeline(store), Devices(store), 0
        writer = HistoryWriter(timeline.pipeline)
        for second in range(0, hours * HOUR, 5):
            timeline.now = second
            devices.scan([(f"tag-{n}", NOON + second) for n in range(5)], metres, 0)
            before = _written()
            while writer.run():
                pass
            written += _written() - before
    days = hours / 24
    print(f"a home with {devices.entries / days:,.0f} entries a day: {written / days / 1e6:.0f} MB")


def main() -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", choices=["fleet", "home"])
    if parser.parse_args().site == "fleet":
        fleet()
    else:
        home(0.5)
        home(30)


if __name__ == "__main__":
    main()
