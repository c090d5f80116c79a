"""Box arithmetic on NumPy arrays.

Boxes have shape (..., 4) and are 0-based continuous `xyxy`. Functions of two arrays broadcast: pass (N, 4) twice for
paired values (N,), or `first[:, None]` and `second` for the matrix (N, M).
"""

import numpy as np
from numpy.typing import ArrayLike

SAME_BOX_IOU = 0.9


def compute_areas(boxes: np.ndarray) -> np.ndarray:
    """Return the area of each box, or 0 if its corners are in the wrong order."""
    return np.maximum(boxes[..., 2] - boxes[..., 0], 0) * np.maximum(boxes[..., 3] - boxes[..., 1], 0)


def compute_intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the area of the intersection of `first` and `second`."""
    widths = np.minimum(first[..., 2], second[..., 2]) - np.maximum(first[..., 0], second[..., 0])
    heights = np.minimum(first[..., 3], second[..., 3]) - np.maximum(first[..., 1], second[..., 1])
    return np.maximum(widths, 0) * np.maximum(heights, 0)


def compute_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return intersection over union, or 0 where the union is empty."""
    intersections = compute_intersections(first, second)
    return _divide_or_zero(intersections, compute_areas(first) + compute_areas(second) - intersections)


def compute_iof(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return intersection over the area of `first`, or 0 where that area is 0."""
    return _divide_or_zero(compute_intersections(first, second), compute_areas(first))


def convert_xywh_to_xyxy(boxes: ArrayLike) -> np.ndarray:
    """Return a copy of `boxes` with width and height replaced by the bottom-right corner."""
    converted = np.array(boxes)
    converted[..., 2:] += converted[..., :2]
    return converted


def convert_xyxy_to_xywh(boxes: ArrayLike) -> np.ndarray:
    """Return a copy of `boxes` with the bottom-right corner replaced by width and height."""
    converted = np.array(boxes)
    converted[..., 2:] -= converted[..., :2]
    return converted


def find_duplicate_boxes(images: np.ndarray, labels: np.ndarray, boxes: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """Return a mask (B,) of the new boxes with IoU >= 0.9 against an earlier box of the same image and label."""
    groups = images.astype(np.int64) << 32 | labels
    order = np.argsort(groups, kind="stable")
    ranks = np.argsort(order)
    new = np.flatnonzero(is_new)
    is_duplicate = np.zeros(len(boxes), bool)
    for index, start in zip(new, np.searchsorted(groups[order], groups[new]), strict=True):
        is_duplicate[index] = (compute_iou(boxes[index], boxes[order[start : ranks[index]]]) >= SAME_BOX_IOU).any()
    return is_duplicate


def _divide_or_zero(intersections: np.ndarray, areas: np.ndarray) -> np.ndarray:
    return intersections / np.where(areas > 0, areas, 1)  # an empty area has an empty intersection
