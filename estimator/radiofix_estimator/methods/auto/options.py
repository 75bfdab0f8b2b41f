"""The settings of `auto`. Choosing them for each site did no better than their defaults."""

from dataclasses import replace

from pydantic import Field

from radiofix_estimator.constants import Constants
from radiofix_estimator.core.posterior import PointEstimate
from radiofix_estimator.methods.tuning import Options


class AutoOptions(Options):
    """What may follow `auto:`."""

    cell: float | None = Field(None, ge=0.01, le=1000)  # metres
    temperature: float | None = Field(None, ge=0.01, le=100)
    likeness: float | None = Field(None, ge=0, le=100)
    blur: float | None = Field(None, ge=0.01, le=100)
    point: PointEstimate = "median"

    def applied_to(self, constants: Constants) -> Constants:
        """The constants, with those that were given in their place."""
        return replace(
            constants,
            gridding=replace(constants.gridding, **_given(side=self.cell)),
            fusion=replace(
                constants.fusion,
                **_given(
                    temperature=self.temperature,
                    regression_exponent=self.likeness,
                    bandwidth=self.blur,
                ),
            ),
        )


def _given(**values: float | None) -> dict[str, float]:
    return {name: value for name, value in values.items() if value is not None}
