"""A simulated accelerator, so that the GPU code path is tested on a CPU.

A tensor on it reports the `meta` device and holds CPU data. As on CUDA, an operation that mixes devices raises.
"""

from collections import Counter
from contextlib import contextmanager
from typing import Union

import pytest
import torch
from mmengine.structures import instance_data
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

SIMULATED_DEVICE = torch.device("meta")
_SYNCHRONISING_OPS = {"_local_scalar_dense", "nonzero", "masked_select", "bincount", "nms", "_unique2", "equal"}
_INDEXING_OPS = {"index", "index_put", "index_put_", "_index_put_impl_"}
_OPS_WITHOUT_KERNEL = {"empty", "empty_like", "new_empty", "_unsafe_view", "empty_strided"}


class DeviceTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, host):
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, host.shape, host.stride(), host.storage_offset(), dtype=host.dtype, device=SIMULATED_DEVICE
        )
        tensor.host = host
        return tensor

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        raise RuntimeError(f"{func} was called outside simulate_device()")

    def tolist(self):
        return self.cpu().tolist()

    def __repr__(self):
        return f"DeviceTensor({self.host})"


def _get_host(value):
    return value.host if isinstance(value, DeviceTensor) else value


class _Dispatcher(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.synchronisations, self.kernels, self.uploads = Counter(), Counter(), Counter()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, func.overloadpacket.__name__
        tensors = [value for value in tree_leaves((args, kwargs)) if isinstance(value, torch.Tensor)]
        reads_device = any(isinstance(tensor, DeviceTensor) for tensor in tensors)
        writes_device = reads_device if kwargs.get("device") is None else kwargs["device"] == SIMULATED_DEVICE
        if not (reads_device or writes_device):
            return func(*args, **kwargs)
        host_tensors = [tensor for tensor in tensors if not isinstance(tensor, DeviceTensor) and tensor.dim()]
        if host_tensors and name in ("_to_copy", "copy_"):
            self.uploads[name] += 1
        elif host_tensors and name in _INDEXING_OPS and isinstance(args[0], DeviceTensor):
            self.synchronisations["host index"] += 1
        elif host_tensors:
            raise RuntimeError(f"{func} expected all tensors to be on the same device")
        has_mask = name in _INDEXING_OPS and any(index is not None and index.dtype == torch.bool for index in args[1])
        if name in _SYNCHRONISING_OPS or has_mask or not writes_device:
            self.synchronisations[name] += 1
        elif not func.is_view and name not in _OPS_WITHOUT_KERNEL:
            self.kernels[name] += 1
        host_kwargs = tree_map(_get_host, kwargs) | ({"device": "cpu"} if "device" in kwargs else {})
        result = func(*tree_map(_get_host, args), **host_kwargs)
        if not writes_device:
            return result
        originals = {id(_get_host(tensor)): tensor for tensor in tensors} if func._schema.is_mutable else {}

        def wrap_result(value):
            if not isinstance(value, torch.Tensor):
                return value
            return originals[id(value)] if id(value) in originals else DeviceTensor(value)

        return tree_map(wrap_result, result)


class _Constructors(TorchFunctionMode):
    """`torch.tensor` and its relatives bypass the dispatcher for the meta device. On CUDA they synchronise."""

    def __init__(self, dispatcher):
        super().__init__()
        self.dispatcher = dispatcher

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if func is torch.Tensor.new_tensor and isinstance(args[0], DeviceTensor):
            func, args, kwargs = torch.tensor, args[1:], {"dtype": args[0].dtype, "device": SIMULATED_DEVICE, **kwargs}
        if func in (torch.tensor, torch.as_tensor) and kwargs.get("device") == SIMULATED_DEVICE:
            self.dispatcher.synchronisations["blocking upload"] += 1
            return func(*args, **kwargs | {"device": "cpu"}).to(SIMULATED_DEVICE)
        return func(*args, **kwargs)


@contextmanager
def simulate_device():
    """Yield an object with the counters `synchronisations`, `kernels` and `uploads`. Autocast is not simulated."""
    autocast, dispatcher = torch.autocast, _Dispatcher()
    with pytest.MonkeyPatch.context() as patch, dispatcher, _Constructors(dispatcher):
        patch.setattr(torch, "is_autocast_enabled", lambda *_: False)
        patch.setattr(torch, "autocast", lambda *_, **__: autocast("cpu", enabled=False))
        patch.setattr(instance_data, "IndexType", Union[instance_data.IndexType, DeviceTensor])  # noqa: UP007
        yield dispatcher
