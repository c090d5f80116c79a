"""The bases of the datasets that wrap another dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from mmdet.registry import DATASETS
from mmengine.dataset import BaseDataset
from mmengine.logging import print_log

from mmpu.annotations import AnnotationTable
from mmpu.datasets.base import TableDataset
from mmpu.datasets.data_info import DataInfo, build_data_info, build_table_from_dataset, get_metainfo
from mmpu.errors import InputError


def get_table(dataset: Any) -> AnnotationTable:
    """Return the table of a dataset, or of its config."""
    dataset = DATASETS.build(dataset) if isinstance(dataset, Mapping) else dataset
    dataset.full_init()
    return dataset.table if isinstance(dataset, TableDataset) else build_table_from_dataset(dataset)


class WrapperDataset(TableDataset):
    """The base of the datasets that wrap another dataset, which may be any of MMDetection's.

    Args:
        dataset: The wrapped dataset, or its config.
        pipeline: The transforms, by default those of `dataset`.
        lazy_init: Whether to defer loading, also that of `dataset`.
        **kwargs: The arguments of `TableDataset`.
    """

    def __init__(self, dataset: Any, pipeline: Sequence[Any] | None, *, lazy_init: bool, **kwargs: Any) -> None:
        if isinstance(dataset, Mapping):
            dataset = DATASETS.build({**dataset, "lazy_init": True} if lazy_init else dataset)
        self.dataset = dataset
        if pipeline is None:
            if not isinstance(dataset, BaseDataset):
                raise InputError(f"{type(self).__name__} around a {type(dataset).__name__} needs its own pipeline")
            pipeline = dataset.pipeline.transforms
        super().__init__(pipeline=pipeline, lazy_init=lazy_init, **kwargs)


class TableWrapperDataset(WrapperDataset):
    """A wrapper whose images and boxes are the result of a subclass's `transform_table`.

    `class_agnostic=True` marks data for scoring proposals, whose classes need not be the model's. AP metrics refuse
    such data. The other arguments are those of `WrapperDataset`.
    """

    def __init__(
        self,
        dataset: Any,
        pipeline: Sequence[Any] | None = None,
        *,
        class_agnostic: bool = False,
        indices: Sequence[int] | int | None = None,
        test_mode: bool = False,
        lazy_init: bool = False,
    ) -> None:
        metainfo = {"class_agnostic": True} if class_agnostic else {}
        super().__init__(
            dataset, pipeline, metainfo=metainfo, indices=indices, test_mode=test_mode, lazy_init=lazy_init
        )

    def transform_table(self, table: AnnotationTable) -> AnnotationTable:
        """Return the annotations of this dataset, given those of the wrapped one."""
        raise NotImplementedError

    @property
    def metainfo(self) -> dict[str, Any]:
        """The wrapped dataset's metainfo, with this dataset's classes."""
        # The palette has a colour for each of the old classes.
        inner = {key: value for key, value in get_metainfo(self.dataset).items() if key != "palette"}
        return inner | self._metainfo

    def load_table(self) -> AnnotationTable:
        """Apply `transform_table` to the wrapped dataset's table."""
        before = get_table(self.dataset)
        # A transform only selects from `files`, so row indices in that column identify the remaining images.
        after = self.transform_table(replace(before, files=np.arange(before.num_images)))
        self._inner_rows = after.files
        print_log(
            f"{type(self).__name__}: {after.num_images} of {before.num_images} images, "
            f"{after.num_boxes} of {before.num_boxes} boxes, {len(after.classes)} classes",
            "current",
        )
        return replace(after, files=before.files[self._inner_rows])

    def _build_data_info(self, row: int) -> DataInfo:
        transformed = build_data_info(self._source, row)
        data_info = self.dataset.get_data_info(int(self._inner_rows[row]))
        return data_info | {key: transformed[key] for key in ("instances", "coverage") if key in transformed}
