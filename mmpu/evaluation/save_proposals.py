"""Saving proposals during evaluation."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmdet.registry import METRICS
from mmengine.evaluator import BaseMetric

from mmpu.annotations.proposal_file import get_proposal_key, write_proposals
from mmpu.errors import InputError
from mmpu.evaluation.samples import read_detections
from mmpu.scoring.options import validate_max_detections


@METRICS.register_module()
class SaveProposals(BaseMetric):
    """Writes the top-scoring boxes of each image, for a dataset's `proposal_file`. It reports no score.

    Args:
        out_file: The `.pkl` file to write.
        budget: The maximum number of boxes per image.
        **kwargs: The arguments of MMEngine's `BaseMetric`.
    """

    default_prefix = ""

    def __init__(self, out_file: str, budget: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not out_file.endswith(".pkl"):
            raise InputError(f"out_file is {out_file}; expected a .pkl file, as MMDetection reads.")
        self.out_file, (self.max_proposals,) = Path(out_file), validate_max_detections([budget], "budget")

    def process(self, data_batch: Any, data_samples: Sequence[Mapping[str, Any]]) -> None:
        """Store the path and the proposals of each image."""
        for sample in data_samples:
            proposals = read_detections(sample, "pred_instances", needs_labels=False)
            proposals = proposals[np.argsort(-proposals.scores, kind="stable")[: self.max_proposals]]
            columns = {"bboxes": proposals.boxes.astype(np.float32), "scores": proposals.scores.astype(np.float32)}
            self.results.append((str(sample["img_path"]), columns | {"labels": proposals.labels.astype(np.int32)}))

    def compute_metrics(self, results: list[tuple[str, dict[str, np.ndarray]]]) -> dict[str, float]:
        """Write `out_file`."""
        path_by_key: dict[str, str] = {}
        for path, _ in results:
            if (other := path_by_key.setdefault(get_proposal_key(path), path)) != path:
                raise InputError(
                    f"MMDetection looks proposals up by directory and file name, which are equal in {other} and {path}."
                )
        write_proposals(self.out_file, {get_proposal_key(path): entry for path, entry in results})
        return {}
