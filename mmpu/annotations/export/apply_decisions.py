"""Choosing which accepted boxes to add to the labels, so that no object gets two boxes.

The review page applies the same rules, with the constants of this module.
"""

from pathlib import Path

import numpy as np

from mmpu.annotations.export.decisions import locate_decisions, read_decisions
from mmpu.annotations.export.proposed_boxes import ProposedBoxes
from mmpu.annotations.report import Report
from mmpu.annotations.table import AnnotationTable
from mmpu.structures.boxes import compute_iou, convert_xyxy_to_xywh

# Two boxes are on one object at these IoUs. The labels of separate objects rarely overlap that much.
SAME_CLASS_IOU = 0.5
OTHER_CLASS_IOU = 0.7
APPLIED_EDGE_TOLERANCE = 0.51  # pixels; a box that was added to VOC data has been rounded


def read_accepted_boxes(path: Path, table: AnnotationTable, report: Report) -> tuple[ProposedBoxes, np.ndarray]:
    """Read the accepted boxes of the decisions file `path`, and add its undecided entries to `report`.

    Returns:
        The N boxes in order of precedence: drawn or corrected ones first, then by descending score. And the (N,) mask
        of those that the user confirmed as separate objects.
    """
    decisions = read_decisions(path)
    report.add(
        "boxes with no decision, not added",
        (f"{entry.category} at {list(entry.bbox)} in {entry.file_name}" for entry in decisions if not entry.decision),
    )
    accepted = sorted(
        (entry for entry in decisions if entry.decision == "accept"),
        key=lambda entry: (not (entry.drawn or entry.original), -(entry.score or 0)),
    )
    scores = [np.nan if entry.score is None else entry.score for entry in accepted]
    is_distinct = np.array([entry.distinct for entry in accepted], bool)
    return ProposedBoxes(*locate_decisions(accepted, table, path), scores), is_distinct


def select_boxes_to_add(
    table: AnnotationTable, accepted: ProposedBoxes, is_distinct: np.ndarray, applied: ProposedBoxes, report: Report
) -> np.ndarray:
    """Return the (N,) mask of the `accepted` boxes that are new and the only box on their object.

    Args:
        table: The existing labels.
        accepted: N boxes. Of two on one object, the earlier is selected.
        is_distinct: (N,) mask of the boxes that are exempt from the overlap rule.
        applied: The boxes that were added before. None is added again, since its label may have been edited or deleted.
        report: Receives the boxes that are not selected.
    """
    is_selected = np.zeros(len(accepted), bool)
    applied_indices = _group_by_image(applied.images)
    for image, indices in _group_by_image(accepted.images).items():
        label_rows, previous = table.box_slice(image), applied[applied_indices.get(image, indices[:0])]
        for index in indices:
            box, label = accepted.boxes[index], accepted.labels[index]
            rivals = indices[is_selected[indices] & ~is_distinct[indices]]
            is_close = (abs(previous.boxes - box) <= APPLIED_EDGE_TOLERANCE).all(axis=1)
            if (is_close & (previous.labels == label)).any():
                reason = "accepted boxes that were applied before, not added again"
            elif not is_distinct[index] and _is_on_same_object(
                box, label, table.boxes[label_rows], table.labels[label_rows]
            ):
                reason = "accepted boxes on an object that has a label, not added"
            elif not is_distinct[index] and _is_on_same_object(
                box, label, accepted.boxes[rivals], accepted.labels[rivals]
            ):
                reason = "accepted boxes on the same object as another accepted box, not added"
            else:
                is_selected[index] = True
                continue
            bbox = convert_xyxy_to_xywh(box).round(3).tolist()
            report.add(reason, [f"{table.classes[label]} at {bbox} in {table.files[image]}"])
    return is_selected


def _is_on_same_object(box: np.ndarray, label: int, other_boxes: np.ndarray, other_labels: np.ndarray) -> bool:
    thresholds = np.where(other_labels == label, SAME_CLASS_IOU, OTHER_CLASS_IOU)
    return bool((compute_iou(box, other_boxes) >= thresholds).any())


def _group_by_image(images: np.ndarray) -> dict[int, np.ndarray]:
    order = np.argsort(images, kind="stable")
    unique_images, starts = np.unique(images[order], return_index=True)
    return dict(zip(unique_images.tolist(), np.split(order, starts)[1:], strict=True))
