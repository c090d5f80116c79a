"""The fixed tile grid of a large image, and the conversion of boxes between the image and its tiles.

T is the number of tiles, B of ground-truth boxes and D of detections. A tile is an integer `xyxy` window of the image.
"""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from mmpu.errors import InputError
from mmpu.structures.boxes import compute_intersections, compute_iou
from mmpu.structures.detections import Detections

_MAX_OVERLAP = 0.5
_BORDER_MARGIN = 0.02  # fraction of the tile side: a detection this close to a tile border counts as truncated
_SAME_OBJECT_IOU = 0.5
_OUTWARD = np.array([-1, -1, 1, 1])  # the direction in which each side of a box grows


@dataclass(frozen=True)
class TileGrid:
    """Evenly spaced square tiles that span an image. The tiles depend on the image size alone.

    Args:
        tile_size: The side of a tile in pixels of the original image. A shorter image side is used whole.
        overlap: The minimum fraction of `tile_size` that adjacent tiles share.
    """

    tile_size: int
    overlap: float = 0.25

    def __post_init__(self) -> None:
        if not (isinstance(self.tile_size, Integral) and self.tile_size > 0):
            raise InputError(f"tile_size is {self.tile_size!r}; expected a positive integer number of pixels.")
        if not (isinstance(self.overlap, Real) and 0 < self.overlap <= _MAX_OVERLAP):
            raise InputError(f"overlap is {self.overlap!r}; expected a fraction of tile_size in (0, {_MAX_OVERLAP}].")

    def compute_tiles(self, width: int, height: int) -> np.ndarray:
        """Return the (T, 4) tiles of an image in row-major order."""
        lefts, tops = np.meshgrid(self._compute_starts(width), self._compute_starts(height))
        corners = np.column_stack([lefts.ravel(), tops.ravel()])
        return np.hstack([corners, np.minimum(corners + self.tile_size, [width, height])])

    def _compute_starts(self, length: int) -> np.ndarray:
        last_start = max(length - self.tile_size, 0)
        stride = max(math.floor(self.tile_size * (1 - self.overlap)), 1)
        return np.linspace(0, last_start, math.ceil(last_start / stride) + 1).round().astype(np.int64)


def clip_boxes(boxes: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """Clip `boxes` (..., 4) to `tiles` (..., 4), with broadcasting. The result stays in image coordinates."""
    return boxes.clip(tiles[..., [0, 1, 0, 1]], tiles[..., [2, 3, 2, 3]])


def compute_visible_fractions(boxes: np.ndarray, tile: np.ndarray) -> np.ndarray:
    """Return the (B,) area of each box inside `tile`, divided by the largest area of it that a tile could contain."""
    max_areas = np.minimum(boxes[:, 2:] - boxes[:, :2], tile[2:] - tile[:2]).prod(axis=1)
    return compute_intersections(boxes, tile) / np.where(max_areas > 0, max_areas, 1)


def merge_tile_detections(detections: Detections, tiles: np.ndarray) -> Detections:
    """Merge the detections of overlapping tiles into one detection per object.

    Two detections of one class show the same object if they agree inside the intersection of their tiles. Each side of
    the merged box comes from the detections that no tile border truncates on that side, so an object larger than the
    overlap is assembled from its fragments.

    Args:
        detections: Boxes in image coordinates, whose `images` column indexes `tiles`.
        tiles: The (T, 4) result of `TileGrid.compute_tiles`.

    Returns:
        The detections of the image, with `images` 0, in descending order of score.
    """
    margin = _BORDER_MARGIN * (tiles[0, 2:] - tiles[0, :2]).max()
    is_truncated = _find_truncated_sides(detections, tiles, margin)
    pairs, is_redundant = _compare_adjacent_tiles(detections, tiles, is_truncated, margin)
    keep_mask = ~is_redundant
    objects = _group_by_object(detections, pairs[keep_mask[pairs].all(axis=1)])[keep_mask]
    detections, is_truncated = detections[keep_mask], is_truncated[keep_mask]
    _, first_rows, objects = np.unique(objects, return_index=True, return_inverse=True)

    scores = np.full(len(first_rows), -np.inf)
    np.maximum.at(scores, objects, detections.scores)
    outermost_sides = np.full((len(first_rows), 4), -np.inf)
    np.maximum.at(outermost_sides, objects, detections.boxes * _OUTWARD)
    weights = ~is_truncated * detections.scores[:, None].clip(min=0)
    weight_sums, side_sums = np.zeros((2, len(first_rows), 4))
    np.add.at(weight_sums, objects, weights)
    np.add.at(side_sums, objects, weights * detections.boxes)
    boxes = np.divide(side_sums, weight_sums, out=outermost_sides * _OUTWARD, where=weight_sums > 0)
    merged = Detections(np.zeros(len(scores)), boxes, detections.labels[first_rows], scores)
    return merged[np.argsort(-scores, kind="stable")]


def _find_truncated_sides(detections: Detections, tiles: np.ndarray, margin: float) -> np.ndarray:
    """Return a (D, 4) mask of the box sides that lie on a tile border inside the image."""
    is_inner_border = tiles != np.concatenate([tiles[0, :2], tiles[-1, 2:]])
    return is_inner_border[detections.images] & (abs(detections.boxes - tiles[detections.images]) <= margin)


def _compare_adjacent_tiles(
    detections: Detections, tiles: np.ndarray, is_truncated: np.ndarray, margin: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (P, 2) pairs of rows that may show one object, and a (D,) mask of the redundant fragments.

    A fragment is redundant if another tile contains it, clear of its own borders, and extends past a truncated side.
    """
    order = np.argsort(detections.images, kind="stable")
    rows_by_tile = np.split(order, np.searchsorted(detections.images[order], np.arange(1, len(tiles))))
    pairs, is_redundant = [np.empty((0, 2), np.int64)], np.zeros(len(detections), bool)
    for index, (tile, rows) in enumerate(zip(tiles, rows_by_tile, strict=True)):
        boxes = detections.boxes[rows]
        for other_index in np.flatnonzero(compute_intersections(tile, tiles)).tolist():
            other_tile, other_rows = tiles[other_index], rows_by_tile[other_index]
            extension = (other_tile - tile) * _OUTWARD
            is_contained = (((other_tile - boxes) * _OUTWARD > margin) | (extension >= 0)).all(axis=1)
            is_redundant[rows] |= is_contained & (is_truncated[rows] & (extension > margin)).any(axis=1)
            if other_index > index:
                window = clip_boxes(tile, other_tile)
                ious = compute_iou(clip_boxes(boxes, window)[:, None], clip_boxes(detections.boxes[other_rows], window))
                is_same_class = detections.labels[rows, None] == detections.labels[other_rows]
                first, second = np.nonzero(is_same_class & (ious >= _SAME_OBJECT_IOU))
                pairs.append(np.column_stack([rows[first], other_rows[second]]))
    return np.concatenate(pairs), is_redundant


def _group_by_object(detections: Detections, pairs: np.ndarray) -> np.ndarray:
    """Return a (D,) object index. Pairs join in descending order of score; an object has one detection per tile."""
    objects = np.arange(len(detections))
    members: dict[int, list[int]] = {}
    for pair in pairs[np.argsort(-detections.scores[pairs].prod(axis=1), kind="stable")]:
        first, second = objects[pair].tolist()
        rows = members.get(first, [first]) + members.get(second, [second])
        if len(set(detections.images[rows].tolist())) == len(rows):
            objects[rows], members[first] = first, rows
    return objects
