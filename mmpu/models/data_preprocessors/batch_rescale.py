"""Multi-scale training that spends no work on padding."""

import torch
import torch.nn.functional as F
from mmdet.registry import MODELS
from mmdet.structures import SampleList
from torch import Tensor, nn

from mmpu.ops.transfer import copy_to_device


@MODELS.register_module()
class BatchRescale(nn.Module):
    """Resize a whole batch by one random factor; an entry of the data preprocessor's `batch_augments`.

    A factor for each image would pad every image to the largest. Each side is rounded at random to a multiple
    of `size_divisor`, which also varies the aspect ratio a little. Boxes are resized; masks are not.
    """

    def __init__(self, ratio_range: tuple[float, float], size_divisor: int = 32) -> None:
        super().__init__()
        self.ratio_range = ratio_range
        self.size_divisor = size_divisor

    def forward(self, inputs: Tensor, data_samples: SampleList) -> tuple[Tensor, SampleList]:
        """Resize the batch `inputs` (B, C, H, W), and update the shapes and boxes of `data_samples` in place."""
        height, width = (max(sample.img_shape[axis] for sample in data_samples) for axis in (0, 1))
        random_value, *roundings = torch.rand(3).tolist()
        ratio = self.ratio_range[0] + random_value * (self.ratio_range[1] - self.ratio_range[0])
        size = tuple(
            max(int(side * ratio / self.size_divisor + rounding), 1) * self.size_divisor
            for side, rounding in zip((height, width), roundings, strict=True)
        )
        scale_y, scale_x = size[0] / height, size[1] / width
        box_scale = copy_to_device([scale_x, scale_y] * 2, inputs.device, torch.float32)
        for sample in data_samples:
            shape = (round(sample.img_shape[0] * scale_y), round(sample.img_shape[1] * scale_x))
            sample.set_metainfo({"img_shape": shape, "pad_shape": size, "batch_input_shape": size})
            for instances in (sample.gt_instances, sample.ignored_instances):
                instances.bboxes = instances.bboxes * box_scale
        return F.interpolate(inputs[..., :height, :width], size, mode="bilinear"), data_samples
