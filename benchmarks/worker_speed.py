"""One worker on the model of a data set, against a bare relay and a user's script, in one run."""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.rig import site
from benchmarks.rig.fleet import Fleet
from benchmarks.rig.site import Measured, WorkerProcess
from tests.support.processes import start_radiofix
from tests.support.servers import Mosquitto, Redis

DEVICES, HOME_DEVICES = 4_000, 5
RIVALS = {"relay": 1_000, "script": 20}  # with their windows
KEEPALIVE = 600  # seconds; a fleet is not polled while the next entrant starts
HERE = Path(__file__).parents[1]


class Entrant(NamedTuple):
    """A process, the devices that it answers, and how many scans they leave unanswered."""

    process: Measured
    fleet: Fleet
    window: int


def per_cpu_second(entrants: Sequence[Entrant], seconds: float) -> np.ndarray:
    """Scans answered for each second of each process's own CPU time, when it is never idle.

    They run side by side, so that a machine whose speed drifts treats them alike. Taking turns
    would charge a worker for the periodic work that it does while it waits.
    """

    def measure(entrant: Entrant) -> float:
        process, fleet, window = entrant
        fleet.saturate(seconds / 3, window)
        before = process.cpu_seconds()
        return fleet.saturate(seconds, window) / (process.cpu_seconds() - before)

    with ThreadPoolExecutor(len(entrants)) as pool:
        return np.array(list(pool.map(measure, entrants)))


def lone_scan(worker: Measured, fleet: Fleet, seconds: float) -> float:
    """CPU seconds for a scan that is a batch by itself, beyond what an idle worker uses."""
    fleet.saturate(seconds / 3, 1)
    before = worker.cpu_seconds()
    fleet.run(0, seconds / 2)
    idle, start = worker.cpu_seconds() - before, time.monotonic()
    answered = fleet.saturate(seconds, 1)
    idle += idle * (time.monotonic() - start) / (seconds / 2)
    return (worker.cpu_seconds() - before - idle) / answered


def latencies(fleet: Fleet, rate: float, seconds: float) -> np.ndarray:
    """Seconds from sending each scan to its answer; infinite for one that got none."""
    fleet.run(rate, seconds / 3)
    fleet.settle()
    fleet.answers.clear()
    before = fleet.sent
    fleet.run(rate, seconds)
    fleet.settle()
    waits = [came - json.loads(answer)["t"] for came, answer in fleet.answers]
    return np.array(waits + [np.inf] * (fleet.sent - before - len(waits)))


@contextmanager
def rival(name: str, qos: int, data: str) -> Iterator[Entrant]:
    """The relay or the script, on servers of its own."""
    with Mosquitto() as broker, Redis() as redis:
        arguments = "benchmarks.rig.rivals", name, broker.port, qos, redis.url, data
        with Measured(sys.executable, "-m", *arguments, env={"OMP_NUM_THREADS": 1}) as process:
            process.wait_for("ready")
            fleet = Fleet(broker.url, site.scans(data), DEVICES, qos, KEEPALIVE)
            yield Entrant(process, fleet, RIVALS[name])


def packages_of(checkout: Path) -> dict[str, object]:
    """The environment in which `radiofix` runs a checkout's code."""
    folders = {str(file.parents[1]) for file in checkout.resolve().glob("*/radiofix*/__init__.py")}
    if not folders:
        sys.exit(f"{checkout} is not a checkout of radiofix")
    return {"PYTHONPATH": os.pathsep.join(sorted(folders))}


def command(checkout: Path, *arguments: object) -> None:
    """Run a checkout's `radiofix` to its end."""
    with start_radiofix(*arguments, env=packages_of(checkout)) as process:
        if process.wait(3_600):
            sys.exit(process.output)


@contextmanager
def serving(checkout: Path, model: Path, qos: int, data: str, devices: int) -> Iterator[Entrant]:
    """A checkout's worker, on servers of its own."""
    with Mosquitto() as broker, Redis() as redis:
        command(checkout, "model", "push", model, "--store", redis.url)
        with WorkerProcess(broker.url, redis.url, env=packages_of(checkout)) as process:
            fleet = Fleet(broker.url, site.scans(data), devices, qos, KEEPALIVE)
            yield Entrant(process, fleet, 1_000)


def report(builds: Sequence[tuple[Path, Path]], qos: int, data: str, seconds: float) -> None:
    """Print the figures of the first checkout and model alone, then beside each rival and other."""
    with serving(*builds[0], qos, data, DEVICES) as ours:
        (speed,) = per_cpu_second([ours], seconds)
        waits = latencies(ours.fleet, speed / 2, seconds)
        p50, p99 = 1e3 * np.quantile(waits, [0.5, 0.99], method="higher")
        print(f"QoS {qos}: {speed:,.0f} scans per CPU-second, in {ours.process.megabytes():.0f} MB")
        print(f"  at half that load: median {p50:.0f} ms, 99% within {p99:.0f} ms")
    others = [(name, rival(name, qos, data)) for name in RIVALS]
    others += [(str(build[0]), serving(*build, qos, data, DEVICES)) for build in builds[1:]]
    for name, other in others:
        with serving(*builds[0], qos, data, DEVICES) as ours, other as theirs:
            speed, their_speed = per_cpu_second([ours, theirs], seconds)
        print(f"  {speed / their_speed:.2f} of {name}: {speed:,.0f} beside {their_speed:,.0f}")
    with ExitStack() as running, ThreadPoolExecutor(len(builds)) as pool:
        homes = [running.enter_context(serving(*each, qos, data, HOME_DEVICES)) for each in builds]
        lone, *costs = pool.map(lambda home: lone_scan(home.process, home.fleet, seconds), homes)
    print(f"  a lone scan: {1e3 * lone:.2f} ms of CPU")
    for (checkout, _), cost in zip(builds[1:], costs, strict=True):
        print(f"    {lone / cost:.2f} of {checkout}'s {1e3 * cost:.2f} ms")


def main() -> None:
    """Print the figures of each checkout at each QoS."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", default=site.USUAL, help="a set in ../shared/data, such as mall")
    add("--against", type=Path, nargs="+", default=[], help="other checkouts to measure too")
    add("--model", type=Path, nargs="+", default=[], help="of that set, for each checkout in turn")
    add("--seconds", type=float, default=15, help="for which each is measured")
    add("--qos", type=int, nargs="+", default=[0, 1])
    options = parser.parse_args()
    checkouts, models, data = [HERE, *options.against], options.model, options.data
    with tempfile.TemporaryDirectory() as folder:
        for checkout in checkouts[len(models) :]:  # an older one cannot open a newer one's model
            models.append(Path(folder, f"{len(models)}.model"))
            command(checkout, "fit", site.DATA / data / site.SURVEY.name, "-o", models[-1])
        for qos in options.qos:
            report(list(zip(checkouts, models, strict=False)), qos, data, options.seconds)


if __name__ == "__main__":
    main()
