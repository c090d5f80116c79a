"""Reading the ground truth and the detections of one image from its data sample."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from mmpu.errors import InputError
from mmpu.scoring import Detections, GroundTruth
from mmpu.structures.boxes import compute_areas


def read_ground_truth(sample: Mapping[str, Any]) -> GroundTruth:
    """Read the meta key `instances`, which unlike `gt_instances` is never resized by the pipeline.

    Raises:
        InputError: If `sample` lacks that key.
    """
    if "instances" not in sample:
        raise InputError(
            "The metric reads the ground truth from the meta key `instances`, which this data sample lacks. "
            "Add 'instances' to the meta_keys of PackDetInputs in the validation and test pipelines, and "
            "check that the dataset has annotations."
        )
    instances = sample["instances"]
    boxes = np.array([instance["bbox"] for instance in instances], dtype=np.float64).reshape(-1, 4)
    ignored = [instance.get("ignore_flag", False) for instance in instances]
    return GroundTruth(
        images=np.zeros(len(instances)),
        boxes=boxes,
        labels=[instance["bbox_label"] for instance in instances],
        ignored=ignored,
        # MMDetection's CocoDataset reports a crowd only as ignore_flag.
        crowd=[instance.get("iscrowd", flag) for instance, flag in zip(instances, ignored, strict=True)],
        areas=[instance.get("area", area) for instance, area in zip(instances, compute_areas(boxes), strict=True)],
    )


def read_detections(sample: Mapping[str, Any], source: str, needs_labels: bool) -> Detections:
    """Read the boxes in the field `source` of `sample`. Without `needs_labels`, absent labels are 0.

    Raises:
        InputError: If the field, or a required column of it, is absent.
    """
    if source not in sample:
        raise InputError(
            f"The metric's source is `{source}`; expected a field of the model's data samples: "
            f"{', '.join(sorted(sample))}."
        )

    def read_column(name: str) -> np.ndarray:
        if name not in sample[source]:
            raise InputError(f"The metric needs `{source}.{name}`, which the model did not supply.")
        values = sample[source][name]
        values = getattr(values, "tensor", values)  # MMDetection's box types wrap a tensor
        # NumPy has no bfloat16.
        return values.detach().cpu().double().numpy() if isinstance(values, torch.Tensor) else values

    scores = read_column("scores")
    zeros = np.zeros(len(scores))
    # Class-agnostic recall also reads any labels, because COCO's protocol ranks equal scores by class.
    labels = read_column("labels") if needs_labels or "labels" in sample[source] else zeros
    return Detections(zeros, read_column("bboxes"), labels, scores)
