"""Detectors that run on the tuned path."""

from typing import Any, Self

import torch
from mmdet.models import ATSS, BaseDetector, FasterRCNN, RetinaNet
from mmdet.registry import MODELS
from mmdet.structures import SampleList
from mmengine.logging import print_log
from mmengine.optim import OptimWrapper
from mmengine.structures import InstanceData
from torch import Tensor

from mmpu.errors import InputError
from mmpu.models.detectors.tiling import TiledInferenceMixin
from mmpu.models.pu_plus.config import parse_pu_plus_config
from mmpu.models.tuned import atss_head, preprocessor, resnet, retina_head, roi_head, rpn_head  # noqa: F401  # register
from mmpu.models.tuned.layers import clear_prepared_weights
from mmpu.models.tuned.registry import is_optimized, optimize_modules
from mmpu.models.tuned.regression import stack_scale_factors
from mmpu.ops.precision import autocast_to, get_autocast_dtype, has_fast_bf16
from mmpu.structures.meta_keys import MISSING_PROBABILITIES_KEY

_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}


class TunedDetector(TiledInferenceMixin, BaseDetector):
    """The base class of the tuned detectors. It takes the arguments of MMDetection's detector, and these.

    Args:
        tuned: False runs MMDetection's own modules, in fp32.
        precision: The type of convolutions and linear layers: `bf16`, `fp16`, `fp32`, or `auto` for bf16 where the
            hardware has it. Parameters, boxes and losses are always fp32. An enclosing autocast context, such as that
            of `AmpOptimWrapper`, takes precedence.
        pu_plus: True, or the fields of `PUPlusConfig`, to train with pu-plus.
    """

    def __init__(
        self, *args: Any, tuned: bool = True, precision: str = "auto", pu_plus: bool | dict = False, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        if precision not in ("auto", *_DTYPES):
            raise InputError(f"model.precision={precision!r} is invalid; expected one of auto, {', '.join(_DTYPES)}.")
        self.pu_plus = parse_pu_plus_config(pu_plus)
        self.tuned = tuned
        self.precision = precision if tuned else "fp32"
        if tuned:
            optimize_modules(self)
            for parameter in self.parameters():
                if parameter.dim() == 4:
                    parameter.data = parameter.data.contiguous(memory_format=torch.channels_last)
            for name in self.stock_heads():
                head_type = type(getattr(self, name)).__name__
                print_log(f"model.{name} ({head_type}) has no optimised form with these settings.", logger="current")

    def get_compute_dtype(self, device: torch.device) -> torch.dtype:
        """Return the dtype in which convolutions and linear layers run on `device`."""
        default = torch.bfloat16 if self.precision == "auto" and has_fast_bf16(device) else torch.float32
        return get_autocast_dtype(device) or _DTYPES.get(self.precision, default)

    def stock_heads(self) -> list[str]:
        """Return the names of the heads that run MMDetection's own implementation."""
        return [name for name, child in self.named_children() if name.endswith("_head") and not is_optimized(child)]

    def extract_feat(self, batch_inputs: Tensor) -> tuple[Tensor, ...]:
        """Return the feature pyramid. A channels-last `batch_inputs` reaches the backbone as the same object."""
        if not self.tuned:
            return super().extract_feat(batch_inputs)
        dtype = self.get_compute_dtype(batch_inputs.device)
        with autocast_to(dtype, batch_inputs.device):
            features = super().extract_feat(batch_inputs.contiguous(memory_format=torch.channels_last))
        if self.stock_heads():
            # MMDetection's heads create anchors and RoIs in the dtype of the features, which must therefore be fp32.
            return tuple(level.float().contiguous() for level in features)
        return tuple(level.to(dtype) for level in features)

    def forward(self, inputs: Tensor, data_samples: SampleList | None = None, mode: str = "tensor") -> Any:
        """Dispatch on `mode`, after refusing a training setup in which `pu_plus` or `precision` would fail silently."""
        if mode == "loss" and data_samples:
            if self.pu_plus and MISSING_PROBABILITIES_KEY not in data_samples[0]:
                raise InputError(
                    "model.pu_plus is set, but PUPlusHook is not registered, so training would be ordinary. Set "
                    "runner_type='PURunner', or add pu_plus=dict(type='PUPlusHook') to default_hooks."
                )
            if self.precision == "fp16" and get_autocast_dtype(inputs.device) is None:
                raise InputError(
                    "model.precision='fp16' needs loss scaling in training; expected a CUDA device and "
                    "optim_wrapper.type='AmpOptimWrapper'."
                )
        return super().forward(inputs, data_samples, mode)

    def train_step(self, data: dict | tuple | list, optim_wrapper: OptimWrapper) -> dict[str, Tensor]:
        """Run one optimisation step, and return the logged scalars on the host.

        One transfer replaces the synchronisation that the logger and each hook would cause for every scalar.
        """
        scalars = super().train_step(data, optim_wrapper)
        return dict(zip(scalars, torch.stack([value.detach() for value in scalars.values()]).cpu(), strict=True))

    def train(self, mode: bool = True) -> Self:
        """Set the training mode, and drop the cached weights."""
        clear_prepared_weights(self)
        return super().train(mode)


@MODELS.register_module()
class TunedFasterRCNN(TunedDetector, FasterRCNN):
    """`FasterRCNN` on the tuned path. Its predictions also hold the RPN's output, as `rpn_proposals`."""

    def loss(self, batch_inputs: Tensor, batch_data_samples: SampleList) -> dict:
        """Return the losses of both stages."""
        if not (self.with_rpn and is_optimized(self.rpn_head)):
            return super().loss(batch_inputs, batch_data_samples)
        # The optimised RPN reads no class labels, which avoids the base class's deep copy of every sample.
        features = self.extract_feat(batch_inputs)
        proposal_cfg = self.train_cfg.get("rpn_proposal", self.test_cfg.rpn)
        losses, proposals = self.rpn_head.loss_and_predict(features, batch_data_samples, proposal_cfg)
        return losses | self.roi_head.loss(features, proposals, batch_data_samples)

    def predict(self, batch_inputs: Tensor, batch_data_samples: SampleList, rescale: bool = True) -> SampleList:
        """Add `pred_instances` and `rpn_proposals` to each sample, in original image coordinates if `rescale`."""
        if batch_data_samples[0].get("proposals") is not None:
            return super().predict(batch_inputs, batch_data_samples, rescale)
        features = self.extract_feat(batch_inputs)
        proposals = self.rpn_head.predict(features, batch_data_samples, rescale=False)
        scales = stack_scale_factors(batch_data_samples, batch_inputs.device) if rescale else [1] * len(proposals)
        for sample, instances, scale in zip(batch_data_samples, proposals, scales, strict=True):
            sample.rpn_proposals = InstanceData(bboxes=instances.bboxes / scale, scores=instances.scores)
        detections = self.roi_head.predict(features, proposals, batch_data_samples, rescale=rescale)
        return self.add_pred_to_datasample(batch_data_samples, detections)


@MODELS.register_module()
class TunedRetinaNet(TunedDetector, RetinaNet):
    """`RetinaNet` on the tuned path."""


@MODELS.register_module()
class TunedATSS(TunedDetector, ATSS):
    """`ATSS` on the tuned path."""
