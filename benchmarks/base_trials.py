"""Trials of changes to the base recipe: `python benchmarks/base_trials.py DATA/VARIANT[+VARIANT...][@SEED] ...`.

Each trains with pu-plus at rho 0.5 on a training split and scores a validation split. A variant changes the reference
settings below, not the recipe, so that a trial keeps its meaning. A variant that changes only inference scores the
checkpoint of the trial without it.
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from mmengine.config import Config

import mmpu.modules  # noqa: F401
from mmpu.engine import PURunner
from mmpu.utils.checkpoint_paths import resolve_checkpoint
from mmpu.utils.file_io import acquire_lock, write_json
from mmpu.utils.paths import find_config

_TRAIN, _VAL, _HEAD = "train_dataloader.dataset", "val_dataloader.dataset", "model.roi_head.bbox_head"
_EXTRACTOR, _SAMPLER = "model.backbone.extractor", "model.train_cfg.rcnn.sampler"
_RESCALE = "model.data_preprocessor.batch_augments.0.ratio_range"
DATA: dict[str, dict[str, Any]] = {
    "voc": {
        "train_cfg.max_iters": 1200,
        f"{_TRAIN}.dataset.split": "train",
        f"{_VAL}.split": "val",
        f"{_VAL}.indices": 1500,
    },
    "floorplans": {f"{_VAL}.ann_file": "floorplans_coco/valid/_annotations.coco.json"},
    "bccd": {f"{_TRAIN}.dataset.split": "train", f"{_VAL}.split": "val"},
}
REFERENCE: dict[str, Any] = {
    f"{_TRAIN}.rho": 0.5,
    "model.pu_plus": True,
    "model.roi_head.type": "StandardRoIHead",
    f"{_EXTRACTOR}.blocks": (-5, -1),
    f"{_EXTRACTOR}.image_size": 336,
    "model.backbone.cnn.frozen_stages": 2,
    f"{_HEAD}.reg_decoded_bbox": False,
    f"{_HEAD}.loss_bbox": {"type": "L1Loss", "loss_weight": 1.0},
    "optim_wrapper.optimizer.lr": 1e-3,
    _RESCALE: (0.6, 0.9),
}
INFERENCE_VARIANTS: dict[str, dict[str, Any]] = {
    "second-pass": {"model.roi_head.type": "RefiningRoIHead", "model.test_cfg.rcnn.objectness_exponent": 0},
    "refining": {"model.roi_head.type": "RefiningRoIHead"},
}
VARIANTS: dict[str, dict[str, Any]] = INFERENCE_VARIANTS | {
    "reference": {},
    "giou": {f"{_HEAD}.reg_decoded_bbox": True, f"{_HEAD}.loss_bbox": {"type": "GIoULoss", "loss_weight": 10.0}},
    "four-blocks": {f"{_EXTRACTOR}.blocks": (-7, -5, -3, -1)},
    "vit-448": {f"{_EXTRACTOR}.image_size": 448},
    "vit-252": {f"{_EXTRACTOR}.image_size": 252},
    "frozen-3": {"model.backbone.cnn.frozen_stages": 3},
    "frozen-4": {"model.backbone.cnn.frozen_stages": 4},
    "linear": {"model.backbone.token_channels": 576, "model.neck.token_channels": 576, "model.neck.activation": False},
    "neck-160": {
        "model.neck.out_channels": 160,
        "model.rpn_head.in_channels": 160,
        "model.roi_head.bbox_roi_extractor.out_channels": 160,
        f"{_HEAD}.in_channels": 160,
    },
    "lr-5e-4": {"optim_wrapper.optimizer.lr": 5e-4},
    "lr-2e-3": {"optim_wrapper.optimizer.lr": 2e-3},
    "roi-7": {"model.roi_head.bbox_roi_extractor.roi_layer.output_size": 7, f"{_HEAD}.roi_feat_size": 7},
    "iou-0.6": {f"model.train_cfg.rcnn.assigner.{key}_iou_thr": 0.6 for key in ("pos", "neg")},
    "larger-scales": {_RESCALE: (0.75, 1.1)},
    "rois-192": {f"{_SAMPLER}.num": 192},
    "neck-norm": {"model.neck.norm_cfg": {"type": "GN", "num_groups": 8}},
    "ordinary": {"model.pu_plus": False, f"{_TRAIN}.keep_empty": False},
    "all-labels": {f"{_TRAIN}.rho": 0.0},
}


def build_trial_config(name: str) -> tuple[Config, dict[str, Any]]:
    """Return the config of the trial `name`, and the settings in which it differs from the reference."""
    description, _, seed = name.partition("@")
    data, variants = description.split("/")
    changes = {key: value for variant in variants.split("+") for key, value in VARIANTS[variant].items()}
    cfg = Config.fromfile(find_config(f"base_{data}"))
    seeds = dict.fromkeys(("randomness.seed", f"{_TRAIN}.seed"), int(seed or 0))
    cfg.merge_from_dict(DATA[data] | REFERENCE | changes | seeds)
    return cfg, changes


def run_trial(name: str, cfg: Config, changes: dict[str, Any], work_root: Path, results: Path) -> None:
    """Run `cfg` in `work_root / name`, and add its metrics to the file `results`."""
    cfg.work_dir = str(work_root / name)
    if (trained_name := re.sub(rf"\+({'|'.join(INFERENCE_VARIANTS)})", "", name)) == name:
        cfg.resume = True
        PURunner.from_cfg(cfg).train()
    else:
        cfg.update(load_from=resolve_checkpoint(str(work_root / trained_name)), test_dataloader=cfg.val_dataloader)
        PURunner.from_cfg(cfg).test()
    metrics = json.loads(Path(cfg.work_dir, "metrics.json").read_bytes())
    with acquire_lock(work_root / "results.lock", 60):
        trials = json.loads(results.read_bytes())["trials"] if results.exists() else {}
        trials[name] = {"changes": changes, **metrics}
        write_json(results, {"format_version": 1, "trials": trials}, indent=1)


def main() -> None:
    """Run the trials named on the command line, and add them to the result file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="+")
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/base_trials"))
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "results/base_trials.json")
    args = parser.parse_args()
    for name in args.trials:
        run_trial(name, *build_trial_config(name), args.work_dir, args.results)


if __name__ == "__main__":
    main()
