"""Names for the kinds of array that the estimator passes around."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Texts = NDArray[np.object_]
Count = Annotated[int, Field(ge=1, le=256)]  # a size in a model file that sets the cost of a scan
