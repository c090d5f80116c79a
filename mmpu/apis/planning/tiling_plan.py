"""Whether a data set needs tiling, and the config lines that turn it on."""

from dataclasses import dataclass

import numpy as np

from mmpu.annotations.table import AnnotationTable
from mmpu.structures.boxes import compute_areas, compute_intersections
from mmpu.structures.tiles import TileGrid

_SMALL_BOX_QUANTILE = 0.1
_MIN_BOX_SIDE = 12  # input pixels; a smaller box has an IoU below 0.5 with the smallest anchor, which measures 16
_TARGET_BOX_SIDE = 24  # input pixels
_MIN_MAGNIFICATION = 1.5  # of a tile over the whole image; less is not worth four or more tiles
_MAX_SAMPLED_IMAGES = 200
_MIN_MAX_DETECTIONS = 500


@dataclass(frozen=True)
class TilingPlan:
    """The tiling that suits a data set.

    Attributes:
        tile_size: The side of a tile in pixels of the original image.
        small_box_side: The 10th percentile of the box sizes, in pixels of the resized tile.
        tiles_per_image: The mean number of tiles of an image.
        boxes_per_tile: The 95th percentile of the number of boxes in a tile.
        max_detections: The detections to score per image and class.
    """

    tile_size: int
    small_box_side: float
    tiles_per_image: float
    boxes_per_tile: float
    max_detections: int

    def render_config_lines(self) -> list[str]:
        """Return config lines that follow those which set `size`, `model` and the `scale` of each `Resize`."""
        return [
            "# The boxes are too small for whole images, so each tile of an image is scaled to `size`.",
            f"tiles = dict(tile_size={self.tile_size}, overlap={TileGrid.overlap})",
            "model.update(tiling=dict(**tiles, scale=size))",
            '_base_.train_dataloader.dataset.pipeline.insert(1, dict(type="RandomTile", **tiles))',
            "del _base_.val_dataloader.dataset.pipeline[1], _base_.test_dataloader.dataset.pipeline[1]  # Resize",
            "_base_.val_dataloader.batch_size = _base_.test_dataloader.batch_size = 1",
            f"_base_.val_evaluator[0].max_dets = _base_.test_evaluator[0].max_dets = {self.max_detections}",
            "del tiles",
        ]


def plan_tiling(table: AnnotationTable, input_size: int) -> TilingPlan | None:
    """Decide whether the boxes of `table` need tiling.

    They do if a tenth of them measure under 12 pixels in the whole image resized to `input_size`, and tiles magnify
    those by at least 1.5. A tile is the largest that brings that tenth to 24 pixels, and at least `input_size`.

    Args:
        table: The training split.
        input_size: The longer side, in pixels, of the images that the model receives.

    Returns:
        The plan, or None if whole images suit the boxes.
    """
    objects = table.select_boxes(~table.ignored)
    if not objects.num_boxes:
        return None
    box_sides = np.sqrt(compute_areas(objects.boxes))
    image_sides = objects.repeat_per_box(table.sizes.max(axis=1))

    def compute_small_box_side(window_sides: np.ndarray) -> float:
        return float(np.quantile(box_sides * input_size / window_sides, _SMALL_BOX_QUANTILE))

    tile_size = max(input_size, int(np.quantile(box_sides, _SMALL_BOX_QUANTILE) * input_size / _TARGET_BOX_SIDE))
    untiled_side, tiled_side = map(compute_small_box_side, (image_sides, np.minimum(image_sides, tile_size)))
    if untiled_side >= _MIN_BOX_SIDE or tiled_side < _MIN_MAGNIFICATION * untiled_side:
        return None

    grid, box_counts = TileGrid(tile_size), []
    sampled_images = range(0, table.num_images, table.num_images // _MAX_SAMPLED_IMAGES + 1)
    for image in sampled_images:
        boxes, tiles = objects.boxes[objects.box_slice(image)], grid.compute_tiles(*table.sizes[image].tolist())
        box_counts += [np.count_nonzero(compute_intersections(boxes, tile)) for tile in tiles]
    return TilingPlan(
        tile_size=tile_size,
        small_box_side=tiled_side,
        tiles_per_image=len(box_counts) / len(sampled_images),
        boxes_per_tile=float(np.quantile(box_counts, 0.95)),
        max_detections=max(_MIN_MAX_DETECTIONS, 10 * int(np.diff(objects.offsets).max())),
    )
