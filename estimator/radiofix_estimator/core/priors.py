"""A device's prior, as weights of places."""

from collections.abc import Sequence

import numpy as np

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.core.places import Places
from radiofix_schemas.prior import Prior

Priors = Sequence[Prior | None] | None
"""A prior or None for each scan of a batch, or None for all."""

# A weight of zero counts as this, so that a prior which rules out every place still leaves a fix.
_MIN_WEIGHT = 1e-300


def log_prior(prior: Prior, places: Places) -> Floats:
    """The logarithm of each place's weight."""
    by_room = np.zeros(len(places.rooms))
    for room in prior.rooms:
        named = [name == room.room and room.floor in {None, floor} for floor, name in places.rooms]
        by_room[named] += np.log(max(room.weight, _MIN_WEIGHT))
    total, x, y = by_room[places.room], places.xy[..., 0], places.xy[..., 1]
    for circle in prior.places:
        on_floor = np.array([circle.floor in {None, floor} for floor in places.floors])
        near = (x - circle.x) ** 2 + (y - circle.y) ** 2 <= circle.radius**2
        total[near & on_floor[places.floor]] += np.log(max(circle.weight, _MIN_WEIGHT))
    return total
