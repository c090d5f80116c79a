"""Datasets whose data infos have saved proposals, for `LoadProposals`."""

from typing import Any

import numpy as np
from mmdet.registry import DATASETS

from mmpu.annotations import AnnotationTable
from mmpu.annotations.proposal_file import get_proposal_key, read_proposals
from mmpu.datasets.data_info import DataInfo
from mmpu.datasets.wrappers.base import TableWrapperDataset
from mmpu.errors import InputError
from mmpu.utils.progress import format_truncated_list


@DATASETS.register_module()
class ProposalDataset(TableWrapperDataset):
    """Adds the proposals that `SaveProposals` wrote to `proposal_file` to each data info of `dataset`."""

    def __init__(self, dataset: Any, proposal_file: str, **kwargs: Any) -> None:
        self.proposal_file = proposal_file
        super().__init__(dataset, **kwargs)

    def transform_table(self, table: AnnotationTable) -> AnnotationTable:
        """Return `table` unchanged."""
        return table

    def load_table(self) -> AnnotationTable:
        """Return the table, and look up the proposals of each image."""
        table, saved = super().load_table(), read_proposals(self.proposal_file)
        keys = [get_proposal_key(str(table.image_root / file)) for file in table.files.tolist()]
        if missing_keys := [key for key in keys if key not in saved]:
            raise InputError(f"{self.proposal_file} has no proposals for {format_truncated_list(missing_keys)}")
        self._proposals = [saved[key] for key in keys]
        return table

    def _build_data_info(self, row: int) -> DataInfo:
        return super()._build_data_info(row) | {"proposals": self._proposals[row]}


@DATASETS.register_module()
class ImageLabelDataset(ProposalDataset):
    """For weak supervision: a data info has no boxes, only `image_labels`, the classes of the boxes in `dataset`."""

    def transform_table(self, table: AnnotationTable) -> AnnotationTable:
        """Return `table` without boxes."""
        self._labels, self._offsets = table.labels, table.offsets
        return table.select_boxes(np.zeros(table.num_boxes, bool))

    def _build_data_info(self, row: int) -> DataInfo:
        labels = self._labels[self._offsets[row] : self._offsets[row + 1]]
        return super()._build_data_info(row) | {"image_labels": np.unique(labels).tolist()}
