"""A detector trained from image-level labels and saved proposals."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.models import FastRCNN
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample, SampleList
from mmdet.structures.bbox import bbox2roi
from mmengine.structures import InstanceData
from torch import Tensor

from mmpu.errors import InputError
from mmpu.models.detectors.tuned import TunedDetector


@MODELS.register_module()
class WeakFastRCNN(TunedDetector, FastRCNN):
    """Fast R-CNN that selects its training boxes among its proposals at each step, as YOLO9000 does.

    For each of an image's `image_labels`, the box is the proposal with the highest product of its own score and the
    probability that the model now gives that class. Train it on an `ImageLabelDataset`.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.data_preprocessor.batch_augments:
            raise InputError("WeakFastRCNN takes no batch_augments: they would move the image, not its proposals.")

    @torch.no_grad()
    def add_pseudo_labels(self, features: Sequence[Tensor], samples: SampleList) -> SampleList:
        """Return new samples that contain only the selected proposals, as ground truth."""
        proposals = [sample.proposals for sample in samples]
        logits = self.roi_head._bbox_forward(features, bbox2roi([item.bboxes for item in proposals]))["cls_score"]
        labelled = []
        for sample, candidates, probabilities in zip(
            samples, proposals, logits.softmax(1).split([*map(len, proposals)]), strict=True
        ):
            labels = torch.tensor(sample.image_labels, dtype=torch.long, device=probabilities.device)
            best_indices = (
                (probabilities[:, labels] * candidates.scores[:, None]).argmax(0) if len(candidates) else labels[:0]
            )
            gt_instances = InstanceData(bboxes=candidates.bboxes[best_indices], labels=labels[: len(best_indices)])
            labelled.append(DetDataSample(gt_instances=gt_instances))
        return labelled

    def loss(self, batch_inputs: Tensor, batch_data_samples: SampleList) -> dict:
        """Return the RoI head's losses on the pseudo-labels."""
        if not all("image_labels" in sample and "proposals" in sample for sample in batch_data_samples):
            raise InputError(
                "WeakFastRCNN trains on an ImageLabelDataset, with LoadProposals in its pipeline and 'image_labels' "
                "among PackDetInputs' meta_keys."
            )
        features = self.extract_feat(batch_inputs)
        # Copies, because `StandardRoIHead` renames the field that holds the boxes.
        proposals = [InstanceData(bboxes=sample.proposals.bboxes) for sample in batch_data_samples]
        return self.roi_head.loss(features, proposals, self.add_pseudo_labels(features, batch_data_samples))
