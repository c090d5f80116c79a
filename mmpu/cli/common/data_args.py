"""What the commands that take DATA share: its arguments, opening it, and printing a summary."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

lazy from mmpu.annotations.classes.matching import read_class_list
lazy from mmpu.annotations.export.output import REPORT_FILE
lazy from mmpu.annotations.report import Report
lazy from mmpu.annotations.sources import DataSource, open_data
lazy from mmpu.annotations.table import AnnotationTable

DATA_HELP = "a directory or annotation file: COCO, LVIS, VOC, YOLO, Open Images, CVAT, Label Studio or LabelMe"


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    """Add DATA and the options for reading it."""
    parser.add_argument("data", type=Path, metavar="DATA", help=DATA_HELP)
    parser.add_argument("--classes", type=Path, metavar="FILE", help="class names in label order, one per line")
    parser.add_argument("--skip-unlisted", action="store_true", help="leave out boxes of classes that FILE lacks")
    add_reader_arguments(parser)


def add_reader_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that choose between several readings of DATA."""
    parser.add_argument(
        "--format",
        dest="label_format",
        metavar="NAME",
        help="which labels to read if DATA has several: coco, voc, yolo, open_images, cvat, label_studio or labelme",
    )
    parser.add_argument(
        "--empty-labels",
        choices=["assumed", "background", "unlabelled"],
        default="assumed",
        help="an image with an empty label file or entry may lack boxes, has no object, or was never labelled "
        "(default: assumed)",
    )
    parser.add_argument(
        "--size-mismatch",
        choices=["refuse", "scale", "keep"],
        default="refuse",
        help="what to do with the boxes of an image whose size differs from the stated one (default: refuse)",
    )


def parse_reader_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords of `open_data` that the flags of `add_reader_arguments` set."""
    return {"label_format": args.label_format, "empty_labels": args.empty_labels, "size_mismatch": args.size_mismatch}


def add_images_argument(parser: argparse.ArgumentParser, *more: str) -> None:
    """Add `--images`, with the choices `more` besides copy and link."""
    parser.add_argument(
        "--images", choices=["copy", "link", *more], default="copy", help="how the output holds them (default: copy)"
    )


def open_data_argument(args: argparse.Namespace, needs_images: bool = True) -> DataSource:
    """Open DATA, and print its counts and repairs."""
    classes = read_class_list(args.classes) if args.classes else None
    source = open_data(
        args.data, classes, skip_unlisted=args.skip_unlisted, needs_images=needs_images, **parse_reader_options(args)
    )
    print_source(source)
    return source


def print_output(output_directory: Path, report: Report) -> None:
    """Print where a data set was written, and the report on its writing."""
    has_report = (output_directory / REPORT_FILE).exists()
    print(
        f"Wrote {output_directory}" + (f"; {REPORT_FILE} in it names every repair and omission" if has_report else "")
    )
    print_report(report)


def print_source(source: DataSource) -> None:
    """Print a data set's format, splits and repairs."""
    print(escape_control_characters(f"{source.path}: {source.format}, {len(source.classes):,} classes"))
    for line in source.format_summary():
        print(f"  {escape_control_characters(line)}")
    print_splits(source.splits)
    print_report(source.report)


def print_splits(splits: Mapping[str, AnnotationTable]) -> None:
    """Print the image and box counts of each split."""
    for split, table in splits.items():
        empty = (table.offsets[1:] == table.offsets[:-1]).sum()
        print(f"  {split:<6}{table.num_images:>9,} images ({empty:,} with no box){table.num_boxes:>11,} boxes")


def print_report(report: Report) -> None:
    """Print one line per type of repair."""
    for line in report.format_lines():
        print(f"  {escape_control_characters(line)}")


def escape_control_characters(text: str) -> str:
    """Escape the unprintable characters of `text`, so that a name from a file cannot control the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
