"""The one way kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Any = None, **options: Any) -> Callable[..., Any]:
    """Compile with numba, cached on disk. Kernels use one thread, so forks and thread counts change nothing."""
    if function is None:
        return lambda function: kernel(function, **options)
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the home folder can be written
        return numba.njit(**options)(function)
