"""The checks and repairs that all formats share, which turn raw annotations into a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from mmpu.annotations.classes.matching import UNLISTED, assign_box_labels
from mmpu.annotations.formats.raw_annotations import RawAnnotations
from mmpu.annotations.parsing.image_header import read_oriented_size
from mmpu.annotations.table import CROWD, DIFFICULT, MODEL_PROPOSED, AnnotationTable
from mmpu.errors import InputError
from mmpu.utils.progress import format_truncated_list, map_files

SizeMismatch = Literal["refuse", "scale", "keep"]
"""What to do with boxes that fit the declared size of an image whose file has another size."""

_MAX_SIDE = 1 << 20
_MAX_COORDINATE = 1e9
_CLIP_TOLERANCE = 1e-6  # the floating-point error of x + width
_SIZE_TOLERANCE = 2  # pixels by which tools disagree about the size of one image


def build_table(
    raw: RawAnnotations,
    classes: Sequence[str] | None,
    skip_unlisted: bool,
    check_images: bool,
    size_mismatch: SizeMismatch = "refuse",
) -> AnnotationTable:
    """Validate and repair `raw`. Every box ends up in the table or in its report.

    Args:
        raw: The output of a format reader.
        classes: The class names in label order, or None for `raw.default_classes`.
        skip_unlisted: Whether to leave out the boxes of other classes instead of raising an error.
        check_images: Whether to read the size of every image, or only of those without a declared size.
        size_mismatch: For an image that seems resized after labelling, "refuse" raises an error, "scale" scales
            the boxes from the declared size to that of the file, and "keep" leaves them unchanged.

    Raises:
        InputError: If the annotations cannot be read unambiguously.
    """
    if size_mismatch not in get_args(SizeMismatch):
        raise InputError(f"size_mismatch is {size_mismatch!r}; expected one of {get_args(SizeMismatch)}")
    if not raw.image_ids:
        raise InputError(f"{raw.source}: lists no images")
    class_names, labels = assign_box_labels(raw, classes, skip_unlisted)
    boxes = _sort_corners(raw)
    is_point = (boxes[:, :2] == boxes[:, 2:]).all(axis=1)  # an accidental click, even where it counts as a pixel
    boxes[:, :2] -= raw.first_pixel
    declared_sizes, sizes = _read_sizes(raw, check_images)
    areas = raw.areas
    if (scales := _resolve_size_mismatches(raw, boxes, declared_sizes, sizes, size_mismatch)) is not None:
        boxes *= np.tile(scales, 2)[raw.box_images]
        areas = areas * scales.prod(axis=1)[raw.box_images]

    clipped = boxes.clip(0, np.tile(sizes, 2)[raw.box_images]) + 0.0  # adding 0.0 turns -0.0 into 0.0
    has_class = labels != UNLISTED
    has_area = ~is_point & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    is_visible = (clipped[:, 2:] > clipped[:, :2]).all(axis=1)
    keep_mask = has_class & has_area & is_visible
    raw.report_boxes("boxes with no area, left out", has_class & ~has_area)
    raw.report_boxes("boxes outside their image, left out", has_class & has_area & ~is_visible)
    raw.report_boxes("boxes clipped to their image", keep_mask & (abs(clipped - boxes) > _CLIP_TOLERANCE).any(axis=1))

    flags = raw.flags[keep_mask]
    table = AnnotationTable.from_rows(
        classes=class_names,
        image_ids=raw.image_ids,
        files=raw.files,
        sizes=sizes,
        box_images=raw.box_images[keep_mask],
        boxes=clipped[keep_mask],
        labels=labels[keep_mask],
        flags=flags & (DIFFICULT | CROWD),
        areas=areas[keep_mask],
        model_proposed=flags & MODEL_PROPOSED,
    )
    return replace(table, image_root=raw.image_root, report=raw.report)


def is_resized(declared_size: Sequence[float], size: Sequence[int]) -> bool:
    """Return whether size_mismatch="scale" applies to an image of `size` whose labels state `declared_size`."""
    return bool(_find_resized_images(_round_declared_sizes(np.array([declared_size])), np.array([size]))[0])


def _round_declared_sizes(sizes: np.ndarray) -> np.ndarray:
    """Return (I, 2) `sizes` as integers, with 0 where invalid."""
    is_valid = np.all((sizes >= 1) & (sizes <= _MAX_SIDE), axis=1)
    return np.where(is_valid[:, None], sizes, 0).round().astype(np.int64)


def _find_resized_images(declared: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """Return the (I,) mask of the `declared` sizes that are valid, and neither `actual` nor its transpose."""
    differs = (abs(actual - declared) > _SIZE_TOLERANCE).any(axis=1)
    return declared.all(axis=1) & differs & (actual != declared[:, ::-1]).any(axis=1)


def _sort_corners(raw: RawAnnotations) -> np.ndarray:
    is_valid = (abs(raw.corners) < _MAX_COORDINATE).all(axis=1)
    if not is_valid.all():
        box = int(np.argmin(is_valid))
        raise InputError(f"{raw.format_box_location(box)}: the corners {raw.corners[box].tolist()} are not pixels")
    first, second = raw.corners[:, :2], raw.corners[:, 2:]
    boxes = np.hstack([np.minimum(first, second), np.maximum(first, second)])
    if len(boxes) and boxes.max() <= 1.01 and (boxes % 1).any():
        raise InputError(
            f"{raw.source}: every coordinate is at most 1, so they look like fractions of the image size; "
            "this format takes pixels"
        )
    raw.report_boxes("boxes with swapped corners, put in order", np.any(first > second, axis=1))
    return boxes


def _read_sizes(raw: RawAnnotations, check_images: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the (I, 2) declared sizes, with 0 where invalid, and the actual sizes."""
    declared_sizes = _round_declared_sizes(raw.sizes)
    is_declared, sizes = declared_sizes.all(axis=1), declared_sizes.copy()
    rows, root = np.flatnonzero(~is_declared | check_images), f"{raw.image_root}/"
    # Only a name that may be absolute goes through a Path, which costs as much as reading a header.
    files = map(raw.files.__getitem__, rows.tolist())
    paths = [str(raw.image_root / file) if file[0] == "/" or ":" in file else root + file for file in files]
    if paths:
        sizes[rows] = list(map_files(read_oriented_size, paths, "Checking images"))
    return declared_sizes, sizes


