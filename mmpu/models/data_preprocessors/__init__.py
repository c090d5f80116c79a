"""Data preprocessors."""

from mmpu.models.data_preprocessors.batch_rescale import BatchRescale
from mmpu.models.data_preprocessors.source_images import SourceImagePreprocessor

__all__ = ["BatchRescale", "SourceImagePreprocessor"]
