"""The first transform of a pipeline over CT scans."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from mmcv.transforms import BaseTransform
from mmdet.registry import TRANSFORMS

from mmpu.annotations.formats.deeplesion import MIN_SLICE_INTERVAL
from mmpu.datasets.data_info import DataInfo
from mmpu.datasets.transforms.image_decoding import apply_window, decode_oriented_image
from mmpu.errors import InputError

HOUNSFIELD_OFFSET = 32768  # a stored value is the Hounsfield unit plus this
FULL_WINDOW = (-1024, 3071)  # from air to dense bone


@TRANSFORMS.register_module()
class LoadCTSlices(BaseTransform):
    """Sets `img` to three float channels: the scan `context_mm` before the key slice, at it, and after it.

    `img_path` is a 16-bit `<index>.png` in the directory of its neighbours.

    Args:
        window: The Hounsfield units that become 0 and 255. Values are not rounded.
        context_mm: The distance of the outer channels from the key slice.
        slice_interval: The millimetres between slices, for a data info that has no `slice_interval`.
    """

    def __init__(
        self,
        window: Sequence[float] = FULL_WINDOW,
        context_mm: float = 2.0,
        slice_interval: float | None = None,
    ) -> None:
        if len(window) != 2 or not window[0] < window[1]:
            raise InputError(f"window must be (black, white) in Hounsfield units, black first, not {window}")
        if not 0 <= context_mm < math.inf:
            raise InputError(f"context_mm must be 0 or more millimetres, not {context_mm}")
        self.window = tuple(window)
        self.context_mm = context_mm
        self.slice_interval = slice_interval

    def transform(self, results: DataInfo) -> DataInfo:
        """Add `img`, `img_shape` and `ori_shape` to `results`."""
        scan = _Scan(Path(results["img_path"]))
        context_slices = self._compute_context_slices(results)
        stored = np.dstack([scan.interpolate(offset) for offset in (-context_slices, 0, context_slices)])
        if context_slices and scan.has_only_key_slice:
            warnings.warn("A key slice has no neighbours in its directory, so it fills all channels", stacklevel=1)
        results["img"] = apply_window(stored - HOUNSFIELD_OFFSET, self.window)
        results["img_shape"] = results["ori_shape"] = stored.shape[:2]
        return results

    def _compute_context_slices(self, results: DataInfo) -> float:
        """Return `context_mm` in units of slices."""
        if not self.context_mm:
            return 0
        interval = results.get("slice_interval", self.slice_interval)
        if interval is None or not interval >= MIN_SLICE_INTERVAL:
            raise InputError(
                f"{results['img_path']}: the distance between slices is {interval}; "
                f"give the data info or LoadCTSlices a slice_interval of {MIN_SLICE_INTERVAL} mm or more"
            )
        return self.context_mm / interval

    def __repr__(self) -> str:
        return f"LoadCTSlices(window={self.window}, context_mm={self.context_mm})"


class _Scan:
    """The slices around a key slice, each decoded once."""

    def __init__(self, key_path: Path) -> None:
        if not key_path.stem.isdecimal():
            raise InputError(f"{key_path}: a slice must be named by its number, such as 109.png")
        self._key_path = key_path
        self._slices = {0: _decode_slice(key_path)}

    @property
    def has_only_key_slice(self) -> bool:
        return len(self._slices) == 1

    def interpolate(self, offset: float) -> np.ndarray:
        """Return the (H, W) stored values `offset` slices from the key slice, interpolated linearly."""
        before, after = self._load_nearest_slice(math.floor(offset)), self._load_nearest_slice(math.ceil(offset))
        return before + (offset % 1) * (after - before)

    def _load_nearest_slice(self, offset: int) -> np.ndarray:
        """Return the slice at `offset`, or the nearest one towards the key slice that has a file."""
        while offset and not self._get_slice_path(offset).is_file():
            offset -= 1 if offset > 0 else -1
        if offset not in self._slices:
            self._slices[offset] = _decode_slice(self._get_slice_path(offset))
            if self._slices[offset].shape != self._slices[0].shape:
                raise InputError(f"{self._get_slice_path(offset)}: differs in size from the key slice {self._key_path}")
        return self._slices[offset]

    def _get_slice_path(self, offset: int) -> Path:
        return self._key_path.with_stem(f"{int(self._key_path.stem) + offset:03d}")


def _decode_slice(path: Path) -> np.ndarray:
    pixels = decode_oriented_image(path)
    if pixels.dtype != np.uint16:
        raise InputError(f"{path}: holds {pixels.dtype} values, not the 16-bit values of a CT slice")
    return pixels[..., 0].astype(np.float32)
