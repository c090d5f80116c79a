"""Host-to-device copies that do not synchronise, and padding of per-image tensors into one batch.

On CUDA, `torch.tensor(values, device=device)` and `Tensor.new_tensor` block until the stream is idle.
"""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


def copy_to_device(values: Any, device: torch.device, dtype: torch.dtype | None = None) -> Tensor:
    """Copy a host tensor, array or nested sequence to `device`, asynchronously on CUDA."""
    tensor = torch.as_tensor(values, dtype=dtype)
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def copy_all_to_device(tensors: Sequence[Tensor], device: torch.device) -> list[Tensor]:
    """Copy `tensors` to `device` with one transfer per dtype. The results of a transfer are views of one buffer."""
    results = list(tensors)
    for dtype in dict.fromkeys(tensor.dtype for tensor in tensors):
        indices = [index for index, tensor in enumerate(tensors) if tensor.dtype == dtype and tensor.device != device]
        if indices:
            buffer = copy_to_device(torch.cat([tensors[index].flatten() for index in indices]), device)
            for index, chunk in zip(indices, buffer.split([tensors[index].numel() for index in indices]), strict=True):
                results[index] = chunk.view(tensors[index].shape)
    return results


@functools.lru_cache(maxsize=256)
@torch.inference_mode(False)  # autograd cannot save a tensor that was created in inference mode
def get_constant(values: tuple[float, ...], device: torch.device) -> Tensor:
    """Return `values` as a cached fp32 tensor on `device`. The caller must not modify it."""
    return copy_to_device(values, device, torch.float32)


def stack_padded(tensors: Sequence[Tensor], fill_value: float) -> Tensor:
    """Stack tensors of shape (N_i, ...) into (B, max(N_i, 1), ...), with two kernels for any batch size."""
    length = max(1, *map(len, tensors))
    padding = tensors[0].new_full((length, *tensors[0].shape[1:]), fill_value)
    chunks = [chunk for tensor in tensors for chunk in (tensor, padding[len(tensor) :])]
    return torch.cat(chunks).view(len(tensors), *padding.shape)
