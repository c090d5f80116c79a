"""The open-world protocol of OLN (Kim et al., 2022): a proposal on a seen object does not count against the limit."""

import copy

import numpy as np
from numpy.typing import NDArray

from mmpu.scoring.matching import match_greedily
from mmpu.structures.detections import Detections, GroundTruth

_MATCH_IOU = 0.5


def without_seen_matches(ground_truth: GroundTruth, proposals: Detections, is_seen: NDArray[np.bool_]) -> Detections:
    """Remove the proposals that match a seen box, by COCO's greedy matching at IoU 0.5 with seen boxes ignored.

    An unmatched unseen box has priority. A seen box removes one proposal, and a seen crowd any number.

    Args:
        ground_truth: The boxes of seen and unseen classes.
        proposals: The proposals of all images.
        is_seen: (G,) mask of the boxes whose class the model was trained on.
    """
    ground_truth = copy.copy(ground_truth)
    ground_truth.ignored = ground_truth.ignored | is_seen
    gt_rows = match_greedily(ground_truth, proposals, _MATCH_IOU, match_labels=False)
    return proposals[~np.isin(gt_rows, np.flatnonzero(is_seen))]
