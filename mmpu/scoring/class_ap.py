"""The result of the AP functions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class ClassAP:
    """The AP of each present class at each IoU threshold.

    Attributes:
        labels: (C,) in ascending order.
        box_counts: (C,) the number of ground-truth boxes that are not ignored.
        ap: (T, C) in [0, 1], with the thresholds in the order given.
    """

    labels: NDArray[np.int64]
    box_counts: NDArray[np.int64]
    ap: NDArray[np.float64]

    def mean(self, weighted: bool = False) -> NDArray[np.float64]:
        """Return the (T,) mean over classes, or NaN if no class is present.

        Args:
            weighted: Weight each class by `box_counts`.
        """
        if not len(self.labels):
            return np.full(len(self.ap), np.nan)
        return np.average(self.ap, axis=1, weights=self.box_counts if weighted else None)
