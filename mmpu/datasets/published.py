"""Visual Genome and DeepLesion, from their files as published."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from mmdet.registry import DATASETS

from mmpu.annotations import AnnotationTable, read_deeplesion, read_visual_genome
from mmpu.annotations.formats.deeplesion import INFO_FILE, read_slice_intervals
from mmpu.annotations.formats.visual_genome import OBJECTS_FILE
from mmpu.datasets.data_info import DataInfo
from mmpu.datasets.file_datasets import FileDataset
from mmpu.datasets.transforms.ct_slices import FULL_WINDOW, HOUNSFIELD_OFFSET


class PublishedDataset(FileDataset):
    """A published data set. `data_root` is its directory, or contains that under one of `DIRECTORY_NAMES`."""

    DIRECTORY_NAMES: ClassVar[tuple[str, ...]]

    def __init__(self, data_root: str | Path, split: str = "train", **kwargs: Any) -> None:
        self.split = split
        super().__init__(data_root, **kwargs)

    def _find_directory_containing(self, file: str) -> Path:
        for name in (*self.DIRECTORY_NAMES, ""):
            if Path(self.data_root, name, file).is_file():
                return Path(self.data_root, name)
        raise self._create_root_error(f"holds neither {file} nor {self.DIRECTORY_NAMES[0]}/{file}")


@DATASETS.register_module()
class VisualGenomeTableDataset(PublishedDataset):
    """Visual Genome's objects in the classes of `objects_vocab.txt`. `aliases` is as in `read_visual_genome`."""

    DIRECTORY_NAMES = ("visual_genome", "VisualGenome", "vg")

    def __init__(self, data_root: str | Path, split: str = "train", aliases: bool = True, **kwargs: Any) -> None:
        self.aliases = aliases
        super().__init__(data_root, split, **kwargs)

    def _read_table(self, **options: Any) -> AnnotationTable:
        return read_visual_genome(
            self._find_directory_containing(OBJECTS_FILE), self.split, aliases=self.aliases, **options
        )


@DATASETS.register_module()
class DeepLesionTableDataset(PublishedDataset):
    """DeepLesion's key slices. Each data info also has the `slice_interval` that `LoadCTSlices` needs."""

    DIRECTORY_NAMES = ("DeepLesion", "deeplesion")
    # With this, LoadImage shows a key slice as LoadCTSlices does.
    METAINFO: ClassVar[dict[str, Any]] = {"value_range": tuple(HOUNSFIELD_OFFSET + hu for hu in FULL_WINDOW)}

    def __init__(self, data_root: str | Path, split: str = "train", keep_noisy: bool = False, **kwargs: Any) -> None:
        self.keep_noisy = keep_noisy
        super().__init__(data_root, split, **kwargs)

    def _read_table(self, **options: Any) -> AnnotationTable:
        root = self._find_directory_containing(INFO_FILE)
        table = read_deeplesion(root, self.split, keep_noisy=self.keep_noisy, **options)
        intervals = read_slice_intervals(root)
        self._slice_intervals = np.array([intervals[image_id] for image_id in table.image_ids.tolist()])
        return table

    def _build_data_info(self, row: int) -> DataInfo:
        return super()._build_data_info(row) | {"slice_interval": self._slice_intervals[row].item()}
