"""The runner, its training loop and its hooks, registered with MMDetection."""

import mmpu.compat  # noqa: F401  # mmdet.models imports mmcv's ops

# isort: split
from mmpu.engine import hooks
from mmpu.engine.batch_sampler import StepBatchSampler
from mmpu.engine.hooks import *
from mmpu.engine.loop import StepTrainLoop
from mmpu.engine.runner import PURunner

__all__ = ["PURunner", "StepBatchSampler", "StepTrainLoop"]
__all__ += hooks.__all__
