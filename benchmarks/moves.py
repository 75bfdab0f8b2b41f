"""What moves add to tracks: on the real mall walks, in the simulated office, and in cost.

Run as `python -m benchmarks.moves [malls|office|cost]`.
"""

import json
import sys
import time
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.rooms import RADIO, ROOMS, inside_walls, through_walls
from radiofix_estimator.core.fixes import Fix
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.model import Model
from radiofix_estimator.surveys import read_survey
from radiofix_estimator.tracking.locator import Locator, Mode
from radiofix_estimator.training.fitting import fit
from radiofix_estimator.training.layouts import layout_of, read_site
from radiofix_schemas.site import Site
from tests.support.fixtures import SHARED
from tests.support.tracks import counting_steps, errors, points, record, throttled, walks

MALLS = ("mall", "mall-d", "mall-e", "mall-h")
REPEATS = 5


@cache
def load(name: str) -> tuple[Model, Site, Scans]:
    """A floor's model, its drawing, and its test walks with their moves."""
    folder = SHARED / "data" / name
    moves = pd.read_csv(folder / "moves.csv.gz")
    survey, test = (
        read_survey(pd.read_csv(folder / f"{part}.csv.gz").merge(moves, how="left"))
        for part in ("survey", "test")
    )
    site = read_site(folder / "site.json", survey)
    return fit(survey, layout=layout_of(survey, site, None, print)), site, test


def trials(scans: Scans) -> dict[str, tuple[Scans, Mode]]:
    """The same walks with moves that are right, missing and wrong."""
    moves, random = np.asarray(scans.moves), np.random.default_rng(0)
    return {
        "RSSI alone": (replace(scans, moves=None), "track"),
        "with moves": (scans, "track"),
        "smoothed": (scans, "smooth"),
        "a scan in 30 s": (throttled(scans), "track"),
        "turned by 90 degrees": (replace(scans, moves=moves @ [[0, 1], [-1, 0]]), "track"),
        "shuffled": (replace(scans, moves=random.permutation(moves)), "track"),
        "all zero": (replace(scans, moves=0 * moves), "track"),
    }


def scored(fixes: list[Fix], scans: Scans) -> tuple[float, float]:
    """The mean error, and the fraction within `radius95`."""
    error = errors(fixes, scans)
    return error.mean(), (error <= [fix.radius95 for fix in fixes]).mean()


def malls() -> None:
    """Each floor's mean error in metres, their geometric mean over k-NN's, and least coverage."""
    found: dict[str, list[tuple[float, float]]] = {}
    for name in MALLS:
        model, site, test = load(name)
        for title, (scans, mode) in trials(test).items():
            fixes = Locator(model, site).locate(scans, mode)
            found.setdefault(title, []).append(scored(fixes, scans))
        fixes = Locator(model).locate(test, "track")
        found.setdefault("moves, nothing drawn", []).append(scored(fixes, test))
    facts = [json.loads((SHARED / f"data/{name}/set.json").read_text()) for name in MALLS]
    for title, each in found.items():
        error, covered = np.transpose(each)
        ratio = np.exp(np.log(error / [one["reference"] for one in facts]).mean())
        print(f"{title:22}{error.round(2)!s:28}{ratio:7.3f}{covered.min():7.2f}")


def office() -> None:
    """Simulated people who walk for ten minutes, and devices that rest for as long."""
    rng = np.random.default_rng(0)
    model, site = fit(RADIO.survey(rng)), RADIO.building.site
    locator, walking = Locator(model, site), counting_steps(walks(RADIO, rng, 20, 300), rng)
    print(f"{'walking':22}  error covered   room  through walls")
    for title, (scans, mode) in trials(walking).items():
        error, covered = scored(fixes := locator.locate(scans, mode), scans)
        room = np.mean([fix.room for fix in fixes] == scans.room)
        print(f"{title:22}{error:7.2f}{covered:8.2f}{room:7.2f}{through_walls(fixes, scans):15}")
    spots = [[spot] for room in ROOMS for spot in inside_walls(room)]
    resting = counting_steps(record(RADIO, spots, rng, repeats=300), rng)
    print(f"{'at rest':22}  error covered  metres a minute  room changes an hour")
    for title, (scans, mode) in [*trials(resting).items()][:2]:
        error, covered = scored(fixes := locator.locate(scans, mode), scans)
        steps = np.diff(points(fixes).reshape(len(spots), -1, 2)[:, 30:], axis=1)
        rooms = np.array([fix.room for fix in fixes]).reshape(len(spots), -1)[:, 30:]
        wander = np.linalg.norm(steps, axis=2).mean()
        changes = (rooms[:, 1:] != rooms[:, :-1]).mean()
        print(f"{title:22}{error:7.2f}{covered:8.2f}{30 * wander:17.2f}{1800 * changes:22.1f}")


def cost() -> None:
    """Processor time to locate and track a scan with moves and a drawing, over that without."""
    rng = np.random.default_rng(0)
    walking = counting_steps(walks(RADIO, rng, 4, 100), rng)
    sites = {"mall": load("mall"), "office": (fit(RADIO.survey(rng)), RADIO.building.site, walking)}
    for name, (model, site, scans) in sites.items():
        locator = Locator(model, site)
        for size in (1, 256):
            runs = [
                [_seconds(locator, each, size) for each in (replace(scans, moves=None), scans)]
                for _ in range(REPEATS)
            ]
            plain, moved = np.min(runs, axis=0)
            print(f"{name}, batches of {size}: {1e6 * plain:.0f} µs a scan × {moved / plain:.2f}")


def _seconds(locator: Locator, scans: Scans, size: int, steps: int = 12) -> float:
    """For each scan, as a worker takes them. Each device starts at another row."""
    tracks: list[bytes | None] = [None] * size
    batches = [scans.take((np.arange(size) + step) % len(scans)) for step in range(steps)]
    began = time.process_time()
    for batch in batches:
        alone = locator.locate_alone(batch, (), None)
        tracks = [track for _, track in locator.track(alone, range(size), [2.0] * size, tracks)]
    return (time.process_time() - began) / size / steps


if __name__ == "__main__":
    for part in (malls, office, cost):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
