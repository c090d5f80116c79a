"""The first transform of a pipeline."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform
from mmdet.registry import TRANSFORMS

from mmpu.datasets.data_info import DataInfo
from mmpu.datasets.transforms.image_decoding import convert_to_uint8, decode_oriented_image, infer_sensor_range
from mmpu.errors import InputError


@TRANSFORMS.register_module()
class LoadImage(BaseTransform):
    """Sets `img` (BGR after EXIF rotation), `img_shape` and `ori_shape`. Reads `img_path` unless `img` is set.

    Args:
        to_float32: Whether to convert the 8-bit pixels to float32.
        value_range: The values that become 0 and 255 in images deeper than 8 bits, by default the dataset's range.
        backend_args: Must be None, since only local files are read.
    """

    def __init__(
        self,
        to_float32: bool = False,
        value_range: Sequence[float] | None = None,
        backend_args: dict[str, Any] | None = None,
    ) -> None:
        if backend_args is not None:  # MMDetection's configs pass None
            raise InputError("LoadImage reads local files only; use LoadImageFromFile with backend_args")
        self.to_float32 = to_float32
        self.value_range = value_range

    def transform(self, results: DataInfo) -> DataInfo:
        """Add `img`, `img_shape` and `ori_shape` to `results`."""
        image = results.get("img")
        if image is None:
            image = decode_oriented_image(Path(results["img_path"]))
            if image.dtype != np.uint8:
                image = convert_to_uint8(image, self._get_value_range(image, results))
        results["img"] = image.astype(np.float32) if self.to_float32 else image
        results["img_shape"] = results["ori_shape"] = image.shape[:2]
        return results

    def _get_value_range(self, image: np.ndarray, results: DataInfo) -> Sequence[float]:
        value_range = self.value_range or results.get("value_range")
        if value_range:
            if len(value_range) != 2 or not value_range[0] < value_range[1]:
                raise InputError(f"value_range must be (black, white) with black < white, not {value_range}")
            return value_range
        if image.dtype != np.uint16:
            raise InputError(f"{results['img_path']}: holds {image.dtype} values; give LoadImage a value_range")
        warnings.warn("Each 16-bit image is scaled by its own depth; give LoadImage a value_range", stacklevel=1)
        return infer_sensor_range(int(image.max()))

    def __repr__(self) -> str:
        return f"LoadImage(to_float32={self.to_float32}, value_range={self.value_range})"
