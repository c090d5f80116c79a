"""Conversions between annotation tables and detections."""

from collections.abc import Sequence

import numpy as np

from mmpu.annotations import CROWD, AnnotationTable
from mmpu.annotations.classes.matching import match_class_names
from mmpu.annotations.coverage import ASSUMED
from mmpu.annotations.report import Report
from mmpu.errors import InputError
from mmpu.scoring import Detections, GroundTruth
from mmpu.utils.progress import format_truncated_list


def to_ground_truth(table: AnnotationTable) -> GroundTruth:
    """Return the boxes of `table`, with `images` as its row indices."""
    return GroundTruth(table.box_images, table.boxes, table.labels, table.ignored, table.flags & CROWD != 0)


def get_coverage_states(table: AnnotationTable, images: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the coverage state of each pair of an image row and a label."""
    return table.coverage.get_states(images, labels) if table.coverage else np.full(len(images), ASSUMED)


def concatenate_detections(chunks: Sequence[Detections]) -> Detections:
    """Return the rows of one or more `chunks`, with image indices unchanged."""
    return Detections(**{name: np.concatenate([vars(chunk)[name] for chunk in chunks]) for name in vars(chunks[0])})


def remap_labels(detections: Detections, names: Sequence[str], classes: Sequence[str], report: Report) -> Detections:
    """Convert labels that index a model's `names` to indices of the data's `classes`, dropping other classes.

    Raises:
        InputError: If `names` and `classes` have no class in common.
    """
    labels = match_class_names(names, classes)
    if (labels < 0).all():
        raise InputError(
            f"The model's classes ({format_truncated_list(list(names))}) are not the data's "
            f"({format_truncated_list(list(classes))})."
        )
    report.add("classes of the model that the data lacks, left out", np.array(names)[labels < 0].tolist())
    report.add("classes that the model lacks, not audited", np.delete(classes, labels[labels >= 0]).tolist())
    detections = detections[labels[detections.labels] >= 0]
    return Detections(detections.images, detections.boxes, labels[detections.labels], detections.scores)
