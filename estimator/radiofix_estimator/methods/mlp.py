"""A perceptron with one hidden layer (Brunato and Kiss Kalló 2002, §V)."""

import warnings
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from radiofix_estimator.core import Floats, Scans
from radiofix_estimator.methods.base import Settings
from radiofix_estimator.methods.regression import Regression, examples_of, signal_scale, targets_of
from radiofix_estimator.methods.tuning import Choices, Options

_STEPS = 150  # of L-BFGS; held-out error has stopped falling by then, though the loss has not


class _Options(Options):
    hidden: int = Field(16, ge=1, le=1024)  # units
    penalty: float = Field(0.3, ge=0, le=1e6)  # on the squares of the weights


@dataclass(frozen=True, eq=False)
class Mlp(Regression):
    """outputs = tanh(features · W₁ + b₁) · W₂ + b₂."""

    options = _Options
    choices: ClassVar[Choices] = {"hidden": (4, 8, 16, 32, 64), "penalty": (0.03, 0.3, 3.0)}

    hidden_weights: Floats  # (transmitters, hidden) per dB
    hidden_biases: Floats  # (hidden,)
    output_weights: Floats  # (hidden, outputs)
    output_biases: Floats  # (outputs,)

    @classmethod
    def fit(cls, survey: Scans, settings: Settings, seed: int) -> Self:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        options = _Options.model_validate(settings)
        examples = examples_of(survey)
        scale = signal_scale(examples)
        network = MLPRegressor(
            hidden_layer_sizes=(options.hidden,),
            activation="tanh",
            solver="lbfgs",
            alpha=options.penalty,
            max_iter=_STEPS,
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(examples.features(examples.scans) / scale, targets_of(examples))
        weights, biases = network.coefs_, network.intercepts_
        return cls(examples, weights[0] / scale, biases[0], weights[1], biases[1])

    def predict(self, scans: Scans) -> Floats:
        hidden = np.tanh(self.examples.features(scans) @ self.hidden_weights + self.hidden_biases)
        return np.asarray(hidden @ self.output_weights + self.output_biases)
