"""The public data sets with coordinates, and harder surveys cut from them."""

import json
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from radiofix_estimator.core import Places, Scans
from radiofix_estimator.radio_map.cells import coordinates
from radiofix_estimator.surveys import read_survey
from tests.support.fixtures import SHARED

SITES = {  # sets made in one building are left out together
    "apartment": ["apartment"],
    "dsi": ["dsi1"],
    "library": ["lib1", "library-month-14"],
    "tut-a": ["tut1", "tut3", "tut6"],
    "tut-b": ["tut2", "tut7"],
    "tut-c": ["tut5"],
    "sod": ["sod-hcxy"],
    "uji": ["uji1"],
    "flat": ["flat"],
    "mall": ["mall", "mall-d", "mall-e", "mall-h"],
    "tetam": ["tetam"],
    "wifine": ["wifine"],
}
CUT = ("dsi1", "lib1", "tut3", "uji1", "tetam")  # the sets that are also tried gapped and thinned
GAP_RADIUS = 3  # times a set's reference error
GAP_FRACTION = 0.2  # of the survey or of the test scans, whichever is reached first
THINNING, MIN_PLACES = 10, 8


@dataclass(frozen=True, eq=False)
class Case:
    """A survey, the scans that score it, and the facts of its set."""

    name: str
    kind: str  # scans, walks or aged; or gaps or thin, if the survey was cut
    survey: Scans
    test: Scans
    heights: dict[str, float]  # metres, by floor
    reference: float  # metres: the mean error of k-NN, tuned for the set

    def errors(self, xy: np.ndarray, floors: np.ndarray) -> np.ndarray:
        """In 3D, so a wrong floor costs its height. NaN where there is no fix."""
        pairs = zip(floors, self.test.floor, strict=True)
        rise = [self.heights.get(found, np.nan) - self.heights[true] for found, true in pairs]
        return np.hypot(np.linalg.norm(xy - self.test.xy, axis=1), rise)


@cache
def cases(name: str) -> list[Case]:
    """A set as it is, and for some sets with gaps and thinned."""
    folder = SHARED / "data" / name
    facts = json.loads((folder / "set.json").read_text())
    survey, test = (read_survey(folder / f"{part}.csv.gz") for part in ("survey", "test"))
    whole = Case(name, facts["kind"], survey, test, facts["heights"], facts["reference"])
    return [whole, with_gaps(whole), thinned(whole)] if name in CUT else [whole]


def with_gaps(case: Case, seed: int = 0) -> Case:
    """Discs are cut from the survey, about test scans. Only the scans inside them are scored."""
    both = coordinates(Places.join([Places.of(case.survey), Places.of(case.test)]))
    inside, count = np.zeros(len(both), np.bool_), len(case.survey)
    for centre in np.random.default_rng(seed).permutation(both[count:]):
        inside |= np.linalg.norm(both - centre, axis=1) < GAP_RADIUS * case.reference
        if max(inside[:count].mean(), inside[count:].mean()) >= GAP_FRACTION:
            break
    survey, test = case.survey.take(~inside[:count]), case.test.take(inside[count:])
    return replace(case, kind="gaps", survey=survey, test=test)


def thinned(case: Case) -> Case:
    """One place in ten is kept, each the furthest from those before it."""
    places, of_scan = Places.of(case.survey).distinct()
    points, kept = coordinates(places), [0]
    nearest = np.full(len(points), np.inf)
    while len(kept) < max(MIN_PLACES, len(places) // THINNING):
        nearest = np.minimum(nearest, np.linalg.norm(points - points[kept[-1]], axis=1))
        kept.append(nearest.argmax())
    return replace(case, kind="thin", survey=case.survey.take(np.isin(of_scan, kept)))
