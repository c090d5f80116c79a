"""The base of mmpu's datasets."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from mmengine.dataset import BaseDataset, force_full_init

from mmpu.annotations import AnnotationTable, compute_fingerprint
from mmpu.datasets.data_info import DataInfo, build_data_info
from mmpu.errors import InputError

_FILTER_KEYS = ("filter_empty_gt", "min_size")


class TableDataset(BaseDataset):
    """A dataset over an annotation table, which builds each data info on demand.

    A subclass implements `load_table`. The keyword arguments are those of MMEngine's `BaseDataset`.
    """

    _fully_initialized: bool
    _source: AnnotationTable
    _rows: np.ndarray  # the row of `_source` for each index

    def __init__(self, *, backend_args: dict[str, Any] | None = None, **kwargs: Any) -> None:
        if backend_args is not None:  # MMDetection's configs pass None
            raise InputError(f"{type(self).__name__} reads local files only; leave backend_args unset")
        unknown = sorted(set(kwargs.get("filter_cfg") or ()) - set(_FILTER_KEYS))
        if unknown:
            raise InputError(f"{type(self).__name__}: filter_cfg takes {_FILTER_KEYS}, not {unknown}")
        super().__init__(**kwargs)

    def load_table(self) -> AnnotationTable:
        """Return the annotations, before `filter_cfg` and `indices` are applied."""
        raise NotImplementedError

    def full_init(self) -> None:
        """Load and filter the table, unless that has been done."""
        if self._fully_initialized:
            return
        self._source = self.load_table()
        self._metainfo["classes"] = self._source.classes
        self._rows = self._select_rows()
        if self._indices is not None:
            self._rows = self._index_rows(self._indices)
        if not len(self._rows):
            raise InputError(f"{type(self).__name__} has no images left of {self._source.num_images}")
        self._fully_initialized = True

    @property
    @force_full_init
    def table(self) -> AnnotationTable:
        """The annotations of the dataset. Row i belongs to index i."""
        return self._source.select_images(self._rows)

    @property
    def fingerprint(self) -> str:
        """The SHA-256 of the labels in `table`."""
        return compute_fingerprint(self.table)

    @force_full_init
    def __len__(self) -> int:
        return len(self._rows)

    @force_full_init
    def get_data_info(self, idx: int) -> DataInfo:
        """Return the data info of the image at index `idx`."""
        data_info = self._build_data_info(int(self._rows[idx]))
        data_info["sample_idx"] = idx % len(self._rows)
        return data_info

    def get_cat_ids(self, idx: int) -> list[int]:
        """Return the label of each box of the image at index `idx`."""
        return [instance["bbox_label"] for instance in self.get_data_info(idx)["instances"]]

    @force_full_init
    def get_subset_(self, indices: Sequence[int] | int) -> None:
        """Restrict this dataset to `indices`."""
        self._rows = self._index_rows(indices)

    @force_full_init
    def get_subset(self, indices: Sequence[int] | int) -> TableDataset:
        """Return a copy that is restricted to `indices`."""
        subset = copy.copy(self)
        subset.get_subset_(indices)
        return subset

    def _build_data_info(self, row: int) -> DataInfo:
        return build_data_info(self._source, row)

    def _select_rows(self) -> np.ndarray:
        table = self._source
        options = {} if self.test_mode else self.filter_cfg or {}
        keep_mask = table.sizes.min(axis=1) >= options.get("min_size", 0)
        if options.get("filter_empty_gt"):
            keep_mask &= np.diff(table.offsets) > 0
        return np.flatnonzero(keep_mask)

    def _index_rows(self, indices: Sequence[int] | int) -> np.ndarray:
        """As in MMEngine, an integer n means the first n images, and -n the last n."""
        if isinstance(indices, int):
            return self._rows[:indices] if indices >= 0 else self._rows[indices:]
        return self._rows[list(indices)]
