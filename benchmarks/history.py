"""Store a simulated week of 300 devices with default settings, and read a device's day back."""

import argparse
import bisect
import json
import math
import sqlite3
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from radiofix.simulation import Device, office
from radiofix.simulation.building import Building, Position
from radiofix.simulation.walker import Walker
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.frames import ScanFrame
from radiofix_store import Store, open_store
from radiofix_store.backends.base import Write
from radiofix_store.history.records import DAY, Records
from radiofix_worker.device.steps import Moment
from radiofix_worker.device.update import DeviceUpdate
from radiofix_worker.ingest.decode import Scanned
from radiofix_worker.pipeline.locate import locate_and_track
from radiofix_worker.pipeline.snapshot import SiteSnapshot

INTERVAL, MOVING = 2, 0.1
DAYS = 7
RECORDED = 6  # different days, of which each device lives through one after another
DRAIN_SECONDS = 600  # of simulated time
START = (int(time.time()) // DAY - DAYS) * DAY


class Day(NamedTuple):
    """What a worker made of one device's scans."""

    published: list[tuple[float, float, float]]  # time, x and y
    entries: dict[int, list[bytes]]  # for the log, by the drain that takes them


def positions(building: Building, rng: np.random.Generator) -> Iterator[tuple[Position, bool]]:
    """Trips from room to room, each followed by a rest. With each, whether it is moving."""
    walker = Walker(building, rng)
    while True:
        trip, before = 0, walker.position
        while (now := walker.advance(INTERVAL)) != before or not trip:
            if now != before:
                trip, before = trip + 1, now
                yield now, True
        yield from [(before, False)] * round(rng.exponential(trip * (1 / MOVING - 1)))


def record_days() -> list[Day]:
    """Put simulated scans through the default model and the worker's own steps."""
    radio, rng = office(), np.random.default_rng(0)
    snapshot = SiteSnapshot(locators={"scan": Locator(fit(radio.survey(rng)), radio.building.site)})
    walks = [positions(radio.building, rng) for _ in range(RECORDED)]
    devices = [Device(radio, rng) for _ in walks]
    days = [Day([], defaultdict(list)) for _ in walks]
    states: list[bytes | None] = [None] * RECORDED
    moving = 0
    for second in range(0, DAY, INTERVAL):
        updates = []
        for walk, device, state in zip(walks, devices, states, strict=True):
            (at, moves), t = next(walk), round(START + second + rng.uniform(0, 0.1), 3)
            scan = Scanned(ScanFrame(t=t, rssi=device.scan(at, t)), 0, t + 0.02, 1)
            updates.append(DeviceUpdate("someone", state, [scan], Moment(t + 0.04)))
            moving += moves
        locate_and_track(updates, snapshot, ())
        for n, (update, day) in enumerate(zip(updates, days, strict=True)):
            write, answer = update.finish(crowded=False, enrolled=False), update.answers[0][1]
            states[n], location = write.state, json.loads(answer)
            if not location["outside"]:
                day.published.append((location["t"], location["x"], location["y"]))
            last = Records()
            if second == DAY - INTERVAL:
                update.state.trail.flush("someone", last)
            day.entries[second // DRAIN_SECONDS] += [
                one for one in (write.entry, last and last.pack()) if one
            ]
    print(f"simulated: {moving * INTERVAL / DAY / RECORDED:.1%} of devices move at any time")
    return days


def relived(records: Records, device: str, shift: int) -> bytes:
    """The same records, of another device on another day."""

    def event(message: bytes) -> bytes:
        fields = json.loads(message)
        rev = fields["rev"] + shift * 10**6
        name = f"{device}/{rev}/{fields['id'].rpartition('/')[2]}"
        changes = {"device": device, "id": name, "rev": rev, "t": fields["t"] + shift}
        return json.dumps(fields | changes).encode()

    return Records(
        [(device, later := round(p.time + shift, 3), later, *p[3:]) for p in records.points],
        [(device, s.since + shift, s.until + shift, s.zones) for s in records.spans],
        [*map(event, records.events)],
    ).pack()


def store_week(store: Store, days: list[Day], devices: int) -> None:
    """Commit every device's entries to the log, and drain and trim as a worker does."""
    table, history, points = store.tracks.table, store.history, 0
    for drain in range(DAYS * DAY // DRAIN_SECONDS):
        day, slot = divmod(drain, DAY // DRAIN_SECONDS)
        records, writes = [Records.unpack(one.entries[slot]) for one in days], []
        for n in range(devices):
            own = records[(n + day) % RECORDED]
            entry, points = relived(own, f"badge-{n}", day * DAY), points + len(own.points)
            writes.append(Write(f"badge-{n}", b"", b"", 0, entry=entry))
        table.commit(writes, 0)
        history.drain()
        if slot == 0:
            history.trim(START + drain * DRAIN_SECONDS)
    history.trim(START + DAYS * DAY)
    print(f"{points:,} points stand for {devices * DAYS * DAY // INTERVAL:,} scans")


def read_day(store: Store, device: int, day: int) -> tuple[float, list]:
    """The median seconds of five reads of a device's day, and its points."""
    seconds = []
    for _ in range(5):
        began = time.perf_counter()
        since = START + day * DAY
        points = list(store.history.points(f"badge-{device}", since, since + DAY - 0.5))
        seconds.append(time.perf_counter() - began)
    return float(np.median(seconds)), points


def worst_error(points: list, day: Day, shift: int) -> float:
    """Metres between a published position and the stored point that stands for it."""
    times = [point.time for point in points]
    found = ((points[bisect.bisect(times, t + shift + 1e-4) - 1], xy) for t, *xy in day.published)
    return max(math.dist((point.x, point.y), xy) for point, xy in found)


def tenfold(source: Path, target: Path) -> None:
    """Copy a history file, with five times the devices for twice as long."""
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)
        new.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        new.execute("ATTACH ? AS old", [str(source)])
        for table in ("radiofix_points", "radiofix_events", "radiofix_stays"):
            columns = [row[1] for row in new.execute(f"PRAGMA table_info({table})")]
            for copy in range(1, 10):
                hours = copy // 5 * DAYS * 24
                changed = {"device": f"device || '{'+' * (copy % 5)}'", "hour": f"hour - {hours}"}
                changed |= {name: f"{name} - {hours * 3600}" for name in ("t", "since", "until")}
                values = ", ".join(changed.get(name, name) for name in columns)
                new.execute(f"INSERT INTO main.{table} SELECT {values} FROM old.{table}")  # noqa: S608
                new.commit()


def main() -> None:
    """Print the figures, and fail if one is over its limit."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=300)
    devices, days = parser.parse_args().devices, record_days()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with open_store(f"sqlite:///{folder}/week.db") as store:
            store_week(store, days, devices)
            history, notes = store.history, store.history.archive().notes()
            size = sum(file.stat().st_size for file in folder.iterdir())
            stays = sum(1 for _ in history.stays())
            counted = history.archive().size()
            print(f"{stays:,} stays; {size / 1e6:,.0f} MB on disk, counted as {counted / 1e6:,.0f}")
        tenfold(folder / "week-history.db", folder / "tenfold-history.db")
        with (
            open_store(f"sqlite:///{folder}/week.db") as week,
            open_store(f"sqlite:///{folder}/tenfold.db") as more,
        ):
            seconds, ratios, errors = [], [], []
            for day in range(DAYS):
                device = 41 * day % devices
                once, points = read_day(week, device, day)
                seconds.append(once)
                ratios.append(read_day(more, device, day)[0] / once)
                errors.append(worst_error(points, days[(device + day) % RECORDED], day * DAY))
        print(f"tenfold: {(folder / 'tenfold-history.db').stat().st_size / 1e6:,.0f} MB")
    ratio = float(np.median(ratios))
    print(f"a device's day: at most {max(seconds):.2f} s, and at most {max(errors):.3f} m off")
    print(f"with ten times the data: {ratio:.2f} times as long")
    sys.exit(
        bool(
            size >= 1e9
            or notes.thinned_until
            or max(seconds) >= 1
            or max(errors) > 1
            or ratio > 1.5
        )
    )


if __name__ == "__main__":
    main()
