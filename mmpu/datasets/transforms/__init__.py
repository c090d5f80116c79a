"""Pipeline transforms."""

from mmpu.datasets.transforms.ct_slices import LoadCTSlices
from mmpu.datasets.transforms.loading import LoadImage
from mmpu.datasets.transforms.tiling import RandomTile

__all__ = ["LoadCTSlices", "LoadImage", "RandomTile"]
