"""Losses, heads and detectors, registered in `mmdet.registry.MODELS`."""

import mmpu.compat  # noqa: F401  # mmdet.models imports mmcv's ops

# isort: split
from mmpu.models import (
    backbones,
    data_preprocessors,
    dense_heads,
    detectors,
    losses,
    necks,
    pu_plus,
    roi_heads,
    task_modules,
)
from mmpu.models.backbones import *
from mmpu.models.data_preprocessors import *
from mmpu.models.dense_heads import *
from mmpu.models.detectors import *
from mmpu.models.losses import *
from mmpu.models.necks import *
from mmpu.models.pu_plus import *
from mmpu.models.roi_heads import *
from mmpu.models.task_modules import *

__all__: list[str] = []
__all__ += backbones.__all__
__all__ += data_preprocessors.__all__
__all__ += dense_heads.__all__
__all__ += detectors.__all__
__all__ += losses.__all__
__all__ += necks.__all__
__all__ += pu_plus.__all__
__all__ += roi_heads.__all__
__all__ += task_modules.__all__
