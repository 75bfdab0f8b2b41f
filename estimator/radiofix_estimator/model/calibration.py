"""Calibration of radius95: from a posterior's spread and doubt, and the held-out errors."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from radiofix_estimator.constants import Calibration
from radiofix_estimator.core import Floats, Ints, Posterior

_COVERAGE = 0.95
_FEW_PERCENTILE = 3  # of the number heard; a scan with under half of that was cut short
_USUAL_SLOPE, _USUAL_EXTENT = 1.3, 20.0  # over sites: the conformal slope; length in mean errors
_MAX_SPACING = 1.5  # mean errors; with less error, it is not the gap that causes it
_MAX_EXTENT = 100.0  # mean errors; a longer site is several buildings, far apart
_OFFSETS = (0, 0.5, 1, 2, 4, 16)  # mean errors; with the last, the radius all but ignores spread


def conformal_quantile(scores: Floats) -> float:
    """Their 95th percentile, or more if they are few: the next would exceed that too often."""
    quantile = min(1.0, _COVERAGE * (1 + 1 / len(scores)))
    return float(np.quantile(scores, quantile, method="higher"))


class SurveyScale(NamedTuple):
    """In metres."""

    mean_error: float  # of its held-out scans, as they were recorded
    spacing: float  # between neighbouring places
    extent: float  # its longer side


@dataclass(frozen=True)
class Radius:
    """radius95 = (slope × spread + intercept) × exp(doubt − usual_doubt + doubt off the survey).

    The defaults suit a method that was never tested.
    """

    slope: float = 2.0
    intercept: float = 3.0  # metres
    usual_doubt: float | None = None  # of the held-out scans; with none, doubt has no scale
    min_heard: float = 0.0  # a scan that heard only n gets min_heard / n times the radius
    max_widening: float = 5.0  # for such a scan, which can match one far place sharply
    min_radius: float = 0.5  # metres; a surveyor's own position is no better than this
    unsurveyed_doubt: float = 0.0  # times the posterior's `unsurveyed`

    @classmethod
    def conformal(cls, held_out: Posterior, error: Floats, heard: Ints, rule: Calibration) -> Self:
        """The narrowest line that covers 95% of held-out errors, with a margin for those of use.

        Where a spread is often near zero, as among one point's scans in k-NN, that line is flat.
        """
        shape = cls._shape(held_out, error, heard, rule)
        lines = [replace(shape, intercept=shape.intercept + n * error.mean()) for n in _OFFSETS]
        lines = [line.times(rule.margin * line.needed(held_out, error)) for line in lines]
        return min(lines, key=lambda line: line.unbounded(held_out).mean())

    @classmethod
    def transferred(
        cls,
        held_out: Posterior,
        error: Floats,
        heard: Ints,
        survey: SurveyScale,
        rule: Calibration,
    ) -> Self:
        """By a rule that holds across sites, also for a device in a part that the survey missed."""
        shape = cls._shape(held_out, error, heard, rule)
        shape = replace(shape, unsurveyed_doubt=rule.unsurveyed_doubt)
        mean = max(survey.mean_error, cls.min_radius)
        gap = min(survey.spacing / mean, _MAX_SPACING)
        in_use = (mean + rule.beyond) / (1 + gap) ** rule.spacing_power
        tails = np.clip(shape.needed(held_out, error) / _USUAL_SLOPE, 1 / 4, None)
        extent = np.clip(survey.extent / mean, 1, _MAX_EXTENT) / _USUAL_EXTENT
        line = replace(shape, slope=rule.spread_slope, intercept=rule.error_slope * in_use)
        return line.times(float(tails**rule.conformal_power * extent**rule.extent_power))

    def __call__(self, posterior: Posterior, heard: Ints) -> Floats:
        """The radius in metres for each scan, given the number of transmitters that it heard."""
        widening = (self.min_heard / np.maximum(heard, 1)).clip(1, self.max_widening)
        return np.asarray(widening * np.maximum(self.unbounded(posterior), self.min_radius))

    @classmethod
    def _shape(cls, held_out: Posterior, error: Floats, heard: Ints, rule: Calibration) -> Self:
        """With a slope of 1. A method that gives no spread has only its errors to go by."""
        usual = float(np.median(held_out.spread)) or float(np.median(error))
        few = float(np.percentile(heard, _FEW_PERCENTILE)) / 2
        offset = rule.offset * max(usual, cls.min_radius)
        return cls(1.0, offset, float(np.median(held_out.doubt)), few)

    def needed(self, held_out: Posterior, error: Floats) -> float:
        """The factor with which it would cover 95% of these errors."""
        return conformal_quantile(error / self.unbounded(held_out))

    def times(self, factor: float) -> Self:
        """So much wider."""
        return replace(self, slope=factor * self.slope, intercept=factor * self.intercept)

    def unbounded(self, posterior: Posterior) -> Floats:
        """Before the limit on small radii, and the widening for short scans."""
        doubt = self.unsurveyed_doubt * posterior.unsurveyed
        if self.usual_doubt is not None:
            doubt += posterior.doubt - self.usual_doubt
        return np.asarray((self.slope * posterior.spread + self.intercept) * np.exp(doubt))
