"""Export a detector to ONNX."""

import argparse
from pathlib import Path

lazy from mmpu.apis.export import export_onnx


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("checkpoint", help="a checkpoint, or a work dir for its best or latest one")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new .onnx file")
    parser.add_argument("--config", help="a config file that you trust, instead of the one in the checkpoint")


def run(args: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    print("Tracing the model, which can take a minute.", flush=True)
    result = export_onnx(args.checkpoint, args.out, config=args.config)
    scale, tiling = result.metadata["scale"], result.metadata["tiling"]
    source = f"one tile of {tiling['tile_size']} px" if tiling else "one image"
    resizing = f"resized to fit {scale[0]}x{scale[1]} with its aspect ratio kept" if scale else "at its original size"
    print(f"Wrote {result.path} ({result.path.stat().st_size / 1e6:.0f} MB), with the class names in its metadata.")
    print(f"Input: {source} as (height, width, 3) uint8 BGR, {resizing}.")
    print("Outputs: boxes (xyxy, in pixels of the input), scores and labels, after NMS.")
    return 0
