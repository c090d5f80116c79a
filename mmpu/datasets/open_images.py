"""Open Images, from its files as published."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

import numpy as np
from mmdet.registry import DATASETS

from mmpu.annotations import AnnotationTable, CommonClassSubset, read_open_images
from mmpu.annotations.formats.open_images.file_names import CLASS_FILE_NAME, find_label_file, find_release_file
from mmpu.datasets.published import PublishedDataset
from mmpu.errors import InputError

_BIT_DEPTH_SAMPLE_SIZE = 1000


@DATASETS.register_module()
class OpenImagesTableDataset(PublishedDataset):
    """Open Images' boxes: a published split or, given `subset`, a split cut from the training set.

    Paths are relative to the data set's directory. `box_file` and `class_file` are also found under the prefix
    `oidv6-` or `oidv7-`.

    Args:
        data_root: The data set's directory, or the directory that holds `OpenImages`.
        split: `train`, `val` or `test`.
        subset: The arguments of `CommonClassSubset`.
        box_file: The default is `<split>-annotations-bbox.csv`.
        class_file: A CSV file with a label and a name per line.
        image_folder: The directory of `<ImageID>.jpg`; the default is the split's name. The images can also be in
            `<image_folder>_0` to `<image_folder>_f`, as the archives unpack.
        label_file: As in `read_open_images`.
        **kwargs: The arguments of `FileDataset`.
    """

    DIRECTORY_NAMES = ("OpenImages", "openimages", "open_images")

    def __init__(
        self,
        data_root: str | Path,
        split: str = "train",
        subset: Mapping[str, int] | None = None,
        box_file: str | None = None,
        class_file: str = CLASS_FILE_NAME,
        image_folder: str | None = None,
        label_file: str | Literal[False] | None = None,
        **kwargs: Any,
    ) -> None:
        expected_keys = [field.name for field in fields(CommonClassSubset)]
        if unknown_keys := sorted(set(subset or ()) - set(expected_keys)):
            raise InputError(f"OpenImagesTableDataset: subset takes {expected_keys}, not {unknown_keys}")
        self.subset = None if subset is None else CommonClassSubset(**subset)
        published_split = {"val": "validation"}.get(split, split) if subset is None else "train"
        self.box_file = box_file or f"{published_split}-annotations-bbox.csv"
        self.class_file = class_file
        self.label_file = label_file
        self.image_directory = image_folder or published_split
        super().__init__(data_root, split, **kwargs)

    def get_source_files(self) -> list[Path]:
        """Return the box file, the class file, the label file if there is one, and the image directory."""
        directories = (Path(self.data_root, name) for name in (*self.DIRECTORY_NAMES, ""))
        root = next((path for path in directories if find_release_file(path, self.box_file)), None)
        root = root or self._find_directory_containing(self.box_file)  # raises the error that names the data root
        box_file, class_file = (
            find_release_file(root, name) or root / name for name in (self.box_file, self.class_file)
        )
        label_file = (
            find_label_file(box_file) if self.label_file is None else self.label_file and root / self.label_file
        )
        return [box_file, class_file, *([label_file] if label_file else []), root / self.image_directory]

    def _read_table(self, **options: Any) -> AnnotationTable:
        box_file, class_file, *label_files, image_directory = self.get_source_files()
        options |= {"subset": self.subset, "split": self.split, "label_file": label_files[0] if label_files else False}
        return read_open_images(box_file, class_file, image_directory, **options)

    def _infer_value_range(self, table: AnnotationTable) -> None:
        rows = np.arange(0, table.num_images, table.num_images // _BIT_DEPTH_SAMPLE_SIZE + 1)
        super()._infer_value_range(table.select_images(rows))  # checking a million file names takes a second
