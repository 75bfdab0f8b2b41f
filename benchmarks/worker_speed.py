"""One worker on the model of a data set, against a bare relay and a user's script, in one run."""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.rig import site
from benchmarks.rig.fleet import Fleet
from benchmarks.rig.site import Measured, WorkerProcess
from tests.support.processes import start_radiofix
from tests.support.servers import Mosquitto, Redis

DEVICES, HOME_DEVICES = 4_000, 5
HERE = Path(__file__).parents[1]


def per_cpu_second(process: Measured, fleet: Fleet, seconds: float, window: int) -> float:
    """Scans answered for each second of the process's own CPU time, when it is never idle."""
    fleet.saturate(seconds / 3, window)
    before = process.cpu_seconds()
    return fleet.saturate(seconds, window) / (process.cpu_seconds() - before)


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


def lone_scan(worker: Measured, fleet: Fleet, seconds: float) -> float:
    """CPU seconds for a scan that is a batch by itself, beyond what an idle worker uses."""
    fleet.saturate(seconds / 3, 1)
    before = worker.cpu_seconds()
    fleet.run(0, seconds / 2)
    idle, start = worker.cpu_seconds() - before, time.monotonic()
    answered = fleet.saturate(seconds, 1)
    idle += idle * (time.monotonic() - start) / (seconds / 2)
    return (worker.cpu_seconds() - before - idle) / answered


def rival_speeds(qos: int, data: str, seconds: float) -> dict[str, float]:
    """Scans per CPU-second of the relay and of the script."""
    with Mosquitto() as broker, Redis() as redis:
        fleet, speeds = Fleet(broker.url, site.scans(data), DEVICES, qos), {}
        for name, window in (("relay", 1_000), ("script", 20)):
            rival = "benchmarks.rig.rivals", name, broker.port, qos, redis.url, data
            with Measured(sys.executable, "-m", *rival, env={"OMP_NUM_THREADS": 1}) as process:
                process.wait_for("ready")
                speeds[name] = per_cpu_second(process, fleet, seconds, window)
    return speeds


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


def report(checkout: Path, model: Path, qos: int, data: str, seconds: float) -> tuple[float, float]:
    """Print a checkout's figures. Returns its scans per CPU-second and the cost of a lone scan."""
    with Mosquitto() as broker, Redis() as redis:
        command(checkout, "model", "push", model, "--store", redis.url)
        with WorkerProcess(broker.url, redis.url, env=packages_of(checkout)) as worker:
            home = Fleet(broker.url, site.scans(data), HOME_DEVICES, qos)
            home.first_device = DEVICES
            lone = lone_scan(worker, home, seconds)
            home.connection.close()
            fleet = Fleet(broker.url, site.scans(data), DEVICES, qos)
            speed = per_cpu_second(worker, fleet, seconds, 1_000)
            waits = latencies(fleet, speed / 2, seconds)
            p50, p99 = 1e3 * np.quantile(waits, [0.5, 0.99], method="higher")
            print(f"{checkout}, QoS {qos}: {speed:,.0f} scans per CPU-second")
            print(f"  at half that load: median {p50:.0f} ms, 99% within {p99:.0f} ms")
            print(f"  a lone scan: {1e3 * lone:.2f} ms of CPU; memory: {worker.megabytes():.0f} MB")
    return speed, lone


def main() -> None:
    """Print the figures of each checkout at each QoS."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", default=site.USUAL, help="a set in ../shared/data, such as mall")
    add("--against", type=Path, nargs="+", default=[], help="other checkouts to measure too")
    add("--model", type=Path, nargs="+", default=[], help="of that set, for each checkout in turn")
    add("--seconds", type=float, default=15)
    add("--qos", type=int, nargs="+", default=[0, 1])
    options = parser.parse_args()
    checkouts, models, data = [HERE, *options.against], options.model, options.data
    with tempfile.TemporaryDirectory() as folder:
        for checkout in checkouts[len(models) :]:  # an older one cannot open a newer one's model
            models.append(Path(folder, f"{len(models)}.model"))
            command(checkout, "fit", site.DATA / data / site.SURVEY.name, "-o", models[-1])
        for qos in options.qos:
            rivals, figures = rival_speeds(qos, data, options.seconds), []
            for checkout, model in zip(checkouts, models, strict=False):
                figures.append(report(checkout, model, qos, data, options.seconds))
                for name, other in rivals.items():
                    print(f"  {figures[-1][0] / other:.2f} of the {name}'s {other:,.0f}")
                if len(figures) > 1:
                    speed, lone = np.divide(figures[0], figures[-1])
                    print(f"  {HERE} has {speed:.2f} of its speed; a lone scan costs {lone:.2f}")


if __name__ == "__main__":
    main()
