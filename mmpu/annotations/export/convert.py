"""Writing tables as a new data set in any format."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from mmpu.annotations.discovery.shards import concatenate_tables, find_common_directory, rebase_image_root
from mmpu.annotations.export.output import copy_or_link_files, write_files
from mmpu.annotations.export.proposed_boxes import select_model_proposed, write_proposed_file
from mmpu.annotations.export.writers import EDITORS, WRITERS
from mmpu.annotations.formats.writing import Splits
from mmpu.annotations.parsing.fields import normalize_name
from mmpu.annotations.parsing.file_finder import is_image_name
from mmpu.annotations.report import Report
from mmpu.annotations.sources import DataSource
from mmpu.errors import InputError

ImageMode = Literal["copy", "link", "none"]
"""How an output holds the images: as copies, as symbolic links, or not at all."""


@dataclass(frozen=True)
class WrittenDataset:
    """The result of `convert` or `merge`."""

    directory: Path
    sources: tuple[DataSource, ...]  # the inputs, each with the report of its reading
    splits: Splits  # what was written, with the original image paths
    report: Report  # what the writing changed or left out


def check_output_options(output_format: str, images: str) -> None:
    """Check the options of `write_dataset`.

    Raises:
        InputError: If `output_format` or `images` has an unknown value.
    """
    if output_format not in WRITERS:
        raise InputError(f"to is {output_format!r}; expected one of {', '.join(WRITERS)}")
    if images not in get_args(ImageMode):
        raise InputError(f"images is {images!r}; expected one of {', '.join(get_args(ImageMode))}")


def write_dataset(splits: Splits, output_directory: Path, output_format: str, images: str, report: Report) -> None:
    """Write `splits` as a new data set.

    Args:
        splits: Tables with the same classes.
        output_directory: An empty directory.
        output_format: A key of `WRITERS`.
        images: An `ImageMode`.
        report: Receives renamed images, and what `output_format` cannot store.

    Raises:
        InputError: If `output_format` cannot store the name of an image or a class.
    """
    writer = WRITERS[output_format]
    used_stems: set[str] = set()
    renamed: Splits = {}
    originals: dict[str, str] = {}
    for split, table in splits.items():
        files = table.files.tolist()
        names = [_make_unique_name(file, used_stems, report) for file in files]
        for name in names if output_format != "coco" else ():
            if not is_image_name(name):
                raise InputError(f"{name}: has no image extension, by which {output_format} finds images; rename it")
        image_directory = Path(writer.image_directory.format(split=split))
        target_directory, root = str(output_directory / image_directory), str(table.image_root)
        for name, file in zip(names, files, strict=True) if images != "none" else ():
            originals[f"{target_directory}/{name}"] = os.path.join(root, file)  # noqa: PTH118
        renamed[split] = replace(table, files=np.array(names), image_root=image_directory)
    write_files(output_directory, writer.write(renamed, report))
    if output_format == "yolo":
        _write_proposed_file(renamed, output_directory)
    copy_or_link_files(originals, link=images == "link")


def report_dropped_fields(source: DataSource, report: Report) -> None:
    """Add to `report` what the files of `source` hold besides boxes, with counts."""
    shards = {(shard.labels, shard.label_files): shard for shard in source.shards if shard.is_stored}
    counts = Counter(name for shard in shards.values() for name in EDITORS[shard.format].find_extra_fields(shard))
    lines = (f"{name} ({count:,})" if count > 1 else name for name, count in counts.most_common())
    report.add("fields that only the originals keep", lines)


def _make_unique_name(file: str, used_stems: set[str], report: Report) -> str:
    """Return a file name whose stem is printable and, in any letter case, not in `used_stems`, which gains it."""
    original_stem, suffix = os.path.splitext(os.path.basename(file))  # noqa: PTH119, PTH122
    stem = (
        original_stem if original_stem.isprintable() else "".join(c if c.isprintable() else "_" for c in original_stem)
    )
    stem = stem.replace("\\", "_").strip(" .") or "image"
    if normalize_name(stem) in used_stems:
        stem = f"{stem}_{len(used_stems)}"
    while normalize_name(stem) in used_stems:
        stem += "_"
    used_stems.add(normalize_name(stem))
    if stem != original_stem:
        report.add("images renamed", [f"{file} as {stem}{suffix}"])
    return stem + suffix


def _write_proposed_file(splits: Splits, output_directory: Path) -> None:
    """List the model-proposed boxes, for a format that cannot mark them in its label files."""
    if not any(table.model_proposed.any() for table in splits.values()):
        return
    root = find_common_directory([table.image_root for table in splits.values()])
    table = concatenate_tables([rebase_image_root(table, root) for table in splits.values()])
    write_files(output_directory, write_proposed_file(select_model_proposed(table.select_boxes(~table.ignored)), table))
