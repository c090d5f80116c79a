"""Hooks."""

from mmpu.engine.hooks.checkpoint_metadata_hook import CheckpointMetadataHook
from mmpu.engine.hooks.finite_loss_hook import FiniteLossHook
from mmpu.engine.hooks.forgetting_hook import ForgettingHook
from mmpu.engine.hooks.image_check_hook import ImageCheckHook
from mmpu.engine.hooks.label_visualization_hook import LabelPictureHook
from mmpu.engine.hooks.prior_ema_hook import PriorEMAHook
from mmpu.engine.hooks.pu_plus_hook import PUPlusHook
from mmpu.engine.hooks.run_record_hook import RunRecordHook
from mmpu.engine.hooks.run_split_hook import RunSplitHook
from mmpu.engine.hooks.token_cache_hook import TokenCacheHook
from mmpu.engine.hooks.trained_classes_hook import TrainedClassesHook

__all__ = [
    "CheckpointMetadataHook",
    "FiniteLossHook",
    "ForgettingHook",
    "ImageCheckHook",
    "LabelPictureHook",
    "PUPlusHook",
    "PriorEMAHook",
    "RunRecordHook",
    "RunSplitHook",
    "TokenCacheHook",
    "TrainedClassesHook",
]
