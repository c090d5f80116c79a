"""Train a config in the ordinary way and with pu-plus, and report both."""

import argparse
from pathlib import Path
from statistics import mean, stdev

from mmpu.cli.common.data_args import escape_control_characters
from mmpu.cli.common.run_args import add_run_arguments, parse_run_options
from mmpu.cli.common.tables import print_table
from mmpu.errors import InputError
lazy from mmpu.apis.compare import BASELINE_METHOD, MMPU_METHOD, compare_methods
lazy from mmpu.apis.compare_scores import RECALL_MAX_DETECTIONS, Scores
lazy from mmpu.utils.progress import format_truncated_list


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_run_arguments(parser)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="default: 0 1 2")
    parser.add_argument(
        "--checked", type=Path, metavar="DATA", help="fully labelled images to score instead of the validation data"
    )


def format_summary_rows(baseline_runs: list[Scores], mmpu_runs: list[Scores]) -> list[list[str]]:
    """Return the mean and standard deviation over seeds of both methods, and of their difference paired by seed."""
    pairs = zip(baseline_runs, mmpu_runs, strict=True)
    differences = [{key: mmpu[key] - baseline[key] for key in baseline} for baseline, mmpu in pairs]
    rows = []
    for title, runs, sign in (
        (BASELINE_METHOD, baseline_runs, ""),
        (MMPU_METHOD, mmpu_runs, ""),
        ("difference", differences, "+"),
    ):
        columns = ([scores[key] for scores in runs] for key in runs[0])
        cells = (f"{mean(values):{sign}.1f}" + (f" ± {stdev(values):.1f}" if runs[1:] else "") for values in columns)
        rows.append([title, *cells])
    return rows


def run(args: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    if args.gpus > 1 or args.launcher != "none":
        raise InputError("`mmpu compare` runs in one process; expected --gpus 0 or 1, and no --launcher.")
    options = parse_run_options(args)
    del options["launcher"]
    result = compare_methods(args.config, seeds=args.seeds, checked=args.checked, **options)

    if excluded := result.excluded_files:
        names = escape_control_characters(format_truncated_list(excluded))
        print(f"\nNot scored, since they are training images ({len(excluded)}): {names}")
    box_count, data = int((~result.table.ignored).sum()), "checked" if args.checked else "validation"
    print(f"\n{result.steps:,} steps per run; {box_count:,} boxes in {result.table.num_images:,} {data} images\n")
    baseline_runs, mmpu_runs = result.scores[BASELINE_METHOD], result.scores[MMPU_METHOD]
    print_table(format_summary_rows(baseline_runs, mmpu_runs), header=["", *baseline_runs[0]])
    if len(result.seeds) > 1:
        print("\n± is the standard deviation over seeds.")
    else:
        print("\nWith one seed, a difference cannot be distinguished from noise.")
    print(f"`recall` uses each run's top {RECALL_MAX_DETECTIONS * box_count:,} detections; `max recall` uses all.")
    if not args.checked:
        print("AP counts a detection of an unlabelled object as a false positive: see recall, or use --checked.")
    print(f"Each run's scores: {result.result_file}")
    return 0
