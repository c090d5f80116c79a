"""The coverage that a COCO file states: through LVIS's lists, the absence of annotations, or the `mmpu` key."""

from dataclasses import dataclass, field

import numpy as np

from mmpu.annotations.classes.matching import match_class_names
from mmpu.annotations.coverage import ASSUMED, COMPLETE, UNLABELLED
from mmpu.annotations.coverage_file import CoverageFile, apply_coverage_file, replace_coverage
from mmpu.annotations.formats.raw_annotations import RawAnnotations
from mmpu.annotations.table import AnnotationTable


@dataclass
class CocoCoverageInfo:
    """What a COCO file says about coverage, collected while it is parsed."""

    stored: CoverageFile | None
    files: list[str]  # as the file names them
    is_unlabelled: bool
    federated_images: list[int] = field(default_factory=list)  # the images with LVIS's lists
    exceptions: list[tuple[int, int, int]] = field(default_factory=list)  # image, index of the class name, state

    def add_federated_image(self, image: int, absent: list[int], not_exhaustive: list[int]) -> None:
        """Record the class name indices in LVIS's two lists of one image."""
        self.federated_images.append(image)
        self.exceptions += [(image, name, COMPLETE) for name in absent]
        self.exceptions += [(image, name, UNLABELLED) for name in not_exhaustive]

    def apply_coverage(self, table: AnnotationTable, raw: RawAnnotations) -> AnnotationTable:
        """Return `table`, which was built from `raw`, with its coverage."""
        if self.federated_images:
            table = self._apply_federated_rule(table, raw)
        elif self.is_unlabelled:
            table = replace_coverage(table, np.full(table.num_images, UNLABELLED))
        return apply_coverage_file(table, self.stored, self.files) if self.stored else table

    def _apply_federated_rule(self, table: AnnotationTable, raw: RawAnnotations) -> AnnotationTable:
        """A class is complete if it has a box or is listed as absent, unless it is listed as not exhaustive."""
        defaults = np.full(table.num_images, ASSUMED)
        defaults[self.federated_images] = UNLABELLED
        boxed = np.column_stack([raw.box_images, raw.name_indices, np.full(len(raw.box_images), COMPLETE)])
        rows = [boxed[defaults[raw.box_images] == UNLABELLED], np.array(self.exceptions, np.int64).reshape(-1, 3)]
        images, names, states = np.concatenate(rows).T
        return replace_coverage(table, defaults, images, match_class_names(raw.names, table.classes)[names], states)
