"""Makes MMEngine open MMDetection's checkpoints with `weights_only=True`, from every source.

MMEngine leaves `weights_only` off for URLs, and so for `torchvision://` and `open-mmlab://`. Its own checkpoints hold
`HistoryBuffer`s, which pickle NumPy arrays and, through `getattr`, their own methods; mmpu's hold neither.

Only names inside `mmengine.runner.checkpoint` are replaced, never `torch.load`, and the replacements defer to the
originals while another OpenMMLab library is the default scope.
Can go when MMEngine saves built-in types and loads nothing else.
"""

import functools
import struct
import threading
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from pickle import UnpicklingError
from typing import Any
from urllib.error import URLError
from urllib.parse import urlparse

import torch
from mmengine.logging import HistoryBuffer
from mmengine.registry import DefaultScope
from mmengine.runner import CheckpointLoader
from mmengine.runner import checkpoint as checkpoint_module
from safetensors import SafetensorError
from safetensors.torch import load_file

from mmpu.compat.legacy_checkpoints import convert_to_zip
from mmpu.errors import InputError
from mmpu.utils.numpy_pickle import SAFE_NUMPY_GLOBALS

_HISTORY_STATISTICS = ("min", "max", "current", "mean")
_LOAD_ERRORS = (UnpicklingError, RuntimeError, EOFError, OSError, LookupError, ValueError, TypeError, struct.error)

_restricted_scopes = {"mmdet", "mmengine"}
# torch has one allowlist per process, so one thread's exit from `safe_globals` would break another's load.
_allowlist_lock = threading.Lock()


def _get_history_statistic(owner: Any, name: str) -> Any:
    if owner is not HistoryBuffer or name not in _HISTORY_STATISTICS:
        raise UnpicklingError(f"it asks for the attribute {name!r} of {owner!r}")
    return getattr(HistoryBuffer, name)


_SAFE_GLOBALS: list[Any] = [
    HistoryBuffer,
    bytes,  # the content of an empty array
    (_get_history_statistic, "builtins.getattr"),
    *((replacement, name) for name, replacement in SAFE_NUMPY_GLOBALS.items()),
]


def _load_weights_only(source: Any, map_location: Any = None) -> Any:
    """Load a path or a binary stream without running code from it."""
    try:
        if str(source).endswith(".safetensors"):
            return {"state_dict": load_file(source)}
        with _allowlist_lock:
            # Entries that the host program has added itself must outlive this call.
            existing = torch.serialization.get_safe_globals()
            with torch.serialization.safe_globals([entry for entry in _SAFE_GLOBALS if entry not in existing]):
                return torch.load(convert_to_zip(source), map_location=map_location, weights_only=True)
    except (*_LOAD_ERRORS, SafetensorError) as error:
        # torch's message begins by advising to turn `weights_only` off.
        cause = str(error).partition("WeightsUnpickler error:")[2] or str(error)
        raise InputError(
            f"{source} is damaged, or holds more than weights and plain data: {cause.strip().split('. ')[0]}"
        ) from error


def load_from_file(filename: str, map_location: Any = None) -> Any:
    """Load a `.pth` or `.safetensors` file without running code from it.

    Raises:
        InputError: If the file is missing or damaged, or holds objects other than tensors and built-in types.
    """
    path = Path(filename).expanduser()
    if not path.is_file():
        raise InputError(f"There is no checkpoint {filename}.")
    return _load_weights_only(path, map_location)


def _load_from_url(url: str, model_dir: str | None = None, map_location: Any = None, progress: bool = True) -> Any:
    """Download to the cache path that `torch.hub.load_state_dict_from_url` uses, and load from there."""
    path = Path(model_dir or Path(torch.hub.get_dir(), "checkpoints"), PurePosixPath(urlparse(url).path).name)
    if not path.is_file():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            torch.hub.download_url_to_file(url, str(path), progress=progress)
        except URLError as error:
            raise InputError(f"Cannot download {url}; to work offline, pass a local file. {error}") from error
    return _load_weights_only(path, map_location)


def restrict_scope(scope_name: str) -> None:
    """Also load checkpoints with `weights_only=True` while `scope_name` is MMEngine's default scope."""
    _restricted_scopes.add(scope_name)


def _dispatch_by_scope(restricted: Callable[..., Any], original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def load(*args: Any, **kwargs: Any) -> Any:
        scope = DefaultScope.get_current_instance()
        return (restricted if scope is None or scope.scope_name in _restricted_scopes else original)(*args, **kwargs)

    return load


class _TorchProxy:
    """The `torch` module with another `load`, for the loaders of `open-mmlab://`, `s3://` and `pavi://`."""

    load = staticmethod(_dispatch_by_scope(_load_weights_only, lambda *args, **kwargs: torch.load(*args, **kwargs)))

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)


def install() -> None:
    """Apply the patch."""
    load_local = _dispatch_by_scope(load_from_file, checkpoint_module.load_from_local)
    CheckpointLoader.register_scheme("", load_local, force=True)
    load_url = _dispatch_by_scope(_load_from_url, checkpoint_module.load_url)
    vars(checkpoint_module).update(load_url=load_url, torch=_TorchProxy())
