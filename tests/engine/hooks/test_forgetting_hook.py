import torch
from mmengine.structures import InstanceData

from mmpu.engine.hooks.forgetting_hook import compute_detected_mask


def test_an_object_compute_detected_mask_only_by_its_own_class_at_enough_overlap():
    detections = InstanceData(bboxes=torch.tensor([[0.0, 0, 10, 10]]), labels=torch.tensor([1]))
    objects = [([0, 0, 10, 20], 1, 0), ([0, 0, 10, 21], 1, 0), ([0, 0, 10, 10], 0, 0), ([0, 0, 10, 10], 1, 1)]
    instances = [dict(zip(("bbox", "bbox_label", "ignore_flag"), item, strict=True)) for item in objects]
    assert compute_detected_mask(instances, detections, 0.5).tolist() == [True, False, False]
    assert compute_detected_mask([], detections, 0.5).tolist() == []
