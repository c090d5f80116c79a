"""Conversion of MMDetection's per-image ground truth to padded tensors."""

from collections.abc import Sequence

from mmdet.structures import SampleList
from mmdet.structures.bbox import get_box_tensor
from mmengine.structures import InstanceData

from mmpu.ops.matcher import PaddedTargets


def pad_instances(
    gt_instances: Sequence[InstanceData], ignored_instances: Sequence[InstanceData | None] | None = None
) -> PaddedTargets:
    """Pad the `gt_instances` and the optional `ignored_instances` of each image."""
    boxes = [get_box_tensor(instances.bboxes) for instances in gt_instances]
    regions = [
        get_box_tensor(instances.bboxes) if instances else boxes[0][:0]
        for instances in ignored_instances or [None] * len(boxes)
    ]
    return PaddedTargets.from_lists(boxes, [instances.labels for instances in gt_instances], regions)


def pad_targets(samples: SampleList) -> PaddedTargets:
    """Pad the ground truth of the data `samples`."""
    ignored_instances = [sample.get("ignored_instances") for sample in samples]
    return pad_instances([sample.gt_instances for sample in samples], ignored_instances)
