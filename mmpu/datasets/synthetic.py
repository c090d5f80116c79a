"""Generated scenes of coloured shapes, for demonstrations and tests with no download."""

from functools import cache
from typing import Any, ClassVar

import cv2
import numpy as np
from mmdet.registry import DATASETS

from mmpu.annotations import AnnotationTable
from mmpu.datasets.base import TableDataset
from mmpu.datasets.data_info import DataInfo
from mmpu.errors import InputError

_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
# Outlines in the unit square. Each touches all four sides, so its box is tight.
_OUTLINES = {
    "disc": (np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1) + 1) / 2,
    "square": np.array([(0, 0), (1, 0), (1, 1), (0, 1)]),
    "triangle": np.array([(0.5, 0), (1, 1), (0, 1)]),
}
_CLASSES = tuple(_OUTLINES)
_MIN_SIDE, _MAX_SIDE = 14, 48
_MIN_SHAPES, _MAX_SHAPES = 3, 8
_MIN_SIZE = 64
_MAX_OVERLAP = 0.1  # of the smaller box, where two overlap
_CANDIDATE_COUNT = 48
_LINE_COUNT = 4


@DATASETS.register_module()
class GeneratedScenesDataset(TableDataset):
    """Square images of 3 to 8 shapes, rendered in memory. Scene i depends only on `seed`, `size` and i.

    Args:
        num_images: The number of scenes.
        seed: The seed. Use different ones for training and testing.
        size: The side of each image in pixels.
        **kwargs: The arguments of `TableDataset`.
    """

    METAINFO: ClassVar[dict[str, Any]] = {
        "classes": _CLASSES,
        "palette": [(230, 159, 0), (86, 180, 233), (0, 158, 115)],
    }

    def __init__(self, num_images: int, seed: int = 0, size: int = 128, **kwargs: Any) -> None:
        if num_images < 1 or seed < 0 or size < _MIN_SIZE:
            raise InputError(
                f"GeneratedScenesDataset needs num_images >= 1, seed >= 0 and size >= {_MIN_SIZE}, "
                f"not {num_images}, {seed} and {size}"
            )
        self.num_images, self.seed, self.size = num_images, seed, size
        super().__init__(**kwargs)

    def load_table(self) -> AnnotationTable:
        """Sample the boxes of every scene."""
        if tuple(self._metainfo["classes"]) != _CLASSES:
            raise InputError(f"generated scenes have the classes {_CLASSES}, not {self._metainfo['classes']}")
        rows = range(self.num_images)
        shapes = [_sample_shapes(np.random.default_rng([self.seed, row, 0]), self.size) for row in rows]
        stacked = np.concatenate(shapes)
        return AnnotationTable.from_rows(
            classes=_CLASSES,
            image_ids=rows,
            files=[f"scene_{self.seed}_{row}.png" for row in rows],
            sizes=np.full((self.num_images, 2), self.size),
            box_images=np.repeat(rows, [len(scene) for scene in shapes]),
            boxes=stacked[:, :4],
            labels=stacked[:, 4],
        )

    def _build_data_info(self, row: int) -> DataInfo:
        data_info = super()._build_data_info(row)
        data_info["img"] = _render_scene(np.random.default_rng([self.seed, row, 1]), self.size, data_info["instances"])
        return data_info


def _sample_shapes(rng: np.random.Generator, size: int) -> np.ndarray:
    """Return rows of x1, y1, x2, y2 and label."""
    shape_count = rng.integers(_MIN_SHAPES, _MAX_SHAPES + 1)
    sides = _MIN_SIDE * (_MAX_SIDE / _MIN_SIDE) ** rng.random((_CANDIDATE_COUNT, 1))
    extents = (sides * rng.uniform(0.9, 1.1, (_CANDIDATE_COUNT, 2))).round().clip(_MIN_SIDE, _MAX_SIDE).astype(int)
    corners = rng.integers(0, size - extents + 1)
    labels = rng.integers(len(_CLASSES), size=_CANDIDATE_COUNT)
    accepted_shapes: list[list[int]] = []
    for shape in np.column_stack([corners, corners + extents, labels]).tolist():
        if not any(_overlaps_too_much(shape, other) for other in accepted_shapes):
            accepted_shapes.append(shape)
            if len(accepted_shapes) == shape_count:
                break
    return np.array(accepted_shapes)


def _overlaps_too_much(first: list[int], second: list[int]) -> bool:
    intersection = max(0, min(first[2], second[2]) - max(first[0], second[0])) * max(
        0, min(first[3], second[3]) - max(first[1], second[1])
    )
    return intersection > _MAX_OVERLAP * min((box[2] - box[0]) * (box[3] - box[1]) for box in (first, second))


def _render_scene(rng: np.random.Generator, size: int, instances: list[DataInfo]) -> np.ndarray:
    background, noise = _create_textures(size)
    image = _crop_randomly(background, rng, size).copy()
    for x, y, dx, dy, shade in rng.random((_LINE_COUNT, 5)).tolist():
        start = int(x * size), int(y * size)
        end = start[0] + int(40 * dx - 20), start[1] + int(40 * dy - 20)
        cv2.line(image, start, end, [70 + 80 * shade] * 3)
    # One channel is always bright, so that every colour stands out from the dark background.
    colours = rng.integers(40, 230, (len(instances), 3))
    colours[np.arange(len(instances)), colours.argmax(axis=1)] = rng.integers(180, 235, len(instances))
    for instance, colour in zip(instances, colours.tolist(), strict=True):
        x1, y1, x2, y2 = map(int, instance["bbox"])
        outline = _scale_outline(instance["bbox_label"], x2 - x1, y2 - y1)
        cv2.fillPoly(image, [outline], colour, offset=(x1, y1))
    return cv2.add(image, _crop_randomly(noise, rng, size))


@cache
def _scale_outline(label: int, width: int, height: int) -> np.ndarray:
    return (_OUTLINES[_CLASSES[label]] * (width - 1, height - 1)).round().astype(np.int32)


@cache
def _create_textures(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a smooth background and fine noise. Each scene crops them, because generating noise is slow."""
    rng = np.random.default_rng(0)
    side = size + 384
    coarse = rng.integers(20, 80, (side // 24, side // 24, 3), np.uint8)
    background = cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)
    return background, rng.integers(0, 20, (side, side, 3), np.uint8)


def _crop_randomly(texture: np.ndarray, rng: np.random.Generator, size: int) -> np.ndarray:
    x, y = rng.integers(len(texture) - size, size=2)
    return texture[y : y + size, x : x + size]
