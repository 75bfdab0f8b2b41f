"""One worker on the model of a data set, against a bare relay and a user's script, in one run."""

import argparse
import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.rig import site
from benchmarks.rig.fleet import Fleet
from benchmarks.rig.site import Measured, WorkerProcess
from radiofix_store import open_store
from tests.support.servers import Mosquitto, Redis

DEVICES = 4_000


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


def main() -> None:
    """Print a table for each QoS."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default=site.USUAL, help="a set in ../shared/data, such as mall")
    parser.add_argument("--model", type=Path, help="a model of that set, to save fitting one")
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--qos", type=int, nargs="+", default=[0, 1])
    options = parser.parse_args()
    model = site.model(options.model, options.data)
    for qos in options.qos:
        with Mosquitto() as broker, Redis() as redis, open_store(redis.url) as store:
            store.models.push(model)
            fleet, speeds = Fleet(broker.url, site.scans(options.data), DEVICES, qos), {}
            for name, window in (("relay", 1_000), ("script", 20)):
                rival = "benchmarks.rig.rivals", name, broker.port, qos, redis.url, options.data
                with Measured(sys.executable, "-m", *rival, env={"OMP_NUM_THREADS": 1}) as process:
                    process.wait_for("ready")
                    speeds[name] = per_cpu_second(process, fleet, options.seconds, window)
            with WorkerProcess(broker.url, redis.url) as worker:
                speed = per_cpu_second(worker, fleet, options.seconds, 1_000)
                waits = latencies(fleet, speed / 2, options.seconds)
                p50, p99 = 1e3 * np.quantile(waits, [0.5, 0.99], method="higher")
                print(f"QoS {qos}: {speed:,.0f} scans per CPU-second, {worker.megabytes():.0f} MB")
                for name, other in speeds.items():
                    print(f"  {speed / other:.2f} of the {name}'s {other:,.0f}")
                print(f"  at half that load: median {p50:.0f} ms, 99% within {p99:.0f} ms")


if __name__ == "__main__":
    main()
