"""ResNet with each convolution, its BatchNorm, the residual sum and the ReLU as one operation."""

from typing import Any

from mmdet.models.backbones.resnet import BasicBlock, Bottleneck, ResNet
from torch import Tensor

from mmpu.models.tuned.layers import apply_conv_layer, get_compute_dtype, is_standard_conv
from mmpu.models.tuned.registry import register_optimized_module


def supports_block(block: BasicBlock | Bottleneck) -> bool:
    """Return whether `block` has only standard convolutions, and no plugins or activation checkpointing."""
    shortcut = block.downsample
    return (
        (shortcut is None or (len(shortcut) == 2 and is_standard_conv(shortcut[0])))
        and is_standard_conv(block.conv1)
        and is_standard_conv(block.conv2)
        and not (block.with_cp or getattr(block, "with_plugins", False))
    )


def _apply_shortcut(x: Tensor, downsample: Any) -> Tensor:
    return x if downsample is None else apply_conv_layer(x, downsample[0], downsample[1])


@register_optimized_module(BasicBlock, supports_block)
class TunedBasicBlock(BasicBlock):
    """The optimised `BasicBlock`."""

    def forward(self, x: Tensor) -> Tensor:
        """Return the output of the block in the autocast dtype."""
        x = x.to(get_compute_dtype(x))
        y = apply_conv_layer(x, self.conv1, self.norm1, relu=True)
        return apply_conv_layer(y, self.conv2, self.norm2, _apply_shortcut(x, self.downsample), relu=True)


@register_optimized_module(Bottleneck, supports_block)
class TunedBottleneck(Bottleneck):
    """The optimised `Bottleneck`."""

    def forward(self, x: Tensor) -> Tensor:
        """Return the output of the block in the autocast dtype."""
        x = x.to(get_compute_dtype(x))
        reduced = apply_conv_layer(x, self.conv1, self.norm1, relu=True)
        return self.forward_from_conv2(reduced, _apply_shortcut(x, self.downsample))

    def forward_from_conv2(self, reduced: Tensor, shortcut: Tensor) -> Tensor:
        """Return the output of the block, given the activated output of `conv1` and the `shortcut` branch."""
        y = apply_conv_layer(reduced, self.conv2, self.norm2, relu=True)
        return apply_conv_layer(y, self.conv3, self.norm3, shortcut, relu=True)


@register_optimized_module(ResNet, lambda resnet: not resnet.deep_stem and is_standard_conv(resnet.conv1))
class TunedResNet(ResNet):
    """The optimised `ResNet`."""

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        """Return the outputs of the stages in `out_indices`."""
        x = self.maxpool(apply_conv_layer(x.to(get_compute_dtype(x)), self.conv1, self.norm1, relu=True))
        stages = []
        for name in self.res_layers:
            x = getattr(self, name)(x)
            stages.append(x)
        return tuple(stage for index, stage in enumerate(stages) if index in self.out_indices)
