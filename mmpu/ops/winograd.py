"""A 3x3 convolution of stride 1 and padding 1 in up to a quarter of the multiplications (Lavin and Gray, 2016).

The output is cut into square tiles. A tile's input and each kernel are evaluated as polynomials at a few points, where
convolving is multiplying, so that the sum over channels is one matrix product per point. Tensors are (N, C, H, W), and
channels-last in memory.
"""

import functools
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

_POINTS = (0.0, 1.0, -1.0, 2.0, -0.5)  # and infinity; reciprocal pairs round less than the usual 2 and -2
_TILES_PER_CHUNK = 256  # for each thread, so that the work stays in the cache


class _Transforms(NamedTuple):
    """Matrices from flattened squares to the points, a row for each point."""

    inputs: Tensor
    kernels: Tensor
    outputs: Tensor


@functools.cache
def _get_transforms(tile_size: int, dtype: torch.dtype) -> _Transforms:
    def compute_powers(count: int) -> Tensor:
        finite = torch.tensor(_POINTS[: tile_size + 1], dtype=torch.float64).view(-1, 1) ** torch.arange(count)
        return torch.cat([finite, torch.eye(count)[-1:]])

    along_one_axis = (
        compute_powers(tile_size + 2).inverse().T.contiguous(),
        compute_powers(3),
        compute_powers(tile_size),
    )
    return _Transforms(*(torch.kron(matrix, matrix).to(dtype) for matrix in along_one_axis))


def count_tiles(x: Tensor, tile_size: int) -> int:
    """Return the number of output tiles of `tile_size` in the batch `x`."""
    return len(x) * -(-x.size(2) // tile_size) * -(-x.size(3) // tile_size)


def _unfold_tiles(x: Tensor, tile_size: int, border: int) -> Tensor:
    """Return the tiles (N, rows, columns, C, S, S), with S = `tile_size + 2 * border` and zeros outside the image."""
    padding = (0, 0, border, border + -x.size(3) % tile_size, border, border + -x.size(2) % tile_size)
    x = F.pad(x.permute(0, 2, 3, 1), padding) if any(padding) else x.permute(0, 2, 3, 1)
    return x.unfold(1, tile_size + 2 * border, tile_size).unfold(2, tile_size + 2 * border, tile_size)


def _iter_chunks(tiles: Tensor) -> Iterator[tuple[slice, slice]]:
    """Yield (image slice, row slice) pairs that select several whole images, or some rows of one."""
    images, rows, columns = tiles.shape[:3]
    chunk_rows = -(-_TILES_PER_CHUNK * torch.get_num_threads() // columns)
    chunk_images = -(-chunk_rows // rows)
    for image, row in product(range(0, images, chunk_images), range(0, rows, chunk_rows)):
        yield slice(image, image + chunk_images), slice(row, row + chunk_rows)


def _transform_to_points(tiles: Tensor, transform: Tensor) -> Tensor:
    """Return the values of `tiles` at the interpolation points, shape (points, tiles, C)."""
    by_position = tiles.permute(4, 5, 0, 1, 2, 3).reshape(transform.size(1), -1)
    return (transform @ by_position).view(len(transform), -1, tiles.size(3))


def _transform_from_points(values: Tensor, transform: Tensor, reference: Tensor) -> Tensor:
    """Apply the transpose of `_transform_to_points`, and return tiles of the shape of `reference`."""
    by_position = transform.T @ values.flatten(1)
    return by_position.view(reference.shape[4:] + reference.shape[:4]).permute(2, 3, 4, 5, 0, 1)


def _transform_kernels(weight: Tensor, transform: Tensor) -> Tensor:
    """Return the kernels at the interpolation points, shape (points, output channels, input channels)."""
    return (transform @ weight.permute(2, 3, 0, 1).reshape(9, -1)).unflatten(1, weight.shape[:2])


@torch.autocast("cpu", enabled=False)
def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, tile_size: int) -> Tensor:
    """Return the convolution of `x`, computed in tiles of `tile_size` 2 or 4."""
    transforms, inputs = _get_transforms(tile_size, x.dtype), _unfold_tiles(x, tile_size, 1)
    kernels = _transform_kernels(weight, transforms.kernels).mT
    shape = (len(x), len(weight), inputs.size(1) * tile_size, inputs.size(2) * tile_size)
    y = torch.empty(shape, dtype=x.dtype, memory_format=torch.channels_last)
    outputs, shift = _unfold_tiles(y, tile_size, 0), 0 if bias is None else bias[:, None, None]
    for chunk in _iter_chunks(inputs):
        products = _transform_to_points(inputs[chunk], transforms.inputs) @ kernels
        torch.add(_transform_from_points(products, transforms.outputs, outputs[chunk]), shift, out=outputs[chunk])
    return y if y.shape[2:] == x.shape[2:] else y[..., : x.size(2), : x.size(3)].clone()


def _add_overlapping(target: Tensor, tiles: Tensor, tile_size: int) -> None:
    """Add `tiles` to `target` one quadrant at a time, because neighbouring tiles of `target` share memory."""
    for rows, columns in product((slice(tile_size), slice(tile_size, None)), repeat=2):
        target[..., rows, columns] += tiles[..., rows, columns]


@torch.autocast("cpu", enabled=False)
def compute_gradients(grad: Tensor, x: Tensor, weight: Tensor, tile_size: int) -> tuple[Tensor, Tensor]:
    """Return the gradients of `x` and `weight`. The transforms are recomputed: saving them would triple the memory."""
    transforms, inputs, outputs = (
        _get_transforms(tile_size, x.dtype),
        _unfold_tiles(x, tile_size, 1),
        _unfold_tiles(grad, tile_size, 0),
    )
    kernels = _transform_kernels(weight, transforms.kernels)
    grad_kernels = torch.empty_like(kernels)
    padded = x.new_zeros(len(x), inputs.size(1) * tile_size + 2, inputs.size(2) * tile_size + 2, x.size(1))
    grad_inputs = padded.unfold(1, tile_size + 2, tile_size).unfold(2, tile_size + 2, tile_size)
    for index, chunk in enumerate(_iter_chunks(inputs)):
        grad_products = _transform_to_points(outputs[chunk], transforms.outputs)
        grad_kernels.baddbmm_(
            grad_products.mT, _transform_to_points(inputs[chunk], transforms.inputs), beta=min(index, 1)
        )
        _add_overlapping(
            grad_inputs[chunk],
            _transform_from_points(grad_products @ kernels, transforms.inputs, inputs[chunk]),
            tile_size,
        )
    grad_x = padded[:, 1 : x.size(2) + 1, 1 : x.size(3) + 1].permute(0, 3, 1, 2)
    grad_weight = (transforms.kernels.T @ grad_kernels.flatten(1)).view(3, 3, *weight.shape[:2]).permute(2, 3, 0, 1)
    return grad_x.contiguous(memory_format=torch.channels_last), grad_weight.contiguous(
        memory_format=torch.channels_last
    )