def _resolve_size_mismatches(
    raw: RawAnnotations, boxes: np.ndarray, declared: np.ndarray, actual: np.ndarray, size_mismatch: SizeMismatch
) -> np.ndarray | None:
    """Report each image whose size differs from the declared one, and return (I, 2) factors if boxes need scaling."""
    differs = (actual != declared).any(axis=1)
    if not (raw.has_declared_sizes and differs.any()):
        return None
    extents: np.ndarray = np.zeros(actual.shape)
    np.maximum.at(extents, raw.box_images, boxes[:, 2:])
    fits_declared, fits_actual = ((extents <= size + _SIZE_TOLERANCE).all(axis=1) for size in (declared, actual))
    is_close = (abs(actual - declared) <= _SIZE_TOLERANCE).all(axis=1)
    # Many tools declare the size before EXIF rotation, for boxes that were drawn after it.
    is_transposed = (actual == declared[:, ::-1]).all(axis=1)
    is_ambiguous = declared.all(axis=1) & extents.any(axis=1) & ~is_close
    if not raw.has_relative_boxes:
        is_ambiguous &= fits_declared & ~(is_transposed & fits_actual)

    def describe_images(image_mask: np.ndarray) -> list[str]:
        return [
            "{} ({} x {}, stated {} x {})".format(raw.files[row], *actual[row], *declared[row])
            for row in np.flatnonzero(image_mask).tolist()
        ]

    if size_mismatch == "keep" or (size_mismatch == "refuse" and not is_ambiguous.any()):
        raw.report.add("image sizes taken from the file", describe_images(differs))
        return actual / declared.clip(1) if raw.has_relative_boxes else None
    if (is_ambiguous & is_transposed).any():
        raise InputError(
            f"{raw.source}: these images were labelled before a rotation by 90 degrees, so their boxes do not fit: "
            f"{format_truncated_list(describe_images(is_ambiguous & is_transposed))}. Rotate the boxes as well, or "
            "remove the EXIF orientation; if only the stated size is wrong, pass --size-mismatch keep"
        )
    if size_mismatch == "refuse":
        raise InputError(
            f"{raw.source}: these images differ from the size that the labels state: "
            f"{format_truncated_list(describe_images(is_ambiguous))}. If they were resized after labelling, pass "
            "--size-mismatch scale; if the stated size is wrong, pass --size-mismatch keep. In a config the "
            "dataset's key is size_mismatch"
        )
    # With "scale", one box that overshoots the declared size must not exempt its image.
    is_scaled = _find_resized_images(declared, actual)
    raw.report.add("image sizes taken from the file", describe_images(differs & ~is_scaled))
    raw.report.add("resized images, with their boxes scaled to match", describe_images(is_scaled))
    return np.where(is_scaled[:, None], actual / declared.clip(1), 1)
