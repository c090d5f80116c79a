"""Source classes to train on and target classes to hold out: section 4.1 of Wang et al. (2020)."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from mmpu.annotations.classes.hierarchy import Hierarchy
from mmpu.annotations.classes.selection import (
    compute_class_mask,
    count_images_per_class,
    get_labels_by_name,
    keep_classes,
    shuffle_class_names,
)
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError


@dataclass(frozen=True)
class ClassSplit:
    """A partition of the classes. Both tuples keep the order of the data's classes."""

    source: tuple[str, ...]
    target: tuple[str, ...]

    @classmethod
    def from_classes(cls, classes: Sequence[str], target: Sequence[str] | int, seed: int = 0) -> ClassSplit:
        """Split `classes`. `target` names the classes to hold out, or is the number to sample with `seed`."""
        names = shuffle_class_names(classes, seed)[: max(int(target), 0)] if isinstance(target, Integral) else target
        held_out = set(get_labels_by_name(names, classes).tolist())  # type: ignore[arg-type]
        if not 0 < len(held_out) < len(classes):
            raise InputError(f"target must be some, but not all, of the {len(classes)} classes; got {target!r}")
        source = tuple(name for label, name in enumerate(classes) if label not in held_out)
        return cls(source, tuple(classes[label] for label in sorted(held_out)))

    def contains_target(self, table: AnnotationTable) -> np.ndarray:
        """Return an (I,) mask of the images with a box of a target class, ignore boxes included."""
        return table.count_per_image(compute_class_mask(table, self.target)) > 0

    def select_source(self, table: AnnotationTable) -> AnnotationTable:
        """Return the images with no box of a target class."""
        return keep_classes(drop_images_with_classes(table, self.target), self.source)

    def select_target(self, table: AnnotationTable) -> AnnotationTable:
        """Return the images with a box of a target class, and only those classes' boxes."""
        return keep_classes(table.select_images(np.flatnonzero(self.contains_target(table))), self.target)


def drop_images_with_classes(table: AnnotationTable, names: Sequence[str]) -> AnnotationTable:
    """Remove the images with a box of `names`. Removing only the boxes would train those objects as background."""
    return table.select_images(np.flatnonzero(table.count_per_image(compute_class_mask(table, names)) == 0))


def find_common_leaves(
    table: AnnotationTable, hierarchy: Hierarchy, more_than: int = 100, count: int | None = None
) -> tuple[str, ...]:
    """Return the commonest leaf classes by number of images, in the order of `table.classes`.

    Args:
        table: The data to count in.
        hierarchy: Must contain every class of `table`.
        more_than: A class must have boxes in more than this number of images.
        count: Select exactly this number of classes, in place of applying `more_than`. Ties are broken by name.

    Raises:
        InputError: Fewer than `count` leaf classes have a box.
    """
    hierarchy.check_contains(table.classes)
    pairs = zip(table.classes, count_images_per_class(table).tolist(), strict=True)
    image_counts = {name: value for name, value in pairs if value and name not in hierarchy.inner_nodes}
    if count is None:
        return tuple(name for name, value in image_counts.items() if value > more_than)
    if not 0 < count <= len(image_counts):
        raise InputError(f"num_classes={count!r} is out of range: {len(image_counts)} leaf classes have a box")
    selected = set(sorted(image_counts, key=lambda name: (-image_counts[name], name))[:count])
    return tuple(name for name in image_counts if name in selected)


def keep_leaves(table: AnnotationTable, leaves: Sequence[str]) -> AnnotationTable:
    """Return the boxes of `leaves`, without the images that have none of them.

    Section 4.1 of Wang et al. (2020) says that the images with an inner node's box are removed too, but its counts
    (1.2M images, 7.96M boxes) only hold if they stay: Person, Clothing, Tree and Car are inner nodes.
    """
    table = keep_classes(table, leaves)
    return table.select_images(np.flatnonzero(np.diff(table.offsets)))
