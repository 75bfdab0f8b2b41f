"""`radiofix usage` on a simulated year in which each of 200 rooms was used in every hour."""

import time

import numpy as np

from benchmarks.reports import empty_stores, timed_report
from radiofix_store import Store, open_store
from radiofix_store.history.records import DAY, hour_of
from radiofix_store.history.usage import EVERYONE, block_of

ROOMS, DAYS = 200, 365


def fill(store: Store) -> None:
    """The usage that workers would have left. A report reads nothing else."""
    rng, today = np.random.default_rng(0), hour_of(time.time()) // 24
    store.site_settings.change({"time-zone": "Europe/Berlin"})
    keys = [(hour, (str(n // 20), f"Room {n}")) for hour in range(24) for n in range(ROOMS)]
    for day in range(today - DAYS, today):
        figures = rng.integers(1, [36_000, 200_000, 12, 30], (len(keys), 4)).tolist()
        cells = {key: [(key[0] * 60, *own)] for key, own in zip(keys, figures, strict=True)}
        with store.history.archive().transaction() as held:
            held.add("usage", [block_of(day, EVERYONE, cells)])
            held.note(trimmed_until=(day + 1) * DAY)  # its stays have expired


def main() -> None:
    """Print the median time of the whole command, beside that for a single day."""
    for name, url in empty_stores():
        with open_store(url) as store:
            fill(store)
            size = store.history.archive().size()
        day, year, hours = (
            timed_report("usage", "--store", url, *options)
            for options in (["--since", "1d"], [], ["--by", "hour"])
        )
        print(f"{name}, {size / 1e6:.0f} MB: a day, {day}; the year, {year}; by hour, {hours}")


if __name__ == "__main__":
    main()
