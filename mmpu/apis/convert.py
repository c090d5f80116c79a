"""`mmpu convert`: write a data set in another format."""

import os
from pathlib import Path
from typing import Any

from mmpu.annotations.export.convert import (
    ImageMode,
    WrittenDataset,
    check_output_options,
    report_dropped_fields,
    write_dataset,
)
from mmpu.annotations.export.output_directory import check_output_directory, create_dataset_directory
from mmpu.annotations.sources import DataSource, open_data


def convert_dataset(
    data: str | os.PathLike[str] | DataSource,
    output_directory: str | os.PathLike[str],
    *,
    to: str,
    images: ImageMode = "copy",
    **reader_options: Any,
) -> WrittenDataset:
    """Write the boxes, classes, splits and coverage of a data set in another format.

    Args:
        data: A data set directory or annotation file, or the result of `open_data`.
        output_directory: A new directory.
        to: "coco", "voc", "yolo", "cvat", "label-studio" or "labelme".
        images: "copy", "link" or "none".
        **reader_options: Keyword arguments of `open_data`, such as `classes`.

    Returns:
        The splits that were written, and the reports of the reading and the writing.

    Raises:
        InputError: If `data` cannot be read, or `output_directory` exists or cannot be written.
    """
    output_directory = Path(output_directory)
    check_output_options(to, images)
    check_output_directory(output_directory, [data.path if isinstance(data, DataSource) else Path(data)])
    source = data if isinstance(data, DataSource) else open_data(data, needs_images=images != "none", **reader_options)
    with create_dataset_directory(output_directory, "convert", [source]) as (directory, report):
        report_dropped_fields(source, report)
        write_dataset(source.splits, directory, to, images, report)
    return WrittenDataset(output_directory, (source,), source.splits, report)
