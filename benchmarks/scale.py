"""The cost of ten times the devices and ten times the survey, for the worker and its servers."""

import argparse
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.rig import site
from benchmarks.rig.fleet import Fleet
from benchmarks.rig.site import WorkerProcess
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.model import Model
from radiofix_estimator.surveys import read_survey
from radiofix_estimator.training.fitting import fit
from radiofix_store import open_store
from tests.support.servers import Mosquitto, Redis

DEVICES, COPIES, SECONDS = 4_000, 10, 15
COPY_SPACING_METRES = 1_000.0


def tenfold(survey: Scans) -> Scans:
    """A made-up campus: copies of the survey side by side, each with transmitters of its own."""
    suffixes = ["", *(f"-{copy}" for copy in range(1, COPIES))]
    readings = [survey.readings(row) for row in range(len(survey))]
    return Scans.from_readings(
        [
            {name + end: level for name, level in one.items()}
            for end in suffixes
            for one in readings
        ],
        xy=np.vstack([survey.xy + np.array([n * COPY_SPACING_METRES, 0]) for n in range(COPIES)]),
        floor=np.tile(survey.floor, COPIES),
    )


def measure(name: str, model: Model, devices: int) -> None:
    """Print each process's CPU time for a scan, and the memory that devices take."""
    with Mosquitto() as broker, Redis() as redis, open_store(redis.url) as store:
        store.models.push(model)
        with WorkerProcess(broker.url, redis.url) as worker:
            fleet = Fleet(broker.url, site.scans(), devices)
            while fleet.sent < 2 * devices:
                fleet.saturate(SECONDS / 3, 1_000)
            processes = [psutil.Process(one.pid) for one in (worker, redis.process, broker.process)]
            before = np.array([sum(process.cpu_times()[:2]) for process in processes])
            scans = fleet.saturate(SECONDS, 1_000)
            costs = 1e6 * (np.array([sum(p.cpu_times()[:2]) for p in processes]) - before) / scans
            client = redis.client()
            keys = [*client.scan_iter("*:records"), *client.scan_iter("*:deadlines")]
            held = sum(client.memory_usage(key, samples=0) for key in keys)
            print(
                "{}: µs a scan in the worker {:.0f}, Redis {:.0f}, Mosquitto {:.0f};".format(
                    name, *costs
                ),
                f"worker {worker.megabytes():.0f} MB; Redis {held / devices:,.0f} bytes a device",
                flush=True,
            )


def main() -> None:
    """Measure the base, then each tenfold."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a model of uji1, to save fitting one")
    model = site.model(parser.parse_args().model)
    measure("uji1, 4,000 devices", model, DEVICES)
    measure("uji1, 40,000 devices", model, COPIES * DEVICES)
    start = time.process_time()
    large = fit(tenfold(site.survey()))
    sizes = [len(one.to_bytes()) / 2**20 for one in (large, model)]
    print(f"tenfold survey fitted in {time.process_time() - start:.0f} CPU-seconds;", end=" ")
    print("{:.0f} MB against {:.0f}".format(*sizes))
    test = read_survey(site.SURVEY.with_name("test.csv.gz"))
    errors = (one.locate(test).posterior.best.xy - test.xy for one in (large, model))
    print("mean error {:.1f} m against {:.1f}".format(*(np.hypot(*e.T).mean() for e in errors)))
    measure("tenfold survey, 4,000 devices", large, DEVICES)


if __name__ == "__main__":
    main()
