"""Datasets read from annotation files."""

import logging
from pathlib import Path
from typing import Any

from mmdet.registry import DATASETS
from mmengine.logging import print_log

from mmpu.annotations import AnnotationTable, find_voc_root, read_coco, read_voc
from mmpu.annotations.formats.validation import SizeMismatch
from mmpu.datasets.base import TableDataset
from mmpu.datasets.data_info import DataInfo
from mmpu.datasets.transforms.image_decoding import estimate_value_range
from mmpu.errors import InputError


class FileDataset(TableDataset):
    """The base of the datasets that read annotation files. The classes are those of `metainfo`, or else of the data.

    Args:
        data_root: The location of the data.
        skip_unlisted: Whether to leave out the boxes of classes that `metainfo` lacks instead of raising an error.
        check_images: If False, the stated file names and sizes are trusted.
        **kwargs: The arguments of `TableDataset`.
    """

    _has_sampled_pixels = False

    def __init__(
        self, data_root: str | Path, *, skip_unlisted: bool = False, check_images: bool = True, **kwargs: Any
    ) -> None:
        self.skip_unlisted = skip_unlisted
        self.check_images = check_images
        super().__init__(data_root=str(data_root), **kwargs)

    def _read_table(self, **options: Any) -> AnnotationTable:
        raise NotImplementedError

    def load_table(self) -> AnnotationTable:
        """Read the annotations, and log every repair."""
        if not Path(self.data_root).exists():
            raise self._create_root_error("does not exist")
        table = self._read_table(
            classes=self._metainfo.get("classes"), skip_unlisted=self.skip_unlisted, check_images=self.check_images
        )
        name = type(self).__name__
        print_log(f"{name}: {table.num_images} images, {table.num_boxes} boxes", "current")
        for line in table.report.format_lines():
            print_log(f"{name}: {line}", "current", logging.WARNING)
        if self.check_images:
            self._infer_value_range(table)
        return table

    def _infer_value_range(self, table: AnnotationTable) -> None:
        if "value_range" not in self._metainfo and not self._has_sampled_pixels:
            self._has_sampled_pixels = True
            if value_range := estimate_value_range(table):
                self._metainfo["value_range"] = value_range
                print_log(f"{type(self).__name__}: 16-bit values {value_range} are scaled to (0, 255)", "current")

    def _build_data_info(self, row: int) -> DataInfo:
        data_info = super()._build_data_info(row)
        if "value_range" in self._metainfo:
            data_info["value_range"] = self._metainfo["value_range"]
        return data_info

    def _create_root_error(self, cause: str) -> InputError:
        return InputError(
            f"the data root {Path(self.data_root).absolute()} {cause}. The zoo's configs take it from the "
            "environment variable MMPU_DATA: set that, or data_root, to the directory that holds the data"
        )


@DATASETS.register_module()
class VOCTableDataset(FileDataset):
    """PASCAL VOC.

    Args:
        data_root: A directory that contains `Annotations`, `VOC<year>` or `VOCdevkit/VOC<year>`.
        split: Selects the list `ImageSets/Main/<split>.txt`. None selects every image with an XML file.
        year: The year in the directory name.
        size_mismatch: "refuse", "scale" or "keep", for the boxes of an image that differs from its stated size.
        **kwargs: The arguments of `FileDataset`.
    """

    def __init__(
        self,
        data_root: str | Path,
        split: str | None = "trainval",
        year: int | str = 2007,
        *,
        size_mismatch: SizeMismatch = "refuse",
        **kwargs: Any,
    ) -> None:
        self.split = split
        self.year = year
        self.size_mismatch = size_mismatch
        super().__init__(data_root, **kwargs)

    def _read_table(self, **options: Any) -> AnnotationTable:
        try:
            root = find_voc_root(Path(self.data_root), self.year)
        except InputError as error:
            raise self._create_root_error(f"holds no VOC data: {error}") from error
        return read_voc(root, self.split, size_mismatch=self.size_mismatch, **options)


@DATASETS.register_module()
class CocoTableDataset(FileDataset):
    """COCO JSON.

    Args:
        data_root: The directory that the other paths start from.
        ann_file: The JSON file.
        data_prefix: The image directory under the key "img", by default that of `ann_file`.
        size_mismatch: "refuse", "scale" or "keep", for the boxes of an image that differs from its stated size.
        **kwargs: The arguments of `FileDataset`.
    """

    def __init__(
        self,
        data_root: str | Path,
        ann_file: str,
        data_prefix: dict[str, str] | None = None,
        *,
        size_mismatch: SizeMismatch = "refuse",
        **kwargs: Any,
    ) -> None:
        self.size_mismatch = size_mismatch
        super().__init__(data_root, ann_file=str(ann_file), data_prefix=data_prefix or {}, **kwargs)

    def _read_table(self, **options: Any) -> AnnotationTable:
        return read_coco(self.ann_file, self.data_prefix.get("img"), size_mismatch=self.size_mismatch, **options)
