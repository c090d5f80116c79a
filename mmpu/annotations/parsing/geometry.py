"""The axis-aligned box that encloses an outline, a rotated box or an ellipse.

Coordinates are pixels with y pointing down, and a positive angle is clockwise on the screen.
"""

import math
from collections.abc import Iterable, Sequence

Box = tuple[float, float, float, float]
"""The corners `(x1, y1, x2, y2)`."""

_DECIMALS = 6  # removes the floating-point error of a rotation by a multiple of 90 degrees


def enclose_points(points: Iterable[Sequence[float]]) -> Box:
    """Return the box that encloses one or more `(x, y)` points."""
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def enclose_rotated_box(box: Sequence[float], degrees: float, pivot: Sequence[float] | None = None) -> Box:
    """Return the box that encloses `box` after a rotation.

    Args:
        box: The `xyxy` corners before the rotation.
        degrees: The clockwise angle.
        pivot: The centre of rotation. The default is the centre of `box`.
    """
    x1, y1, x2, y2 = box
    if not degrees:
        return x1, y1, x2, y2
    pivot_x, pivot_y = ((x1 + x2) / 2, (y1 + y2) / 2) if pivot is None else pivot
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    offsets = [(x - pivot_x, y - pivot_y) for x in (x1, x2) for y in (y1, y2)]
    return enclose_points(
        (round(pivot_x + x * cos - y * sin, _DECIMALS), round(pivot_y + x * sin + y * cos, _DECIMALS))
        for x, y in offsets
    )


def enclose_ellipse(x: float, y: float, radius_x: float, radius_y: float, degrees: float = 0) -> Box:
    """Return the box that encloses the ellipse with centre `(x, y)`, rotated about that centre by `degrees`."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    half_width = round(math.hypot(radius_x * cos, radius_y * sin), _DECIMALS)
    half_height = round(math.hypot(radius_x * sin, radius_y * cos), _DECIMALS)
    return x - half_width, y - half_height, x + half_width, y + half_height
