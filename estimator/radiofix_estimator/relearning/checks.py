"""What an update must pass: scans that it did not learn from, and the survey."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from radiofix_estimator.constants import Calibration, Relearning
from radiofix_estimator.core import Ints, Scans
from radiofix_estimator.core.scans import Labels
from radiofix_estimator.evaluation.comparison import ERROR_MARGIN, declines
from radiofix_estimator.evaluation.trial import score_model
from radiofix_estimator.methods.base import offline_mask
from radiofix_estimator.model import Model
from radiofix_estimator.relearning.assignment import NO_MAP, Assignment
from radiofix_estimator.relearning.coverage import surveyed_places
from radiofix_estimator.relearning.evidence import Evidence
from radiofix_estimator.relearning.prediction import Predicted, predict
from radiofix_estimator.relearning.referees import Referees
from radiofix_estimator.relearning.sample import Sample
from radiofix_estimator.relearning.significance import z_score
from radiofix_estimator.training.held_out import degrade

_SURVEY_SCANS = 600  # that an update is tried on
_NO_BETTER = "held-out scans are explained no better"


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
        old, new = self._assignments(before, after)
        was, now = (_evidence(self.held_out, self.fold, each, self.rule) for each in (old, new))
        scores = [
            evidence.only(now.predicted.placed).of(assignment, assignment.gain, was.unmapped)
            for evidence, assignment in ((was, old), (now, new))
        ]
        gained = csr_array((scores[1] - scores[0]).sum(axis=1)[:, None])
        if z_score(self.held_out, gained)[0] < self.rule.check_z:
            return _NO_BETTER
        return _on_survey(self.survey, before, after, self.random)

    def of_new_maps(self, before: Model, after: Model) -> str | None:
        """Any new map explains its own readings, so only those of the others count."""
        old, new = self._assignments(before, after)
        effect = Referees(self.held_out, old.anchors, self.fold, self.rule).effect(old, new)
        if effect.z < self.rule.new_map_referee_z or effect.size < self.rule.min_effect:
            return _NO_BETTER
        return _on_survey(self.survey, before, after, self.random)

    def _assignments(self, *models: Model) -> list[Assignment]:
        return [Assignment.of(model, self.held_out.scans.transmitters) for model in models]


def _on_survey(
    survey: Scans | None, before: Model, after: Model, random: np.random.Generator
) -> str | None:
    """A way in which `after` does worse on survey scans, as today's transmitters would read.

    They lack any transmitter that came later, so learnt maps must not outweigh the survey's.
    """
    survey = survey.take(survey.has_xy | (survey.room != "")) if survey else _drawn(after, random)
    survey = survey.take(random.permutation(len(survey))[:_SURVEY_SCANS]).select(after.surveyed)
    names = after.transmitters[: len(after.surveyed)]
    levels = survey.levels + after.gain[survey.columns]
    survey = replace(survey, transmitters=names, levels=levels, ranges=None)  # RSSI is on trial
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
