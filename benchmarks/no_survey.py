"""Tracked rooms on real recordings, with no survey and with one room's.

python -m benchmarks.no_survey
"""

import json
from pathlib import Path

import numpy as np

from benchmarks.room_sites import DATA
from radiofix_estimator.core import Scans
from radiofix_estimator.model import Model
from radiofix_estimator.surveys import read_survey
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.training.fitting import fit
from radiofix_estimator.training.receiver_rooms import with_receiver_rooms


def tracked(model: Model, scans: Scans) -> float:
    """The fraction of scans whose tracked room is right."""
    return float(np.mean([fix.room for fix in Locator(model).locate(scans, "track")] == scans.room))


def measure(folder: Path) -> dict[str | None, float]:
    """By the one room that is surveyed, or None."""
    rooms = json.loads((folder / "set.json").read_text())["receivers"]
    survey, test = read_survey(folder / "survey.csv.gz"), read_survey(folder / "test.csv.gz")
    models = {
        room: fit(survey.take(survey.room == room), kind="heard") for room in set(survey.room)
    }
    return {
        room: tracked(with_receiver_rooms(models.get(room), rooms), test)
        for room in (None, *sorted(models))
    }


if __name__ == "__main__":
    for name in ("house", "house-3", "hall-6"):
        found = measure(DATA / "room-sets" / name).items()
        print(name, *(f"{room or 'no survey'} {share:.3f}" for room, share in found), sep="  ")
