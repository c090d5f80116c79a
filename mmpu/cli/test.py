"""Score a checkpoint on a config's test data, by class, and suggest a score threshold."""

import argparse
from pathlib import Path
from typing import Any

from mmpu.cli.common.run_args import add_run_arguments, parse_run_options, print_scores
from mmpu.cli.common.tables import print_table
lazy from mmpu.apis.test import evaluate_checkpoint

_SCORE_COLUMNS = ("AP50", "AP", "precision", "recall")
_MAX_PRINTED_CLASSES = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_run_arguments(parser)
    parser.add_argument("checkpoint", help="a .pth file, or a work dir for its best or latest one")


def run(args: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    result = evaluate_checkpoint(args.config, args.checkpoint, **parse_run_options(args))
    print_scores(result)
    if result.report and result.report_directory and result.checkpoint:
        _print_report(result.report, result.report_directory, result.checkpoint)
    return 0


def _print_report(report: dict[str, Any], report_directory: Path, checkpoint: Path) -> None:
    threshold = f"{report['score_threshold']:.2f}"
    classes = sorted(report["classes"].items(), key=lambda item: -item[1]["boxes"])
    print(f"\nBy class, with precision and recall at IoU 0.5 and a score of {threshold} or more")
    rows = [
        [name, f"{row['boxes']:,}", *("-" if row[key] is None else f"{row[key]:.1f}" for key in _SCORE_COLUMNS)]
        for name, row in [*classes[:_MAX_PRINTED_CLASSES], ("all classes", report["overall"])]
    ]
    print_table(rows, ["class", "boxes", *_SCORE_COLUMNS])
    print("A detection of an unlabelled object counts as an error, so missing labels lower AP and precision.")
    print(f"All {len(classes):,} classes, precision-recall curves and the confusion matrix: {report_directory}")
    if report["suggested_score_threshold"] is None:
        print("No score threshold is suggested, because no detection that scores 0.01 or more matches a label.")
    elif checkpoint.expanduser().parent.resolve() == report_directory.parent.resolve():
        print(f"Suggested score threshold: {threshold}. `mmpu predict` draws with it.")
    else:
        print(f"Suggested score threshold: {threshold}. Pass it to `mmpu predict` as --draw-thr.")
