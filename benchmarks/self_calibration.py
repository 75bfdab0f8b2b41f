"""Sites with known positions and no survey, before and after they calibrate themselves.

python -m benchmarks.self_calibration building     # simulated, at three sizes
python -m benchmarks.self_calibration bystanders   # tetam, with tags at rest and outside
python -m benchmarks.self_calibration sites [SET ...]
python -m benchmarks.self_calibration stops [SET ...]   # with a few surveyed places
python -m benchmarks.self_calibration beacons      # with radios that the receivers hear
python -m benchmarks.self_calibration planned      # what `radiofix plan` expects of real sites
"""

import sys
import time
from dataclasses import replace

import numpy as np

from benchmarks.real_sets import Case, cases
from radiofix_estimator.constants import Propagation, SelfCalibration
from radiofix_estimator.core import Places, Scans
from radiofix_estimator.core.layout import Layout
from radiofix_estimator.model import Model
from radiofix_estimator.radio_map.cells import Cells
from radiofix_estimator.radio_map.path_loss import PathLoss
from radiofix_estimator.relearning.baum_welch import learn
from radiofix_estimator.relearning.relearn import relearn
from radiofix_estimator.relearning.runs import Runs
from radiofix_estimator.surveys import read_scans
from radiofix_estimator.surveys.positions import read_positions
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.training.fitting import fit
from radiofix_estimator.training.placed import PlacedSite, fit_placed
from radiofix_schemas.site import Floor, Transmitter
from radiofix_site.modelling.placement import plan_floor
from tests.support import placed
from tests.support.fixtures import SHARED

UNSEEN = "dsi1", "tut2", "tut5", "tut7"  # of buildings that had no part in choosing the constants
GIVEN = {
    "tetam": "receivers",
    "flat": "receivers",
    "sod-hcxy": "transmitters",
}  # files of positions
LOUD = -56.0  # dBm; a survey that heard a radio so well passed near enough to place it
APART = 3.0  # metres; nearer ones are names of one access point


def building() -> None:
    """Each gateway has five minutes of one tag's walking to learn from."""
    print("rooms gateways   m²  error m      floor        room         seconds to fit, calibrate")
    for times in (1, 2, 4):
        radio = placed.block(3, 17 * times, 10 * times)
        layout, site, count = placed.layout(radio), placed.described(radio), len(radio.transmitters)
        recent, test = placed.walks(radio, 1, count, 300), placed.walks(radio, 2, 20, 300)
        start = time.process_time()
        first = fit(placed.NO_SURVEY, kind="heard", layout=layout)
        fitted = time.process_time()
        learnt = relearn(first, recent, layout=layout).update or first
        seconds = fitted - start, time.process_time() - fitted
        pairs = zip(*(placed.tracked(one, test, site) for one in (first, learnt)), strict=True)
        print(
            f"{102 * times:5} {count:8} {3 * placed.WIDTH * radio.building.length:5.0f}",
            *(f"{before:.2f} > {after:.2f} " for before, after in pairs),
            "{:.1f}, {:.1f}".format(*seconds),
        )


def bystanders() -> None:
    """Those at rest are real. Those outside are the walks again, through a wall of 12 dB."""
    data = SHARED / "data"
    case, layout = cases("tetam")[0], given_layout("tetam")
    first, half = fit(placed.NO_SURVEY, layout=layout), np.unique(case.test.device)[::2]
    learning = np.isin(case.test.device, half)
    walks, test = case.test.take(learning), case.test.take(~learning)
    again = placed.joined(*[walks] * 9)
    extras = {
        "nothing": placed.NO_SURVEY,
        "81 tags at rest, for a minute each": placed.timed(case.survey, 60, "resting"),
        "a tag at rest, heard by six receivers": read_scans(data / "room-sets/hall-6/test.csv.gz"),
        "tags outside": placed.timed(replace(again, levels=again.levels - 12), 437, "outside"),
    }
    for name, extra in extras.items():
        model = relearn(first, placed.joined(walks, extra)).update or first
        print(f"{placed.tracked(model, test)[0]:.3f} m with {len(extra):,} scans of {name}")


def sites(*names: str) -> None:
    """Few sets give positions, so here the survey estimates them, and is then left unlabelled."""
    print("set      radios  error m        floor        covered width  full survey's k-NN")
    for case in (cases(name)[0] for name in names or UNSEEN):
        first = fit(placed.NO_SURVEY, layout=estimated_layout(case.survey))
        learnt = relearn(first, case.survey).update or first
        test = case.test.take(first.known(case.test).counts > 0)
        errors, floors = [], []
        for model in (first, learnt):
            fixes = Locator(model).locate(test, "track" if case.kind == "walks" else "single")
            xy, floor = np.array([fix[:2] for fix in fixes]), np.array([fix.floor for fix in fixes])
            errors.append(replace(case, test=test).errors(xy, floor).mean())
            floors.append((floor == test.floor).mean())
        radius = np.array([fix.radius95 for fix in fixes])
        covered = (np.linalg.norm(xy - test.xy, axis=1) <= radius).mean()
        print(
            f"{case.name:8} {len(first.transmitters):6}",
            *("{:5.2f} > {:5.2f}".format(*pair) for pair in (errors, floors)),
            f"{covered:7.2f} {radius.mean() / errors[1]:5.1f} {case.reference:6}",
        )


