"""Offer one worker three times the load that it can serve."""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.rig import site
from benchmarks.rig.fleet import Fleet
from benchmarks.rig.site import WorkerProcess
from radiofix_store import open_store
from tests.support.servers import Mosquitto, Redis

DEVICES, SECONDS = 4_000, 10


def main() -> None:
    """Print what was served and dropped, how old the answers were, and the worker's memory."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a model of uji1, to save fitting one")
    model = site.model(parser.parse_args().model)
    with Mosquitto() as broker, Redis() as redis, open_store(redis.url) as store:
        store.models.push(model)
        with WorkerProcess(broker.url, redis.url) as worker:
            fleet = Fleet(broker.url, site.scans(), DEVICES)
            fleet.saturate(SECONDS, 1_000)  # a device's first scans also cost events and states
            capacity = fleet.saturate(SECONDS, 1_000) / SECONDS
            print(f"capacity {capacity:,.0f} scans a second, in {worker.megabytes():.0f} MB")
            for rate in (3 * capacity, 3 * capacity, 3 * capacity, capacity / 2):
                fleet.answers.clear()
                before = fleet.sent
                fleet.run(rate, SECONDS)
                ages = [came - json.loads(answer)["t"] for came, answer in fleet.answers]
                print(
                    f"offered {(fleet.sent - before) / SECONDS:,.0f}, answered"
                    f" {len(ages) / SECONDS:,.0f} a second; age median {np.median(ages):.2f} s,"
                    f" oldest {max(ages):.2f} s; {worker.megabytes():.0f} MB"
                )
            fleet.settle()
            counts = (
                worker.metric(f"{name}_total") for name in ("received", "answered", "dropped")
            )
            print("received {:,.0f} = answered {:,.0f} + dropped {:,.0f}".format(*counts))


if __name__ == "__main__":
    main()
