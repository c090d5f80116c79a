"""Train a detector, then score it on the validation data."""

import argparse

from mmpu.cli.common.run_args import add_run_arguments, parse_run_options, print_scores
lazy from mmpu.apis.train import train_detector


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_run_arguments(parser)
    parser.add_argument(
        "--resume",
        nargs="?",
        const="auto",
        metavar="CHECKPOINT",
        help="continue from this checkpoint, or from the work dir's latest one if it has any",
    )


def run(args: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    options = parse_run_options(args)
    print_scores(train_detector(args.config, resume=args.resume == "auto" or args.resume or False, **options))
    return 0
