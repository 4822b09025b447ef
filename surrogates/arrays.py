"""The array types used throughout, and which of their columns vary."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Predict = Callable[[Floats], Floats]  # from inputs, (rows, inputs), to one prediction a row


def varies(values: Floats) -> Any:
    """Per column, whether it changes by more than rounding error."""
    return np.ptp(values, axis=0) > 1e-12 * np.abs(values).max(axis=0)
