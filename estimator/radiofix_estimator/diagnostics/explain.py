"""Which transmitters spoke for a fix, and which against it."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.priors import Priors
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.methods.base import Expectation
from radiofix_estimator.model import Model
from radiofix_schemas.errors import RadiofixError

_NOISE = 4.0  # dB, the scale of Student-t residuals with four degrees of freedom
_MISSED = 0.5  # a silent transmitter is listed where its chance of being heard is above this


class Evidence(NamedTuple):
    """What one transmitter said about a fix."""

    transmitter: str
    level: float | None  # dBm; None if it was not heard
    expected: float  # dBm at the fix, for a device that reads as high or low as this one
    score: float  # log likelihood at the fix over that at its rivals: above zero speaks for it


def explain(model: Model, scans: Scans, priors: Priors = None) -> list[list[Evidence]]:
    """For each scan taken alone, its evidence from the most for to the most against.

    The rivals of a fix are the other places that the model weighed for that scan.
    """
    known = scans.select(model.transmitters)
    located = model.locate(scans, priors=priors)
    explained: list[list[Evidence]] = [[] for _ in range(len(scans))]
    for row in np.flatnonzero(located.fixed).tolist():
        levels = known.take([row]).dense()[0]
        fix = _expect(model, located.posterior.best[[row]])
        rivals = _expect(model, located.posterior.places[row])
        heard = ~np.isnan(levels)
        gain = np.median(levels[heard] - fix.level[0, heard]) if heard.sum() > 2 else 0.0
        elsewhere = logsumexp(_log_likelihood(levels - gain, rivals), 0, 1 / len(rivals.level))
        score = _log_likelihood(levels - gain, fix)[0] - elsewhere
        listed = np.flatnonzero(heard | (fix.chance[0] > _MISSED))
        explained[row] = [
            Evidence(
                model.transmitters[column],
                float(levels[column]) if heard[column] else None,
                round(float(fix.level[0, column] + gain), 1),
                round(float(score[column]), 2),
            )
            for column in listed[np.argsort(-score[listed])]
        ]
    return explained


def _expect(model: Model, places: Places) -> Expectation:
    expectation = model.fitted.expect(places)
    if expectation is None:
        raise RadiofixError(
            f"{model.method} keeps no radio map to explain a fix by. Fit with --method auto"
        )
    return expectation


def _log_likelihood(levels: Floats, expected: Expectation) -> Floats:
    misfit = 2.5 * np.log1p(((levels - expected.level) / _NOISE) ** 2 / 4)
    return np.where(np.isnan(levels), np.log1p(-expected.chance), np.log(expected.chance) - misfit)
