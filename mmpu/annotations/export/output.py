"""Writing the files of an output directory."""

import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from mmpu.annotations.formats.writing import format_json
from mmpu.annotations.report import Report
from mmpu.utils.format_version import FORMAT_VERSION
from mmpu.utils.progress import show_progress

REPORT_FILE = "mmpu_report.json"


def write_file(path: Path, content: str | bytes) -> None:
    """Write `content` to `path`, as UTF-8 if it is text, and create the parent directories."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def write_files(directory: Path, contents: Iterable[tuple[Path, str | bytes]]) -> None:
    """Write each pair of a path and its content. A relative path starts from `directory`."""
    for path, content in contents:
        write_file(directory / path, content)


def serialize_report(report: Report) -> bytes:
    """Return the content of a report file."""
    locations_by_description = {
        description: [location if location.isprintable() else ascii(location) for location in locations]
        for description, locations in report.places.items()
    }
    return format_json({"format_version": FORMAT_VERSION, "notes": locations_by_description})


def copy_or_link_files(originals: Mapping[str, str], link: bool = False) -> None:
    """Create each key of `originals` as a copy of its value, or as a symbolic link to it.

    The paths are strings, because building a `Path` costs more than creating a link.
    """
    for directory in set(map(os.path.dirname, originals)):
        Path(directory).mkdir(parents=True, exist_ok=True)
    create_file = os.symlink if link else shutil.copyfile
    for target, original in show_progress(originals.items(), "Linking" if link else "Copying"):
        create_file(original, target)
