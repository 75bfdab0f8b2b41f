"""Run a worker for a long time with devices coming and going, and watch memory."""

import argparse
from pathlib import Path

from benchmarks.rig import site
from benchmarks.rig.fleet import Fleet
from benchmarks.rig.site import WorkerProcess
from radiofix_store import open_store
from tests.support.servers import Mosquitto, Redis

DEVICES = 300  # at a time, each scanning once a second
NEWCOMERS = 5  # a second
LIMITS = "--history-mb", 2, "--max-devices", 2_500  # low, so that both are reached in minutes


def main() -> None:
    """Print a line a minute."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a model of uji1, to save fitting one")
    parser.add_argument("--minutes", type=int, default=20)
    options = parser.parse_args()
    with Mosquitto() as broker, Redis() as redis, open_store(redis.url) as store:
        store.models.push(site.model(options.model))
        with WorkerProcess(broker.url, redis.url, *LIMITS) as worker:
            fleet = Fleet(broker.url, site.scans(), DEVICES)
            print("minute  worker MB  Redis MB  history MB  devices  dropped")
            for minute in range(1, options.minutes + 1):
                for _ in range(60):
                    fleet.first_device += NEWCOMERS
                    fleet.run(DEVICES, 1)
                fleet.answers.clear()
                used = redis.client().info("memory")["used_memory"]
                print(
                    f"{minute:6}{worker.megabytes():11.1f}{used / 2**20:10.1f}"
                    f"{worker.metric('history_bytes') / 2**20:12.1f}"
                    f"{worker.metric('devices'):9.0f}{worker.metric('dropped_total'):9.0f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
