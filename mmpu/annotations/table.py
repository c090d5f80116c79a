"""The columnar annotation table that every dataset is built on.

I is the number of images and B the number of boxes. Boxes are 0-based continuous `xyxy` on the image after EXIF
rotation. Columns are arrays without Python objects, so forked loader workers share them without copying.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mmpu.annotations.coverage import Coverage
from mmpu.annotations.ragged import compute_local_indices, compute_offsets, gather_segments
from mmpu.annotations.report import Report

DIFFICULT = 1
CROWD = 2
MODEL_PROPOSED = 4
"""A bit of `RawAnnotations.flags` only. A table has it as the column `model_proposed`."""

BOX_COLUMNS = ("boxes", "labels", "flags", "areas", "ordinals", "model_proposed")


@dataclass(frozen=True, eq=False)
class AnnotationTable:
    """The images and boxes of a data set, with the boxes sorted by image."""

    classes: tuple[str, ...]
    image_ids: np.ndarray  # (I,) integers or text
    files: np.ndarray  # (I,) text, relative to `image_root`
    sizes: np.ndarray  # (I, 2) width and height
    offsets: np.ndarray  # (I + 1,) image i has the boxes from offsets[i] up to offsets[i + 1]
    boxes: np.ndarray  # (B, 4) float64
    labels: np.ndarray  # (B,) indices into `classes`
    flags: np.ndarray  # (B,) DIFFICULT | CROWD; a flagged box is neither object nor background
    areas: np.ndarray  # (B,) COCO's mask area; NaN where none is given
    ordinals: np.ndarray  # (B,) the index of a box within its image when read; selections preserve it
    model_proposed: np.ndarray  # (B,) bool: added by `mmpu apply` or `mmpu complete`, not drawn by an annotator
    image_root: Path = Path()
    report: Report = field(default_factory=Report)
    coverage: Coverage | None = None  # None: every class is ASSUMED in every image

    @classmethod
    def from_rows(
        cls,
        *,
        classes: tuple[str, ...],
        image_ids: Any,
        files: Any,
        sizes: Any,
        box_images: Any,
        boxes: Any,
        labels: Any,
        flags: Any = 0,
        areas: Any = np.nan,
        model_proposed: Any = False,
    ) -> AnnotationTable:
        """Build from array-likes. Boxes may be in any order; `box_images` gives the image index of each."""
        box_images = np.asarray(box_images, np.int64)
        order = np.argsort(box_images, kind="stable")
        counts = np.bincount(box_images, minlength=len(image_ids))
        return cls(
            classes=classes,
            image_ids=np.asarray(image_ids),
            files=np.asarray(files, str),
            sizes=np.asarray(sizes, np.int32).reshape(-1, 2),
            offsets=compute_offsets(counts),
            boxes=np.asarray(boxes, np.float64).reshape(-1, 4)[order],
            labels=np.asarray(labels, np.int32)[order],
            flags=np.broadcast_to(np.asarray(flags, np.uint8), order.shape)[order],
            areas=np.broadcast_to(np.asarray(areas, np.float64), order.shape)[order],
            ordinals=compute_local_indices(counts).astype(np.int32),
            model_proposed=np.broadcast_to(np.asarray(model_proposed, bool), order.shape)[order],
        )

    @property
    def num_images(self) -> int:
        """The number of images, I."""
        return len(self.image_ids)

    @property
    def num_boxes(self) -> int:
        """The number of boxes, B."""
        return len(self.boxes)

    @property
    def ignored(self) -> np.ndarray:
        """The (B,) mask of crowd and difficult boxes."""
        return self.flags != 0

    @property
    def box_images(self) -> np.ndarray:
        """The (B,) image index of each box."""
        return self.repeat_per_box(np.arange(self.num_images))

    def box_slice(self, image: int) -> slice:
        """Return the rows of the box columns that belong to the image at index `image`."""
        return slice(self.offsets[image], self.offsets[image + 1])

    def repeat_per_box(self, image_values: np.ndarray) -> np.ndarray:
        """Repeat (I, ...) values to (B, ...)."""
        return np.repeat(image_values, np.diff(self.offsets), axis=0)

    def count_per_image(self, box_mask: np.ndarray) -> np.ndarray:
        """Return the (I,) number of boxes in `box_mask` for each image."""
        return np.diff(compute_offsets(box_mask)[self.offsets])

    def select_boxes(self, box_mask: np.ndarray) -> AnnotationTable:
        """Return every image with only the boxes in `box_mask`."""
        return replace(self, offsets=compute_offsets(box_mask)[self.offsets], **self._index_box_columns(box_mask))

    def select_images(self, rows: np.ndarray) -> AnnotationTable:
        """Return the images at the indices `rows`, in that order."""
        if np.array_equal(rows, np.arange(self.num_images)):
            return self
        box_rows, offsets = gather_segments(self.offsets, rows)
        return replace(
            self,
            image_ids=self.image_ids[rows],
            files=self.files[rows],
            sizes=self.sizes[rows],
            offsets=offsets,
            coverage=self.coverage and self.coverage.select_images(rows),
            **self._index_box_columns(box_rows),
        )

    def remap_labels(self, classes: tuple[str, ...], new_labels: Any) -> AnnotationTable:
        """Map class c to `new_labels[c]` of `classes`, and drop its boxes if that is negative."""
        new_labels = np.asarray(new_labels, np.int32)
        coverage = self.coverage and self.coverage.remap_labels(new_labels, len(classes))
        table = replace(self, classes=classes, labels=new_labels[self.labels], coverage=coverage)
        return table if (new_labels >= 0).all() else table.select_boxes(table.labels >= 0)

    def _index_box_columns(self, indices: np.ndarray) -> dict[str, Any]:
        return {name: getattr(self, name)[indices] for name in BOX_COLUMNS}
