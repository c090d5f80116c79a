"""Datasets that transform the annotation table of another dataset."""

from mmpu.datasets.wrappers.class_subsets import (
    ClassSplitDataset,
    HierarchyDataset,
    LeafClassDataset,
    PrototypeSubsetDataset,
)
from mmpu.datasets.wrappers.missing_labels import MissingLabelDataset
from mmpu.datasets.wrappers.proposals import ImageLabelDataset, ProposalDataset

__all__ = [
    "ClassSplitDataset",
    "HierarchyDataset",
    "ImageLabelDataset",
    "LeafClassDataset",
    "MissingLabelDataset",
    "ProposalDataset",
    "PrototypeSubsetDataset",
]
