"""Single scans against tracks on the real walks, and a device at rest in the real library.

Run as `python -m benchmarks.tracks`. As in the sets' own scoring, a wrong floor costs its height.
"""

import json
from dataclasses import replace

import numpy as np

from benchmarks.roos import runs
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.model import Model
from radiofix_estimator.surveys import read_survey
from radiofix_estimator.tracking import default_parameters
from radiofix_estimator.tracking.locator import Locator, Mode
from radiofix_estimator.training.fitting import fit
from tests.support.fixtures import SHARED
from tests.support.tracks import errors

WALKS = ("wifine", "mall", "tetam")
VARIANTS: list[tuple[str, Mode, str]] = [
    ("single scans", "single", "bayes"),
    ("--track", "track", "bayes"),
    ("--smooth", "smooth", "bayes"),
    ("average:window=3", "track", "average:window=3"),
]
RUN = 6  # scans in a row at each of lib1's test points
GAPS = (1.0, 5.0)  # seconds between them; the file has no times


def load(name: str) -> tuple[Model, Scans]:
    """A set's model, and its test scans."""
    survey, test = (read_survey(SHARED / f"data/{name}/{p}.csv.gz") for p in ("survey", "test"))
    return fit(survey), test


def print_walks(name: str) -> None:
    """Errors and radii in metres, and the fractions of fixes that are right."""
    model, test = load(name)
    heights = json.loads((SHARED / f"data/{name}/set.json").read_text())["heights"]
    learnt = {key: v for key, v in model.tracking.items() if v != default_parameters()[key]}
    print(f"\n{name}: {len(test):,} scans; learnt {learnt or 'nothing'}")
    print(f"{'':18}{'mean':>7}{'floor':>7}{'radius':>7}{'holds':>7}")
    for title, mode, tracker in VARIANTS:
        fixes = Locator(model, tracker=tracker).locate(test, mode)
        horizontal, radius = errors(fixes, test), np.array([fix.radius95 for fix in fixes], float)
        floors = zip((fix.floor for fix in fixes), test.floor, strict=True)
        rise = np.array([heights.get(found, np.nan) - heights[true] for found, true in floors])
        figures = np.hypot(horizontal, rise), rise == 0, radius, horizontal <= radius
        print(f"{title:18}" + "".join(f"{np.nanmean(each):7.3f}" for each in figures), flush=True)


def print_rest() -> None:
    """The mean error after each scan of a run, and how often the last radius holds the truth."""
    model, test = load("lib1")
    rows = runs(test, RUN)
    run, turn = np.indices(rows.shape).reshape(2, -1)
    test = replace(test.take(rows.ravel()), device=run.astype(str).astype(object))
    print(f"\nlib1: {len(rows)} runs of {RUN} scans at a point")
    print(f"{'':18}" + "".join(f"{count:7}" for count in range(1, RUN + 1)) + f"{'holds':>7}")
    for tracker, gap in [("mean", GAPS[0]), *(("bayes", gap) for gap in GAPS)]:
        fixes = Locator(model, tracker=tracker).locate(replace(test, time=gap * turn), "track")
        error = errors(fixes, test)
        holds = (error <= np.array([fix.radius95 for fix in fixes], float))[turn == RUN - 1].mean()
        figures = (*np.nanmean(error.reshape(rows.shape), axis=0), holds)
        print(f"{f'{tracker}, {gap:g} s':18}" + "".join(f"{each:7.3f}" for each in figures))


if __name__ == "__main__":
    for walk in WALKS:
        print_walks(walk)
    print_rest()
