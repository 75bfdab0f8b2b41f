"""Tags through ESPresense messages, Mosquitto, the bridge, two workers and Redis.

It plays the tetam walks side by side in real time, and then a crowd of strangers.
"""

import time
from types import SimpleNamespace

import psutil

from tests.support.fixtures import SHARED
from tests.support.mqtt import Probe
from tests.support.receivers import TetamWalks, receiver_site, stranger
from tests.support.servers import Mosquitto, Redis

STRANGERS = 100_000
STRANGERS_PER_SECOND = 2_000


def main() -> None:
    """Print the live error beside the offline one, and what strangers cost."""
    with Mosquitto() as broker, Redis() as store:
        walks = TetamWalks(SHARED, store.url)
        offline = walks.offline_error()
        with receiver_site(broker.url, store.url) as site:
            errors = walks.live_errors(site.probe)
            print(
                f"{len(walks.packets):,} packets gave {len(errors)} locations: mean error"
                f" {errors.mean():.2f} m live, {offline:.2f} m offline,"
                f" a ratio of {errors.mean() / offline:.2f}"
            )
            print(f"before strangers: {_footprint(site, store)}")
            for crowd in range(2):
                _play_strangers(site.probe, range(crowd * STRANGERS, (crowd + 1) * STRANGERS))
                print(f"after {(crowd + 1) * STRANGERS:,}: {_footprint(site, store)}")


def _play_strangers(probe: Probe, numbers: range) -> None:
    started = time.monotonic()
    for sent, number in enumerate(numbers):
        if sent % 100 == 0:
            time.sleep(max(0, started + sent / STRANGERS_PER_SECOND - time.monotonic()))
        while not probe.publish(stranger(number)):
            time.sleep(0.1)
    time.sleep(3)


def _footprint(site: SimpleNamespace, store: Redis) -> str:
    bridge, *workers = (
        f"{psutil.Process(process.pid).memory_info().rss / 1e6:.1f}"
        for process in (site.bridge, *site.workers)
    )
    client = store.client()
    stored = sum(client.memory_usage(key) or 0 for key in client.scan_iter())
    return (
        f"bridge {bridge} MB, workers {' and '.join(workers)} MB,"
        f" Redis {client.dbsize()} keys of {stored / 1e3:.0f} kB"
    )


if __name__ == "__main__":
    main()
