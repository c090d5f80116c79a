"""Co-mining (Wang et al., AAAI 2021), adapted to Faster R-CNN as a baseline for pu-plus."""

from typing import Any

import torch
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample, SampleList
from mmengine.logging import MessageHub
from mmengine.structures import InstanceData
from torch import Tensor
from torchvision.ops import box_iou
from torchvision.transforms import ColorJitter

from mmpu.models.detectors.tuned import TunedFasterRCNN


@MODELS.register_module()
class CoMiningFasterRCNN(TunedFasterRCNN):
    """Trains on each image and a colour-jittered copy. Each view's confident detections are the other's pseudo-labels.

    The log key `pseudo_labels` is their mean number per view.

    Args:
        score_thr: The minimum score of a pseudo-label. The published 0.6 is for RetinaNet's focal loss scores, which
            are lower than Faster R-CNN's softmax scores.
        iou_thr: A detection with a higher IoU with a ground-truth box of its class is no pseudo-label.
        warm_up: The fraction of the schedule that has no pseudo-labels.
    """

    def __init__(
        self, *args: Any, score_thr: float = 0.6, iou_thr: float = 0.4, warm_up: float = 0.25, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.warm_up = warm_up
        self.score_thr = score_thr
        self.iou_thr = iou_thr
        self.jitter = ColorJitter(brightness=0.4, contrast=0.4, saturation=0.4)

    def loss(self, batch_inputs: Tensor, batch_data_samples: SampleList) -> dict:
        """Return the losses over both views."""
        samples = labelled_samples = [*batch_data_samples, *batch_data_samples]
        features = self.extract_feat(torch.cat([batch_inputs, self._jitter_colours(batch_inputs, batch_data_samples)]))
        with torch.no_grad():
            proposals = self.rpn_head.predict(features, samples, cfg=self.train_cfg.rpn_proposal)
            if self._is_past_warm_up():
                cfg = {**self.test_cfg.rcnn, "score_thr": self.score_thr}
                metas = [sample.metainfo for sample in samples]
                detections = self.roi_head.predict_bbox(features, metas, proposals, cfg)
                other_view = detections[len(batch_inputs) :] + detections[: len(batch_inputs)]
                samples = list(map(self._add_pseudo_labels, samples, other_view, strict=True))
        count = sum(
            len(new.gt_instances) - len(old.gt_instances) for new, old in zip(samples, labelled_samples, strict=True)
        )
        losses = self.rpn_head.loss(features, samples) | self.roi_head.loss(features, proposals, samples)
        return losses | {"pseudo_labels": batch_inputs.new_full((), count / len(samples))}

    def _is_past_warm_up(self) -> bool:
        hub = MessageHub.get_current_instance()
        return hub.get_info("iter", 0) >= self.warm_up * hub.get_info("max_iters", 0)

    def _jitter_colours(self, inputs: Tensor, samples: SampleList) -> Tensor:
        mean, std = self.data_preprocessor.mean, self.data_preprocessor.std
        jittered = inputs.clone()
        for padded_image, sample in zip(jittered, samples, strict=True):
            image = padded_image[:, : sample.img_shape[0], : sample.img_shape[1]]
            image.copy_((self.jitter(((image * std + mean) / 255).clamp(0, 1)) * 255 - mean) / std)
        return jittered

    def _add_pseudo_labels(self, sample: DetDataSample, detections: InstanceData) -> DetDataSample:
        gt_instances, boxes, labels = sample.gt_instances, detections.bboxes, detections.labels
        is_labelled = (box_iou(boxes, gt_instances.bboxes) > self.iou_thr) & (labels[:, None] == gt_instances.labels)
        is_new = ~is_labelled.any(1) & (boxes[:, 2:] > boxes[:, :2]).all(1)
        extended = sample.new()
        extended.gt_instances = InstanceData(
            bboxes=torch.cat([gt_instances.bboxes, boxes[is_new]]),
            labels=torch.cat([gt_instances.labels, labels[is_new]]),
        )
        return extended
