"""Withholding labels from any detection dataset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmdet.registry import DATASETS
from mmengine.dataset import force_full_init
from mmengine.logging import print_log

from mmpu.annotations import AnnotationTable, Dropping, Selection, build_manifest
from mmpu.datasets.data_info import DataInfo, get_metainfo
from mmpu.datasets.wrappers.base import WrapperDataset, get_table


@DATASETS.register_module()
class MissingLabelDataset(WrapperDataset):
    """Withholds some of the labels of `dataset`.

    `rho`, `protocol`, `seed` and `keep_empty` are as in `Dropping`, and the other arguments as in `WrapperDataset`.
    The wrapped dataset filters first, so an image that loses all its boxes remains unless `keep_empty=False`.
    """

    def __init__(
        self,
        dataset: Any,
        rho: float = 0.0,
        protocol: str = "boxes",
        seed: int = 0,
        keep_empty: bool = True,
        pipeline: Sequence[Any] | None = None,
        *,
        indices: Sequence[int] | int | None = None,
        test_mode: bool = False,
        lazy_init: bool = False,
    ) -> None:
        self.dropping = Dropping(rho, protocol, seed, keep_empty)
        super().__init__(dataset, pipeline, indices=indices, test_mode=test_mode, lazy_init=lazy_init)

    @property
    def metainfo(self) -> dict[str, Any]:
        """The wrapped dataset's metainfo."""
        return get_metainfo(self.dataset)

    def load_table(self) -> AnnotationTable:
        """Return the wrapped dataset's table, with no label withheld."""
        return get_table(self.dataset)

    @property
    @force_full_init
    def table(self) -> AnnotationTable:
        """The remaining annotations. Row i belongs to index i."""
        return Selection(self._rows, self._keep_mask, self._coverage).apply(self._source)

    @force_full_init
    def withheld_instances(self, idx: int) -> list[DataInfo]:
        """Return the instances withheld from image `idx`, also by inner wrappers. Use them for scoring only."""
        row = int(self._rows[idx])
        inner = self.dataset.withheld_instances(row) if isinstance(self.dataset, MissingLabelDataset) else []
        return inner + self._select_instances(self.dataset.get_data_info(row), row, withheld=True)

    @force_full_init
    def manifest(self) -> dict[str, Any]:
        """Return the content of `labels.json`."""
        return build_manifest(self.dropping, self._source, self.table)

    def _select_rows(self) -> np.ndarray:
        source = self._source
        rows, self._keep_mask, self._coverage = self.dropping.select(source)
        box_count = source.count_per_image(self._keep_mask & ~source.ignored)[rows].sum()
        print_log(
            f"MissingLabelDataset: protocol {self.dropping.protocol} at rho={self.dropping.rho} keeps {box_count} of "
            f"{(~source.ignored).sum()} boxes, in {len(rows)} of {source.num_images} images",
            "current",
        )
        return rows

    def _build_data_info(self, row: int) -> DataInfo:
        data_info = self.dataset.get_data_info(row)
        data_info["instances"] = self._select_instances(data_info, row, withheld=False)
        if self._coverage:
            data_info["coverage"] = self._coverage.get_image_states(row, len(self._source.classes))
        return data_info

    def _select_instances(self, data_info: DataInfo, row: int, withheld: bool) -> list[DataInfo]:
        keep_flags = self._keep_mask[self._source.box_slice(row)].tolist()
        return [item for item, flag in zip(data_info.get("instances", ()), keep_flags, strict=True) if flag != withheld]
