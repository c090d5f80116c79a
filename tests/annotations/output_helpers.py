"""Running the commands that write data sets, and reading what they wrote."""

import json

from mmpu.annotations.export.add_boxes import write_with_added_boxes
from mmpu.annotations.export.output_directory import create_dataset_directory
from mmpu.annotations.export.proposed_boxes import ProposedBoxes
from mmpu.annotations.sources import open_data
from mmpu.cli import main

NEW_BOX = [8, 6, 24, 18]


def run_command(*arguments):
    return main(list(map(str, arguments)))


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def read_report(directory):
    return json.loads((directory / "mmpu_report.json").read_text())["notes"]


def add_boxes(data, output_directory, *additions, classes=None, ignored=None, **reader_options):
    """Add NEW_BOX with score 0.9 for each pair of an image's file and a class name, and open the result."""
    source = open_data(data, classes, **reader_options)
    images = [source.table.files.tolist().index(file) for file, _ in additions]
    labels = [source.classes.index(name) for _, name in additions]
    proposed = ProposedBoxes(images, labels, [NEW_BOX] * len(images), [0.9] * len(images), ignored)
    with create_dataset_directory(output_directory, "apply", [source]) as (directory, report):
        write_with_added_boxes(source, proposed, directory, link_images=False, report=report)
    return open_data(output_directory, classes, **reader_options)
