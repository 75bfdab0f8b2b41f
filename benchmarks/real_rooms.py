"""Rooms on real recordings, with no coordinates, and the choice of their constants.

Run as `python -m benchmarks.real_rooms`. With `--choose`, each site in turn is left out, the
constants are chosen on the others, and the site is scored with those.
"""

import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import NamedTuple, cast

import numpy as np

from benchmarks.room_sites import Recording, recordings, weakened
from radiofix_estimator.constants import RoomParameters
from radiofix_estimator.core import Bools, Scans
from radiofix_estimator.core.arrays import Texts
from radiofix_estimator.core.fixes import ScanFix
from radiofix_estimator.core.posterior import Located
from radiofix_estimator.core.track_order import TrackOrder
from radiofix_estimator.methods.auto import Auto
from radiofix_estimator.methods.auto.rooms import RoomModel
from radiofix_estimator.model import Model
from radiofix_estimator.tracking.areas import AreaIndex
from radiofix_estimator.tracking.floors_and_rooms import filter_rooms
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.tracking.output import OutputFilter
from radiofix_estimator.tracking.parameters import Parameters
from radiofix_estimator.tracking.track import Belief, Output
from radiofix_estimator.tracking.walls import Walls
from radiofix_estimator.training.fitting import fit

POCKET = 15.0  # dB
OF_TAGS = ("hall", "house", "flat", "tetam")  # the sites whose scans are of fixed receivers
CLEAR_SECONDS, CLEAR_HITS = 30.0, 0.7  # a stay this long, with this share of scans right, is clear
MIN_STAYED = 600.0  # seconds of long stays, without which one flap would be many an hour
FLAP_COST = 0.002  # of hit rate, for one flap an hour
MIN_GAIN = 0.003  # of hit rate over the other sites, for which a constant is changed
TRIED: dict[str, tuple[float, ...]] = {
    "components": (4, 24),
    "shrinkage": (0.0, 0.5),
    "prior_exponent": (0.0, 1.0),
    "noise": (3.5, 6.0),
    "near": (16.0, 32.0),
    "near_noise": (0.0, 0.25),
    "degrees_of_freedom": (3.0, 20.0),
    "fade": (1.5, 6.0),
    "min_detection": (0.0005, 0.02),
    "max_detection": (0.85, 0.99),
    "independent": (2.0, 8.0),
    "tempering_exponent": (0.4, 0.8),
    "detection_exponent": (0.6, 1.2),
    "alike": (0.0, 0.5),
    "alike_sigma": (2.0, 6.0),
    "offset_mean": (-15.0, -5.0),
    "offset_sigma": (7.0, 15.0),
    "candidates": (4, 16),
    "room_stay": (60.0, 600.0),
    "room_error": (0.005, 0.08),
    "room_evidence": (5.0, 20.0),
}


class Figures(NamedTuple):
    """Those of tracks are NaN where the scans have no times, or too few long stays."""

    single: float  # the share of scans given the right room
    tracked: float = np.nan
    flaps: float = np.nan  # changes an hour from the right room to a wrong one, in long stays
    missed: float = np.nan  # clear stays that the track never reported
    delay90: float = np.nan  # seconds from the start of a clear stay until it was reported


def measure(model: Model, test: Scans, *, quick: bool = False) -> Figures:
    """A model's figures on scans that are in order of device and time."""
    located = model.locate(test)
    single = located.fixed & (located.posterior.best.room_names == test.room)
    if np.isnan(test.time).any():
        return Figures(single.mean())
    if quick:
        tracked = _rooms_only(model, test, located) == test.room
    else:
        tracked = np.array([fix.room for fix in Locator(model).locate(test, "track")]) == test.room
    return Figures(single.mean(), tracked.mean(), *_stays(test, single, tracked))


def _rooms_only(model: Model, test: Scans, located: Located) -> Texts:
    """The rooms that `filter_rooms` tracks alone. The rest of `Locator` takes most of its time."""
    params, areas = Parameters.read(model.tracking), AreaIndex(model.rooms, {})
    output, posterior = OutputFilter(areas, Walls({}, params), params), located.posterior
    by_scan = areas.totals(posterior.places, posterior.weight, params.negligible)
    order, rooms = TrackOrder.of(test, located.fixed), np.full(len(test), "", object)
    belief, last = Belief(), Output()
    for row in order.rows.tolist():
        if order.previous[row] < 0:
            belief, last = Belief(), Output(floor="")
        gap, heard = float(order.gap[row]), int(test.counts[row])
        filtered = filter_rooms(belief.areas, by_scan[row], gap, heard, params)
        belief = Belief(floors={"": 1.0}, areas=filtered)
        last = output.step(belief, last, ScanFix(), gap, 0.0)
        rooms[row] = last.room
    return rooms


