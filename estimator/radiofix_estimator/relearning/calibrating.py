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
_SCREENED = 10  # times as many scans are read, since those made outside are then left out
_LOUD_FRACTION, _LOUD_SCANS = 0.25, 60  # the loudest scans, which set the level inside the site
_LONE_SCATTER = 4.0  # dB of extra tolerance for a lone scan, whose level is noisier than a run's
_PLACE = 0.5  # spacings: the side of the squares in which a device's scans are counted
_SCANS_PER_PLACE = 150  # that are kept of one device in one square
_WALKED = 200  # scans in runs, before a radio can be judged misplaced
_FOLDS, _FEW_FOLDS, _MANY_SCANS = 4, 2, 600  # few scans get more folds, so that each fit has enough
_DOUBT_SCANS = 500  # that are located to find the usual doubt
_REMEMBERED = 1_024  # runs, whose digests a model keeps so that it is not tested on them

_NO_SURVEY = "The model is not calibrated, since the survey that it was fitted to is not at hand."
_NO_BETTER = "A calibration would predict held-out scans no better, so the model stays."


class Calibrated(NamedTuple):
    """An update, or the reason for none."""

    update: Model | None = None
    caveat: str | None = None
    misplaced: Mapping[str, str] = {}  # by radio: where its readings suggest that it is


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
    """A calibrated model, if it wins a cross-validation on runs that are new to this model."""
    rule, fitted = site.law.rule, model.fitted
    assert isinstance(fitted, Auto) and isinstance(fitted.database, FingerprintDatabase)  # noqa: S101, PT018
    facts = model.summary["calibration"]
    new = ~np.isin(runs.digests, facts.get("runs", ()))
    if new.sum() < _MIN_RUNS or (count := runs.lengths[new].sum()) < _MIN_SCANS:
        return Calibrated(caveat=None if facts["scans"] else _too_few(runs))

    folds = _FOLDS if len(runs.scans) < _MANY_SCANS else _FEW_FOLDS
    fold, gained = runs.digests.argsort(kind="stable").argsort() * folds // len(runs), []
    for number in np.unique(fold[new]):
        rival = site.mapped(learn(site, runs.take(fold != number)), from_runs=runs.are_timed)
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
    update = replace(
        model,
        fitted=replace(fitted, database=site.mapped(law, from_runs=runs.are_timed)),
        summary=model.summary | entries | {"repairs": standing},
        repairs=replace(model.repairs, gain={}),  # they are in the map now
    )
    usual = rule.usual_doubt
    if not runs.are_timed:  # such a map stays rough, by an amount that differs from site to site
        doubt = update.locate(runs.up_to(_DOUBT_SCANS).scans).posterior.doubt
        usual = float(np.median(doubt)) - rule.doubt_margin
    return Calibrated(replace(update, radius=replace(model.radius, usual_doubt=usual)))


def _usable(site: PlacedSite, runs: Runs) -> Runs:
    """The runs that were made inside the site, with a cap on those of one device in one place.

    A run counts as outside if its mean residual is well below that of the loudest runs. The limit
    is stricter for a device whose runs are mostly outside.
    """
    if not len(runs):
        return runs
    rule = site.law.rule
    found = Smoother(site.mapped(site.law), rule).whatever_the_power(runs)
    level = runs.mean(found.residual)
    lone = runs.lengths < MIN_SCANS
    device = np.unique(runs.scans.device[runs.starts], return_inverse=True)[1]
    # A run that is put on the wrong floor seems loud, and a large site always has some. So the
    # level is no higher than that of the loudest single device.
    regular = np.flatnonzero(np.bincount(device, runs.lengths) > _LOUD_SCANS)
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
    """An upper quantile of the runs' levels, by scans. It is lower for lone ones, which scatter."""
    by_scan = np.sort(level.repeat(lengths))[::-1]
    most = _LOUD_SCANS + int(_LOUD_FRACTION * (lengths < MIN_SCANS).sum() / 2)
    return float(by_scan[int(min(_LOUD_FRACTION * len(by_scan), most))])


def _z_score(gained: Floats) -> float:
    return float(gained.mean() * np.sqrt(len(gained)) / (gained.std(ddof=1) + 1e-9))


def _too_few(runs: Runs) -> str:
    return (
        "The model is calibrated once devices have moved about the site for a few minutes;"
        f" there are {len(runs.scans):,} such scans."
    )
