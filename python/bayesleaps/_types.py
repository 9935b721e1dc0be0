"""Names for the kinds of array."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Int32s = NDArray[np.int32]
Mask = NDArray[np.bool_]
