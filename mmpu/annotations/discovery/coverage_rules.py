"""The coverage of images that are labelled but have no box."""

import numpy as np

from mmpu.annotations.coverage import ASSUMED, COMPLETE, UNLABELLED
from mmpu.annotations.coverage_file import attach_coverage, get_coverage
from mmpu.annotations.discovery.shards import EmptyLabels
from mmpu.annotations.table import AnnotationTable


def find_empty_images(table: AnnotationTable) -> np.ndarray:
    """Return an (I,) mask of the images without a box that are neither verified nor unlabelled."""
    return (np.diff(table.offsets) == 0) & (get_coverage(table).defaults == ASSUMED)


def apply_empty_label_rule(table: AnnotationTable, empty_labels: EmptyLabels) -> AnnotationTable:
    """Return `table` with the state that `empty_labels` names for the images of `find_empty_images`."""
    if empty_labels == "assumed":
        return table
    coverage, state = get_coverage(table), COMPLETE if empty_labels == "background" else UNLABELLED
    return attach_coverage(
        table, coverage.replace_defaults(np.where(find_empty_images(table), state, coverage.defaults))
    )
