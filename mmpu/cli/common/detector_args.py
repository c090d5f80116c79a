"""What the commands that run a checkpoint on images share."""

import argparse

lazy from mmpu.inference import Detector


def parse_fraction(text: str) -> float:
    """Parse a number from 0 to 1, as an argparse type."""
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"must be from 0 to 1, not {text}")
    return float(text)


def add_detector_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--config` and `--device`."""
    parser.add_argument("--config", help="a config file that you trust, in place of the one in the checkpoint")
    parser.add_argument("--device", choices=["auto", "cpu"], default="auto", help="auto takes a GPU if there is one")


def load_detector(args: argparse.Namespace, proposals: int | None = None) -> Detector:
    """Build the detector of `args.checkpoint`."""
    return Detector(args.checkpoint, args.config, device="cpu" if args.device == "cpu" else None, proposals=proposals)
