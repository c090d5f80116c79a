"""Average precision on images that were not labelled for every class."""

from collections.abc import Mapping, Sequence
from typing import Any

from mmdet.registry import METRICS

from mmpu.annotations.coverage import UNLABELLED
from mmpu.evaluation.coco_ap import CocoAPMetric


@METRICS.register_module()
class CoveredAPMetric(CocoAPMetric):
    """`CocoAPMetric` that, as in LVIS, skips an unmatched detection in an image that is unlabelled for its class.

    It reads the meta key `coverage`, and scores a sample without that key as `CocoAPMetric` does.
    """

    def process(self, data_batch: Any, data_samples: Sequence[Mapping[str, Any]]) -> None:
        """Store each image's boxes, with a full-image crowd box for each unlabelled class."""
        super().process(data_batch, [_add_crowd_boxes(sample) for sample in data_samples])


def _add_crowd_boxes(sample: Mapping[str, Any]) -> Mapping[str, Any]:
    if "coverage" not in sample:
        return sample
    height, width = sample["ori_shape"]
    crowds = [
        {"bbox": [0, 0, width, height], "bbox_label": label, "ignore_flag": 1, "iscrowd": 1}
        for label in sample["pred_instances"]["labels"].unique().tolist()
        if sample["coverage"][label] == UNLABELLED
    ]
    return {**sample, "instances": [*sample["instances"], *crowds]}
