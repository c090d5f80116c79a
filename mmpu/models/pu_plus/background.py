"""The pu-plus objective: how a head treats candidates that match no ground-truth box.

A candidate is an anchor, a point, a proposal or a query. B is the batch size, N the candidate count and C the class
count. The optimised heads and the adapters over MMDetection's heads all call `BackgroundModel`.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from mmengine.structures import BaseDataElement
from torch import Tensor

from mmpu.ops.pu_risk import compute_background_posterior, compute_observed_logits, discount_background, scale_gradient
from mmpu.ops.transfer import copy_to_device
from mmpu.structures.meta_keys import MISSING_PROBABILITIES_KEY

_MAX_IGNORED_FRACTION = 0.5
_NEIGHBOUR_IOU = 0.2


class Candidates(NamedTuple):
    """What the objective needs to know about each row of logits. The fields broadcast to one shape.

    Attributes:
        image_indices: The index of the candidate's image in the batch.
        is_background: Whether the head's assigner labelled the candidate as background.
        max_ious: The candidate's largest IoU with a ground-truth box.
    """

    image_indices: Tensor
    is_background: Tensor
    max_ious: Tensor


class BackgroundModel:
    """The missing probabilities of one batch, and the changes that they make to a classification loss.

    Args:
        missing_probabilities: Shape (B, C), on the host.
        device: The device of the logits.
    """

    def __init__(self, missing_probabilities: np.ndarray, device: torch.device) -> None:
        is_unlabelled = missing_probabilities == 1
        self.has_missing_labels = bool(missing_probabilities.any())
        self.has_unlabelled_classes = bool(is_unlabelled.any())
        self._has_unlabelled_images = bool(is_unlabelled.all(1).any())
        self._probabilities = copy_to_device(missing_probabilities, device, torch.float32)

    @classmethod
    def from_metas(cls, metas: Sequence[Mapping | BaseDataElement], device: torch.device) -> Self | None:
        """Build the model from data samples or their meta dictionaries. Return None if pu-plus is off."""
        if MISSING_PROBABILITIES_KEY not in metas[0]:
            return None
        return cls(np.stack([np.asarray(meta.get(MISSING_PROBABILITIES_KEY)) for meta in metas]), device)

    def compute_excluded_mask(self, ignored_fractions: Tensor | None) -> Tensor | None:
        """Return the mask of candidates that must not be trained as background, or None if there are none.

        These lie mostly in an ignore region, or in an image that is labelled for no class.

        Args:
            ignored_fractions: The result (B, N) of `PaddedTargets.compute_ignored_fractions`.

        Returns:
            A mask that broadcasts to (B, N).
        """
        is_excluded = None if ignored_fractions is None else ignored_fractions > _MAX_IGNORED_FRACTION
        if not self._has_unlabelled_images:
            return is_excluded
        is_unlabelled = self._probabilities.amin(1, keepdim=True) == 1
        return is_unlabelled if is_excluded is None else is_excluded | is_unlabelled

    def _compute_unlabelled_mask(self, probabilities: Tensor, candidates: Candidates) -> Tensor:
        """Return where a background candidate may be an unlabelled object of a class.

        A candidate with IoU >= 0.2 to a ground-truth box is a poorly localised detection of that object. It can only be
        an object of a class for which the image was not labelled.
        """
        mask = (candidates.max_ious < _NEIGHBOUR_IOU)[..., None]
        if self.has_unlabelled_classes:
            mask = mask | (probabilities == 1)
        return mask & candidates.is_background[..., None]

    def adjust_softmax_logits(self, logits: Tensor, candidates: Candidates) -> Tensor:
        """Return the logits (..., C + 1) of the observed label, background last."""
        if not self.has_missing_labels:
            return logits
        probabilities = self._probabilities[candidates.image_indices]
        return compute_observed_logits(logits, probabilities * self._compute_unlabelled_mask(probabilities, candidates))

    def adjust_sigmoid_logits(
        self, logits: Tensor, candidates: Candidates, alpha: float, gamma: float, class_weights: Tensor | None = None
    ) -> Tensor:
        """Return `logits` (..., C) with the gradient of their background loss discounted.

        Args:
            logits: One sigmoid logit per class, or one objectness logit if `class_weights` is given.
            candidates: The rows of `logits`.
            alpha: The weight of a positive target in the focal loss; 0.5 for cross-entropy.
            gamma: The focusing exponent; 0 for cross-entropy.
            class_weights: The predicted class distribution (..., C), for a head whose classes share one objectness.
        """
        if not self.has_missing_labels:
            return logits
        probabilities = self._probabilities[candidates.image_indices]
        mask = self._compute_unlabelled_mask(probabilities, candidates)
        if class_weights is not None:
            probabilities = (probabilities * mask * class_weights).sum(-1, keepdim=True).clamp(max=1)
            mask = candidates.is_background[..., None]
        return discount_background(logits, probabilities, mask, alpha, gamma)

    def adjust_rpn_logits(self, logits: Tensor, candidates: Candidates) -> Tensor:
        """Return an RPN's objectness `logits` (N,), with confident anchors spared in partly labelled images.

        An RPN does not know an anchor's class. The gradient of a background anchor is therefore multiplied by the
        posterior probability of background, taking the fraction of classes that the image was not labelled for as the
        probability that an object has no label.
        """
        if not self.has_unlabelled_classes:
            return logits
        fractions = (self._probabilities == 1).float().mean(1)[candidates.image_indices]
        mask = candidates.is_background & (candidates.max_ious < _NEIGHBOUR_IOU)
        return scale_gradient(logits, compute_background_posterior(logits, fractions * mask, 0.5, 0))
