"""Proposal recall on the classes that the model was not trained on, and on those that it was."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmdet.registry import METRICS

from mmpu.annotations.classes.selection import ClassList, get_labels_by_name, resolve_class_names
from mmpu.errors import InputError
from mmpu.evaluation.proposal_recall import ProposalRecallMetric
from mmpu.scoring import Detections, GroundTruth
from mmpu.scoring.open_world import without_seen_matches

_PROTOCOLS = ("split", "open-world")


@METRICS.register_module()
class UnseenRecallMetric(ProposalRecallMetric):
    """Reports the keys of `ProposalRecallMetric` under `unseen/` and `seen/`.

    Args:
        *args: The arguments of `ProposalRecallMetric`.
        unseen: Class names, or a file of them. The default is the target classes of a `ClassSplitDataset`.
        protocol: With `split`, the proposals paper's, every proposal counts against the limit, and `seen/` is scored on
            the images with no unseen class. With `open-world`, OLN's, proposals that match a seen box are removed
            first, and there are no `seen/` keys.
        **kwargs: The arguments of `ProposalRecallMetric`.
    """

    def __init__(self, *args: Any, unseen: ClassList | None = None, protocol: str = "split", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if protocol not in _PROTOCOLS:
            raise InputError(f"protocol is {protocol!r}; expected one of {_PROTOCOLS}.")
        self.unseen = resolve_class_names(unseen) if unseen else None
        self.protocol = protocol

    def check_metainfo(self, meta: dict[str, Any]) -> None:
        """Resolve the unseen classes to the dataset's labels."""
        self._unseen_labels = get_unseen_labels(meta, self.unseen)

    def select_subsets(
        self, ground_truth: GroundTruth, proposals: Detections
    ) -> dict[str, tuple[GroundTruth, Detections]]:
        """Return the unseen boxes of one image and, under `split`, its seen boxes if it has no unseen one."""
        is_unseen = np.isin(ground_truth.labels, self._unseen_labels)
        if self.protocol == "open-world":
            return {"unseen/": (ground_truth[is_unseen], without_seen_matches(ground_truth, proposals, ~is_unseen))}
        seen_mask = np.full(len(ground_truth), not is_unseen.any())
        return {"unseen/": (ground_truth[is_unseen], proposals), "seen/": (ground_truth[seen_mask], proposals)}


def get_unseen_labels(meta: dict[str, Any], names: Sequence[str] | None) -> list[int]:
    """Return the labels of the classes `names`, or by default of the `unseen_classes` of the metainfo `meta`."""
    if not names and "unseen_classes" not in meta:
        raise InputError("The metric's `unseen` is not set; expected class names, or a ClassSplitDataset to score.")
    classes = meta.get("classes", ())
    # The source side of a class split lists target classes that are not among its own classes.
    return get_labels_by_name(names or [name for name in meta["unseen_classes"] if name in classes], classes).tolist()
