"""What an update must pass: scans that it did not learn from, and the survey."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from radiofix_estimator.constants import Calibration, Relearning
from radiofix_estimator.core import Bools, Ints, Scans
from radiofix_estimator.core.scans import Labels
from radiofix_estimator.evaluation.comparison import ERROR_MARGIN, declines
from radiofix_estimator.evaluation.trial import score_model
from radiofix_estimator.methods.base import offline_mask
from radiofix_estimator.model import Model
from radiofix_estimator.relearning.assignment import NO_MAP, Assignment
from radiofix_estimator.relearning.coverage import surveyed_places
from radiofix_estimator.relearning.evidence import Evidence
from radiofix_estimator.relearning.prediction import Predicted, predict
from radiofix_estimator.relearning.sample import Sample
from radiofix_estimator.relearning.significance import z_score
from radiofix_estimator.training.held_out import degrade

_SURVEY_SCANS = 600  # that an update is tried on
_NO_BETTER = "held-out scans are explained no better"


class _Scores(NamedTuple):
    """How much better an update predicts each reading from the rest of its scan, as z-scores."""

    overall: float
    unchanged: float  # of the surveyed transmitters that it leaves alone; they tell if fixes gain


@dataclass(frozen=True, eq=False)
class Checks:
    """Each gives the reason why `after` must not take the place of `before`, if there is one."""

    held_out: Sample
    fold: Ints  # (ids,)
    survey: Scans | None  # in the survey's own ids
    rule: Relearning
    random: np.random.Generator

    def of_matches(self, before: Model, after: Model) -> str | None:
        """For other ids or gains on the same maps."""
        z = _on_held_out(self.held_out, self.fold, before, after, self.rule)
        if z.overall < self.rule.check_z or z.unchanged < -self.rule.anchor_z:
            return _NO_BETTER
        return _on_survey(self.survey, before, after, self.random)

    def of_new_maps(self, before: Model, after: Model) -> str | None:
        """Any new map explains its own readings, so only those of the others count."""
        z = _on_held_out(self.held_out, self.fold, before, after, self.rule)
        if z.unchanged < self.rule.anchor_z:
            return _NO_BETTER
        return _on_survey(self.survey, before, after, self.random)


def _on_held_out(
    sample: Sample, fold: Ints, before: Model, after: Model, rule: Relearning
) -> _Scores:
    """Compare two models on scans that neither has learnt from."""
    old, new = (Assignment.of(model, sample.scans.transmitters) for model in (before, after))
    was, now = (_evidence(sample, fold, each, rule) for each in (old, new))
    unchanged: Bools = old.anchors & ~old.differs(new) & (old.gain == new.gain)

    def z(placed: Bools, ids: Bools) -> float:
        scores = (
            evidence.only(placed).of(assignment, assignment.gain, was.unmapped)
            for evidence, assignment in ((now, new), (was, old))
        )
        return float(z_score(sample, csr_array((next(scores) - next(scores)) @ ids[:, None]))[0])

    return _Scores(
        z(now.predicted.placed, np.ones_like(unchanged)),
        z(now.predicted.placed & was.predicted.placed, unchanged),
    )


def _on_survey(
    survey: Scans | None, before: Model, after: Model, random: np.random.Generator
) -> str | None:
    """A way in which `after` does worse on survey scans, as today's transmitters would read.

    They lack any transmitter that came later, so learnt maps must not outweigh the survey's.
    """
    survey = survey.take(survey.has_xy | (survey.room != "")) if survey else _drawn(after, random)
    survey = survey.take(random.permutation(len(survey))[:_SURVEY_SCANS]).select(after.surveyed)
    names = after.transmitters[: len(after.surveyed)]
    survey = replace(survey, transmitters=names, levels=survey.levels + after.gain[survey.columns])
    survey = survey.keep(~offline_mask(survey, after.absent)[survey.columns])
    if not len(survey.levels):
        return None
    survey = degrade(survey, random, Calibration())  # or each would be found by its own fingerprint
    was, now = (score_model(model, survey) for model in (before, after))
    return next(iter(declines(was, now, ERROR_MARGIN, " on the survey")), None)


def _drawn(model: Model, random: np.random.Generator) -> Scans:
    """Stands in for a survey that is not at hand: what its maps predict where it was made."""
    places = surveyed_places(model)
    places = places[random.integers(len(places), size=_SURVEY_SCANS if len(places) else 0)]
    at = predict(model, places)
    rssi = np.where(random.random(at.rssi.shape) < at.detection_probability, at.rssi, np.nan)
    labels: Labels = {"xy": places.xy, "floor": places.floor_names, "room": places.room_names}
    return Scans.from_dense(rssi[:, : len(model.surveyed)], model.surveyed, **labels)


def _evidence(sample: Sample, fold: Ints, assignment: Assignment, rule: Relearning) -> Evidence:
    options, mapped = assignment.maps[:, None], assignment.maps != NO_MAP
    predicted = Predicted.of(sample.scans, assignment, mapped, fold, options)
    return Evidence(sample, options, predicted, rule)
