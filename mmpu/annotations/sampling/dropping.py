"""Withholding labels: single boxes (PN and PU), whole images (Full-PN), or half the classes of each image."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from mmpu.annotations.coverage import ASSUMED, UNLABELLED, Coverage
from mmpu.annotations.sampling.drop_protocols import RATE_FREE_PROTOCOLS, RATE_PROTOCOLS
from mmpu.annotations.sampling.hashed_random import hash_boxes_to_uniform, hash_images_to_uniform
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError

_RULES = RATE_PROTOCOLS | RATE_FREE_PROTOCOLS
PROTOCOLS = (*RATE_PROTOCOLS, "images", *RATE_FREE_PROTOCOLS, "merged")


class Selection(NamedTuple):
    """The images and boxes of a table that remain after withholding."""

    image_rows: np.ndarray  # the indices of the remaining images
    box_mask: np.ndarray  # (B,) the remaining boxes, if their image remains
    coverage: Coverage | None  # of all the table's images

    def apply(self, table: AnnotationTable) -> AnnotationTable:
        """Return the selected images and boxes of `table`."""
        return replace(table, coverage=self.coverage).select_boxes(self.box_mask).select_images(self.image_rows)


@dataclass(frozen=True)
class Dropping:
    """The settings for withholding labels.

    Attributes:
        rho: The fraction of labels to withhold, for the protocols that take one.
        protocol: One of PROTOCOLS, which `docs/datasets.md` describes.
        seed: The seed of the random values.
        keep_empty: Whether an image that lost all its objects remains.
    """

    rho: float = 0.0
    protocol: str = "boxes"
    seed: int = 0
    keep_empty: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.rho, Real) or not 0 <= self.rho < 1:
            raise InputError(f"rho, the fraction of labels to withhold, must be in [0, 1), not {self.rho!r}")
        if self.protocol not in PROTOCOLS:
            raise InputError(f"protocol must be one of {PROTOCOLS}, not {self.protocol!r}")
        if self.rho and self.protocol not in (*RATE_PROTOCOLS, "images"):
            raise InputError(f"the protocol {self.protocol!r} sets its own rate, so rho must be 0, not {self.rho!r}")
        if not isinstance(self.seed, Integral):
            raise InputError(f"the seed for withholding labels must be an integer, not {self.seed!r}")

    def select(self, table: AnnotationTable) -> Selection:
        """Return what remains of `table`."""
        coverage = table.coverage
        if self.protocol == "images":
            keep_mask = hash_images_to_uniform(table, int(self.seed)) >= self.rho
            return Selection(np.flatnonzero(keep_mask), np.ones(table.num_boxes, bool), coverage)
        # An ignore box is never withheld, since its region would be trained as background.
        is_object = ~table.ignored
        withheld = np.zeros(table.num_boxes, bool)
        if self.protocol == "merged":
            withheld, coverage = _withhold_half_of_the_classes(table, int(self.seed))
        elif self.rho or self.protocol in RATE_FREE_PROTOCOLS:
            objects = table if is_object.all() else table.select_boxes(is_object)
            withheld[is_object] = _RULES[self.protocol](
                objects, hash_boxes_to_uniform(objects, int(self.seed)), self.rho
            )
            # For every image, since the remaining COMPLETE states would reveal which images lost a box.
            coverage = coverage and coverage.clear_verified()
        withheld_counts = table.count_per_image(withheld)
        is_emptied = (withheld_counts > 0) & (withheld_counts == table.count_per_image(is_object))
        return Selection(np.flatnonzero(~is_emptied | bool(self.keep_empty)), ~withheld, coverage)


def _withhold_half_of_the_classes(table: AnnotationTable, seed: int) -> tuple[np.ndarray, Coverage]:
    """Return the (B,) withheld mask and the coverage of two merged data sets with half the classes each."""
    if table.coverage:
        raise InputError("the protocol 'merged' needs data in which every image is labelled for every class")
    image_halves = hash_images_to_uniform(table, seed) < 0.5
    class_halves = np.arange(len(table.classes)) < len(table.classes) / 2
    images, labels = np.nonzero(image_halves[:, None] != class_halves)
    coverage = Coverage.from_rows(np.full(table.num_images, ASSUMED), images, labels, UNLABELLED)
    return (table.repeat_per_box(image_halves) != class_halves[table.labels]) & ~table.ignored, coverage
