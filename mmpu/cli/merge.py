"""Join data sets with different classes, recording which classes each image was labelled for."""

import argparse
from pathlib import Path

from mmpu.cli.common.data_args import (
    DATA_HELP,
    add_images_argument,
    add_reader_arguments,
    parse_reader_options,
    print_output,
    print_source,
    print_splits,
)
from mmpu.cli.convert import OUTPUT_FORMATS
lazy from mmpu.apis.merge import merge_datasets


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `mmpu merge`."""
    parser.add_argument("data", type=Path, nargs="+", metavar="DATA", help=DATA_HELP)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new directory")
    parser.add_argument("--to", default="coco", choices=OUTPUT_FORMATS, help="the format to write (default: coco)")
    add_images_argument(parser)
    add_reader_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Run `mmpu merge`, and return its exit status."""
    result = merge_datasets(args.data, args.out, to=args.to, images=args.images, **parse_reader_options(args))
    for source in result.sources:
        print_source(source)
    print_output(result.directory, result.report)
    print_splits(result.splits)
    return 0
