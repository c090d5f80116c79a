"""Reporting the label files under DATA that were not read, each with the reason."""

import contextlib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from mmpu.annotations.discovery.directories import Listing, find_image_directory, get_image_finder
from mmpu.annotations.discovery.shards import AnnotationShard
from mmpu.annotations.discovery.unlabelled_images import group_by_directory
from mmpu.annotations.report import Report
from mmpu.errors import InputError

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".7z", ".rar")
LABEL_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".xml", ".txt", ".yaml", ".yml", ".names", ".labels")

_DOCUMENT_PREFIXES = ("readme", "license", "licence", "requirements", "mmpu_")
_UNSUPPORTED_MEDIA_SUFFIXES = (".gif", ".dcm", ".exr", ".jxl", ".pfm", ".svg", ".avi", ".mkv", ".mov", ".mp4", ".webm")


def report_unused_files(
    listing: Listing,
    shards: list[AnnotationShard],
    other_used_files: set[Path],
    is_image_label_file: Callable[[Path], bool] | None,
    report: Report,
) -> set[Path]:
    """Report each file of `listing` that may hold labels and was not read.

    Args:
        listing: The files under DATA.
        shards: The shards that were read.
        other_used_files: Files that were read but that `shards` do not name.
        is_image_label_file: For a format with one label file per image, recognises such a file.
        report: Receives the files.

    Returns:
        The labelled images that were reported because no split includes them.
    """
    used_names: dict[Path, set[str]] = defaultdict(set)
    for path in other_used_files.union(*{shard.companions for shard in shards}, (shard.labels for shard in shards)):
        used_names[path.parent].add(path.name)
    for shard in shards:
        used_names[shard.labels].update(shard.label_files)
        for directory, names in group_by_directory(shard.table).items():
            used_names[directory].update(names)
    image_directories = {shard.labels: shard.image_directory for shard in shards}

    unlisted_images: set[Path] = set()
    for directory, names in listing.items():
        label_files = []
        for name in sorted(set(names) - used_names[directory]):
            path, lower_name = directory / name, name.lower()
            if lower_name.endswith(ARCHIVE_SUFFIXES):
                report.add("archives, not unpacked", [str(path)])
            elif lower_name.endswith(_UNSUPPORTED_MEDIA_SUFFIXES):
                report.add("videos and images in an unsupported format, left out", [str(path)])
            elif not lower_name.endswith(LABEL_SUFFIXES):
                continue
            elif is_image_label_file and is_image_label_file(path):
                label_files.append(path)
            elif directory.parent.name == "ImageSets":
                report.add("image lists that define no further split, not read", [str(path)])
            elif not lower_name.startswith(_DOCUMENT_PREFIXES):
                report.add(f"files not read as {shards[0].format} labels", [str(path)])
        image_directory = image_directories.get(directory)
        if label_files and not image_directory:
            with contextlib.suppress(InputError):
                image_directory = find_image_directory(directory, [path.stem for path in label_files], listing)
        for path in label_files:
            matches = get_image_finder(image_directory).find_matches((path.stem,)) if image_directory else []
            if not (image_directory and matches):
                report.add("label files with no image, left out", [str(path)])
            elif matches[0] in used_names[image_directory]:
                report.add("label files whose image has another label file, left out", [str(path)])
            else:
                unlisted_images.add(image_directory / matches[0])
                report.add(
                    "labelled images that no split includes, left out", [f"{image_directory / matches[0]} ({path})"]
                )
    return unlisted_images
