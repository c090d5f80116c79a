"""Features that predict whether a detection is an object.

A detection that matches a label is described as if that one label were missing, so the labelled objects are positive
examples of what a missing one looks like. D is the number of detections.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import logit

from mmpu.annotations import AnnotationTable
from mmpu.annotations.coverage import COMPLETE
from mmpu.errors import InputError
from mmpu.estimation.table_utils import get_coverage_states, to_ground_truth
from mmpu.scoring import Detections
from mmpu.scoring.matching import find_closest_ground_truth
from mmpu.structures.boxes import compute_areas, compute_intersections
from mmpu.utils.progress import show_progress

MATCH_IOU = 0.5
MIN_SCORE = 0.02
MAX_DETECTIONS_PER_IMAGE = 50_000
NUM_FEATURES = 14
_BLOCK_SIZE = 128  # detections compared at once, which bounds memory


@dataclass(frozen=True, eq=False)
class DetectionFeatures:
    """The detections that either match a box or could be a missing one."""

    detections: Detections
    is_labelled: np.ndarray  # (D,) whether it matches one of the original labels
    # (D,) whether it matches a model-proposed box. Such boxes were selected by score, so they are no sample of the
    # objects, and are not `is_labelled`.
    is_proposed: np.ndarray
    coverage: np.ndarray  # (D,) the state of its class in its image
    # (D, 14): 1, the score's logit, and three overlaps each with the labels of its class, the other labels,
    # the higher-scoring detections of its class, and the other higher-scoring detections
    features: np.ndarray

    def select(self, rows: np.ndarray) -> DetectionFeatures:
        """Return the rows that a mask or an index array selects."""
        return DetectionFeatures(**{name: column[rows] for name, column in vars(self).items()})


def extract_features(table: AnnotationTable, detections: Detections) -> DetectionFeatures:
    """Describe the `detections`, which index `table`, ordered by image and then by descending score.

    Dropped are scores below `MIN_SCORE`, second detections of a labelled box, detections in an ignore region of their
    class, and classes verified as complete. Model-proposed ignore regions hide nothing.

    Raises:
        InputError: If an image has more than `MAX_DETECTIONS_PER_IMAGE` detections.
    """
    table = table.select_boxes(~(table.ignored & table.model_proposed))
    indices = np.lexsort((-detections.scores, detections.images))
    indices = indices[detections.scores[indices] >= MIN_SCORE]
    detections, is_ignored = detections[indices], table.ignored
    offsets = np.searchsorted(detections.images, np.arange(table.num_images + 1))
    for image in np.flatnonzero(np.diff(offsets) > MAX_DETECTIONS_PER_IMAGE):
        raise InputError(
            f"{table.files[image]} has {offsets[image + 1] - offsets[image]:,} detections with a score of at least "
            f"{MIN_SCORE}; the limit is {MAX_DETECTIONS_PER_IMAGE:,} per image."
        )
    closest_rows, ious = find_closest_ground_truth(to_ground_truth(table), detections)
    overlapping = np.flatnonzero(ious >= MATCH_IOU)
    box_rows, first_matches = np.unique(closest_rows[overlapping], return_index=True)
    matched_rows = np.full(len(detections), -1)
    matched_rows[overlapping[first_matches]] = np.where(is_ignored[box_rows], -1, box_rows)

    features = np.ones((len(detections), NUM_FEATURES))
    features[:, 1] = logit(detections.scores.clip(max=0.999))
    is_unmatched = ious < MATCH_IOU
    for image, (start, stop) in enumerate(show_progress([*pairwise(offsets.tolist())], "Computing features")):
        image_rows, label_rows = np.arange(start, stop), np.arange(*table.offsets[image : image + 2])
        by_left_edge = image_rows[np.argsort(detections.boxes[start:stop, 0])]
        for block_start in range(0, stop - start, _BLOCK_SIZE):
            block = by_left_edge[block_start : block_start + _BLOCK_SIZE]
            boxes, labels = detections.boxes[block], detections.labels[block, None]
            rows, overlaps = _compute_overlaps(boxes, table.boxes, label_rows)
            is_same_class = labels == table.labels[rows]
            is_unmatched[block] &= ~((overlaps[1] >= MATCH_IOU) & is_same_class & is_ignored[rows]).any(axis=1)
            features[block, 2:8] = _reduce_overlaps(overlaps, is_same_class, matched_rows[block, None] != rows)
            rows, overlaps = _compute_overlaps(boxes, detections.boxes, image_rows)
            features[block, 8:] = _reduce_overlaps(overlaps, labels == detections.labels[rows], rows < block[:, None])
    is_matched, is_proposed = matched_rows >= 0, np.append(table.model_proposed, False)[matched_rows]
    coverage = get_coverage_states(table, detections.images, detections.labels)
    result = DetectionFeatures(detections, is_matched & ~is_proposed, is_proposed, coverage, features)
    return result.select((is_matched | is_unmatched) & (coverage != COMPLETE))


def _compute_overlaps(boxes: np.ndarray, others: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the G of `rows` whose box in `others` lies within the horizontal range of `boxes`, and the overlaps.

    The overlaps (3, D, G) are the IoU, the fraction of the box inside the other, and the reverse fraction.
    """
    rows = rows[(others[rows, 2] > boxes[:, 0].min()) & (others[rows, 0] < boxes[:, 2].max())]
    intersections = compute_intersections(boxes[:, None], others[rows])
    areas, other_areas = compute_areas(boxes)[:, None], compute_areas(others[rows])
    denominators = np.stack(np.broadcast_arrays(areas + other_areas - intersections, areas, other_areas))
    return rows, intersections / denominators.clip(1e-9)


def _reduce_overlaps(overlaps: np.ndarray, is_same_class: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return (D, 6) the largest overlaps in `mask`, squared so that touching a neighbour has little weight."""
    maxima = [(overlaps * (side & mask)).max(axis=2, initial=0).T for side in (is_same_class, ~is_same_class)]
    return np.hstack(maxima) ** 2
