"""Rooms while a receiver is silent: real recordings, played as ESPresense nodes in virtual time.

python -m benchmarks.silent_receivers [SET ...]
"""

import json
import sys
import tempfile
from collections import Counter
from collections.abc import Callable

from benchmarks.room_sites import DATA
from radiofix_estimator.core import Scans
from radiofix_estimator.model import Model
from radiofix_estimator.surveys import read_survey
from radiofix_estimator.training.fitting import fit
from radiofix_estimator.training.receiver_rooms import with_receiver_rooms
from radiofix_store import open_store
from tests.support.nodes import Nodes

BEFORE, DURING = 60, 240  # seconds
TAGS = 3  # in each room, from different parts of its recording


def resting(scans: Scans, room: str, start: int = 0) -> Callable[[int], dict[str, float]]:
    """A room's recorded RSSI for each second."""
    own = scans.take(scans.room == room)
    return lambda second: own.readings((start + second) % len(own))


def outage(model: Model, test: Scans, node: str, strangers: int) -> dict[str, Counter[str]]:
    """By true room: the seconds in it, in another and in none, once a node has gone deaf."""
    rooms = {f"{room}-{n}": (room, 500 * n) for room in sorted({*test.room}) for n in range(TAGS)}
    tags = {name: resting(test, *where) for name, where in rooms.items()}
    with tempfile.TemporaryDirectory() as folder, open_store(f"sqlite:///{folder}/db") as store:
        nodes = Nodes(store, model, tags, strangers=strangers)
        nodes.play(BEFORE)
        nodes.delivered[node] = 0.0
        nodes.play(DURING)
    found: dict[str, Counter[str]] = {room: Counter() for room, _ in rooms.values()}
    for name, (room, _) in rooms.items():
        if nodes.rooms[name][BEFORE - 1] == room:
            words = {room: "right", None: "none"}
            found[room].update(words.get(one, "wrong") for one in nodes.rooms[name][BEFORE:])
    return found


def main() -> None:
    """Print, for the tags in the deaf node's room and the others, the share wrong and in none."""
    for name in sys.argv[1:] or ("house", "house-3", "hall-6"):
        folder = DATA / "room-sets" / name
        receivers = json.loads((folder / "set.json").read_text())["receivers"]
        survey, test = (read_survey(folder / f"{part}.csv.gz") for part in ("survey", "test"))
        models = {"yes": fit(survey, kind="heard"), "no": with_receiver_rooms(None, receivers)}
        for (kind, model), strangers in ((one, n) for one in models.items() for n in (1, 0)):
            own, others = Counter[str](), Counter[str]()
            for node, its_room in receivers.items():
                for room, seconds in outage(model, test, node, strangers).items():
                    (own if room == its_room else others).update(seconds)
            cells = (
                f"{who} {c['wrong'] / c.total():.3f} wrong, {c['none'] / c.total():.3f} in none"
                for who, c in (("own", own), ("others", others))
            )
            print(name, f"survey: {kind}", f"strangers: {strangers}", *cells, sep="  ", flush=True)


if __name__ == "__main__":
    main()
