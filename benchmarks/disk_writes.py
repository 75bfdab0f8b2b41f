"""What `radiofix up --bridge --home-assistant` writes to disk in a simulated home, on Linux.

The homes run side by side. Four ESPresense nodes each report five still tags and a stranger every
5 s, with no smoothing. The count is `write_bytes` of /proc/PID/io, over `up` and its children: it
takes in their output, but not the file system's own journal.
"""

import argparse
import os
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil

import radiofix
from benchmarks.worker_speed import HERE, packages_of
from radiofix.simulation import PLACED, Building, Device, Position, Radio, Storey, Transmitter
from tests.support.mqtt import Probe
from tests.support.processes import run_radiofix, start_radiofix
from tests.support.receivers import espresense

FLAT = Building(12.0, 10.0, [Storey("1", {"lounge": 7, "kitchen": 5}, {"bedroom": 6, "study": 6})])
NODES = {"lounge": (1, 1), "kitchen": (11, 1), "bedroom": (1, 9), "study": (11, 9)}
RADIO = Radio(FLAT, [Transmitter(name, *at, "1") for name, at in NODES.items()], fading=PLACED)
TAGS = {
    "keys": Position(2.0, 2.5, "1", "lounge"),
    "wallet": Position(5.0, 1.0, "1", "lounge"),
    "watch": Position(9.5, 2.0, "1", "kitchen"),
    "bag": Position(3.0, 8.0, "1", "bedroom"),
    "tablet": Position(9.0, 7.5, "1", "study"),
}
HOMES = IDLE, ROOMS, COORDINATES = "no tags", "rooms", "coordinates"
REPORT_SECONDS, WARM_UP_SECONDS = 5, 90
WRITEBACK_SECONDS = 30  # Linux's default: vm.dirty_expire_centisecs


class Writeback:
    """Flushes a folder's files once they have been dirty for longer than Linux allows by default.

    A page that is rewritten in the cache counts again only after a flush, so a machine that waits
    longer would flatter the figure. A page of our own shows when something else has flushed.
    """

    def __init__(self, folder: Path) -> None:
        self.flushes = 0
        self._folder, self._dirtied = folder, time.monotonic()
        (folder / "canary").touch()

    def tick(self) -> None:
        """Call it every second."""
        if time.monotonic() - self._dirtied > WRITEBACK_SECONDS + 0.5:
            for path in self._folder.rglob("*"):
                with suppress(FileNotFoundError, IsADirectoryError), path.open("rb") as file:
                    os.fsync(file.fileno())
        before = psutil.Process().io_counters().write_bytes
        with (self._folder / "canary").open("r+b") as canary:
            canary.write(b"x")
        if psutil.Process().io_counters().write_bytes > before:
            self.flushes, self._dirtied = self.flushes + 1, time.monotonic()


class Home:
    """`up` on a data folder of its own, and the nodes that report to it."""

    def __init__(self, name: str, folder: Path, checkout: Path, running: ExitStack) -> None:
        self.name, rng = name, np.random.default_rng(0)
        self._tags = {tag: Device(RADIO, rng) for tag in TAGS if name != IDLE}
        self._heard: dict[str, dict[str, float]] = {}
        where, env = ("--data-dir", folder / name), packages_of(checkout)
        if name == COORDINATES:
            radiofix.fit(RADIO.survey(rng, 1.5, 8), kind="heard").save(folder / "model")
            run_radiofix("model", "push", folder / "model", *where, env=env)
        if self._tags:
            (folder / "tags.csv").write_text("name,id\n" + "".join(f"{t},{t}\n" for t in TAGS))
            run_radiofix("device", "import", folder / "tags.csv", *where, env=env)
        options = "--bridge", "--home-assistant", "--mqtt-port", 0, "--http-port", 0
        self._up = running.enter_context(start_radiofix("up", *options, *where, env=env))
        broker = self._up.wait_for(r"Broker +(\S+)")[1]
        self.probe = running.enter_context(Probe(broker, "radiofix/default/location/+"))
        for node in NODES:
            self.probe.send(f"espresense/rooms/{node}/status", "online", retain=True)

    def play(self, second: int) -> None:
        """Send the reports of the node whose turn it is."""
        if second % REPORT_SECONDS == 0:
            self._heard = {tag: one.scan(TAGS[tag], second) for tag, one in self._tags.items()}
            self._heard["stranger"] = dict.fromkeys(NODES, -80.0 - second % 7)
        for node in list(NODES)[second % REPORT_SECONDS :][:1]:
            for device, rssi in self._heard.items():
                if node in rssi:
                    self.probe.publish(espresense(device, rssi[node], node))

    def written(self) -> int:
        """Bytes so far. A child that has ended is counted in its parent."""
        up = psutil.Process(self._up.pid)
        return sum(one.io_counters().write_bytes for one in (up, *up.children(recursive=True)))


def main() -> None:
    """Print each home's gigabytes a day."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seconds", type=int, default=600, help="a still tag gets a point in history each 600")
    add("--homes", nargs="+", choices=HOMES, default=HOMES)
    add("--folder", default="/var/tmp", help="on a disk, not in memory")  # noqa: S108
    add("--checkout", type=Path, default=HERE, help="whose code to run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder, ExitStack() as running:
        homes = [Home(name, Path(folder), options.checkout, running) for name in options.homes]
        writeback, start, before = Writeback(Path(folder)), time.monotonic(), []
        for second in range(-WARM_UP_SECONDS, options.seconds):
            writeback.tick()
            for home in homes:
                home.play(second)
            if second == 0:
                writeback.flushes = 0
                before = [(home.written(), len(home.probe.heard)) for home in homes]
            time.sleep(max(0, start + WARM_UP_SECONDS + second + 1 - time.monotonic()))
        for home, (written, located) in zip(homes, before, strict=True):
            if not written:
                sys.exit(f"{options.folder} is not on a disk: give another --folder")
            daily = (home.written() - written) / options.seconds * 86_400 / 1e9
            count = len(home.probe.heard) - located
            print(f"{home.name}: {daily:.2f} GB a day; {count:,} locations")
        print(f"in {options.seconds} s, with {writeback.flushes} flushes of the page cache")


if __name__ == "__main__":
    main()
