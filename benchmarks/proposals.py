"""Time fusion, AR and class similarity at the sizes of Wang et al. (2020). `docs/proposals.md` has the method."""

import argparse
import contextlib
import io
import json
import os
import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import mmpu.compat  # noqa: F401  # MMDetection needs its ops too

# isort: split
from mmdet.models import BBoxHead
from mmengine.config import ConfigDict
from mmengine.registry import init_default_scope

from mmpu.models.proposal_fusion import Fusion
from mmpu.scoring import Detections, GroundTruth, proposal_recall
from mmpu.scoring.similarity import class_similarity, cross_class_ap
from mmpu.utils.environment import get_processor_name, get_source_commit
from mmpu.utils.file_io import write_json

CLASSES, HEIGHT, WIDTH, OBJECTS = 432, 800, 1333, 5
# How far the classes' deltas for one RoI scatter. This and the scatter of logits are about a trained lite model's.
SPREADS = {"class-specific": 0.5, "class-agnostic": None}
Measurements = dict[str, Any]


def time_call(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """Return the median seconds of `work`, and its result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return round(median(seconds), 4), result


def generate_boxes(rng: np.random.Generator, *shape: int) -> np.ndarray:
    sizes = np.exp(rng.uniform(np.log(32), np.log(500), (*shape, 2)))
    corners = rng.random((*shape, 2)) * ([WIDTH, HEIGHT] - sizes)
    return np.concatenate([corners, corners + sizes], -1)


def generate_scenes(images: int, boxes: int) -> tuple[GroundTruth, Detections]:
    """Return objects and detections. Half of the detections lie near an object, and half of those have its class."""
    rng = np.random.default_rng(0)
    objects, classes = generate_boxes(rng, images * OBJECTS), rng.integers(CLASSES, size=images * OBJECTS)
    rows = np.arange(images).repeat(boxes)
    detected, labels = generate_boxes(rng, len(rows)), rng.integers(CLASSES, size=len(rows))
    near = rows[::2] * OBJECTS + rng.integers(OBJECTS, size=len(rows[::2]))
    sizes = np.tile(objects[near, 2:] - objects[near, :2], 2)
    detected[::2], labels[::4] = objects[near] + sizes * rng.uniform(-0.3, 0.3, sizes.shape), classes[near[::2]]
    ground_truth = GroundTruth(np.arange(images).repeat(OBJECTS), objects, classes)
    return ground_truth, Detections(rows, detected, labels, rng.random(len(rows)))


@torch.no_grad()
def measure_fusion(scale: float) -> Measurements:
    init_default_scope("mmdet")
    torch.manual_seed(0)
    regions = torch.from_numpy(generate_scenes(1, int(1000 * scale))[1].boxes).float()
    logits = 2 * torch.randn(len(regions), 1) + 2 * torch.randn(len(regions), CLASSES + 1)
    logits[:, -1] = 12
    meta, rois = {"img_shape": (HEIGHT, WIDTH)}, torch.nn.functional.pad(regions, (1, 0))
    cases = []
    for regression, spread in SPREADS.items():
        head = BBoxHead(num_classes=CLASSES, reg_class_agnostic=spread is None, in_channels=1)
        deltas = 0.5 * torch.randn(len(regions), 1, 4)
        if spread is not None:
            deltas = deltas + spread * torch.randn(len(regions), CLASSES, 4)
        for threshold, max_proposals in ((0.5, 100), (0.5, 1000), (0.7, 1000)):
            cfg = ConfigDict(score_thr=0, nms={"type": "nms", "iou_threshold": threshold}, max_per_img=max_proposals)
            original = partial(head._predict_by_feat_single, rois, logits, deltas.flatten(1), meta, False, cfg)
            fused = partial(
                _run_fusion, Fusion(threshold, max_proposals), regions, logits, deltas, head.bbox_coder, meta
            )
            seconds = {"stock_seconds": time_call(original, 3)[0], "seconds": time_call(fused, 9)[0]}
            cases.append({"regression": regression, "iou_threshold": threshold, "budget": max_proposals} | seconds)
    return {"rois": len(regions), "classes": CLASSES, "cases": cases}


def _run_fusion(fuse: Fusion, regions: torch.Tensor, logits: torch.Tensor, *others: Any) -> Any:
    deltas, coder, meta = others
    return fuse(regions, logits.softmax(1)[:, :-1], deltas, coder, meta, False)


def _compute_pycocotools_recall(
    ground_truth: GroundTruth, proposals: Detections, proposal_limits: list[int]
) -> np.ndarray:
    """Return pycocotools' recall for one area range, which is all that mmpu computes."""
    true_boxes, boxes = (
        np.hstack([t.boxes[:, :2], t.boxes[:, 2:] - t.boxes[:, :2]]) for t in (ground_truth, proposals)
    )
    true_set = COCO()
    true_set.dataset = {
        "info": {},
        "images": [{"id": image} for image in np.unique(ground_truth.images).tolist()],
        "categories": [{"id": 1}],
        "annotations": [
            {"id": index, "image_id": image, "category_id": 1, "bbox": box, "area": 1, "iscrowd": 0}
            for index, (image, box) in enumerate(zip(ground_truth.images.tolist(), true_boxes.tolist(), strict=True), 1)
        ],
    }
    with contextlib.redirect_stdout(io.StringIO()):
        true_set.createIndex()
        detected = true_set.loadRes(np.column_stack([proposals.images, boxes, proposals.scores, np.ones(len(boxes))]))
        evaluator = COCOeval(true_set, detected, "bbox")
        vars(evaluator.params).update(useCats=0, maxDets=proposal_limits, areaRng=[[0, 1e10]])
        evaluator.evaluate()
        evaluator.accumulate()
    return evaluator.eval["recall"][:, 0, 0]


def measure_recall(scale: float) -> Measurements:
    images, proposal_limits = int(1000 * scale), [10, 100, 1000]
    ground_truth, proposals = generate_scenes(images, 1000)
    seconds, actual = time_call(partial(proposal_recall, ground_truth, proposals, proposal_limits), 3)
    original_seconds, expected = time_call(
        partial(_compute_pycocotools_recall, ground_truth, proposals, proposal_limits)
    )
    np.testing.assert_allclose(actual, expected, atol=1e-9)
    return {"images": images, "proposals": 1000, "stock_seconds": original_seconds, "seconds": seconds}


def measure_similarity(scale: float) -> Measurements:
    images = int(70_000 * scale)
    ground_truth, detections = generate_scenes(images, 100)
    seconds, _ = time_call(lambda: class_similarity(cross_class_ap(ground_truth, detections, CLASSES)))
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024  # Linux counts in KiB
    return {"images": images, "classes": CLASSES, "detections": 100, "seconds": seconds, "peak_mb": peak_mb}


def main() -> None:
    # `recall` is last, because pycocotools raises the peak memory.
    benchmarks = {"fusion": measure_fusion, "similarity": measure_similarity, "recall": measure_recall}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=benchmarks, default=[*benchmarks])
    parser.add_argument("--scale", type=float, default=1.0, help="a fraction of the RoIs and images, for a quick look")
    parser.add_argument("--json", type=Path, metavar="FILE", help="add the results to this file")
    args = parser.parse_args()
    machine = {
        "device": get_processor_name(),
        "cores": len(os.sched_getaffinity(0)),
        "torch_threads": torch.get_num_threads(),
    }
    for name in filter(args.only.__contains__, benchmarks):
        measurements = benchmarks[name](args.scale) | machine | {"commit": get_source_commit()}
        print(f"{name}: {json.dumps(measurements, indent=1)}", flush=True)
        if args.json:
            earlier = json.loads(args.json.read_bytes())["works"] if args.json.exists() else {}
            write_json(args.json, {"format_version": 1, "works": earlier | {name: measurements}})


if __name__ == "__main__":
    main()
