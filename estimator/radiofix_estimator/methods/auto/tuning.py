"""The cell size, mix and point estimate that suit a survey, by cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field
from scipy.special import softmax

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.core.folds import audible_folds
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.posterior import FARTHEST, Point, Posterior
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.methods.auto.atlas import Atlas, Mix, Shortlist
from radiofix_estimator.methods.tuning import Options
from radiofix_estimator.radio_map.cells import Cells
from radiofix_schemas.progress import Progress

_SIDES = (0.5, 1.0, 2.0, 4.0, 8.0)  # metres
_FEWER = 0.8  # a side is tried if it leaves less than this share of the last one's cells
_ENOUGH_CELLS = 300  # and at least this many: merging a sparse grid flatters only held-out points
_CLEAR_GAIN = 0.01  # the share of the loss that a larger side, or the mean, must save
_SCANS_PER_FOLD = 400  # tested at most
_STEP, _ROUNDS = 1.4, 4  # each part of the mix may be multiplied or divided by the step in a round
_PULL = 0.006  # loss charged for a factor of e from the usual mix; a survey is not the future
_GOOD_ENOUGH = 0.3  # metres added to the score, so that near perfect folds move the mix little
_MISS = 5.0  # metres charged for a wrong floor, and for a wrong room that has no coordinates
_COOLER = 1.3  # divides the temperature for the mean, which tails pull more than the median


class Choice(Options):
    """The settings of `auto`."""

    cell: float = Field(0.5, ge=0.01, le=1000)  # metres
    temperature: float = Field(1.0, ge=0.01, le=100)
    likeness: float = Field(1.1, ge=0, le=100)
    blur: float = Field(0.7, ge=0.01, le=100)
    point: Point = "median"

    @property
    def mix(self) -> Mix:
        """The settings that need no new fit."""
        return Mix(self.temperature, self.likeness, self.blur)

    def but(self, **changes: float | str) -> Self:
        """These settings with some of them changed."""
        return self.model_copy(update=changes)


@dataclass(frozen=True, eq=False)
class _Trial:
    """Held-out scans with their shortlists, ready to be scored under any mix."""

    shortlist: Shortlist
    truth: Places  # (scans,)
    to_truth: Floats  # (scans, cells) metres
    between: Floats  # (scans, cells, cells) metres

    @classmethod
    def of(cls, learn: Scans, test: Scans, side: float, codes: Places) -> Self:
        atlas = Atlas.fit(learn, side)
        shortlist = atlas.shortlist(test, np.zeros(len(test.transmitters), np.bool_))
        places, truth = shortlist.places.coded_like(codes), Places.of(test).coded_like(codes)
        between = _metres(places[:, :, None], places[:, None])
        return cls(shortlist, truth, _metres(places, truth[:, None]), between)

    def energy(self, choice: Choice) -> Floats:
        """The energy score, which is least for a posterior that is both sharp and honest."""
        weight = softmax(self.shortlist.log_weight(choice.mix), axis=1)
        to_others = np.einsum("sij,sj->si", self.between, weight)
        return np.asarray((weight * (self.to_truth - to_others / 2)).sum(axis=1))

    def error(self, choice: Choice) -> Floats:
        """Metres from the point estimate to the truth."""
        log_weight = self.shortlist.log_weight(choice.mix)
        best = Posterior.of(self.shortlist.places, log_weight, point=choice.point).best
        return _metres(best.coded_like(self.truth), self.truth)


def choose(survey: Scans, given: Choice, seed: int, progress: Progress) -> Choice:
    """The settings that were given, with the others chosen."""
    free = [name for name in Choice.model_fields if name not in given.model_fields_set]
    splits = list(_splits(survey, seed)) if free else []
    best, least, codes = given, np.inf, Places.of(survey)
    if not splits:
        return best
    for side in _sides(survey) if "cell" in free else [given.cell]:
        stage = "Choosing settings" if best is given else f"Trying cells of {side:g} m"
        trials = []
        for done, (learn, test) in enumerate(splits):
            progress(stage, done / len(splits))
            trials.append(_Trial.of(learn, test, side, codes))
        loss, choice = _best_mix(trials, given.but(cell=side), free)
        if loss > least - _CLEAR_GAIN:
            break
        least, best = loss, _best_point(trials, choice, free)
    return best


def _splits(survey: Scans, seed: int) -> Iterator[tuple[Scans, Scans]]:
    random = np.random.default_rng(seed)
    for learn, test in audible_folds(survey, seed):
        yield survey.take(learn), survey.take(random.permutation(test)[:_SCANS_PER_FOLD])


def _sides(survey: Scans) -> Iterator[float]:
    """The sides that make a difference, from the smallest."""
    last = len(Cells.gather(survey, _SIDES[0]))
    yield _SIDES[0]
    for side in _SIDES[1:]:
        if _ENOUGH_CELLS <= (count := len(Cells.gather(survey, side))) < _FEWER * last:
            last = count
            yield side


def _best_mix(trials: list[_Trial], usual: Choice, free: list[str]) -> tuple[float, Choice]:
    """Coordinate descent on the logarithm of the mean energy score."""
    names = [name for name in Mix._fields if name in free]

    def loss(choice: Choice) -> float:
        energy = np.concatenate([trial.energy(choice) for trial in trials]).mean()
        strayed = sum(np.log(getattr(choice, name) / getattr(usual, name)) ** 2 for name in names)
        return float(np.log(energy + _GOOD_ENOUGH) + _PULL * strayed)

    best, losses = usual, {usual: loss(usual)}
    for name in names * _ROUNDS:
        for factor in (_STEP, 1 / _STEP):
            other = best.but(**{name: round(getattr(best, name) * factor, 2)})
            if other not in losses:
                losses[other] = loss(other)
        best = min(losses, key=losses.__getitem__)
    return losses[best], best


def _best_point(trials: list[_Trial], median: Choice, free: list[str]) -> Choice:
    if "point" not in free or "temperature" not in free:
        return median
    mean = median.but(point="mean", temperature=round(median.temperature / _COOLER, 2))
    by_mean, by_median = (sum(t.error(choice).sum() for t in trials) for choice in (mean, median))
    return mean if by_mean < (1 - _CLEAR_GAIN) * by_median else median


def _metres(one: Places, other: Places) -> Floats:
    flat = np.minimum(np.abs(one.xy @ [1, 1j] - other.xy @ [1, 1j]), FARTHEST)
    by_place = flat + _MISS * (one.floor != other.floor)
    by_room = _MISS * (one.room != other.room)
    return np.asarray(np.where(np.isnan(flat), by_room, by_place), np.float32)
