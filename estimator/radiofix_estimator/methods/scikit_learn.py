"""A scikit-learn regressor or classifier as a method. It can be evaluated, but never saved."""

from dataclasses import dataclass
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from radiofix_estimator.core import Bools, Floats, Places, Posterior, Priors, Scans
from radiofix_estimator.methods.base import Method, Settings
from radiofix_estimator.methods.fingerprints import Fingerprints
from radiofix_estimator.methods.regression import Regression, standardised
from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.progress import Progress

PROTOTYPE = "(estimator)"  # the setting that holds the unfitted estimator; others are its own
_MAX_POINTS = 1000  # as classes; a forest's memory grows with the square of their number
_LEAST_PROBABILITY = 1e-12  # so that a prior can rule out the only likely class


@runtime_checkable
class Estimator(Protocol):
    """What is asked of one. Its arrays are of any type."""

    def fit(self, features: Any, targets: Any, /) -> Any: ...  # noqa: ANN401
    def get_params(self, deep: bool = True) -> dict[str, Any]: ...  # noqa: FBT001, FBT002


def estimator_name(estimator: Estimator) -> str:
    """That of its class or, for a pipeline, of its last step's."""
    steps = getattr(estimator, "steps", None)
    return estimator_name(steps[-1][1]) if steps else type(estimator).__name__


def adapter(estimator: Estimator) -> type[Method]:
    """The method that runs an estimator."""
    if not hasattr(estimator, "predict"):
        name = estimator_name(estimator)
        raise RadiofixError(f"{name} does not predict. Give a regressor or a classifier")
    tags = getattr(estimator, "__sklearn_tags__", None)
    return Classifier if tags and tags().estimator_type == "classifier" else Regressor


@dataclass(frozen=True, eq=False)
class Regressor(Regression):
    """One copy learns x and y in metres, and another the floors, as 1 for one and 0 for others."""

    position: Any
    floor: Any  # None on a site with one floor
    unheard: float  # what the estimator is given for not heard

    @classmethod
    def tune(cls, survey: Scans, given: Settings, seed: int, progress: Progress) -> Settings:
        if not survey.has_xy.all():
            raise RadiofixError(
                f"{estimator_name(given[PROTOTYPE])} needs coordinates, but"
                f" {(~survey.has_xy).sum():,} of the survey's {len(survey):,} scans have only a"
                " room. Add x and y, or use a classifier"
            )
        return given

    @classmethod
    def fit(cls, survey: Scans, settings: Settings, seed: int) -> Self:
        examples, unheard = Fingerprints.of(survey), _unheard(survey, settings)
        features, floors = survey.dense(unheard), np.array(examples.places.floors, object)
        position, floor = _regressed(features, survey.xy, settings, seed), None
        if len(floors) > 1:
            floor = _regressed(features, 1.0 * (survey.floor[:, None] == floors), settings, seed)
        return cls(examples, position, floor, unheard)

    def predict(self, scans: Scans) -> Floats:
        features = scans.dense(self.unheard)
        xy = standardised(np.asarray(self.position.predict(features), float), self.examples)
        floor = np.ones(len(scans)) if self.floor is None else self.floor.predict(features)
        return np.column_stack([xy, floor])


@dataclass(frozen=True, eq=False)
class Classifier(Method):
    """Each surveyed place is a class: a point, or a room that has no coordinates."""

    places: Places
    classifier: Any
    unheard: float

    @classmethod
    def fit(cls, survey: Scans, settings: Settings, seed: int) -> Self:
        places, place = Places.of(survey).distinct()
        if (points := places.has_xy.sum()) > _MAX_POINTS:
            raise RadiofixError(
                f"{estimator_name(settings[PROTOTYPE])} would need a class for each of {points:,}"
                f" points, and the limit is {_MAX_POINTS:,}. Use a regressor, or rooms alone"
            )
        classifier, unheard = _copy(settings, seed), _unheard(survey, settings)
        classifier.fit(survey.dense(unheard), place)
        return cls(places, classifier, unheard)

    def weigh(self, scans: Scans, offline: Bools, priors: Priors) -> Posterior:
        features = scans.dense(self.unheard)
        if not hasattr(self.classifier, "predict_proba"):
            return Posterior.at(self.places[self.classifier.predict(features)])
        probability = np.maximum(self.classifier.predict_proba(features), _LEAST_PROBABILITY)
        return Posterior.of(self.places, np.log(probability), priors)


def _copy(settings: Settings, seed: int) -> Any:  # noqa: ANN401 (any estimator)
    """An unfitted estimator with these settings, and `seed` wherever it has none of its own."""
    from sklearn.base import clone

    estimator = clone(settings[PROTOTYPE])
    known, given = estimator.get_params(), {k: v for k, v in settings.items() if k != PROTOTYPE}
    if wrong := given.keys() - known.keys():
        raise unknown(f"setting of {estimator_name(estimator)}", min(wrong), known)
    seeds = {name: seed for name in known if name.endswith("random_state") and known[name] is None}
    return estimator.set_params(**seeds | given)


def _regressed(features: Floats, targets: Floats, settings: Settings, seed: int) -> Any:  # noqa: ANN401
    """A copy fitted to all the targets or, if it has a single output, a copy for each."""
    from sklearn.multioutput import MultiOutputRegressor

    estimator = _copy(settings, seed)
    try:
        estimator.fit(features, targets)
    except ValueError:  # tags do not tell: those of a search say nothing of what it wraps
        return MultiOutputRegressor(estimator).fit(features, targets)
    return estimator


def _unheard(survey: Scans, settings: Settings) -> float:
    """NaN for an estimator that holds an imputer, and else 1 dB below the survey's lowest RSSI."""
    parts = settings[PROTOTYPE], *settings[PROTOTYPE].get_params().values()
    if any(hasattr(part, "missing_values") for part in parts):
        return np.nan
    return float(survey.levels.min(initial=0)) - 1
