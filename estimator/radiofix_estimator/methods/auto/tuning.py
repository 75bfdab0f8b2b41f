"""The cell size and the mix that suit a survey, by cross-validation."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from radiofix_estimator.arrays import Floats
from radiofix_estimator.folds import folds
from radiofix_estimator.methods.auto.atlas import Atlas, Mix, Shortlist
from radiofix_estimator.methods.auto.cells import Cells
from radiofix_estimator.methods.base import Progress
from radiofix_estimator.places import Places
from radiofix_estimator.posterior import FARTHEST
from radiofix_estimator.scans import Scans

USUAL_SIDE = 1.0  # metres
USUAL_MIX = Mix(temperature=1.0, likeness=1.1, blur=0.7)

_SIDES = (0.5, 1.0, 2.0, 4.0, 8.0)  # metres
_FEWER = 0.8  # a side is tried if it leaves less than this share of the last one's cells
_ENOUGH_CELLS = 300  # and at least this many: merging a sparse grid flatters only held-out points
_CLEAR_GAIN = 0.01  # by which a larger side must lower the loss
_SCANS_PER_FOLD = 400
_STEP, _ROUNDS = 1.4, 4  # each setting may be multiplied or divided by the step in each round
_PULL = 0.006  # loss charged for a factor of e from the usual mix; a survey is not the future
_GOOD_ENOUGH = 0.3  # metres added to the score, so that near perfect folds move the mix little
_MISS = 5.0  # metres charged for a wrong floor, and for a wrong room that has no coordinates


@dataclass(frozen=True, eq=False)
class _Trial:
    """Held-out scans with their shortlists, ready to be scored under any mix."""

    shortlist: Shortlist
    to_truth: Floats  # (scans, cells) metres
    between: Floats  # (scans, cells, cells) metres

    @classmethod
    def of(cls, learn: Scans, test: Scans, side: float, codes: Places) -> Self:
        atlas = Atlas.fit(Cells.gather(learn, side))
        shortlist = atlas.shortlist(test, np.zeros(len(test.transmitters), np.bool_))
        places, truth = shortlist.places.coded_like(codes), Places.of(test).coded_like(codes)
        return cls(
            shortlist, _metres(places, truth[:, None]), _metres(places[:, :, None], places[:, None])
        )

    def energy(self, mix: Mix) -> Floats:
        """The energy score, which is least for a posterior that is both sharp and honest."""
        weight = softmax(self.shortlist.log_weight(mix), axis=1)
        to_others = np.einsum("sij,sj->si", self.between, weight)
        return np.asarray((weight * (self.to_truth - to_others / 2)).sum(axis=1))


def choose(
    survey: Scans, given: Mapping[str, float], seed: int, progress: Progress
) -> tuple[float, Mix]:
    """The side of a cell and the mix. Those that are `given` stay as they are."""
    fixed = {name: value for name, value in given.items() if name in Mix._fields}
    best = given.get("cell", USUAL_SIDE), USUAL_MIX._replace(**fixed)
    free = [name for name in Mix._fields if name not in fixed]
    splits = list(_splits(survey, seed)) if free or "cell" not in given else []
    if not splits:
        return best
    codes, least = Places.of(survey), np.inf
    for side in _sides(survey, (given["cell"],) if "cell" in given else _SIDES):
        trials = []
        for done, (learn, test) in enumerate(splits):
            progress(f"Trying cells of {side:g} m", done / len(splits))
            trials.append(_Trial.of(learn, test, side, codes))
        loss, mix = _descend(trials, best[1], free)
        if loss > least - _CLEAR_GAIN:
            break
        least, best = loss, (side, mix)
    return best


def _splits(survey: Scans, seed: int) -> Iterator[tuple[Scans, Scans]]:
    random = np.random.default_rng(seed)
    for learn, test in folds(survey, seed=seed):
        audible = test[survey.counts[test] > 0]
        if len(audible) and survey.counts[learn].any():
            yield survey.take(learn), survey.take(random.permutation(audible)[:_SCANS_PER_FOLD])


def _sides(survey: Scans, sides: tuple[float, ...]) -> Iterator[float]:
    """The sides that make a difference, from the smallest."""
    last = np.inf
    for side in sides:
        count = len(Cells.gather(survey, side))
        if count < _FEWER * last and (count >= _ENOUGH_CELLS or side == sides[0]):
            last = count
            yield side


def _descend(trials: list[_Trial], mix: Mix, free: list[str]) -> tuple[float, Mix]:
    def loss(mix: Mix) -> float:
        energy = np.concatenate([trial.energy(mix) for trial in trials]).mean()
        strayed = sum(np.log(getattr(mix, name) / getattr(USUAL_MIX, name)) ** 2 for name in free)
        return float(np.log(energy + _GOOD_ENOUGH) + _PULL * strayed)

    losses = {mix: loss(mix)}
    for name in free * _ROUNDS:
        for factor in (_STEP, 1 / _STEP):
            other = mix._replace(**{name: round(getattr(mix, name) * factor, 2)})
            if other not in losses:
                losses[other] = loss(other)
        mix = min(losses, key=losses.__getitem__)
    return losses[mix], mix


def _metres(one: Places, other: Places) -> Floats:
    flat = np.minimum(np.abs(one.xy @ [1, 1j] - other.xy @ [1, 1j]), FARTHEST)
    by_place = flat + _MISS * (one.floor != other.floor)
    by_room = _MISS * (one.room != other.room)
    return np.asarray(np.where(np.isnan(flat), by_room, by_place), np.float32)
