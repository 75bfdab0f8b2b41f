"""The settings of `auto`. Choosing them for each site did no better than their defaults."""

from dataclasses import replace

from pydantic import Field

from radiofix_estimator.constants import Fusion
from radiofix_estimator.core.posterior import PointEstimate
from radiofix_estimator.methods.tuning import Options


class AutoOptions(Options):
    """What may follow `auto:`."""

    cell: float = Field(0.5, ge=0.01, le=1000)  # metres
    temperature: float = Field(Fusion.temperature, ge=0.01, le=100)
    likeness: float = Field(Fusion.regression_exponent, ge=0, le=100)
    blur: float = Field(Fusion.bandwidth, ge=0.01, le=100)
    point: PointEstimate = "median"

    @property
    def fusion(self) -> Fusion:
        """The settings that need no new fit."""
        return replace(
            Fusion(),
            temperature=self.temperature,
            regression_exponent=self.likeness,
            bandwidth=self.blur,
        )
