"""Inference on a large image, tile by tile."""

from collections.abc import Callable
from itertools import batched
from typing import Any

import numpy as np
import torch
from mmdet.datasets.transforms import PackDetInputs, Resize
from mmdet.structures import DetDataSample, SampleList
from mmengine.dataset import pseudo_collate
from mmengine.structures import InstanceData
from torch import Tensor

from mmpu.errors import InputError
from mmpu.structures.detections import Detections
from mmpu.structures.tiles import TileGrid, merge_tile_detections

TestStep = Callable[[dict], SampleList]

_TILES_PER_BATCH = 4


class Tiling:
    """The value of `model.tiling`.

    Args:
        tile_size: The side of a tile in pixels of the original image.
        scale: The `scale` of the training pipeline's `Resize`, to which each tile is resized with `keep_ratio=True`.
        overlap: The minimum fraction of `tile_size` that adjacent tiles share.
    """

    def __init__(self, tile_size: int, scale: tuple[int, int], overlap: float = TileGrid.overlap) -> None:
        self.grid = TileGrid(tile_size, overlap)
        self.resize = Resize(scale=tuple(scale), keep_ratio=True)
        self._pack = PackDetInputs(meta_keys=("ori_shape", "img_shape", "scale_factor"))

    def detect_tiles(self, test_step: TestStep, image: Tensor, tiles: np.ndarray, flip: bool = False) -> Detections:
        """Return the detections of each of `tiles` in the coordinates of `image` (C, H, W), indexed by tile.

        With `flip`, each tile is mirrored after resizing, as in training, and its boxes are mirrored back.
        """
        pixels, per_tile = image.permute(1, 2, 0).cpu().numpy(), []
        for batch in batched(tiles.tolist(), _TILES_PER_BATCH, strict=False):
            inputs = [self._prepare_tile(pixels[top:bottom, left:right], flip) for left, top, right, bottom in batch]
            for (left, top, right, _), sample in zip(batch, test_step(pseudo_collate(inputs)), strict=True):
                instances = sample.pred_instances.cpu().detach()
                boxes = instances.bboxes.double().numpy()
                if flip:
                    boxes[:, [0, 2]] = right - left - boxes[:, [2, 0]]
                boxes += [left, top, left, top]
                per_tile.append(Detections(np.zeros(len(boxes)), boxes, instances.labels, instances.scores.double()))
        return Detections.from_images(per_tile)

    def _prepare_tile(self, pixels: np.ndarray, flip: bool) -> dict[str, Any]:
        data_info = self.resize({"img": pixels, "ori_shape": pixels.shape[:2]})
        return self._pack(data_info | {"img": data_info["img"][:, ::-1].copy()} if flip else data_info)

    def predict(self, test_step: TestStep, image: Tensor, sample: DetDataSample) -> DetDataSample:
        """Return a copy of `sample` whose `pred_instances` are the merged detections of all tiles of `image`.

        The meta key `flip_tiles` of `sample` is the `flip` argument of `detect_tiles`.
        """
        height, width = image.shape[1:]
        if (height, width) != (original_shape := tuple(sample.get("ori_shape", (height, width)))):
            raise InputError(
                f"model.tiling received an image of shape {(height, width)}; expected its original shape "
                f"{original_shape}. Remove Resize and Pad from the validation and test pipelines."
            )
        tiles = self.grid.compute_tiles(width, height)
        per_tile = self.detect_tiles(test_step, image, tiles, sample.get("flip_tiles", False))
        detections = merge_tile_detections(per_tile, tiles)
        result = sample.new()
        result.pred_instances = InstanceData(
            bboxes=torch.from_numpy(detections.boxes).float(),
            scores=torch.from_numpy(detections.scores).float(),
            labels=torch.from_numpy(detections.labels),
        )
        return result


class TiledInferenceMixin:
    """Adds the `tiling` argument to a detector. It must precede the detector among the base classes.

    Args:
        tiling: The arguments of `Tiling`, or None to run the detector on whole images.
    """

    def __init__(self, *args: Any, tiling: dict[str, Any] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        try:
            self.tiling = None if tiling is None else Tiling(**tiling)
        except TypeError as error:
            raise InputError(
                f"model.tiling is {tiling!r}; expected dict(tile_size=PIXELS, scale=(WIDTH, HEIGHT), overlap=FRACTION)."
            ) from error

    def test_step(self, data: dict) -> SampleList:
        """Return one data sample with predictions for each image of the batch `data`."""
        return self._run_step(super().test_step, data)  # type: ignore[misc]

    def val_step(self, data: dict) -> SampleList:
        """Return one data sample with predictions for each image of the batch `data`."""
        return self._run_step(super().val_step, data)  # type: ignore[misc]

    def _run_step(self, step: TestStep, data: dict) -> SampleList:
        if self.tiling is None:
            return step(data)
        return [self.tiling.predict(step, *item) for item in zip(data["inputs"], data["data_samples"], strict=True)]
