"""Selection of the floating-point type in which a device computes."""

import functools

import torch


@functools.cache
def has_fast_bf16(device: torch.device) -> bool:
    """Return whether `device` multiplies bf16 natively. Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


def has_fast_fp16(device: torch.device) -> bool:
    """Return whether `device` is a GPU with fp16 tensor cores."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 7


def get_autocast_dtype(device: torch.device) -> torch.dtype | None:
    """Return the dtype of the enclosing autocast context for `device`, or None outside one."""
    return torch.get_autocast_dtype(device.type) if torch.is_autocast_enabled(device.type) else None


def autocast_to(dtype: torch.dtype, device: torch.device) -> torch.autocast:
    """Return a context that autocasts to `dtype` on `device`. For fp32 it disables autocast."""
    is_enabled = dtype in (torch.bfloat16, torch.float16)
    return torch.autocast(device.type, dtype if is_enabled else None, enabled=is_enabled)
