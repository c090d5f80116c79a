"""The file that marks a directory as the output of an mmpu command, so that it is not read as part of its parent."""

from pathlib import Path

from mmpu.utils.file_io import write_json
from mmpu.utils.format_version import FORMAT_VERSION

OUTPUT_MARKER = "mmpu_output.json"


def write_output_marker(directory: Path, command: str) -> None:
    """Mark `directory` as the output of `command`, such as "convert"."""
    write_json(directory / OUTPUT_MARKER, {"format_version": FORMAT_VERSION, "command": command})
