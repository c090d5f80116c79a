"""Tiled training on 3x3 mosaics of the floor plans, against training on the separate images for equal steps.

`python benchmarks/tiling.py [VARIANT ...] [--seeds N ...] [--memory]` reads `$MMPU_DATA/floorplans_coco`. Every variant
trains on and scores the same boxes. A tile has the size of one floor plan, so objects have the same scale in `separate`
and `tiled`; the 4x4 overlapping tiles do not coincide with the 3x3 images, except in the corners.
"""

import argparse
import json
import os
import resource
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from itertools import batched
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmengine.config import Config

import mmpu.modules  # noqa: F401
from mmpu.engine import PURunner
from mmpu.inference import Detector
from mmpu.utils.file_io import write_json
from mmpu.utils.paths import find_config

VARIANTS = ("separate", "tiled", "resized")
_IMAGE_SIDE, _GRID_SIDE = 416, 3
_ANNOTATION_FILE = "_annotations.coco.json"
_MEMORY_GRID_SIDES = (3, 6, 12)


def write_mosaics(source_directory: Path, output_directory: Path) -> None:
    """Write a COCO split as lossless mosaics. Unused cells of the last mosaic are white."""
    content = json.loads((source_directory / _ANNOTATION_FILE).read_bytes())
    output_directory.mkdir(parents=True, exist_ok=True)
    side, locations = _GRID_SIDE * _IMAGE_SIDE, {}
    images: list[dict[str, Any]] = []
    for mosaic_id, group in enumerate(batched(content["images"], _GRID_SIDE**2, strict=False)):
        mosaic = np.full((side, side, 3), 255, np.uint8)
        for index, image in enumerate(group):
            top, left = (_IMAGE_SIDE * position for position in divmod(index, _GRID_SIDE))
            pixels = cv2.imread(str(source_directory / image["file_name"]))
            mosaic[top : top + _IMAGE_SIDE, left : left + _IMAGE_SIDE] = pixels
            locations[image["id"]] = mosaic_id, left, top
        images.append({"id": mosaic_id, "file_name": f"{mosaic_id}.bmp", "width": side, "height": side})
        cv2.imwrite(str(output_directory / images[-1]["file_name"]), mosaic)
    for annotation in content["annotations"]:
        mosaic_id, left, top = locations[annotation["image_id"]]
        x, y, width, height = annotation["bbox"]
        annotation.update(image_id=mosaic_id, bbox=[x + left, y + top, width, height], segmentation=[])
    write_json(output_directory / _ANNOTATION_FILE, content | {"images": images}, indent=None)


def build_config(variant: str, data_directory: Path, split: str, steps: int) -> Config:
    """Return the lite recipe with all labels, reading the splits in `data_directory`."""
    cfg = Config.fromfile(find_config("lite_floorplans"))
    train, scored = cfg.train_dataloader.dataset, cfg.val_dataloader.dataset
    train.dataset.update(data_root=str(data_directory), ann_file=f"train/{_ANNOTATION_FILE}")
    scored.update(data_root=str(data_directory), ann_file=f"{split}/{_ANNOTATION_FILE}")
    cfg.val_evaluator = [{"type": "VOCAPMetric", "iou_thrs": (0.5, 0.75), "classwise": True}]
    cfg.train_cfg.max_iters, cfg.default_hooks.picture = steps, None
    if variant == "tiled":
        cfg.model.tiling = {"tile_size": _IMAGE_SIDE, "scale": scored.pipeline.pop(1).scale}
        train.pipeline.insert(1, {"type": "RandomTile", "tile_size": _IMAGE_SIDE})
    elif variant == "resized":  # the limits per floor plan, times the floor plans per image
        for limits in (cfg.model.test_cfg.rpn, cfg.model.test_cfg.rcnn):
            limits.update({key: limits[key] * _GRID_SIDE**2 for key in ("nms_pre", "max_per_img") if key in limits})
    cfg.test_dataloader, cfg.test_evaluator = cfg.val_dataloader, cfg.val_evaluator
    return cfg


def train_variant(cfg: Config, seed: int, work_dir: Path) -> dict[str, Any]:
    """Train and score `cfg`, and return the content of its `metrics.json`."""
    name = uuid.uuid4().hex  # MMEngine shares state between runs of one name
    options = {"randomness.seed": seed, "experiment_name": name, "visualizer.name": name}
    cfg.merge_from_dict({**options, "work_dir": str(work_dir), "resume": True})
    PURunner.from_cfg(cfg).train()
    return json.loads((work_dir / "metrics.json").read_bytes())


def measure_inference(work_dir: Path, image_path: Path, side: int) -> dict[str, float]:
    """Return the peak memory of this process after detecting, on a CPU, in `image_path` repeated to `side` pixels."""
    detector = Detector(work_dir, device="cpu")
    pixels: Any = cv2.imread(str(image_path))
    pixels = np.tile(pixels, (side // len(pixels), side // len(pixels), 1))
    start = time.process_time()
    detection_count = len(detector(pixels))
    return {
        "side": side,
        "tiles": len(detector.model.tiling.grid.compute_tiles(side, side)),
        "detections": detection_count,
        "cpu_seconds": round(time.process_time() - start, 1),
        "image_mb": round(pixels.nbytes / 1e6),
        "peak_mb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6),
    }


def main() -> None:
    """Run the requested variants, and add their scores to the result file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variants", nargs="*", choices=VARIANTS, help="default: all")
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--memory", action="store_true", help="also measure inference with the tiled run of seed 0")
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/tiling"))
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "results/tiling.json")
    args = parser.parse_args()

    source_directory = Path(os.environ.get("MMPU_DATA", "data"), "floorplans_coco")
    mosaic_directory = args.work_dir / "mosaics"
    for split in ("train", args.split):
        write_mosaics(source_directory / split, mosaic_directory / split)
    results: dict[str, Any] = {"format_version": 1, "runs": {}}
    if args.results.exists():
        results = json.loads(args.results.read_bytes())
    for seed in args.seeds:
        for variant in args.variants or VARIANTS:
            data_directory = source_directory if variant == "separate" else mosaic_directory
            cfg, name = build_config(variant, data_directory, args.split, args.steps), f"{args.split}/{variant}/{seed}"
            results["runs"][name] = train_variant(cfg, seed, args.work_dir / name)
            write_json(args.results, results, indent=1)
    if args.memory:
        paths = args.work_dir / args.split / "tiled/0", mosaic_directory / args.split / "0.bmp"
        # One process per size. A spawned process would inherit the peak memory of this one.
        with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
            futures = [pool.submit(measure_inference, *paths, count * _IMAGE_SIDE) for count in _MEMORY_GRID_SIDES]
            results["inference"] = [future.result() for future in futures]
        write_json(args.results, results, indent=1)


if __name__ == "__main__":
    main()
