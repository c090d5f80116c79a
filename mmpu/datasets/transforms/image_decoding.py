"""Decoding image files to BGR after EXIF rotation, and scaling deep images to 8 bits."""

import contextlib
import io
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from mmpu.annotations import AnnotationTable
from mmpu.annotations.parsing.fields import read_bytes
from mmpu.annotations.parsing.image_header import (
    HEADER_ERRORS,
    JPEG_END,
    JPEG_START,
    MAX_IMAGE_BYTES,
    open_image,
    read_exif_orientation,
)
from mmpu.errors import InputError

MAX_MISSING_ROW_FRACTION = 0.1
"""A truncated JPEG is decoded if at most this fraction of its rows is missing."""

_MISSING_PIXEL_VALUE = 128  # libjpeg's fill
_SENSOR_BIT_DEPTHS = (8, 10, 12, 14, 16)
_SAMPLE_SIZE = 32
_READ_AS_STORED = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
_PILLOW_FORMATS = ("AVIF", "HEIF")  # OpenCV's support for these depends on its build


def decode_oriented_image(path: Path) -> np.ndarray:
    """Return (H, W, 3) BGR pixels in the file's bit depth. Gray and palette images are expanded; alpha is dropped.

    Raises:
        InputError: If the file is missing, damaged or in an unknown format.
    """
    content = read_bytes(path, MAX_IMAGE_BYTES)
    with contextlib.suppress(cv2.error, *HEADER_ERRORS):
        pixels = _decode_jpeg(content) if content.startswith(JPEG_START) else _decode_other_format(content)
        if pixels is not None:
            return pixels if pixels.ndim == 3 else cv2.merge([pixels] * 3)
    raise InputError(f"{path}: not a readable image; it is damaged or in an unknown format")


def infer_sensor_range(peak: int) -> tuple[int, int]:
    """Return the range of the smallest common bit depth that holds `peak`: 16-bit files often have 12-bit values."""
    return 0, next(2**bits - 1 for bits in _SENSOR_BIT_DEPTHS if peak < 2**bits)


def estimate_value_range(table: AnnotationTable) -> tuple[int, int] | None:
    """Return one range for all 16-bit images of `table` from an even sample, or None if the sample has none."""
    files = [file for file in table.files.tolist() if not file.lower().endswith((".jpg", ".jpeg"))]
    sample = (decode_oriented_image(table.image_root / file) for file in files[:: len(files) // _SAMPLE_SIZE + 1])
    peaks = [int(pixels.max()) for pixels in sample if pixels.dtype == np.uint16]
    return infer_sensor_range(max(peaks)) if peaks else None


def apply_window(pixels: np.ndarray, value_range: Sequence[float]) -> np.ndarray:
    """Map `value_range` linearly to floats from 0 to 255, and clip the values outside it."""
    black, white = value_range
    scaled = (pixels.astype(np.float32) - black) * (255 / (white - black))
    return np.nan_to_num(scaled).clip(0, 255)


def convert_to_uint8(pixels: np.ndarray, value_range: Sequence[float]) -> np.ndarray:
    """Return `apply_window` rounded to uint8."""
    return apply_window(pixels, value_range).round().astype(np.uint8)


def _decode_jpeg(content: bytes) -> np.ndarray | None:
    # OpenCV applies a JPEG's EXIF orientation as the readers do.
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)
    if pixels is not None:
        return pixels
    pixels = cv2.imdecode(np.frombuffer(content + JPEG_END, np.uint8), _READ_AS_STORED)
    if pixels is None or (pixels[-int(MAX_MISSING_ROW_FRACTION * len(pixels)) - 1 :] == _MISSING_PIXEL_VALUE).all():
        return None
    return _apply_orientation(pixels, read_exif_orientation(open_image(io.BytesIO(content))))


def _decode_other_format(content: bytes) -> np.ndarray | None:
    image = open_image(io.BytesIO(content))
    if image.format in _PILLOW_FORMATS:
        pixels = np.asarray(image.convert("RGB"))[..., ::-1]
    else:
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), _READ_AS_STORED)
    return None if pixels is None else _apply_orientation(pixels, read_exif_orientation(image))


def _apply_orientation(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation >= 5:
        pixels = pixels.swapaxes(0, 1)
    row_step = -1 if orientation in (3, 4, 7, 8) else 1
    column_step = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(pixels[::row_step, ::column_step])
