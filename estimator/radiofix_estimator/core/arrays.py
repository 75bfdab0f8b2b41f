"""Names for the kinds of array that the estimator passes around, and a cache by one."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Texts = NDArray[np.object_]
Count = Annotated[int, Field(ge=1, le=256)]  # a size in a model file that sets the cost of a scan


def cached_by_mask(function: Callable[[Bools], Floats]) -> Callable[[Bools], Floats]:
    """For sums over the transmitters that are online, which seldom change from batch to batch."""
    cached = lru_cache(8)(lambda mask: function(np.frombuffer(mask, np.bool_)))
    return lambda mask: cached(mask.tobytes())