def _stays(test: Scans, single: Bools, tracked: Bools) -> tuple[float, float, float]:
    moves = (test.room[1:] != test.room[:-1]) | (test.device[1:] != test.device[:-1])
    flaps, seconds, missed, delays = 0, 0.0, 0, []
    for stay in np.split(np.arange(len(test)), np.flatnonzero(moves) + 1):
        since, right = test.time[stay] - test.time[stay[0]], tracked[stay]
        if since[-1] >= CLEAR_SECONDS:
            seconds += since[-1]
            flaps += (right[:-1] & ~right[1:]).sum()
            if single[stay].mean() >= CLEAR_HITS:
                missed += not right.any()
                delays += since[right][:1].tolist()
    if seconds < MIN_STAYED or not delays:
        return np.nan, np.nan, np.nan
    return 3600 * flaps / seconds, missed, float(np.quantile(delays, 0.9))


def with_constants(
    model: Model, recording: Recording, changed: Mapping[str, float], *, quick: bool = False
) -> tuple[Figures, Figures]:
    """The figures as recorded and from a pocket, had some constants been different."""
    tracking = {key: changed.get(key, value) for key, value in model.tracking.items()}
    params = {key: changed.get(key, value) for key, value in asdict(RoomParameters()).items()}
    rooms = RoomModel.fit(recording.survey.select(model.transmitters), RoomParameters(**params))
    fitted = replace(cast("Auto", model.fitted), database=rooms)
    model = replace(model, fitted=fitted, tracking=tracking)
    weak = weakened(recording.test, POCKET)
    return measure(model, recording.test, quick=quick), measure(model, weak, quick=quick)


def merits(models: list[tuple[Model, Recording]], changed: Mapping[str, float]) -> dict[str, float]:
    """For each site, the mean of its hit rates, less the cost of its flaps as recorded."""
    by_site = defaultdict(list)
    for model, recording in models:
        usual, weak = with_constants(model, recording, changed, quick=True)
        hits = np.nanmean([*usual[:2], *weak[:2]])
        by_site[recording.site].append(hits - FLAP_COST * np.nan_to_num(usual.flaps))
    return {site: float(np.mean(each)) for site, each in by_site.items()}


def choose(
    gains: Mapping[tuple[str, float], Mapping[str, float]], without: str
) -> dict[str, float]:
    """Each constant's best value on all sites but one, where that is not its default."""
    mean = {
        change: np.mean([gain for site, gain in by_site.items() if site != without])
        for change, by_site in gains.items()
    }
    return dict(change for change in sorted(mean, key=mean.__getitem__) if mean[change] > MIN_GAIN)


def main() -> None:
    """Print a line for each recording."""
    models = [
        (fit(one.survey, kind="heard" if one.site in OF_TAGS else "scan"), one)
        for one in recordings()
    ]
    gains = {}
    if "--choose" in sys.argv:
        usual = merits(models, {})
        print(f"{'Gain in hit rate, %':26}" + "".join(f"{site:>10}" for site in usual))
        for name, value in ((name, value) for name, values in TRIED.items() for value in values):
            found = merits(models, {name: value})
            gain = gains[name, value] = {site: found[site] - usual[site] for site in usual}
            cells = "".join(f"{100 * each:10.1f}" for each in gain.values())
            print(f"{f'{name} = {value:g}':26}{cells}", flush=True)
    names = ("promised", *Figures._fields, "weak", "tracked")
    print(f"{'':22}" + "".join(f"{name:>9}" for name in names))
    for model, recording in models:
        changed = choose(gains, without=recording.site)
        recorded, weak = with_constants(model, recording, changed)
        figures = model.summary["expected"]["room_hit"], *recorded, *weak[:2]
        cells = "".join(f"{each:9.3f}" for each in figures)
        print(f"{recording.name:22}{cells}  {changed or ''}", flush=True)


if __name__ == "__main__":
    main()
