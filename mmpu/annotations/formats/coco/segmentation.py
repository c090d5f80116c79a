"""The box that encloses a COCO segmentation: polygons, or a run-length encoded mask."""

from typing import Annotated

import msgspec
lazy import hotcoco

from mmpu.annotations.parsing.geometry import enclose_points

_Count = Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]
_Side = Annotated[int, msgspec.Meta(ge=1, lt=1 << 16)]


class _RunLengthMask(msgspec.Struct):
    size: tuple[_Side, _Side]
    counts: list[_Count] | str


_DECODER = msgspec.json.Decoder(list[list[float | list[float]] | float] | _RunLengthMask | None, strict=False)


def compute_segmentation_box(segmentation: msgspec.Raw) -> tuple[float, ...] | None:
    """Return the `xywh` box of the JSON text `segmentation`, or None if it is empty or invalid."""
    try:
        shape = _DECODER.decode(segmentation)
        if isinstance(shape, _RunLengthMask):
            box = tuple(hotcoco.mask.to_bbox({"size": list(shape.size), "counts": shape.counts}).tolist())
            return box if min(box[2:]) > 0 else None
    except msgspec.DecodeError, ValueError:
        return None
    values = _flatten(shape or [])
    if not values or len(values) % 2:
        return None
    x1, y1, x2, y2 = enclose_points(zip(values[::2], values[1::2], strict=True))
    return x1, y1, x2 - x1, y2 - y1


def _flatten(values: list) -> list[float]:
    """Polygons are also written as one flat list, and as lists of [x, y] pairs."""
    return [coordinate for value in values for coordinate in (_flatten(value) if isinstance(value, list) else [value])]
