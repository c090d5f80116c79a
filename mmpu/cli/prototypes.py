"""Choose which classes to annotate, so that a model trained on them proposes boxes for the others too."""

import argparse

from mmpu.cli.common.data_args import add_data_arguments, escape_control_characters, open_data_argument
from mmpu.cli.common.detector_args import add_detector_arguments
from mmpu.errors import InputError
lazy from mmpu.apis.prototypes import select_prototypes

_METHOD_DESCRIPTIONS = {
    "hierarchy": "clustered along the hierarchy",
    "tokens": "clustered by the frozen ViT's tokens",
    "checkpoint": "clustered by how well each one's detections find the others",
    "similarity": "clustered by the stored similarity",
    "frequency": "the most frequent; --tokens, --hierarchy or --checkpoint would cluster them",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_data_arguments(parser)
    parser.add_argument("-p", type=int, required=True, metavar="N", help="the number of classes to choose")
    parser.add_argument("--counts", action="store_true", help="DATA is a table of lines such as `taxi,120`")
    parser.add_argument(
        "--hierarchy", metavar="FILE", help="lines such as `vehicle > car`, an Open Images or COCO .json, or `voc`"
    )
    parser.add_argument("--tokens", action="store_true", help="cluster by a frozen ViT's tokens in 16 boxes per class")
    parser.add_argument("--checkpoint", metavar="FILE", help="cluster by the confusions of a detector of all classes")
    parser.add_argument(
        "--similarity", metavar="FILE", help="--tokens or --checkpoint writes the similarity here; alone, it is read"
    )
    parser.add_argument("--out", metavar="FILE", help="a new class list (default: prototypesN.txt)")
    add_detector_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Select the prototypes, and print the clusters."""
    out = args.out or f"prototypes{args.p}.txt"
    if args.counts and args.classes:
        raise InputError("--classes needs labelled images, not --counts")
    selection = select_prototypes(
        args.data if args.counts else open_data_argument(args, needs_images=bool(args.tokens or args.checkpoint)),
        args.p,
        counts=args.counts,
        hierarchy=args.hierarchy,
        tokens=args.tokens,
        checkpoint=args.checkpoint,
        similarity=args.similarity,
        out=out,
        config=args.config,
        device=args.device,
    )
    counts = selection.counts
    fraction = sum(counts[name] for name in selection.prototypes) / sum(counts.values())
    description = _METHOD_DESCRIPTIONS[selection.method]
    print(f"{args.p} of {len(counts)} classes, with {fraction:.0%} of the objects: {description}")
    for prototype, *members in selection.clusters:
        suffix = f", for {', '.join(members)}" if members else ""
        print(escape_control_characters(f"{counts[prototype]:>11,}  {prototype}{suffix}"))
    print(f"Wrote {out}, for a PrototypeSubsetDataset's `classes`")
    return 0
