"""Write a training config that suits your data and this machine."""

import argparse
import math
import shlex
from pathlib import Path

lazy import numpy as np

from mmpu.cli.common.data_args import add_data_arguments, escape_control_characters, open_data_argument, print_splits
lazy from mmpu.annotations.table import AnnotationTable
lazy from mmpu.apis.generate_config import GeneratedConfig, generate_training_config, validate_config_path
lazy from mmpu.apis.planning.training_plan import MIN_LEARNABLE_SIDE
lazy from mmpu.estimation.pu_plus_state import create_baseline_state

_MAX_CLASSES_SHOWN = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add_data_arguments(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="CONFIG", help="a new .py file")
    parser.add_argument(
        "--model",
        choices=["base", "lite"],
        default="base",
        help="base adds a frozen DINOv2 and is more accurate; lite predicts faster (default: base)",
    )
    parser.add_argument("--image-size", type=int, metavar="PIXELS", help="longer side (default: from the box sizes)")
    parser.add_argument("--max-iters", type=int, metavar="N", help="training steps (default: from the image count)")
    parser.add_argument("--tensorboard", action="store_true", help="also log to TensorBoard, which you install")
    parser.add_argument("--no-estimate", action="store_true", help="do not time a few steps on this machine")


def run(args: argparse.Namespace) -> int:
    """Run the command and return its exit status."""
    validate_config_path(args.out)
    source = open_data_argument(args)
    printed_lines = set(source.report.format_lines())
    result = generate_training_config(
        source,
        args.out,
        model=args.model,
        image_size=args.image_size,
        max_iters=args.max_iters,
        tensorboard=args.tensorboard,
        estimate_time=not args.no_estimate,
    )
    if "val" not in source.splits:
        print(
            "It has no validation split, so about 20% of the labelled images become one; near-duplicates stay together:"
        )
        print_splits(result.splits)
    for line in source.report.format_lines():
        if line not in printed_lines:
            print(f"  {escape_control_characters(line)}")
    _print_class_counts(result.splits["train"])
    _print_plan(result)
    if result.report_path:
        print(f"{result.report_path} names every repair.")
    print(f"Train with:  mmpu train {shlex.quote(str(result.config_path))}")
    return 0


def _print_class_counts(table: AnnotationTable) -> None:
    counts = np.bincount(table.labels[~table.ignored], minlength=len(table.classes))
    labels = np.argsort(-counts, kind="stable")[:_MAX_CLASSES_SHOWN]
    text = ", ".join(f"{table.classes[label]} {counts[label]:,}" for label in labels)
    print(escape_control_characters(f"Training boxes: {text}{', ...' if len(labels) < len(counts) else ''}"))
    if unused_count := int((~create_baseline_state(table).in_use).sum()):
        print(f"Training images with no label, which training leaves out: {unused_count:,} of {table.num_images:,}")
    if not counts.all():
        print(f"Classes with no training box, which the model cannot learn: {(counts == 0).sum():,}")


def _print_plan(result: GeneratedConfig) -> None:
    plan, estimate = result.plan, result.time_estimate
    print(f"Wrote {result.config_path}: the {plan.model} detector, {plan.max_iters:,} steps at {plan.image_size} px.")
    if plan.tiling:
        print(f"The boxes are small, so images are cut into overlapping tiles of {plan.tiling.tile_size} px.")
    if plan.tiny_box_count:
        print(
            f"Boxes under {MIN_LEARNABLE_SIDE} px at that size, too small to learn: {plan.tiny_box_count:,}. "
            "A larger --image-size brings them within reach."
        )
    if estimate:
        hardware = "this GPU" if plan.machine.has_gpu else f"{plan.machine.core_count} CPU core(s)"
        duration = _format_duration(estimate.training_seconds + estimate.extraction_seconds)
        print(f"Training takes about {duration} on {hardware}.")
        if estimate.cache_bytes:
            print(
                f"Computing tokens is {_format_duration(estimate.extraction_seconds)} of that. "
                f"Later runs reuse them from a cache of {estimate.cache_bytes / 1e9:.1f} GB."
            )


def _format_duration(seconds: float) -> str:
    minutes = math.ceil(seconds / 60)
    return f"{minutes} min" if minutes < 120 else f"{minutes / 60:.0f} h"
