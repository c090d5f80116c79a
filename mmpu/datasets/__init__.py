"""Datasets and transforms. Importing this package registers them with MMDetection."""

import mmpu.compat  # noqa: F401  # mmdet.datasets imports mmcv's ops

# isort: split
from mmpu.datasets import transforms, wrappers
from mmpu.datasets.any_format import AnyFormatDataset
from mmpu.datasets.base import TableDataset
from mmpu.datasets.file_datasets import CocoTableDataset, VOCTableDataset
from mmpu.datasets.open_images import OpenImagesTableDataset
from mmpu.datasets.published import DeepLesionTableDataset, VisualGenomeTableDataset
from mmpu.datasets.synthetic import GeneratedScenesDataset
from mmpu.datasets.transforms import *
from mmpu.datasets.wrappers import *

__all__ = [
    "AnyFormatDataset",
    "CocoTableDataset",
    "DeepLesionTableDataset",
    "GeneratedScenesDataset",
    "OpenImagesTableDataset",
    "TableDataset",
    "VOCTableDataset",
    "VisualGenomeTableDataset",
]
__all__ += transforms.__all__
__all__ += wrappers.__all__
