"""Average precision by COCO's rules, computed by hotcoco.

Matching is greedy: in descending order of score, a detection matches the unmatched ground-truth box with the highest
IoU at or above the threshold. Otherwise it may match an ignored box, and is then not counted. A crowd box matches any
number of detections, by intersection over the area of the detection.
"""

from collections.abc import Sequence

import hotcoco
import numpy as np
from numpy.typing import NDArray

from mmpu.scoring.class_ap import ClassAP
from mmpu.scoring.options import validate_iou_thresholds, validate_max_detections
from mmpu.structures.boxes import convert_xyxy_to_xywh
from mmpu.structures.detections import Detections, GroundTruth

COCO_IOU_THRS: tuple[float, ...] = tuple(np.linspace(0.5, 0.95, 10).tolist())
AREA_RANGES = {"all": (0, 1e10), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)}

# COCO's format can ignore a box only as a crowd, or through an area outside the scored range.
_AREA_OUTSIDE_EVERY_RANGE = -1.0


def coco_ap(
    ground_truth: GroundTruth,
    detections: Detections,
    iou_thrs: float | Sequence[float] = COCO_IOU_THRS,
    max_dets: int = 100,
) -> dict[str, ClassAP]:
    """Compute COCO's 101-point AP.

    Args:
        ground_truth: The boxes to detect.
        detections: The boxes to score.
        iou_thrs: One or more IoU thresholds.
        max_dets: The number of top-scoring detections to score per image and class.

    Returns:
        The AP for the object sizes `"all"`, `"small"`, `"medium"` and `"large"`.
    """
    thresholds = validate_iou_thresholds(iou_thrs)
    (max_dets,) = validate_max_detections([max_dets], "max_dets")
    labels, _ = ground_truth.get_present_classes()
    precision = np.empty((len(thresholds), 1, 0, len(AREA_RANGES), 1))
    if len(labels):
        precision = _compute_precision(ground_truth, detections, thresholds, max_dets, labels)

    by_size = {}
    for size_index, (size, (min_area, max_area)) in enumerate(AREA_RANGES.items()):
        is_counted = ~ground_truth.ignored & (ground_truth.areas >= min_area) & (ground_truth.areas <= max_area)
        size_labels, box_counts = np.unique(ground_truth.labels[is_counted], return_counts=True)
        ap = precision[..., size_index, 0].mean(axis=1)
        by_size[size] = ClassAP(size_labels, box_counts, ap[:, np.searchsorted(labels, size_labels)])
    return by_size


def _compute_precision(
    ground_truth: GroundTruth,
    detections: Detections,
    iou_thrs: Sequence[float],
    max_dets: int,
    labels: NDArray[np.int64],
) -> NDArray[np.float64]:
    """Return COCO's precision array (T, recall levels, C, sizes, 1) for the classes in `labels`."""
    evaluator = hotcoco.COCOeval(*_convert_to_coco(ground_truth, detections), "bbox")
    params = evaluator.params
    params.iou_thrs = list(iou_thrs)
    params.max_dets = [max_dets]
    params.area_rng = [list(area_range) for area_range in AREA_RANGES.values()]
    params.area_rng_lbl = list(AREA_RANGES)
    params.cat_ids = (labels + 1).tolist()
    evaluator.evaluate()
    evaluator.accumulate()
    accumulated = evaluator.eval
    assert accumulated is not None
    return accumulated["precision"]


def _convert_to_coco(ground_truth: GroundTruth, detections: Detections) -> tuple[hotcoco.COCO, hotcoco.COCO]:
    """Return both tables as COCO data sets. Ids start at 1, because COCO's tools use 0 for "unmatched"."""
    image_ids = np.union1d(ground_truth.images, detections.images) + 1
    category_ids = np.union1d(ground_truth.labels, detections.labels) + 1
    gt_dataset = hotcoco.COCO.from_arrays(
        images=[{"id": image_id, "width": 0, "height": 0} for image_id in image_ids.tolist()],
        categories=[{"id": category_id, "name": str(category_id)} for category_id in category_ids.tolist()],
        image_ids=ground_truth.images + 1,
        category_ids=ground_truth.labels + 1,
        boxes=_convert_boxes(ground_truth.boxes),
        ids=np.arange(len(ground_truth)) + 1,
        area=np.where(ground_truth.ignored, _AREA_OUTSIDE_EVERY_RANGE, ground_truth.areas),
        iscrowd=ground_truth.crowd,
    )
    columns = [detections.images + 1, _convert_boxes(detections.boxes), detections.scores, detections.labels + 1]
    return gt_dataset, gt_dataset.load_res(np.column_stack(columns))


def _convert_boxes(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return `xywh` boxes, with 0 for a negative width or height."""
    return np.maximum(convert_xyxy_to_xywh(boxes), [-np.inf, -np.inf, 0, 0], order="C")
