"""Estimating the class prior of `PULoss` during training."""

import math
from typing import Any

import numpy as np
from mmdet.registry import HOOKS
from mmengine.dist import all_reduce
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmpu.datasets.wrappers.base import get_table
from mmpu.engine.hooks.holdout_inference import get_holdout_pipeline, run_holdout_inference
from mmpu.engine.utils import add_curve_point, get_model
from mmpu.errors import InputError
from mmpu.estimation.accuracy_check import MIN_ACCURACY, compute_label_accuracy
from mmpu.estimation.pu_plus_state import estimate_from_holdout, select_holdout_images
from mmpu.models.losses.pu_loss import PriorEstimate
from mmpu.ops.class_prior import clip_prior, update_moving_average

_CURVE_POINT_COUNT = 100
_FORMS = ("bounded", "adaptive", "literal")
_ESTIMATION_FRACTION = 0.25  # of the schedule
# Message hub entries are saved in checkpoints, and `RunRecordHook` writes this one to metrics.json.
_MISSING_RATE_KEY = "missing_rate"


@HOOKS.register_module()
class PriorEMAHook(Hook):
    """Estimates the prior as a moving average of the fraction of sampled anchors with objectness of at least 0.5.

    This is Eq. 7 of Yang et al. (2020). Put the hook in `default_hooks`, because a config that sets `custom_hooks`
    replaces the inherited list.

    Args:
        momentum: Of the moving average; gamma in Eq. 7.
        form: `bounded` clips the odds of the prior to between 1 and `max_ratio` times the odds of the labelled
            fraction. `adaptive` lowers that ceiling to `1 / (1 - missing_rate)`, with the rate estimated on a sample
            of the training images after a quarter of the schedule, and taken as 0 until then. `literal` does not
            clip, so the prior can converge to 0 or 1.
        max_ratio: The highest ceiling. 4 corresponds to a missing rate of 0.75.
        share_momentum: Of the moving average of the labelled fraction.

    Raises:
        InputError: An argument is out of range.
    """

    def __init__(
        self, momentum: float = 0.9, form: str = "bounded", max_ratio: float = 4.0, share_momentum: float = 0.99
    ) -> None:
        if form not in _FORMS:
            raise InputError(f"PriorEMAHook: form={form!r} is unknown; expected one of {', '.join(_FORMS)}.")
        for name, value in {"momentum": momentum, "share_momentum": share_momentum}.items():
            if not 0 <= value < 1:
                raise InputError(f"PriorEMAHook: {name}={value!r} is out of range; expected a value in [0, 1).")
        if not 1 <= max_ratio < math.inf:
            raise InputError(f"PriorEMAHook: max_ratio={max_ratio!r} is out of range; expected a finite value >= 1.")
        self.momentum = momentum
        self.form = form
        self.max_ratio = max_ratio
        self.share_momentum = share_momentum
        self._estimates: list[PriorEstimate] = []

    def before_train(self, runner: Runner) -> None:
        """Find the model's prior estimates."""
        if self.form == "adaptive":
            get_holdout_pipeline(runner)  # raises before training if the config has none
        self._estimates = [module for module in runner.model.modules() if isinstance(module, PriorEstimate)]
        for estimate in self._estimates:
            estimate.has_hook = True

    def after_train_iter(self, runner: Runner, *_args: Any, **_kwargs: Any) -> None:
        """Update each estimate from the anchor counts of this iteration."""
        max_ratio = self.max_ratio
        if self.form == "adaptive":
            if runner.iter + 1 == max(round(_ESTIMATION_FRACTION * runner.max_iters), 1):
                _estimate_missing_rate(runner)
            max_ratio = min(max_ratio, 1 / (1 - runner.message_hub.get_info(_MISSING_RATE_KEY, 0)))
        for estimate in self._estimates:
            if estimate.observed is not None:
                self._update_estimate(estimate, max_ratio)
                if runner.iter % max(runner.max_iters // _CURVE_POINT_COUNT, 1) == 0:
                    add_curve_point(runner, "prior", runner.iter + 1, estimate.prior.item())
                    add_curve_point(runner, "labelled share", runner.iter + 1, estimate.labelled_share.item())

    def _update_estimate(self, estimate: PriorEstimate, max_ratio: float) -> None:
        counts, estimate.observed = estimate.observed, None
        assert counts is not None
        # Buffers are not broadcast, so every rank makes the same update from the same sums.
        all_reduce(counts)
        confident, labelled = counts[:2] / counts[2]
        labelled_mean = update_moving_average(estimate.labelled_share, labelled, self.share_momentum, estimate.steps)
        prior = update_moving_average(estimate.prior, confident, self.momentum, estimate.steps)
        if self.form != "literal":
            prior = clip_prior(prior, labelled_mean, max_ratio)
        is_finite = confident.isfinite()
        estimate.prior.copy_(prior.where(is_finite, estimate.prior))
        estimate.labelled_share.copy_(labelled_mean.where(is_finite, estimate.labelled_share))
        estimate.steps += is_finite


def _estimate_missing_rate(runner: Runner) -> None:
    """Store pu-plus's estimate in the message hub. The images are not held out, so the estimate is biased low."""
    model, loader = get_model(runner), runner.train_dataloader
    table = get_table(loader.dataset)
    images = np.flatnonzero(select_holdout_images(table))
    detections = run_holdout_inference(model, loader.dataset, images, get_holdout_pipeline(runner), loader.num_workers)
    if (accuracy := compute_label_accuracy(table, detections)) < MIN_ACCURACY:
        runner.logger.warning(f"PriorEMAHook: accuracy is {accuracy:.2f}, below {MIN_ACCURACY}; using missing_rate=0.")
        return
    missing_rate = estimate_from_holdout(table, detections)[0]
    runner.message_hub.update_info(_MISSING_RATE_KEY, missing_rate)
    runner.logger.info(f"PriorEMAHook: missing_rate={missing_rate:.2f}")
