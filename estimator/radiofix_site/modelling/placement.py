"""The error to expect of a floor's radios, and where to put more."""

import numpy as np
from pydantic import BaseModel, Field

from radiofix_estimator.core.layout import MIN_POSITIONS
from radiofix_schemas.site import Floor
from radiofix_site.modelling.survey_advice import floor_cells

MAX_ADDED = 50  # radios
_MUCH = 0.5  # of a floor


class Placement(BaseModel):
    """For one floor, in metres. It is empty if nothing tells how far the floor extends."""

    size: float = Field(default=0, description="Of a cell's side")
    cells: list[tuple[float, float, float]] = Field(
        default=[], description="x, y and the mean error there, with any added radios"
    )
    error: float | None = Field(default=None, description="The mean, of the radios as placed")
    added: list[tuple[float, float]] = Field(default=[], description="Where more would help most")
    error_after: float | None = Field(default=None, description="The mean with those")
    caveat: str | None = Field(default=None, description="Why `error` is not to be relied on")


def plan_floor(floor: Floor, add: int = 0) -> Placement:
    """Over what is drawn, or else among the radios."""
    from radiofix_estimator.evaluation.planning import RANGE, FloorPlanner

    radios = np.reshape([(one.x, one.y) for one in floor.transmitters], (-1, 2))
    if not (floor.rooms or floor.walkable or len(radios) > 1):
        return Placement()
    size, cells = floor_cells(floor, radios)
    if not len(cells):
        return Placement()
    planner = FloorPlanner(cells)
    added = planner.best_additions(radios, add)
    before, after = planner.errors(radios), planner.errors(np.vstack([radios, added]))
    caveat = None
    if len(radios) and (unheard := planner.out_of_range(radios)) > _MUCH:
        caveat = (
            f"{unheard:.0%} of it is over {RANGE:g} m from every radio. Check that positions are in"
            " metres, and share the drawing's origin."
        )
    elif len(np.unique(radios, axis=0)) < MIN_POSITIONS:
        caveat = "A site needs radios at three places or more to give coordinates."
    return Placement(
        caveat=caveat,
        size=size,
        cells=np.column_stack([cells, after]).round(2).tolist(),
        error=round(before.mean(), 2),
        added=sorted(added.round(2).tolist()),
        error_after=round(after.mean(), 2),
    )
