"""Each transmitter's log likelihood ratio for a fix, under the model's own likelihood."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from radiofix_estimator.core import Priors, Scans
from radiofix_estimator.methods.base import offline_mask
from radiofix_estimator.model import Model
from radiofix_schemas.errors import RadiofixError


class Evidence(NamedTuple):
    """One transmitter's evidence for a fix or against it."""

    transmitter: str
    rssi: float | None  # dBm; None if it was not heard
    expected: float  # dBm predicted at the fix, including the device's RSSI offset
    score: float  # log(likelihood at the fix / its mean over the posterior's places)


def explain(model: Model, scans: Scans, priors: Priors = None) -> list[list[Evidence]]:
    """For each scan taken alone, its evidence from the highest score to the lowest.

    It lists the transmitters that were heard, and those more likely than not to be at the fix.
    Ranges are not listed.
    """
    known, located = model.known(scans), model.locate(scans, priors=priors)
    explained: list[list[Evidence]] = [[] for _ in range(len(scans))]
    for row in np.flatnonzero(located.fixed & ((known.counts > 0) | ~scans.ranged)).tolist():
        scan, fix = known.take([row]), located.posterior.best[[row]]
        predicted = model.fitted.predict_rssi(fix)
        if predicted is None:
            raise RadiofixError(
                f"{model.method} keeps no radio map to explain a fix by. Fit with the method auto"
            )
        at_fix, offset = model.fitted.log_likelihood_terms(scan, fix)
        elsewhere, _ = model.fitted.log_likelihood_terms(scan, located.posterior.places[row])
        score = at_fix[0] - logsumexp(elsewhere, 0, 1 / len(elsewhere))
        rssi, expected = scan.dense()[0] + model.gain, predicted.rssi[0] + offset[0] + model.gain
        missed = (predicted.detection_probability[0] > 0.5) & ~offline_mask(scan, model.absent)
        listed = np.flatnonzero(~np.isnan(rssi) | missed)
        explained[row] = [
            Evidence(
                model.transmitters[column],
                None if np.isnan(rssi[column]) else round(float(rssi[column]), 6),
                round(float(expected[column]), 1),
                round(float(score[column]), 2),
            )
            for column in listed[np.argsort(-score[listed])]
        ]
    return explained
