"""Write a data set's boxes as COCO, VOC, YOLO, CVAT, Label Studio or LabelMe."""

import argparse
from pathlib import Path

from mmpu.cli.common.data_args import add_data_arguments, add_images_argument, open_data_argument, print_output
lazy from mmpu.annotations.export.output_directory import check_output_directory
lazy from mmpu.apis.convert import convert_dataset

OUTPUT_FORMATS = ("coco", "voc", "yolo", "cvat", "label-studio", "labelme")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `mmpu convert`."""
    add_data_arguments(parser)
    parser.add_argument("out", type=Path, metavar="OUT", help="a new directory")
    parser.add_argument("--to", required=True, choices=OUTPUT_FORMATS, help="the format to write")
    add_images_argument(parser, "none")


def run(args: argparse.Namespace) -> int:
    """Run `mmpu convert`, and return its exit status."""
    check_output_directory(args.out, [args.data])  # before DATA is read, which may take long
    source = open_data_argument(args, needs_images=args.images != "none")
    result = convert_dataset(source, args.out, to=args.to, images=args.images)
    print_output(result.directory, result.report)
    return 0
