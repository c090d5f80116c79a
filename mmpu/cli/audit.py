"""Rank the boxes that your labels probably lack, estimate how many there are, and write a page to review them."""

import argparse
from pathlib import Path

from mmpu.cli.common.data_args import add_data_arguments, open_data_argument, print_report
from mmpu.cli.common.detector_args import add_detector_arguments
from mmpu.cli.common.tables import print_table
lazy from mmpu.apis.audit import audit_labels
lazy from mmpu.audit.output import CANDIDATES, PAGE, SUMMARY
lazy from mmpu.audit.rates import format_rate_table
lazy from mmpu.models.tuned.allocator import configure_allocator

SPLITS = ("train", "val", "test")
MAX_PRINTED_ROWS = 40


def add_detection_arguments(group: argparse._MutuallyExclusiveGroup) -> None:
    """Add the two sources of detections that `audit` and `complete` share."""
    group.add_argument("--checkpoint", metavar="FILE", help="a checkpoint or a work dir")
    group.add_argument(
        "--results", metavar="PATH", help="any detector's COCO results file, or a directory of Ultralytics' text files"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `mmpu audit`."""
    add_data_arguments(parser)
    model = parser.add_mutually_exclusive_group(required=True)
    add_detection_arguments(model)
    model.add_argument(
        "--folds", type=int, metavar="K", help="train --config K times, so that no model audits its own training images"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for missing.json and index.html")
    parser.add_argument("--split", nargs="+", choices=SPLITS, help="the splits to audit (default: all)")
    parser.add_argument(
        "--held-out",
        nargs="*",
        choices=SPLITS,
        metavar="SPLIT",
        help="the splits that the model was not trained on; alone, all of DATA",
    )
    parser.add_argument(
        "--top", type=int, default=10_000, metavar="N", help="the most candidates to keep (default: %(default)s)"
    )
    parser.add_argument(
        "--export",
        choices=["cvat", "label-studio", "labelme", "coco"],
        help="also write the candidates as pre-annotations for this labelling tool",
    )
    add_detector_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Run the audit, and print the rates and the output files."""
    source = open_data_argument(args)
    if args.results is None and not str(args.checkpoint).lower().endswith(".json"):
        configure_allocator()
    result = audit_labels(
        source,
        args.out,
        checkpoint=args.checkpoint,
        results=args.results,
        folds=args.folds,
        config=args.config,
        splits=args.split,
        held_out=args.held_out or args.held_out is not None,
        top=args.top,
        export=args.export,
        device=args.device,
    )
    print_report(result.report)
    rows, caption = format_rate_table(result.rates)
    print()
    print_table(rows[: MAX_PRINTED_ROWS + 1])
    print(f"{caption}\n\nAll rates: {args.out / SUMMARY}")
    print(f"The best {len(result.candidates):,} of {result.candidate_count:,} candidates: {args.out / CANDIDATES}")
    print(f"Review them in a browser: {(args.out / PAGE).resolve().as_uri()}")
    if result.export_directory:
        print(f"Pre-annotations for {args.export}: {result.export_directory}")
    return 0
