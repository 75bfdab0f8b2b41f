"""`radiofix contacts` and `history --zone` on a simulated week of 300 devices in 60 rooms."""

import random
import time
from collections.abc import Iterator

from benchmarks.reports import empty_stores, timed_report
from radiofix_schemas.site import Site
from radiofix_store import Store, open_store
from radiofix_store.history.records import DAY, Stay, batched
from radiofix_store.history.stays import by_end, hours_of
from tests.support.hospital import area

DEVICES, DAYS, FLOORS = 300, 7, ("1", "2", "3")
ROOMS = ["Corridor", *(f"Room {number}" for number in range(1, 20))]  # on each floor
ROOM_SECONDS, CORRIDOR_SECONDS = 1_200, 60  # the mean stay
ZONE_FRACTION = 0.25  # of the stays in rooms, in which the device also stands in a zone


def _stays(device: str, since: float, until: float) -> Iterator[Stay]:
    """Day and night, from any room to any other by way of a corridor."""
    rng, time = random.Random(device), since
    while time < until:
        floor = rng.choice(FLOORS)
        for room, mean in (ROOMS[0], CORRIDOR_SECONDS), (rng.choice(ROOMS[1:]), ROOM_SECONDS):
            start, time = time, round(time + 5 + rng.expovariate(1 / mean), 3)
            yield Stay(device, floor, room, start, time)
        if rng.random() < ZONE_FRACTION:
            yield Stay(device, floor, f"Desk in {room}", start, round((start + time) / 2, 3))


def fill(store: Store) -> int:
    """The stays and usage that workers would have left. Return how many stays."""
    rooms = [area(name, 4 * n, 0, 4 * n + 4, 4) for n, name in enumerate(ROOMS)]
    zones = [area(f"Desk in {name}", 4 * n, 0, 4 * n + 2, 2) for n, name in enumerate(ROOMS)]
    store.site.put(Site(floors=[{"name": at, "rooms": rooms, "zones": zones} for at in FLOORS]))
    now = round(time.time())
    stays = by_end(s for n in range(DEVICES) for s in _stays(f"d{n}", now - DAYS * DAY, now))
    for some in batched(stays, 20_000):
        with store.history.archive().transaction() as held:
            held.replace_stays([], some)
            held.note_unsummed(hours_of(some))
    store.site_settings.change({"history-days": DAYS + 1})
    store.history.trim(now)
    return len(stays)


def main() -> None:
    """Print the median time of each whole command."""
    for name, url in empty_stores():
        with open_store(url) as store:
            print(f"{name}, {fill(store):,} stays:")
        for command in ("contacts d0", "contacts d0 --since 1h", "history --zone 2/Corridor"):
            print(f"  {command}: {timed_report(*command.split(), '--store', url)}", flush=True)


if __name__ == "__main__":
    main()
