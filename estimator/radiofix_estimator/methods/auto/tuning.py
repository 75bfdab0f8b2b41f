"""Chooses the cell size, fusion and point estimate of `auto` by cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field
from scipy.special import softmax

from radiofix_estimator.core import Floats, Places, Posterior, Scans
from radiofix_estimator.core.folds import nonempty_folds
from radiofix_estimator.core.posterior import PointEstimate, PosteriorParameters
from radiofix_estimator.methods.auto.database import Candidates, FingerprintDatabase, Fusion
from radiofix_estimator.methods.base import offline_mask
from radiofix_estimator.methods.tuning import Options
from radiofix_estimator.radio_map.cells import Cells
from radiofix_schemas.progress import Progress

_SIDES = (0.5, 1.0, 2.0, 4.0, 8.0)  # metres
_MAX_CELL_RATIO = 0.8  # a side is tried if it leaves under this fraction of the last one's cells
_MIN_CELLS = 300  # and at least this many: on a sparse grid, merging only flatters held-out error
_MIN_SAVING = 0.01  # the fraction of the loss that a larger side, or the mean, must save
_SCANS_PER_FOLD = 400  # tested at most
_STEP, _ROUNDS = 1.4, 4  # in a round, each setting may be multiplied or divided by the step
_REGULARISATION = 0.006  # weight of the L2 penalty on log(setting / its default)
_SCORE_FLOOR = 0.3  # metres added to the score, so that near perfect folds change little
_PENALTY = 5.0  # metres charged for a wrong floor, and for a wrong room that has no coordinates
_MEAN_COOLING = 1.3  # the mean is pulled by tails, so it is tried at the temperature / this


class AutoOptions(Options):
    """The settings of `auto`."""

    cell: float = Field(0.5, ge=0.01, le=1000)  # metres
    temperature: float = Field(1.0, ge=0.01, le=100)
    likeness: float = Field(1.1, ge=0, le=100)
    blur: float = Field(0.7, ge=0.01, le=100)
    point: PointEstimate = "median"

    @property
    def fusion(self) -> Fusion:
        """The settings that need no new fit."""
        return Fusion(self.temperature, self.likeness, self.blur)


@dataclass(frozen=True, eq=False)
class _Fold:
    """Held-out scans with their candidate cells, ready to be scored under any fusion."""

    candidates: Candidates
    truth: Places  # (scans,)
    to_truth: Floats  # (scans, k) metres
    between: Floats  # (scans, k, k) metres

    @classmethod
    def of(cls, learn: Scans, test: Scans, side: float, codes: Places) -> Self:
        database = FingerprintDatabase.fit(learn, side)
        candidates = database.candidates(test, offline_mask(test, ()))
        places, truth = candidates.places.coded_like(codes), Places.of(test).coded_like(codes)
        between = _metres(places[:, :, None], places[:, None])
        return cls(candidates, truth, _metres(places, truth[:, None]), between)

    def energy(self, options: AutoOptions) -> Floats:
        """The energy score E|X − truth| − ½ E|X − X′|: lowest if sharp and well calibrated."""
        weight = softmax(self.candidates.log_posterior(options.fusion), axis=1)
        to_others = np.einsum("sij,sj->si", self.between, weight)
        return np.asarray((weight * (self.to_truth - to_others / 2)).sum(axis=1))

    def error(self, options: AutoOptions) -> Floats:
        """Metres from the point estimate to the truth."""
        log_weight = self.candidates.log_posterior(options.fusion)
        best = Posterior.of(self.candidates.places, log_weight, point=options.point).best
        return _metres(best.coded_like(self.truth), self.truth)


def search(survey: Scans, given: AutoOptions, seed: int, progress: Progress) -> AutoOptions:
    """The settings that were given, with the others chosen."""
    free = [name for name in AutoOptions.model_fields if name not in given.model_fields_set]
    splits = list(_splits(survey, seed)) if free else []
    best, best_loss, codes = given, np.inf, Places.of(survey)
    if not splits:
        return best
    for side in _sides(survey) if "cell" in free else [given.cell]:
        stage = "Choosing settings" if best is given else f"Trying cells of {side:g} m"
        folds = []
        for done, (learn, test) in enumerate(splits):
            progress(stage, done / len(splits))
            folds.append(_Fold.of(learn, test, side, codes))
        loss, options = _descend(folds, given.model_copy(update={"cell": side}), free)
        if loss > best_loss - _MIN_SAVING:
            break
        best_loss, best = loss, _best_point(folds, options, free)
    return best


def _splits(survey: Scans, seed: int) -> Iterator[tuple[Scans, Scans]]:
    random = np.random.default_rng(seed)
    for learn, test in nonempty_folds(survey, seed):
        yield survey.take(learn), survey.take(random.permutation(test)[:_SCANS_PER_FOLD])


def _sides(survey: Scans) -> Iterator[float]:
    """The sides that make a difference, from the smallest."""
    last = len(Cells.gather(survey, _SIDES[0]))
    yield _SIDES[0]
    for side in _SIDES[1:]:
        if _MIN_CELLS <= (count := len(Cells.gather(survey, side))) < _MAX_CELL_RATIO * last:
            last = count
            yield side


def _descend(folds: list[_Fold], start: AutoOptions, free: list[str]) -> tuple[float, AutoOptions]:
    """Coordinate descent on the logarithm of the mean energy score."""
    names = [name for name in ("temperature", "likeness", "blur") if name in free]

    def loss(options: AutoOptions) -> float:
        energy = np.concatenate([fold.energy(options) for fold in folds]).mean()
        moved = sum(np.log(getattr(options, name) / getattr(start, name)) ** 2 for name in names)
        return float(np.log(energy + _SCORE_FLOOR) + _REGULARISATION * moved)

    best, losses = start, {start: loss(start)}
    for name in names * _ROUNDS:
        for factor in (_STEP, 1 / _STEP):
            other = best.model_copy(update={name: round(getattr(best, name) * factor, 2)})
            if other not in losses:
                losses[other] = loss(other)
        best = min(losses, key=losses.__getitem__)
    return losses[best], best


def _best_point(folds: list[_Fold], median: AutoOptions, free: list[str]) -> AutoOptions:
    if "point" not in free or "temperature" not in free:
        return median
    temperature = round(median.temperature / _MEAN_COOLING, 2)
    mean = median.model_copy(update={"point": "mean", "temperature": temperature})
    by_mean, by_median = (sum(fold.error(one).sum() for fold in folds) for one in (mean, median))
    return mean if by_mean < (1 - _MIN_SAVING) * by_median else median


def _metres(one: Places, other: Places) -> Floats:
    flat = np.abs(one.xy @ [1, 1j] - other.xy @ [1, 1j]).clip(max=PosteriorParameters.max_distance)
    by_place = flat + _PENALTY * (one.floor != other.floor)
    by_room = _PENALTY * (one.room != other.room)
    return np.asarray(np.where(np.isnan(flat), by_room, by_place), np.float32)
