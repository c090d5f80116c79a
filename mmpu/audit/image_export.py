"""Copies of the data's images that every browser displays upright, so that an audit's directory is self-contained."""

from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from mmpu.annotations.parsing.image_header import HEADER_ERRORS, JPEG_END, JPEG_START, open_image, read_exif_orientation
from mmpu.errors import InputError

MAX_SIDE = 4096
_TRANSPOSE_BY_ORIENTATION = dict(zip(range(2, 9), map(Image.Transpose, (0, 3, 1, 5, 4, 6, 2)), strict=True))
_DECODE_FLAGS = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
_PILLOW_FORMATS = ("AVIF", "HEIF")  # OpenCV's support for these depends on its build
_WINDOW_PERCENTILES = (0.1, 99.9)
_START_OF_SCAN_MARKER, _METADATA_MARKERS = 0xDA, range(0xE0, 0xFF)
_COLOUR_SEGMENT_PREFIXES = (b"JFIF\0", b"ICC_PROFILE", b"Adobe")


def _stretch_to_uint8(pixels: np.ndarray) -> np.ndarray:
    """Window a high-bit-depth image by its percentiles, since the sensor's full range would be mostly black."""
    if pixels.dtype == np.uint8:
        return pixels
    values = np.nan_to_num(pixels.astype(np.float32))
    black, white = np.percentile(values, _WINDOW_PERCENTILES)
    if black == white:
        black, white = np.percentile(values, (0, 100))
    return ((values - black) * (255 / (white - black or 1))).clip(0, 255).round().astype(np.uint8)


def _strip_jpeg_metadata(content: bytes, orientation: int) -> bytes | None:
    """Return the JPEG with only its colour metadata and `orientation`, or None if its segments cannot be parsed."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif_bytes = exif.tobytes()
    segments, offset = [content[:2], b"\xff\xe1", (len(exif_bytes) + 2).to_bytes(2), exif_bytes], 2
    while offset + 4 < len(content) and content[offset] == 0xFF != content[offset + 1]:
        if content[offset + 1] == _START_OF_SCAN_MARKER:
            scan, end_marker, _ = content[offset:].partition(b"\xff\xd9")  # a phone may append a video
            return b"".join([*segments, scan, end_marker])
        end = offset + 2 + int.from_bytes(content[offset + 2 : offset + 4])
        if content[offset + 1] not in _METADATA_MARKERS or content.startswith(_COLOUR_SEGMENT_PREFIXES, offset + 4):
            segments.append(content[offset:end])
        offset = end
    return None


def _decode_stored_pixels(image: Image.Image, content: bytes) -> np.ndarray | None:
    """Return the BGR or gray pixels of `image`, whose file holds `content`, or None if it is damaged."""
    if image.format in _PILLOW_FORMATS:
        return np.asarray(image.convert("RGB"))[..., ::-1]
    terminated = content + JPEG_END if content.startswith(JPEG_START) else content  # a JPEG may be truncated
    return cv2.imdecode(np.frombuffer(terminated, np.uint8), _DECODE_FLAGS)


def export_page_image(source: Path, target: Path) -> None:
    """Write the image `source` to `target` as a JPEG of at most `MAX_SIDE` pixels a side, without GPS or other tags.

    An RGB or gray JPEG within the size limit is not decoded, which would take nearly all of an audit's time.

    Raises:
        InputError: If `source` is not a readable image.
    """
    try:
        with open_image(source) as header:
            orientation = read_exif_orientation(header)
            can_copy = header.format in ("JPEG", "MPO") and header.mode in ("RGB", "L") and max(header.size) <= MAX_SIDE
            content = source.read_bytes()
            stripped_jpeg = _strip_jpeg_metadata(content, orientation) if can_copy else None
            pixels = None if stripped_jpeg else _decode_stored_pixels(header, content)
    except (cv2.error, *HEADER_ERRORS) as error:
        raise InputError(f"{source}: not a readable image: {error}") from error
    if stripped_jpeg:
        target.write_bytes(stripped_jpeg)
        return
    if pixels is None:
        raise InputError(f"{source}: not a readable image: it is damaged")
    image = Image.fromarray(_stretch_to_uint8(pixels[..., ::-1] if pixels.ndim == 3 else pixels))
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    if orientation > 1:
        image = image.transpose(_TRANSPOSE_BY_ORIENTATION[orientation])
    image.save(target, "JPEG", quality=92)
