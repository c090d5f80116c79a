"""Recognising the output of mmpu, or of an Ultralytics run, inside DATA, so that it is not read as data."""

import mmap
import re
from pathlib import Path

from mmpu.annotations.coverage_file import COVERAGE_FILE_NAME
from mmpu.annotations.discovery.directories import WORK_DIRS_NAME, Listing, list_directory
from mmpu.annotations.discovery.model_proposed import PROPOSED_FILE_NAME
from mmpu.annotations.output_marker import OUTPUT_MARKER
from mmpu.annotations.parsing.fields import read_file_header

_PREDICTIONS_NAME = "detections.json"
_PREDICTIONS_HEADER = re.compile(rb'\{\s*"format_version".{0,80}"Predicted by the model', re.DOTALL)
_CONVERTED_COCO_HEADER = b'{"info":{},"images":['
_ULTRALYTICS_TASKS = frozenset({"detect", "segment", "pose", "obb"})


def exclude_outputs(listing: Listing, allowed: frozenset[Path] = frozenset()) -> tuple[Listing, list[Path]]:
    """Return `listing` without the outputs below its top directory, and the paths of those outputs.

    Args:
        listing: The files under DATA.
        allowed: Output directories to keep in the listing.
    """
    remaining: Listing = {}
    outputs: list[Path] = []
    excluded_directories: set[Path] = set()
    for index, (directory, names) in enumerate(listing.items()):
        if directory.parent in excluded_directories or directory in excluded_directories:
            excluded_directories.add(directory)
        elif index and directory not in allowed and _is_output_directory(directory, set(names)):
            excluded_directories.add(directory)
            outputs.append(directory)
        else:
            # `mmpu predict` may write into a directory that holds other files.
            if _PREDICTIONS_NAME in names and _PREDICTIONS_HEADER.match(
                read_file_header(directory / _PREDICTIONS_NAME)
            ):
                names = [name for name in names if name != _PREDICTIONS_NAME]
                excluded_directories.add(directory / "pictures")
                outputs += filter(Path.exists, (directory / _PREDICTIONS_NAME, directory / "pictures"))
            outputs += filter(Path.is_dir, [directory / WORK_DIRS_NAME])
            remaining[directory] = names
    return remaining, outputs


def _is_output_directory(directory: Path, names: set[str]) -> bool:
    """Look for the marker, and else for the files of commands and releases that write none."""
    subdirectory_names = set(list_directory(directory)[1])
    return (
        not names.isdisjoint([OUTPUT_MARKER, "mmpu_report.json", PROPOSED_FILE_NAME, "last_checkpoint"])
        or {"audit.json", "missing.json"} <= names
        or (COVERAGE_FILE_NAME in names and ("data.yaml" in names or "ImageSets" in subdirectory_names))
        or (
            "annotations" in subdirectory_names
            and any(map(_is_converted_coco, directory.glob("annotations/inst*.json")))
        )
        or (directory.name == "runs" and not _ULTRALYTICS_TASKS.isdisjoint(subdirectory_names))
        or ("args.yaml" in names and "weights" in subdirectory_names)
    )


def _is_converted_coco(path: Path) -> bool:
    if not read_file_header(path).startswith(_CONVERTED_COCO_HEADER):
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.rfind(b'"mmpu":{') >= 0
