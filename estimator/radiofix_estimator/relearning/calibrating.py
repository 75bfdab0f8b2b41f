"""From a model of positions and unlabelled runs to a calibrated one, if that proves better."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from radiofix_estimator.constants import SelfCalibration
from radiofix_estimator.core import Floats, Ints, Scans
from radiofix_estimator.core.folds import rank_in_group
from radiofix_estimator.core.layout import Layout
from radiofix_estimator.methods.auto import Auto
from radiofix_estimator.methods.auto.database import FingerprintDatabase
from radiofix_estimator.model import Model
from radiofix_estimator.model.summary import given_positions
from radiofix_estimator.relearning.baum_welch import Smoother, learn
from radiofix_estimator.relearning.misplaced import misplaced
from radiofix_estimator.relearning.runs import MIN_SCANS, Runs
from radiofix_estimator.training.placed import PlacedSite

_MIN_RUNS, _MIN_SCANS = 4, 90  # that the model has not learnt from
_SCANS_PER_RADIO, _SCANS = 100, (2_000, 30_000)  # that are learnt from, and the limits of that
_SCREENED = 10  # times as many are searched for those that were made inside
_LOUDEST = (
    0.25,
    60,
)  # the fraction of the scans that sets the level inside; of runs, at most so many
_LONE_SCATTER = 4.0  # dB by which a lone scan may be quieter still
_PLACE, _SCANS_PER_PLACE = 0.5, 150  # spacings across; and the most of one device there
_WALKED = 200  # scans, from which positions are checked
_FOLDS, _FEW_FOLDS, _MANY_SCANS = 4, 2, 600  # with few scans, a rival needs most of them
_REMEMBERED = 1_024  # runs, whose digests a model keeps so that it is not tested on them

_NO_SURVEY = "The model is not calibrated, since the survey that it was fitted to is not at hand."
_NO_BETTER = "A calibration would predict held-out scans no better, so the model stays."


class Calibrated(NamedTuple):
    """An update, or the reason for none."""

    update: Model | None = None
    caveat: str | None = None
    misplaced: Mapping[str, str] = {}  # where each radio seems to be that does not fit its position


def calibrate(
    model: Model,
    recent: Scans,
    survey: Scans | None,
    layout: Layout,
    rule: SelfCalibration | None = None,
) -> Calibrated:
    """Learn afresh from the positions, the `survey` and the scans, so that no error builds up."""
    rule, fitted, positions = rule or SelfCalibration(), model.fitted, given_positions(model)
    assert isinstance(fitted, Auto) and isinstance(fitted.database, FingerprintDatabase)  # noqa: S101, PT018
    if survey is None and len(model.provenance.digests):
        return Calibrated(caveat=_NO_SURVEY)
    layout = replace(layout, transmitters={name: positions[name] for name in model.surveyed})
    none = Scans.from_readings([])
    site = PlacedSite.of(fitted.database, layout, survey or none, rule)
    most = int(np.clip(_SCANS_PER_RADIO * len(positions), *_SCANS))
    runs = Runs.of(recent.select(model.transmitters)).moving(rule).up_to(_SCREENED * most)
    bare = PlacedSite.of(fitted.database, layout, none, rule) if survey else site
    runs = _usable(bare, runs).up_to(most)
    found = _updated(model, site, runs)
    walks = runs.take(runs.lengths >= MIN_SCANS).up_to(most // 2)  # lone scans blame the innocent
    if len(walks.scans) < _WALKED:
        return found
    elsewhere = misplaced(bare, layout, walks).items()
    return found._replace(misplaced={model.transmitters[radio]: at for radio, at in elsewhere})


def _updated(model: Model, site: PlacedSite, runs: Runs) -> Calibrated:
    """By cross-validation, on those runs that the model has not learnt from."""
    rule, fitted = site.law.rule, model.fitted
    assert isinstance(fitted, Auto) and isinstance(fitted.database, FingerprintDatabase)  # noqa: S101, PT018
    facts = model.summary["calibration"]
    new = ~np.isin(runs.digests, facts.get("runs", ()))
    if new.sum() < _MIN_RUNS or (count := runs.lengths[new].sum()) < _MIN_SCANS:
        return Calibrated(caveat=None if facts["scans"] else _too_few(runs))

    folds = _FOLDS if len(runs.scans) < _MANY_SCANS else _FEW_FOLDS
    fold, gained = runs.digests.argsort(kind="stable").argsort() * folds // len(runs), []
    for number in np.unique(fold[new]):
        rival = site.mapped(learn(site, runs.take(fold != number)), learnt=True)
        held_out = runs.take((fold == number) & new)
        was, now = (
            Smoother(each, rule).whatever_the_power(held_out).evidence
            for each in (fitted.database, rival)
        )
        gained.append(now - was)
    if _z_score(np.concatenate(gained)) < rule.check_z:
        return Calibrated(caveat=None if facts["scans"] else _NO_BETTER)

    law = learn(site, runs)
    learnt = {"scans": len(runs.scans), "runs": np.sort(runs.digests)[:_REMEMBERED].tolist()}
    basis = (
        "Calibrated from {scans:,} scans: {power:g} dBm at 10 m, and a path loss exponent of"
        " {exponent:g}. It predicts {count:,} held-out scans better."
    ).format(**learnt, **law.facts, count=count)
    entries = {"calibration": facts | learnt | law.facts, "update": {"changes": [], "basis": basis}}
    standing = [one for one in model.summary.get("repairs", ()) if one["what"] != "shifted"]
    return Calibrated(
        replace(
            model,
            fitted=replace(fitted, database=site.mapped(law, learnt=True)),
            summary=model.summary | entries | {"repairs": standing},
            repairs=replace(model.repairs, gain={}),  # they are in the map now
        )
    )


def _usable(site: PlacedSite, runs: Runs) -> Runs:
    """Without those made outside, however many, nor more than a few of one device in one place.

    Outside, a device is quieter at every radio than the law allows, as the loudest runs set it.
    """
    if not len(runs):
        return runs
    rule = site.law.rule
    found = Smoother(site.mapped(site.law), rule).whatever_the_power(runs)
    level = runs.mean(found.residual)
    lone = runs.lengths < MIN_SCANS
    device = np.unique(runs.scans.device[runs.starts], return_inverse=True)[1]
    # A large site always has a few runs that seem loud, from a wrong floor. One device seldom has.
    regular = np.flatnonzero(np.bincount(device, runs.lengths) > _LOUDEST[1])
    own = [_loudest(level[device == one], runs.lengths[device == one]) for one in regular]
    loudest = min(_loudest(level, runs.lengths), max(own, default=np.inf))
    quieter = (loudest - level - _LONE_SCATTER * lone) / rule.max_quieter
    mostly_outside = np.bincount(device, quieter > 1) > np.bincount(device) / 2
    inside = quieter < np.where(mostly_outside[device], 1 / 3, 1)

    cells = site.database.places[found.likeliest]
    side = _PLACE * site.database.spacing / rule.side
    square = [runs.mean(axis) // side for axis in cells.xy.T]
    keys = np.column_stack([device, cells.floor[runs.starts], *square])
    visit = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    earlier = rank_in_group(visit, np.lexsort((runs.digests, ~inside, visit)))
    return runs.take(inside & (earlier * runs.lengths < _SCANS_PER_PLACE))


def _loudest(level: Floats, lengths: Ints) -> float:
    """The level of runs that their loudest scans reach. Lone scans scatter, so it takes more."""
    by_scan, (fraction, most) = np.sort(level.repeat(lengths))[::-1], _LOUDEST
    most += int(fraction * (lengths < MIN_SCANS).sum() / 2)
    return float(by_scan[int(min(fraction * len(by_scan), most))])


def _z_score(gained: Floats) -> float:
    return float(gained.mean() * np.sqrt(len(gained)) / (gained.std(ddof=1) + 1e-9))


def _too_few(runs: Runs) -> str:
    return (
        "The model is calibrated once devices have moved about the site for a few minutes;"
        f" there are {len(runs.scans):,} such scans."
    )
