from typing import Any

from numpy import ndarray

type NDArray[Scalar = Any] = ndarray[Any, Scalar]
type ArrayLike = Any
type DTypeLike = Any
