"""Fusing the detections of several views of each image, such as its mirror image."""

from collections.abc import Sequence

import numpy as np

from mmpu.estimation.features import MATCH_IOU
from mmpu.estimation.table_utils import concatenate_detections
from mmpu.scoring import Detections, GroundTruth
from mmpu.scoring.matching import find_closest_ground_truth


def fuse_views(views: Sequence[Detections]) -> Detections:
    """Cluster the detections of V `views`, at most one of each view, that have one class and IoU >= 0.5.

    Each cluster becomes its score-weighted box, with its mean score over all views. So a detection that only one view
    has, as false positives often are, keeps 1 / V of its score.
    """
    fused = concatenate_detections(views[:1])
    for view in views[1:]:
        order = np.argsort(-view.scores, kind="stable")
        rows, ious = find_closest_ground_truth(GroundTruth(fused.images, fused.boxes, fused.labels), view[order])
        overlapping = np.flatnonzero(ious >= MATCH_IOU)
        clusters, first_matches = np.unique(rows[overlapping], return_index=True)
        matched, unmatched = order[overlapping[first_matches]], np.delete(order, overlapping[first_matches])
        fused.scores[clusters] += view.scores[matched]
        weights = view.scores[matched] / fused.scores[clusters].clip(1e-12)
        fused.boxes[clusters] += weights[:, None] * (view.boxes[matched] - fused.boxes[clusters])
        fused = concatenate_detections([fused, view[unmatched]])
    fused.scores /= len(views)
    return fused
