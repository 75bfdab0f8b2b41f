"""Settings of the papers' methods: checked where given, else chosen on held-out survey scans."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from radiofix_estimator.core import Floats, Places, Scans
from radiofix_estimator.core.folds import folds
from radiofix_estimator.methods.base import Method, Settings, batched_posterior
from radiofix_schemas.errors import RadiofixError, first_fault
from radiofix_schemas.progress import Progress

_ENOUGH_PLACES = 300  # held out; further folds would cost time and hardly change the choice
_SCANS_PER_FOLD = 600  # tested at most, since the scans of one place say much the same
_PENALTY = 4.0  # metres charged for a wrong floor, and for a wrong room that has no coordinates

Choices = Mapping[str, Sequence[int | float | str]]


class Options(BaseModel):
    """A method's settings. A default stands where the survey is too small to choose by."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")

    @classmethod
    def checked(cls, given: Settings, method: str) -> Self:
        """The settings that a user gave, with the defaults of the others."""
        if unknown := given.keys() - cls.model_fields.keys():
            known = ", ".join(cls.model_fields)
            raise RadiofixError(f"{method} has no setting {min(unknown)!r}. It has {known}")
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise RadiofixError(f"bad setting for {method}: {first_fault(error)}") from error


class Tuned(Method):
    """A method tuned by coordinate search: the `choices` of one setting after another."""

    options: ClassVar[type[Options]]
    choices: ClassVar[Choices] = {}
    needs_xy: ClassVar[bool] = False

    @classmethod
    def tune(cls, survey: Scans, given: Settings, seed: int, progress: Progress) -> Settings:
        method = cls.__name__.lower()
        best = cls.options.checked(given, method).model_dump(exclude_none=True)
        if cls.needs_xy and not survey.has_xy.all():
            raise RadiofixError(
                f"{method} needs coordinates, but {(~survey.has_xy).sum():,} of the"
                f" survey's {len(survey):,} scans have only a room. Add x and y, or use auto,"
                " nearest, knn, kernel or histogram"
            )
        trials = [
            (name, value)
            for name, values in cls.choices.items()
            for value in values
            if name not in given and value != best[name]
        ]
        if not trials or not (splits := _splits(survey, seed)):
            return best
        progress("Choosing settings", 0.0)
        best_loss = cls._held_out_loss(splits, best, seed)
        for done, (name, value) in enumerate(trials, start=1):
            progress("Choosing settings", done / (len(trials) + 1))
            trial = {**best, name: value}
            if (loss := cls._held_out_loss(splits, trial, seed)) < best_loss:
                best, best_loss = trial, loss
        return best

    @classmethod
    def _held_out_loss(
        cls, splits: Sequence[tuple[Scans, Scans]], settings: Settings, seed: int
    ) -> float:
        losses = [
            _losses(batched_posterior(cls.fit(learn, settings, seed), test).best, test)
            for learn, test in splits
        ]
        return float(np.concatenate(losses).mean())


def _splits(survey: Scans, seed: int) -> list[tuple[Scans, Scans]]:
    """Scans to learn from and scans to test on, for as many folds as it takes."""
    _, place = Places.of(survey).distinct()
    splits, held_out = [], 0
    for learn, test in folds(survey, seed=seed):
        if held_out < _ENOUGH_PLACES and survey.counts[learn].any():
            every = -(-len(test) // _SCANS_PER_FOLD)
            splits.append((survey.take(learn), survey.take(test[::every])))
            held_out += len(np.unique(place[test]))
    return splits


def _losses(found: Places, truth: Scans) -> Floats:
    distance = np.linalg.norm(found.xy - truth.xy, axis=1)
    by_room = _PENALTY * (found.room_names != truth.room)
    by_floor = _PENALTY * (found.floor_names != truth.floor)
    return np.asarray(np.where(np.isnan(distance), by_room, distance) + by_floor)
