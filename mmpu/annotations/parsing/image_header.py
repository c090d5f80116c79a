"""Opening image files with Pillow, and reading their sizes without decoding them."""

import os
import struct
import warnings
from pathlib import Path
from typing import IO

from PIL import ExifTags, Image, UnidentifiedImageError
lazy import pillow_heif

from mmpu.errors import InputError

HEADER_ERRORS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError)
"""What Pillow and its plugins raise for a damaged or oversized image."""

MAX_IMAGE_BYTES = 2 << 30
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"

_JPEG_HEADER_BYTES = 8192
_MAX_FAST_PATH_PIXELS = 80_000_000  # larger images go through Pillow, which enforces its limit
_SCAN_MARKER, _FRAME_MARKERS = 0xDA, (0xC0, 0xC1, 0xC2)
_SKIPPED_MARKERS = frozenset({0xC4, 0xDB, 0xDD, 0xE0, *range(0xE2, 0xF0), 0xFE})  # tables and metadata, but not EXIF


def open_image(file: Path | str | IO[bytes]) -> Image.Image:
    """Call `PIL.Image.open` with HEIF support, and without the warning for images of 89 to 179 megapixels."""
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        try:
            return Image.open(file)
        except UnidentifiedImageError:
            pillow_heif.register_heif_opener()  # only now, because importing it loads several codecs
            return Image.open(file)


def read_exif_orientation(image: Image.Image) -> int:
    """Return the EXIF orientation from 1 to 8.

    Pillow's `getexif` is not used, because it decodes a whole PNG and also reads XMP, which OpenCV ignores.
    """
    if not image.info.get("exif"):
        return 1
    exif = Image.Exif()
    try:
        with warnings.catch_warnings(action="ignore"):
            exif.load(image.info["exif"])
            orientation = exif.get(ExifTags.Base.Orientation)
    except (*HEADER_ERRORS, struct.error):
        return 1  # the pixels are usable despite damaged metadata
    return orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1


def read_oriented_size(path: Path | str) -> tuple[int, int]:
    """Return the width and height after EXIF rotation.

    Raises:
        InputError: If the header cannot be read, or the image exceeds Pillow's pixel limit.
    """
    try:
        if size := _read_jpeg_size(path):
            return size
        with open_image(path) as image:
            width, height = image.size
            return (height, width) if read_exif_orientation(image) >= 5 else (width, height)
    except HEADER_ERRORS as error:
        raise InputError(f"{path}: not a readable image: {error}") from error


def _read_jpeg_size(path: Path | str) -> tuple[int, int] | None:
    """Return the size of an 8-bit JPEG without EXIF faster than Pillow does, or None for any other file."""
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        header = os.read(descriptor, _JPEG_HEADER_BYTES)
    finally:
        os.close(descriptor)
    size, offset, end = None, 2, len(header) - 10 if header.startswith(JPEG_START) else 0
    while offset < end and header[offset] == 0xFF:
        marker = header[offset + 1]
        if marker == _SCAN_MARKER:
            return size
        if marker in _FRAME_MARKERS:
            bits, height, width, channels = struct.unpack_from(">BHHB", header, offset + 4)
            is_supported = bits == 8 and channels in (1, 3) and 0 < width * height < _MAX_FAST_PATH_PIXELS
            size = (width, height) if is_supported else None
        elif marker not in _SKIPPED_MARKERS:
            return None
        offset += 2 + (header[offset + 2] << 8 | header[offset + 3])
    return None
