"""`mmpu merge`: join data sets that were labelled for different classes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmpu.annotations.export.convert import (
    ImageMode,
    WrittenDataset,
    check_output_options,
    report_dropped_fields,
    write_dataset,
)
from mmpu.annotations.export.merge import merge_sources
from mmpu.annotations.export.output_directory import check_output_directory, create_dataset_directory
from mmpu.annotations.sources import DataSource, open_data
from mmpu.errors import InputError


def merge_datasets(
    data: Sequence[str | os.PathLike[str] | DataSource],
    output_directory: str | os.PathLike[str],
    *,
    to: str = "coco",
    images: ImageMode = "copy",
    **reader_options: Any,
) -> WrittenDataset:
    """Join data sets, matching classes by name, and store which classes each image was labelled for.

    Args:
        data: Two or more data set directories, annotation files or results of `open_data`.
        output_directory: A new directory.
        to: "coco", "voc", "yolo", "cvat", "label-studio" or "labelme".
        images: "copy", "link" or "none".
        **reader_options: Keyword arguments of `open_data` for every data set, such as `empty_labels`.

    Returns:
        The merged splits, and the reports of the reading and the writing.

    Raises:
        InputError: If a data set cannot be read or has no class names, or the output cannot be written.
    """
    if isinstance(data, str | os.PathLike) or len(data) < 2:
        raise InputError("data must list two or more data sets; `mmpu convert` takes one")
    output_directory = Path(output_directory)
    check_output_options(to, images)
    check_output_directory(
        output_directory, [item.path if isinstance(item, DataSource) else Path(item) for item in data]
    )
    sources = tuple(item if isinstance(item, DataSource) else open_data(item, **reader_options) for item in data)
    for source in sources:
        if source.has_numeric_class_names:
            raise InputError(f"{source.path}: classes are merged by name, so put a classes.txt beside its labels")
    with create_dataset_directory(output_directory, "merge", sources) as (directory, report):
        splits = merge_sources(sources, report)
        for source in sources:
            report_dropped_fields(source, report)
        write_dataset(splits, directory, to, images, report)
    return WrittenDataset(output_directory, sources, splits, report)
