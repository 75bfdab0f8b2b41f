"""Names for the kinds of array that the estimator passes around, and small tools for them."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Points = NDArray[np.complexfloating[Any, Any]]  # x + iy
Texts = NDArray[np.object_]
Count = Annotated[int, Field(ge=1, le=256)]  # a size in a model file that sets the cost of a scan


def points_of(xy: Floats) -> Points:
    """The points in an array whose last axis holds x and y. It may be a view of that."""
    return np.ascontiguousarray(xy, np.float64).view(np.complex128)[..., 0]


def square(points: Points) -> Floats:
    """The squared length of each."""
    return np.asarray(np.square(np.abs(points)))


def rows_as_bytes(array: NDArray[Any]) -> list[bytes]:
    """The bytes of each row."""
    return list(np.frombuffer(array.tobytes(), f"V{array.nbytes // len(array)}").tolist())


def group_medians(values: Floats, group: Ints) -> Floats:
    """The median of each group's values. A group that has none gets another's."""
    counts, ordered = np.bincount(group), values[np.lexsort((values, group))]
    last = counts.cumsum() - 1
    return np.asarray((ordered[last - counts // 2] + ordered[last - (counts - 1).clip(0) // 2]) / 2)


def softmax(logarithms: Floats) -> Floats:
    """Each row as probabilities, without the cost of SciPy's checks."""
    weight: Floats = np.exp(logarithms - np.maximum.reduce(logarithms, axis=1, keepdims=True))
    weight /= np.add.reduce(weight, axis=1, keepdims=True)
    return weight


def cached_by_mask(function: Callable[[Bools], Floats]) -> Callable[[Bools], Floats]:
    """For sums over the transmitters that are online, which seldom change from batch to batch."""
    cached = lru_cache(8)(lambda mask: function(np.frombuffer(mask, np.bool_)))
    return lambda mask: cached(mask.tobytes())
