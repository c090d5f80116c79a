"""The bounding box of a Label Studio brush mask.

The mask is an RGBA image, run-length encoded as a bit stream. The header holds the number of values (32 bits), the bits
per value minus 1 (5 bits), and four widths of a run length, each minus 1 (4 bits). A run holds a repeat flag (1 bit),
the index of its width (2 bits) and its length minus 1, followed by one value to repeat or by that many values.
"""

from collections.abc import Iterator, Sequence

from mmpu.annotations.parsing.geometry import Box, enclose_points

_CHANNEL_COUNT = 4


def enclose_brush_mask(rle: Sequence[int], width: int, height: int) -> Box | None:
    """Return the box of the pixels whose alpha is not 0, or None if there is none.

    Raises:
        ValueError: If `rle` is truncated, or does not encode an image of `width` by `height` pixels.
    """
    corners = []
    for start, stop in _iter_nonzero_runs(rle, width * height * _CHANNEL_COUNT):
        first_pixel, last_pixel = start // _CHANNEL_COUNT, stop // _CHANNEL_COUNT - 1  # alpha is the last channel
        if first_pixel <= last_pixel:
            (y1, x1), (y2, x2) = divmod(first_pixel, width), divmod(last_pixel, width)
            corners += [(x1, y1), (x2 + 1, y2 + 1)] if y1 == y2 else [(0, y1), (width, y2 + 1)]
    return enclose_points(corners) if corners else None


def _iter_nonzero_runs(rle: Sequence[int], value_count: int) -> Iterator[tuple[int, int]]:
    bits, position = "".join(f"{byte:08b}" for byte in bytes(rle)), 0

    def read_integer(bit_count: int) -> int:
        nonlocal position
        position += bit_count
        if position > len(bits):
            raise ValueError("it is truncated")
        return int(bits[position - bit_count : position], 2)

    if (stored_count := read_integer(32)) != value_count:
        raise ValueError(f"it has {stored_count} values, expected {value_count} for original_width and original_height")
    value_width = read_integer(5) + 1
    length_widths = [read_integer(4) + 1 for _ in range(4)]
    start = 0
    while start < value_count:
        is_repeated = read_integer(1)
        stop = start + read_integer(length_widths[read_integer(2)]) + 1
        for run in [(start, stop)] if is_repeated else ((index, index + 1) for index in range(start, stop)):
            if read_integer(value_width):
                yield run
        start = stop
