"""The two tables that every metric reads: one row per box, in any order of images."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from mmpu.errors import InputError
from mmpu.structures.boxes import compute_areas


class _BoxColumns:
    """Each attribute is a column, named as its constructor argument."""

    def __init__(self, images: ArrayLike, boxes: ArrayLike, labels: ArrayLike) -> None:
        count = np.size(images)
        self.images = self._validate_column("images", images, np.int64, (count,))
        self.boxes = self._validate_column("boxes", boxes, np.float64, (count, 4))
        self.labels = self._validate_column("labels", labels, np.int64, (count,))
        if (self.images < 0).any() or (self.labels < 0).any():
            raise InputError(f"{type(self).__name__}: image indices and labels must not be negative.")

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: NDArray) -> Self:
        """Return the rows selected by a mask or an array of indices."""
        selected = copy.copy(self)
        vars(selected).update({name: column[rows] for name, column in vars(self).items()})
        return selected

    @classmethod
    def from_images(cls, per_image: Sequence[Self]) -> Self:
        """Concatenate one or more single-image tables. Each image's index is its position in `per_image`."""
        columns = {name: np.concatenate([getattr(table, name) for table in per_image]) for name in vars(per_image[0])}
        columns["images"] = np.repeat(np.arange(len(per_image)), [len(table) for table in per_image])
        return cls(**columns)

    def _validate_column(self, name: str, values: ArrayLike, dtype: DTypeLike, shape: tuple[int, ...]) -> NDArray:
        column = np.asarray(values, dtype=dtype)
        if column.size == 0 and shape[0] == 0:  # an empty list has lost its second axis
            return column.reshape(shape)
        if column.shape != shape:
            raise InputError(f"{type(self).__name__}: `{name}` has shape {column.shape}, expected {shape}.")
        if not np.isfinite(column).all():
            raise InputError(f"{type(self).__name__}: `{name}` holds NaN or infinity.")
        return column


class Detections(_BoxColumns):
    """Scored boxes: ``images`` (D,), ``boxes`` (D, 4), ``labels`` (D,) and ``scores`` (D,)."""

    def __init__(self, images: ArrayLike, boxes: ArrayLike, labels: ArrayLike, scores: ArrayLike) -> None:
        super().__init__(images, boxes, labels)
        self.scores = self._validate_column("scores", scores, np.float64, (len(self),))


class GroundTruth(_BoxColumns):
    """Ground-truth boxes: ``images`` (G,), ``boxes`` (G, 4), ``labels`` (G,), and three optional columns (G,).

    Args:
        ignored: Boxes that need not be detected, and whose detections are not errors, such as VOC's difficult ones.
        crowd: Regions of many objects. A crowd box is always ignored too.
        areas: The areas for COCO's size ranges. Defaults to the areas of the boxes.
    """

    def __init__(
        self,
        images: ArrayLike,
        boxes: ArrayLike,
        labels: ArrayLike,
        ignored: ArrayLike | None = None,
        crowd: ArrayLike | None = None,
        areas: ArrayLike | None = None,
    ) -> None:
        super().__init__(images, boxes, labels)
        shape = (len(self),)
        unset = np.zeros(shape, dtype=bool)
        self.crowd = self._validate_column("crowd", unset if crowd is None else crowd, bool, shape)
        self.ignored = self._validate_column("ignored", unset if ignored is None else ignored, bool, shape) | self.crowd
        self.areas = self._validate_column(
            "areas", compute_areas(self.boxes) if areas is None else areas, np.float64, shape
        )

    def get_present_classes(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the sorted labels (C,) that have a box that is not ignored, and their box counts (C,)."""
        return np.unique(self.labels[~self.ignored], return_counts=True)
