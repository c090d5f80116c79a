"""Detect objects in images, from a checkpoint alone."""

import argparse
from pathlib import Path

from mmpu.cli.common.detector_args import add_detector_arguments, parse_fraction
lazy from mmpu.apis.predict import predict_images
lazy from mmpu.models.tuned.allocator import configure_allocator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("checkpoint", help="a checkpoint, or a work dir for its best or latest one")
    parser.add_argument("images", type=Path, nargs="+", help="image files, or directories to search")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for detections.json and pictures/")
    parser.add_argument(
        "--proposals",
        type=int,
        nargs="?",
        const=100,
        metavar="N",
        help="N class-agnostic proposals per image (100 if not given) instead of detections",
    )
    parser.add_argument("--score-thr", type=parse_fraction, default=0.0, help="the lowest score to save (default: all)")
    parser.add_argument(
        "--draw-thr",
        type=parse_fraction,
        help="the lowest score to draw (default: the threshold that `mmpu test` suggested, or else 0.3)",
    )
    parser.add_argument("--no-pictures", dest="draw", action="store_false", help="write only detections.json")
    add_detector_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    configure_allocator()
    result = predict_images(
        args.checkpoint,
        args.images,
        args.out,
        proposals=args.proposals,
        score_thr=args.score_thr,
        draw_thr=args.draw_thr,
        draw=args.draw,
        config=args.config,
        device=args.device,
    )
    print(f"{len(result.detections)} boxes in {len(result.image_paths)} images: {result.detections_file}")
    if result.visualization_directory:
        print(f"Images with the boxes that score {result.draw_thr} or more: {result.visualization_directory}")
    return 0
