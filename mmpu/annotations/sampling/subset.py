"""A subset of a large data set: its most frequent classes, and seeded splits of their images."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from mmpu.annotations.classes.matching import UNLISTED
from mmpu.annotations.sampling.hashed_random import hash_images_to_uniform
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError

# The order in which splits take their images, so that the training size does not affect the held-out images.
_SPLITS = ("test", "val", "train")
# With the seed that withholds labels, the first images selected would be exactly those that Full-PN leaves out.
_SEED_MASK = 0x5EED_5B5E_7000_0000


@dataclass(frozen=True)
class CommonClassSubset:
    """Disjoint `train`, `val` and `test` images, each with an object of the `num_classes` commonest classes.

    The defaults are those of the PU paper's appendix C. The choice does not depend on the table's order.
    """

    num_classes: int = 50
    train: int = 100_000
    val: int = 10_000
    test: int = 30_000
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            minimum = int(name == "num_classes")
            if not isinstance(value, Integral) or int(value) < minimum:
                raise InputError(f"the subset's {name} must be an integer of at least {minimum}, not {value!r}")

    def apply(self, table: AnnotationTable, split: str) -> AnnotationTable:
        """Return the images of `split` with the boxes of the selected classes, numbered from the most frequent."""
        if split not in _SPLITS:
            raise InputError(f"the subset's split must be train, val or test, not {split!r}")
        common_labels = self._find_common_labels(table)
        new_labels = np.full(len(table.classes), UNLISTED, np.int32)
        new_labels[common_labels] = range(len(common_labels))
        remapped = table.remap_labels(tuple(table.classes[label] for label in common_labels), new_labels)
        return remapped.select_images(self._select_image_rows(remapped, split))

    def _find_common_labels(self, table: AnnotationTable) -> list[int]:
        counts = np.bincount(table.labels[~table.ignored], minlength=len(table.classes))
        present = np.flatnonzero(counts).tolist()
        if len(present) < self.num_classes:
            raise InputError(f"the subset needs {self.num_classes} classes, but {len(present)} have objects")
        return sorted(present, key=lambda label: (-counts[label], table.classes[label]))[: self.num_classes]

    def _select_image_rows(self, table: AnnotationTable, split: str) -> np.ndarray:
        eligible = np.flatnonzero(table.count_per_image(~table.ignored))
        ends = np.cumsum([getattr(self, name) for name in _SPLITS])
        if len(eligible) < ends[-1]:
            raise InputError(
                f"the subset needs {self.train} + {self.val} + {self.test} images, but {len(eligible)} hold "
                f"an object of the {self.num_classes} commonest classes"
            )
        random_values = hash_images_to_uniform(table, int(self.seed) ^ _SEED_MASK)[eligible]
        shuffled = eligible[np.argsort(random_values, kind="stable")]
        return np.sort(np.split(shuffled, ends)[_SPLITS.index(split)])
