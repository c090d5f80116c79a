"""Rules that select boxes to withhold. Each maps a table of B objects, (B,) random values and rho to a (B,) mask."""

from collections.abc import Callable

import numpy as np

from mmpu.annotations.ragged import compute_local_indices
from mmpu.annotations.table import AnnotationTable

Rule = Callable[[AnnotationTable, np.ndarray, float], np.ndarray]

_SIZE_BIAS = 0.8


def _select_lowest_per_group(
    groups: np.ndarray, random_values: np.ndarray, get_count: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Select the `get_count(n)` boxes with the lowest random values in each group of n boxes."""
    sizes = np.unique(groups, return_counts=True)[1]
    selected_mask = np.empty(len(groups), bool)
    selected_mask[np.lexsort((random_values, groups))] = compute_local_indices(sizes) < np.repeat(
        get_count(sizes), sizes
    )
    return selected_mask


def _create_per_image_rule(get_count: Callable[[np.ndarray], np.ndarray], by_class: bool = False) -> Rule:
    def select_boxes(table: AnnotationTable, random_values: np.ndarray, _rho: float) -> np.ndarray:
        images = table.box_images
        return _select_lowest_per_group(images << 32 | table.labels if by_class else images, random_values, get_count)

    return select_boxes


def _select_per_class(table: AnnotationTable, random_values: np.ndarray, rho: float) -> np.ndarray:
    return _select_lowest_per_group(table.labels, random_values, lambda sizes: np.floor(rho * sizes + 0.5))


def _select_small_boxes(table: AnnotationTable, random_values: np.ndarray, rho: float) -> np.ndarray:
    """Select with a probability that falls linearly with the rank of a box's relative area, and is rho on average."""
    area_fractions = (table.boxes[:, 2:] - table.boxes[:, :2]).prod(1) / table.repeat_per_box(table.sizes.prod(1)).clip(
        min=1
    )
    sorted_fractions = np.sort(area_fractions)
    ranks = (
        np.searchsorted(sorted_fractions, area_fractions) + np.searchsorted(sorted_fractions, area_fractions, "right")
    ) / max(2 * len(area_fractions), 1)
    return random_values < rho + _SIZE_BIAS * min(rho, 1 - rho) * (1 - 2 * ranks)


RATE_PROTOCOLS: dict[str, Rule] = {
    "boxes": lambda _table, random_values, rho: random_values < rho,
    "per-class": _select_per_class,
    "small": _select_small_boxes,
}
RATE_FREE_PROTOCOLS: dict[str, Rule] = {
    "easy": _create_per_image_rule(lambda sizes: sizes > 1),
    "hard": _create_per_image_rule(lambda sizes: sizes // 2),
    "extreme": _create_per_image_rule(lambda sizes: sizes - 1),
    "one-per-class": _create_per_image_rule(lambda sizes: sizes - 1, by_class=True),
}
