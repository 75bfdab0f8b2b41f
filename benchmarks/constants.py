"""Chooses the constants of `auto` with one site at a time left out, and scores that site.

Each constant is tried a step either side of its default, and a mechanism also switched off, on
single scans. For each site, each group of constants then takes the change that is best on the
other sites.
`--trials FILE` keeps the trials, which take most of the time, for the next run.
"""

import argparse
import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import accuracy
from benchmarks.real_sets import SITES, Case, cases
from radiofix_estimator.constants import Constants
from radiofix_estimator.core.layout import NO_LAYOUT
from radiofix_estimator.methods.auto import Auto
from radiofix_estimator.methods.auto.database import FingerprintDatabase
from radiofix_estimator.methods.base import batched_posterior

STEPS = {  # the factor between a constant's three values
    "fusion": {
        "temperature": 1.2,
        "regression_exponent": 1.3,
        "bandwidth": 1.4,
        "min_weight": 3,
        "close_match": 1.25,
    },
    "posterior": {"median_smoothing": 1.5, "median_resolution": 2},
    "likelihood": {
        "noise": 1.2,
        "uncertainty": 1.6,
        "degrees_of_freedom": 2,
        "detection_weight": 1.35,
        "min_probability": 3,
        "tempering_exponent": 1.1,
        "offset_threshold": 1.6,
        "offset_pseudo_count": 2,
        "loud_offset": 1.5,
    },
    "regression": {"decay": 1.5, "ridge": 2.5, "offset_dead_zone": 1.5, "exponent": 1.2},
    "gridding": {"side": 1.4, "prior": 1.7, "reach": 1.5},
    "smoothing": {
        "rssi_length": 1.6,
        "cell_noise": 1.7,
        "scan_noise": 1.4,
        "detection_length": 1.6,
        "detection_noise": 2,
    },
    "propagation": {"floor_loss": 1.4, "height": 2, "detection_weight": 2.5},
}
OFF = {  # the value that switches a mechanism off. These are reported, and never chosen
    "fusion.regression_exponent": 0,
    "fusion.close_match": 0,
    "posterior.other_floors": 0,
    "likelihood.uncertainty": 0,
    "likelihood.loud_weight": 0,
    "gridding.prior": 1e-9,
    "smoothing.storey": 1e4,
    "aliasing.min_overlap": 2,
}
MAX_SCANS = 1_500  # of a case, in a trial
OFFSETS = (0, 0, 0, 8, 0, 0, 0, -8)  # dB added to those scans in turn, as if by other devices
CUT_WEIGHT = 0.3  # of a gapped or thinned survey, against a whole one

Trial = tuple[str, float]  # a constant's name and value


def changed(trials: list[Trial]) -> Constants:
    """The defaults, but for these."""
    constants = Constants()
    for name, value in trials:
        group, field = name.split(".")
        constants = replace(
            constants, **{group: replace(getattr(constants, group), **{field: value})}
        )
    return constants


def alternatives() -> list[Trial]:
    """The two other values of each constant."""
    return [
        (f"{group}.{field}", float(f"{getattr(getattr(Constants(), group), field) * step**n:.3g}"))
        for group, steps in STEPS.items()
        for field, step in steps.items()
        for n in (-1, 1)
    ]


@cache
def usual_database(case: Case) -> FingerprintDatabase:
    """Fitted with the defaults."""
    return FingerprintDatabase.fit(case.survey, NO_LAYOUT, Constants())


def log_error(case: Case, constants: Constants) -> float:
    """Of single scans. The map is fitted again only if these constants would change it."""
    usual, rule = Constants(), constants.regression
    in_map = ("aliasing", "gridding", "smoothing", "propagation")
    if rule.exponent == usual.regression.exponent and all(
        getattr(constants, group) == getattr(usual, group) for group in in_map
    ):
        database = usual_database(case)
        database = replace(
            database,
            radio_map=replace(database.radio_map, likelihood=constants.likelihood),
            regression=replace(database.regression, decay=rule.decay, ridge=rule.ridge),
            offset_dead_zone=rule.offset_dead_zone,
        )
    else:
        database = FingerprintDatabase.fit(case.survey, NO_LAYOUT, constants)
    test = case.test.select(case.survey.transmitters)
    test = test.take(np.random.default_rng(0).permutation(np.flatnonzero(test.counts))[:MAX_SCANS])
    test = replace(test, levels=test.levels + np.resize(OFFSETS, len(test))[test.rows])
    method = Auto(database, constants.fusion, "median", constants.posterior)
    best = batched_posterior(method, test).best
    return float(np.log(replace(case, test=test).errors(best.xy, best.floor_names).mean()))


def by_site(constants: Constants) -> dict[str, float]:
    """Each site's weighted mean of its cases' log errors."""
    losses = {}
    for site, names in SITES.items():
        tried = [case for name in names for case in cases(name)]
        weights = [CUT_WEIGHT if case.kind in {"gaps", "thin"} else 1 for case in tried]
        losses[site] = np.average([log_error(case, constants) for case in tried], weights=weights)
    return losses


def run_trials(kept: Path | None) -> dict[Trial, np.ndarray]:
    """The change in each site's loss that each trial makes."""
    known = json.loads(kept.read_text()) if kept and kept.exists() else {}

    def losses(trials: list[Trial]) -> np.ndarray:
        key = repr(constants := changed(trials))
        known[key] = known.get(key) or by_site(constants)
        if kept:
            kept.write_text(json.dumps(known))
        return np.array([known[key][site] for site in SITES])

    usual, changes = losses([]), {}
    print(f"{'% change in error':42}{'all':>6}" + "".join(f"{site[:6]:>7}" for site in SITES))
    for trial in [*OFF.items(), *alternatives()]:
        changes[trial] = change = losses([trial]) - usual
        cells = "".join(f"{100 * each:7.1f}" for each in change)
        print(f"{'{} = {:g}'.format(*trial):42}{100 * change.mean():6.2f}{cells}", flush=True)
    return changes


def chosen(changes: dict[Trial, np.ndarray], sites: np.ndarray) -> list[Trial]:
    """The best trial of each group on these sites, if it gains.

    A group's constants stand in for each other, so taking all that gain would overshoot.
    """
    gains = {trial: -changes[trial][sites].mean() for trial in alternatives()}
    groups = ([trial for trial in gains if trial[0].startswith(group)] for group in STEPS)
    return [best for group in groups if gains[best := max(group, key=gains.get)] > 0]


def main() -> None:
    """Print the trials, then each site's figures under the choice of the others."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=Path)
    with threadpool_limits(1):
        changes = run_trials(parser.parse_args().trials)
    usual_database.cache_clear()
    choices = {site: chosen(changes, np.array([*SITES]) != site) for site in SITES}
    for site, trials in choices.items():
        print(f"without {site}:", ", ".join("{} = {:g}".format(*trial) for trial in trials))
    accuracy.report({site: changed(trials) for site, trials in choices.items()})


if __name__ == "__main__":
    main()
