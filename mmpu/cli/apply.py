"""Copy a data set in its own format, with the boxes that a review accepted."""

import argparse
from pathlib import Path

from mmpu.cli.common.data_args import add_data_arguments, add_images_argument, open_data_argument, print_output
lazy from mmpu.annotations.export.output_directory import check_output_directory
lazy from mmpu.apis.apply import apply_decisions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `mmpu apply` to `parser`."""
    add_data_arguments(parser)
    parser.add_argument(
        "decisions",
        type=Path,
        metavar="DECISIONS",
        help="a file that the review page saved, or a labelling tool's export",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new directory")
    parser.add_argument(
        "--split", nargs="+", choices=["train", "val", "test"], help="the splits that may gain boxes (default: all)"
    )
    parser.add_argument(
        "--keep-overlaps", action="store_true", help="also add boxes that seem to be on an object that has a box"
    )
    parser.add_argument(
        "--unchanged-images",
        choices=["accept", "skip"],
        help="for a labelling tool's export: what to do with candidates in images with no edit and no reviewed mark",
    )
    add_images_argument(parser)


def run(args: argparse.Namespace) -> int:
    """Apply the decisions, and print the counts by split."""
    check_output_directory(args.out, [args.data])  # before DATA is read, which may take long
    result = apply_decisions(
        open_data_argument(args),
        args.decisions,
        args.out,
        splits=args.split,
        keep_overlaps=args.keep_overlaps,
        unchanged_images=args.unchanged_images,
        link_images=args.images == "link",
    )
    print_output(args.out, result.report)
    added_counts = result.added_counts
    print(f"  {sum(added_counts.values()):,} boxes added, marked as model-proposed: {_format_counts(added_counts)}")
    if excluded_counts := {split: count for split, count in result.excluded_counts.items() if count}:
        print(f"  Accepted, but not added because of --split: {_format_counts(excluded_counts)}")
    if evaluation_splits := [split for split, count in added_counts.items() if count and split != "train"]:
        print(
            f"  Scores on {' and '.join(evaluation_splits)} will not be comparable with earlier ones. "
            "--split train leaves those labels unchanged."
        )
    return 0


def _format_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{split} {count:,}" for split, count in counts.items())
