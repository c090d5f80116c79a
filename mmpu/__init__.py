"""Object detection from incomplete labels. Import this package before `mmdet.apis`; it loads no heavy dependency."""

import importlib
import sys
from typing import Any

from mmpu.version import __version__

__all__ = ["__version__"]


class _CompatImportHook:
    """A meta path finder that finds no module. It applies mmpu's patches just before `mmcv.ops` is first imported."""

    def find_spec(self, name: str, *_: Any) -> None:
        if name == "mmcv.ops":
            importlib.import_module("mmpu.compat")
            importlib.import_module("mmpu.inference.det_inferencer_patch").install()


sys.meta_path.insert(0, _CompatImportHook())
