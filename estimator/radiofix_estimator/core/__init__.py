"""The array types that every other layer works on."""

from radiofix_estimator.core.arrays import Bools, Floats, Ints, Texts
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.posterior import Posterior
from radiofix_estimator.core.priors import Priors
from radiofix_estimator.core.scans import Scans

__all__ = ["Bools", "Floats", "Ints", "Places", "Posterior", "Priors", "Scans", "Texts"]
