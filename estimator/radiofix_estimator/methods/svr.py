"""Support vector regression (Brunato and Kiss Kalló 2002, §V)."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from radiofix_estimator.core import Floats, Scans
from radiofix_estimator.methods.base import Settings, offline_mask
from radiofix_estimator.methods.fingerprints import Fingerprints
from radiofix_estimator.methods.regression import Regression, examples_of, signal_scale, targets_of
from radiofix_estimator.methods.tuning import Choices, Options

_FLOOR_EPSILON = 0.2  # a floor's output need only beat the others, and a loose fit is a quick one


class _Options(Options):
    gamma: float = Field(0.5, gt=0, le=1e6)  # in units of the survey's variance in signal space
    c: float = Field(1.0, gt=0, le=1e4)  # the cost of an error beyond epsilon
    epsilon: float = Field(0.02, ge=0, le=10)  # in standard deviations of the survey's x and y


@dataclass(frozen=True, eq=False)
class Svr(Regression):
    """Each output is b + Σᵢ αᵢ · exp(−γ·dᵢ²), where dᵢ is the distance to example i in dB."""

    options = _Options
    choices: ClassVar[Choices] = {"gamma": (0.05, 0.15, 0.5, 1.5), "c": (0.3, 1.0, 3.0, 10.0)}

    gamma: float  # per dB²
    weights: Floats  # (examples, outputs), 0 but for support vectors
    biases: Floats  # (outputs,)

    @classmethod
    def fit(cls, survey: Scans, settings: Settings, seed: int) -> Self:
        from sklearn.svm import SVR

        options = _Options.model_validate(settings)
        examples = examples_of(survey)
        gamma = options.gamma / signal_scale(examples) ** 2
        gram, targets = _kernel(examples, examples.scans, gamma), targets_of(examples)
        weights, biases = np.zeros_like(targets), np.zeros(targets.shape[1])
        for output, target in enumerate(targets.T):
            epsilon = options.epsilon if output < 2 else _FLOOR_EPSILON
            machine = SVR(kernel="precomputed", C=options.c, epsilon=epsilon).fit(gram, target)
            weights[machine.support_, output] = machine.dual_coef_[0]
            biases[output] = machine.intercept_[0]
        return cls(examples, gamma, weights, biases)

    def predict(self, scans: Scans) -> Floats:
        return _kernel(self.examples, scans, self.gamma) @ self.weights + self.biases


def _kernel(examples: Fingerprints, scans: Scans, gamma: float) -> Floats:
    return np.asarray(np.exp(-gamma * examples.squared_distances(scans, offline_mask(scans, ()))))
