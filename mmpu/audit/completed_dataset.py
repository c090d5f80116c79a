"""The zoo's dataset for `mmpu complete`. A config enables it by naming this module in `custom_imports`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmdet.registry import DATASETS
from mmengine.logging import print_log

from mmpu.annotations import DIFFICULT, AnnotationTable, Report
from mmpu.audit.completion import DEFAULT_MIN_PRECISION, select_boxes
from mmpu.audit.inference import detect_objects
from mmpu.audit.ranking import find_missing_labels
from mmpu.datasets import MissingLabelDataset
from mmpu.datasets.wrappers.base import TableWrapperDataset
from mmpu.inference import Detector
from mmpu.utils.checkpoint_paths import resolve_checkpoint

DETECTIONS_DIRECTORY = "detections"


@DATASETS.register_module()
class CompletedLabelDataset(TableWrapperDataset):
    """Withholds labels of `dataset` as `MissingLabelDataset` does, then adds the boxes that `mmpu complete` would.

    Images that still have no label are left out, as in MMDetection's default training.

    Args:
        dataset: The fully labelled dataset, or its config.
        teacher: The checkpoint or work dir of a model trained on the remaining labels. Its detections are cached
            beside it.
        min_precision: The option of `mmpu complete`.
        pipeline: The training pipeline.
        indices: The rows to keep after completion.
        lazy_init: Whether to defer the completion until first use.
        **dropping: `rho`, `protocol`, `seed` and `keep_empty` of `MissingLabelDataset`.
    """

    def __init__(
        self,
        dataset: Any,
        teacher: str,
        min_precision: float = DEFAULT_MIN_PRECISION,
        pipeline: Sequence[Any] | None = None,
        *,
        indices: Sequence[int] | int | None = None,
        lazy_init: bool = False,
        **dropping: Any,
    ) -> None:
        self.teacher, self.min_precision = teacher, min_precision
        incomplete = MissingLabelDataset(dataset, pipeline=pipeline, lazy_init=lazy_init, **dropping)
        super().__init__(incomplete, pipeline, indices=indices, lazy_init=lazy_init)

    def transform_table(self, table: AnnotationTable) -> AnnotationTable:
        """Return `table` with the selected boxes added."""
        checkpoint, rows = Path(resolve_checkpoint(self.teacher)), np.arange(table.num_images)
        with torch.random.fork_rng(devices=[]):  # building the teacher must not change the student's random numbers
            detector = Detector(checkpoint)
        cache_directory = checkpoint.parent / DETECTIONS_DIRECTORY
        detections = detect_objects(detector, self.dataset.table, rows, Report(), cache_directory)
        completion = select_boxes(find_missing_labels(table, detections).candidates, self.min_precision)
        added, is_ignored = completion.boxes, completion.is_ignored
        print_log(f"{checkpoint} adds {(~is_ignored).sum()} boxes and {is_ignored.sum()} ignore regions", "current")
        completed = AnnotationTable.from_rows(
            classes=table.classes,
            image_ids=table.image_ids,
            files=table.files,
            sizes=table.sizes,
            box_images=np.concatenate([table.box_images, added.images]),
            boxes=np.concatenate([table.boxes, added.boxes]),
            labels=np.concatenate([table.labels, added.labels]),
            flags=np.concatenate([table.flags, DIFFICULT * is_ignored]),
        )
        completed = replace(completed, files=table.files, image_root=table.image_root, coverage=table.coverage)
        return completed.select_images(np.flatnonzero(completed.count_per_image(~completed.ignored)))
