"""Replacements for the NumPy callables that a pickle of numeric arrays refers to.

The real `np.dtype` and `np.ndarray` let a file declare its bytes to be object pointers. These accept numbers only.
"""

from pickle import UnpicklingError
from typing import Any

import numpy as np


class _NumericDtype:
    def __init__(self, name: str, *_: Any) -> None:
        self.dtype = np.dtype(name)
        if self.dtype.kind not in "biuf":
            raise UnpicklingError(f"it holds a numpy value of type {name!r}")

    def __setstate__(self, state: tuple) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _NumericArray(np.ndarray):
    def __new__(cls, *_: Any) -> _NumericArray:
        return np.empty(0).view(cls)

    def __setstate__(self, state: tuple) -> None:
        version, shape, numeric_dtype, *content = state
        super().__setstate__((version, shape, numeric_dtype.dtype, *content))

    def __reduce__(self) -> Any:
        return np.asarray(self).__reduce__()  # saving it again must not refer to this class


def _build_scalar(numeric_dtype: _NumericDtype, content: bytes) -> Any:
    return np.frombuffer(content, numeric_dtype.dtype).item()


SAFE_NUMPY_GLOBALS: dict[str, Any] = {
    "numpy.dtype": _NumericDtype,
    "numpy.ndarray": _NumericArray,
    **{f"numpy.{core}.multiarray._reconstruct": _NumericArray for core in ("core", "_core")},
    **{f"numpy.{core}.multiarray.scalar": _build_scalar for core in ("core", "_core")},
}
"""The replacement for each qualified name. Arrays load as a subclass of `np.ndarray`."""
