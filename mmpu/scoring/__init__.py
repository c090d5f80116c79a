"""Scores of detections and proposals, computed from arrays. Needs NumPy and hotcoco only.

Boxes are 0-based continuous `xyxy`. Scores are fractions; the metrics of `mmpu.evaluation` convert them to percent.

Shapes: G ground-truth boxes, D detections, T IoU thresholds, C present classes, B limits on the proposals per image,
A limits on the false positives per image. A class is *present* if it has a ground-truth box that is not ignored.
"""

from mmpu.scoring.class_ap import ClassAP
from mmpu.scoring.coco import COCO_IOU_THRS, coco_ap
from mmpu.scoring.froc import FROC_FALSE_POSITIVES_PER_IMAGE, froc_sensitivity
from mmpu.scoring.recall import proposal_recall
from mmpu.scoring.voc import voc_ap
from mmpu.structures.detections import Detections, GroundTruth

__all__ = [
    "COCO_IOU_THRS",
    "FROC_FALSE_POSITIVES_PER_IMAGE",
    "ClassAP",
    "Detections",
    "GroundTruth",
    "coco_ap",
    "froc_sensitivity",
    "proposal_recall",
    "voc_ap",
]
