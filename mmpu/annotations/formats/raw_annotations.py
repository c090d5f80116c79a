"""Annotations as a format reader parsed them, before the validation that all formats share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from mmpu.annotations.report import Report

_BOX_COLUMNS = ("box_images", "corners", "name_indices", "flags", "areas")


@dataclass
class RawAnnotations:
    """I images and B boxes, in file order."""

    source: Path
    image_root: Path
    image_ids: list[int] | list[str]
    files: list[str]
    sizes: np.ndarray  # (I, 2) as declared; 0 where unknown
    box_images: np.ndarray  # (B,) image indices
    corners: np.ndarray  # (B, 4) xyxy as written
    names: list[str]  # the class names that `name_indices` refers to
    name_indices: np.ndarray  # (B,)
    default_classes: list[str]  # the classes if the user lists none
    flags: np.ndarray  # (B,) DIFFICULT | CROWD | MODEL_PROPOSED
    areas: np.ndarray  # (B,)
    format_box_location: Callable[[int], str]  # maps a box index to its location in the files
    report: Report
    first_pixel: int = 0  # 1 if corners are inclusive pixel indices that start at 1
    has_declared_sizes: bool = True  # False if the format has no image sizes, so that reading them is no repair
    has_relative_boxes: bool = False  # True if the file stores fractions, which `corners` multiplies by `sizes`

    def report_boxes(self, description: str, box_mask: np.ndarray) -> None:
        """Add the locations of the boxes in `box_mask` to the report."""
        self.report.add(description, map(self.format_box_location, np.flatnonzero(box_mask).tolist()))

    def select_boxes(self, box_mask: np.ndarray) -> RawAnnotations:
        """Return every image with only the boxes in `box_mask`, which keep their locations."""
        rows = np.flatnonzero(box_mask)
        format_location = self.format_box_location  # a closure over `self` would keep the original columns alive
        columns = {name: getattr(self, name)[rows] for name in _BOX_COLUMNS}
        return replace(self, format_box_location=lambda box: format_location(int(rows[box])), **columns)

    def select_images(self, image_mask: np.ndarray) -> RawAnnotations:
        """Return the images in `image_mask` with their boxes."""
        selected = self.select_boxes(image_mask[self.box_images])
        image_ids: list[Any] = list(compress(self.image_ids, image_mask))
        return replace(
            selected,
            image_ids=image_ids,
            files=list(compress(self.files, image_mask)),
            sizes=self.sizes[image_mask],
            box_images=(np.cumsum(image_mask) - 1)[selected.box_images],
        )
