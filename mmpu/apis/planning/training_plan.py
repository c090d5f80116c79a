"""The image size, schedule and model that suit a training set and a machine: heuristics around the zoo's recipes."""

import math
from dataclasses import dataclass

import numpy as np
lazy import torch

from mmpu.annotations.table import AnnotationTable
from mmpu.apis.planning.tiling_plan import TilingPlan, plan_tiling
from mmpu.errors import InputError

MODEL_NAMES = ("base", "lite")
MIN_LEARNABLE_SIDE = 8  # pixels; the stride of the finest feature map
_RECIPE_SIZE, _RECIPE_IMAGE_COUNT = 320, 5011
_RECIPE_ITERS = {"base": 3000, "lite": 5000}
_PATCH_SIZE, _RECIPE_PATCH_COUNT, _MAX_PATCH_COUNT = 14, 24, 48
_IMAGE_SIZE_RANGE = (64, 4096)
_SMALL_BOX_SIDE = 24  # pixels; the smallest anchors measure 32
_CROWDED_BOX_COUNT = 50  # per image; the recipe keeps 100 detections
_VALIDATION_COUNT = 5


@dataclass(frozen=True)
class Machine:
    """The hardware that training will use."""

    core_count: int
    has_gpu: bool


@dataclass(frozen=True)
class TrainingPlan:
    """The settings that `mmpu init` writes.

    Attributes:
        model: `base` or `lite`.
        machine: The hardware for which the settings were chosen.
        image_size: The longer side of a resized image, in pixels.
        tiling: The tiles that are resized in place of whole images, if the boxes need them.
        max_iters: The number of training steps.
        worker_count: The number of data loader processes.
        has_small_boxes: Whether smaller anchors are needed.
        is_crowded: Whether more proposals and detections per image are needed.
        tiny_box_count: The number of boxes with a side under `MIN_LEARNABLE_SIDE` after resizing.
    """

    model: str
    machine: Machine
    image_size: int
    tiling: TilingPlan | None
    max_iters: int
    worker_count: int
    has_small_boxes: bool
    is_crowded: bool
    tiny_box_count: int

    @property
    def recipe(self) -> str:
        """The name of the recipe that the config inherits."""
        if self.model == "base":
            return "own_data_base"
        return "own_data_gpu" if self.machine.has_gpu else "own_data"

    @property
    def vit_image_size(self) -> int:
        """The longer side of the ViT's input, in proportion to `image_size`."""
        return _PATCH_SIZE * min(round(_RECIPE_PATCH_COUNT * self.image_size / _RECIPE_SIZE), _MAX_PATCH_COUNT)

    @property
    def val_interval(self) -> int:
        """The number of steps between validations."""
        return max(math.ceil(self.max_iters / _VALIDATION_COUNT), 100)


def detect_machine() -> Machine:
    """Describe this machine."""
    return Machine(torch.get_num_threads(), torch.cuda.is_available())


def plan_training(
    table: AnnotationTable,
    machine: Machine,
    model: str = "base",
    image_size: int | None = None,
    max_iters: int | None = None,
) -> TrainingPlan:
    """Choose the settings for training on `table`. `image_size` and `max_iters` override the heuristics.

    Raises:
        InputError: If `model`, `image_size` or `max_iters` is out of range.
    """
    if model not in MODEL_NAMES:
        raise InputError(f"model={model!r} is invalid; expected {' or '.join(MODEL_NAMES)}.")
    if image_size is not None and not _IMAGE_SIZE_RANGE[0] <= image_size <= _IMAGE_SIZE_RANGE[1]:
        raise InputError("image_size={} is invalid; expected {} to {} pixels.".format(image_size, *_IMAGE_SIZE_RANGE))
    if max_iters is not None and max_iters < 1:
        raise InputError(f"max_iters={max_iters} is invalid; expected at least 1.")
    objects = table.select_boxes(~table.ignored)
    long_sides = table.sizes.max(axis=1)
    relative_sides = (objects.boxes[:, 2:] - objects.boxes[:, :2]) / objects.repeat_per_box(long_sides)[:, None]
    small_fraction = float(np.quantile(np.sqrt(relative_sides.prod(axis=1)), 0.1))
    image_size = image_size or _choose_image_size(small_fraction, float(np.median(long_sides)), machine)
    small_box_side, box_count = small_fraction * image_size, np.quantile(np.diff(objects.offsets), 0.95)
    if tiling := plan_tiling(table, image_size):
        small_box_side, box_count = tiling.small_box_side, tiling.boxes_per_tile
        relative_sides *= objects.repeat_per_box(long_sides / tiling.tile_size).clip(min=1)[:, None]
    sample_count = table.num_images * (tiling.tiles_per_image if tiling else 1)
    return TrainingPlan(
        model=model,
        machine=machine,
        image_size=image_size,
        tiling=tiling,
        max_iters=max_iters or _choose_max_iters(model, sample_count, machine),
        worker_count=min(machine.core_count // (2 if machine.has_gpu else 4), 8),
        has_small_boxes=small_box_side < 0.75 * _SMALL_BOX_SIDE,
        is_crowded=bool(box_count > _CROWDED_BOX_COUNT),
        tiny_box_count=int((relative_sides.max(axis=1) * image_size < MIN_LEARNABLE_SIDE).sum()),
    )


def _choose_max_iters(model: str, sample_count: float, machine: Machine) -> int:
    """Return a step count that grows with the square root of `sample_count`, the number of images or tiles."""
    iters = _RECIPE_ITERS[model] * math.sqrt(sample_count / _RECIPE_IMAGE_COUNT) * (4 if machine.has_gpu else 1)
    return 100 * round(min(max(iters, 500), 200_000 if machine.has_gpu else 20_000) / 100)


def _choose_image_size(small_fraction: float, stored_size: float, machine: Machine) -> int:
    """Return a size at which 90% of the boxes fit an anchor, bounded by `stored_size` and by the hardware."""
    default_size, max_size = (640, 1024) if machine.has_gpu else (_RECIPE_SIZE, 512 if machine.core_count < 8 else 640)
    min_size = min(default_size, max(2 * stored_size, 128))
    return 32 * math.ceil(max(min_size, min(_SMALL_BOX_SIDE / small_fraction, stored_size, max_size)) / 32)
