"""Find the boxes that your labels lack, and copy the data set in its own format with them added. Needs no review."""

import argparse
from pathlib import Path

from mmpu.cli.audit import MAX_PRINTED_ROWS, SPLITS, add_detection_arguments
from mmpu.cli.common.data_args import add_data_arguments, add_images_argument, open_data_argument, print_report
from mmpu.cli.common.tables import print_table
lazy from mmpu.apis.complete import SUMMARY_FILE, complete_labels
lazy from mmpu.audit.completion import DEFAULT_MIN_PRECISION
lazy from mmpu.models.tuned.allocator import configure_allocator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `mmpu complete`."""
    add_data_arguments(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new directory")
    add_detection_arguments(parser.add_mutually_exclusive_group())
    parser.add_argument(
        "--config", help="the teacher's config (default: the one that `mmpu init` writes, or that of --checkpoint)"
    )
    parser.add_argument(
        "--min-precision",
        type=float,
        metavar="P",
        help="the lowest probability that an added box is correct; the default suits training",
    )
    parser.add_argument(
        "--split", nargs="+", choices=SPLITS, default=["train"], help="the splits that receive boxes (default: train)"
    )
    parser.add_argument("--work-dir", type=Path, help="for the teacher and its detections (default: DIR_work)")
    parser.add_argument("--device", choices=["auto", "cpu"], default="auto", help="auto uses a GPU if there is one")
    add_images_argument(parser)


def run(args: argparse.Namespace) -> int:
    """Complete the labels, and print what was added by class."""
    source = open_data_argument(args)
    if args.results is None:
        configure_allocator()
    result = complete_labels(
        source,
        args.out,
        checkpoint=args.checkpoint,
        results=args.results,
        config=args.config,
        min_precision=DEFAULT_MIN_PRECISION if args.min_precision is None else args.min_precision,
        splits=args.split,
        work_dir=args.work_dir,
        link_images=args.images == "link",
        device=args.device,
    )
    print_report(result.report)
    rows = [
        [
            row.category,
            row.split,
            *(f"{count:,}" for count in (row.box_count, row.added_count, row.ignored_count)),
            "" if row.expected_precision is None else f"{row.expected_precision:.0%}",
        ]
        for row in sorted(result.classes, key=lambda row: -row.added_count)[:MAX_PRINTED_ROWS]
    ]
    print()
    print_table(rows, ["Class", "Split", "Boxes", "Added", "Ignore regions", "Expected precision"])
    summary = f"\nWrote {args.out}: {(~result.added.ignored).sum():,} boxes added, marked as model-proposed."
    if result.expected_precision is not None:
        summary += f" About {result.expected_precision:.0%} of them are expected to be correct."
    print(f"{summary}\nAll classes: {args.out / SUMMARY_FILE}")
    if result.checkpoint:
        print(f"The teacher, for `--checkpoint`: {result.checkpoint}")
    return 0