def stops(*names: str) -> None:
    """The error over that with no stop, as the mean and the worst of five random choices."""
    print("set      stops  uncalibrated  calibrated")
    for name in names or GIVEN:
        places, place = Places.of(survey := cases(name)[0].survey).distinct()
        orders = [np.random.default_rng(seed).permutation(len(places)) for seed in range(5)]
        without = errors_with(name, placed.NO_SURVEY)
        for count in (1, 5, 50):
            surveys = (survey.take(np.isin(place, order[:count])) for order in orders)
            ratios = np.array([errors_with(name, one) for one in surveys]) / without
            print(f"{name:9} {count:4}", *(f"  {r.mean():.2f}, {r.max():.2f}" for r in ratios.T))


def beacons() -> None:
    """No set has receivers that hear each other, so the surveyed place nearest to each stands in.

    It loses that receiver's own reading. The tag's power is known, which favours the idea.
    """
    for name in ("tetam", "flat"):
        survey, parts = cases(name)[0].survey, []
        for radio, (*xy, _) in given_layout(name).transmitters.items():
            metres = np.linalg.norm(survey.xy - xy, axis=1)
            near = survey.take(metres <= max(metres.min(), np.sort(metres)[10]))
            parts.append(near.select({*survey.transmitters} - {radio}))
        pair = errors_with(name, placed.NO_SURVEY), errors_with(name, placed.joined(*parts))
        print(
            name,
            "uncalibrated {:.2f} > {:.2f} m, calibrated {:.2f} > {:.2f} m".format(
                *np.transpose(pair).flat
            ),
        )


def errors_with(name: str, survey: Scans) -> np.ndarray:
    """Mean errors before and after a calibration, which is made without its checks."""
    case, layout, rule = cases(name)[0], given_layout(name), SelfCalibration()
    recent = case.survey
    if name == "tetam":  # its survey is of a tag at rest
        half = np.isin(case.test.device, np.unique(case.test.device)[::2])
        recent, case = case.test.take(~half), replace(case, test=case.test.take(half))
    first = fit_placed(survey, layout, {}, "scan")
    runs = Runs.of(recent.select(first.transmitters)).moving(rule).up_to(2_000)
    site = PlacedSite.of(first.fitted.database, layout, survey, rule)
    database = site.mapped(learn(site, runs), from_runs=runs.are_timed)
    learnt = replace(first, fitted=replace(first.fitted, database=database))
    return np.array([mean_error(case, model) for model in (first, learnt)])


def mean_error(case: Case, model: Model) -> float:
    """Tracked, if the set has walks."""
    fixes = Locator(model).locate(case.test, "track" if case.kind == "walks" else "single")
    return case.errors(np.array([fix[:2] for fix in fixes]), [fix.floor for fix in fixes]).mean()


def given_layout(name: str) -> Layout:
    """The positions that come with a set."""
    positions = read_positions(SHARED / "data" / name / f"{GIVEN[name]}.csv")
    return Layout(dict(sorted(positions.by_id().items())))


def planned() -> None:
    """From the sets' own positions, with nothing drawn."""
    for name in GIVEN:
        at = given_layout(name).transmitters
        radios = [Transmitter(id=one, x=x, y=y) for one, (x, y, _) in at.items()]
        print(f"{plan_floor(Floor(name='1', transmitters=radios)).error} m from {name}")


def estimated_layout(survey: Scans) -> Layout:
    """Where a path loss fit puts the radios that the survey came close to."""
    floors, cells, corner = sorted({*survey.floor}, key=int), Cells.gather(survey, 3), survey.xy[0]
    storey = [floors.index(name) for name in cells.places.floor_names]
    points = np.column_stack([cells.places.xy - corner, storey])
    laws = PathLoss.fit(cells, points, {}, Propagation()).laws
    loudest, found = np.sort(survey.dense(-200), axis=0)[-3], {}
    for radio in np.argsort(-loudest)[: (loudest >= LOUD).sum()]:
        x, y = (laws[radio, :2] + corner).tolist()
        floor = floors[np.clip(round(laws[radio, 2]), 0, len(floors) - 1)]
        if all(on != floor or np.hypot(x - a, y - b) > APART for a, b, on in found.values()):
            found[survey.transmitters[radio]] = x, y, floor
    return Layout(dict(sorted(found.items())))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (building, bystanders, sites, stops, beacons, planned)}
    parts[sys.argv[1]](*sys.argv[2:])
