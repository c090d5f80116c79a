"""Validation of scoring options. The metrics call it on construction, so that an error is raised before training."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from mmpu.errors import InputError

AP_MODES = ("area", "11points")


def validate_iou_thresholds(iou_thrs: float | Sequence[float]) -> tuple[float, ...]:
    """Return one or more IoU thresholds as a tuple, or raise `InputError`."""
    values = _convert_to_list(iou_thrs)
    if not values or not all(isinstance(value, Real) and 0 < float(value) <= 1 for value in values):
        raise InputError(f"iou_thrs is {iou_thrs!r}; expected one or more numbers in (0, 1], such as 0.5.")
    return tuple(float(value) for value in values)


def validate_max_detections(limits: int | Sequence[int], option: str = "budgets") -> tuple[int, ...]:
    """Return one or more limits on the boxes per image as a tuple, or raise an `InputError` that names `option`."""
    values = _convert_to_list(limits)
    if not values or not all(isinstance(value, Integral) and int(value) > 0 for value in values):
        raise InputError(f"{option} is {limits!r}; expected positive integers, such as 100.")
    return tuple(int(value) for value in values)


def validate_false_positives_per_image(limits: float | Sequence[float]) -> tuple[float, ...]:
    """Return one or more limits on the false positives per image as a tuple, or raise `InputError`."""
    values = _convert_to_list(limits)
    if not values or not all(isinstance(value, Real) and 0 <= float(value) < np.inf for value in values):
        raise InputError(f"allowances is {limits!r}; expected one or more non-negative numbers, such as 4.")
    return tuple(float(value) for value in values)


def validate_ap_mode(mode: str) -> str:
    """Return `mode` if it is in `AP_MODES`, or raise `InputError`."""
    if mode not in AP_MODES:
        raise InputError(f"mode is {mode!r}; expected one of {AP_MODES}.")
    return mode


def _convert_to_list(values: float | Sequence[float]) -> list[Any]:
    return list(np.atleast_1d(np.asarray(values, dtype=object)))
