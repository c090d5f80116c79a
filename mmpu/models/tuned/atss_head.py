"""ATSS's head in the precision of its features. Its assignment and losses are MMDetection's."""

from mmdet.models import ATSSHead
from torch import Tensor, nn

from mmpu.models.tuned.registry import register_optimized_module
from mmpu.ops.precision import autocast_to


@register_optimized_module(ATSSHead, lambda head: head.use_sigmoid_cls)
class TunedATSSHead(ATSSHead):
    """The optimised `ATSSHead`."""

    def forward_single(self, x: Tensor, scale: nn.Module) -> tuple[Tensor, ...]:
        """Return the fp32 logit, delta and centreness maps of one level."""
        with autocast_to(x.dtype, x.device):
            return tuple(output.float() for output in super().forward_single(x, scale))
