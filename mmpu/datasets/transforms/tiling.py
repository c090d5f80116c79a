"""The training transform of a tiled detector."""

import numpy as np
from mmcv.transforms import BaseTransform
from mmdet.registry import TRANSFORMS

from mmpu.datasets.data_info import DataInfo
from mmpu.errors import InputError
from mmpu.structures.tiles import TileGrid, clip_boxes, compute_visible_fractions

# ruff: noqa: NPY002  # the training loop seeds NumPy's global generator

_MIN_VISIBLE_FRACTION = 0.25
_OBJECT_TILE_PROBABILITY = 0.5


@TRANSFORMS.register_module()
class RandomTile(BaseTransform):
    """Replace an image by a random tile of its `TileGrid`. It goes between `LoadImage` and `LoadAnnotations`.

    Half of the samples are drawn from the tiles that contain an object, and the rest from all tiles. Boxes are clipped
    to the tile, and a box with less than a quarter visible becomes an ignore region.

    Args:
        tile_size: The side of a tile in pixels of the original image.
        overlap: The minimum fraction of `tile_size` that adjacent tiles share.
    """

    def __init__(self, tile_size: int, overlap: float = TileGrid.overlap) -> None:
        self.grid = TileGrid(tile_size, overlap)

    def transform(self, results: DataInfo) -> DataInfo:
        """Crop `img`, and update `img_shape`, `ori_shape` and `instances`."""
        if "img" not in results or "gt_bboxes" in results or "scale_factor" in results:
            raise InputError("RandomTile is misplaced in the pipeline; expected it directly after the image loader.")
        instances = results.get("instances", [])
        boxes = np.array([instance["bbox"] for instance in instances], np.float64).reshape(-1, 4)
        is_object = np.array([not instance.get("ignore_flag") for instance in instances], bool)
        height, width = results["img"].shape[:2]
        tile = _sample_tile(self.grid.compute_tiles(width, height), boxes[is_object])

        left, top, right, bottom = tile.tolist()
        results["img"] = results["img"][top:bottom, left:right].copy()  # a view would keep the whole image in memory
        results["img_shape"] = results["ori_shape"] = results["img"].shape[:2]
        tile_boxes = (clip_boxes(boxes, tile) - [left, top, left, top]).tolist()
        results["instances"] = [
            instance | {"bbox": box} | ({"ignore_flag": 1} if fraction < _MIN_VISIBLE_FRACTION else {})
            for instance, box, fraction in zip(
                instances, tile_boxes, compute_visible_fractions(boxes, tile), strict=True
            )
            if fraction > 0
        ]
        return results

    def __repr__(self) -> str:
        return f"RandomTile(tile_size={self.grid.tile_size}, overlap={self.grid.overlap})"


def _sample_tile(tiles: np.ndarray, object_boxes: np.ndarray) -> np.ndarray:
    shuffled = np.random.permutation(tiles)
    if len(object_boxes) and np.random.random() < _OBJECT_TILE_PROBABILITY:
        for tile in shuffled:
            if (compute_visible_fractions(object_boxes, tile) >= _MIN_VISIBLE_FRACTION).any():
                return tile
    return shuffled[0]
