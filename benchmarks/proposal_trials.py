"""The trials that chose `fusion-plus`: `python benchmarks/proposal_trials.py [TRIAL ...]`.

They hold out other classes than the zoo does, train on VOC2007's `train` and score `val`, so that neither the zoo's
target classes nor its test images influence the choice. Each trained model is scored under every test-time setting.
"""

import argparse
import copy
import itertools
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config

import mmpu.modules  # noqa: F401
from mmpu.engine import PURunner
from mmpu.evaluation.samples import read_detections, read_ground_truth
from mmpu.scoring import Detections, GroundTruth, proposal_recall
from mmpu.utils.file_io import write_json
from mmpu.utils.paths import find_config

# The next five in the seeded order that gave the zoo's target classes.
TARGET = ["aeroplane", "bottle", "bus", "chair", "horse"]
PROPOSAL_LIMITS = (10, 100, 1000)
_AGNOSTIC = {"model.roi_head.bbox_head.reg_class_agnostic": True}
_QUALITY = _AGNOSTIC | {"model.roi_head.type": "QualityFusionHead", "model.train_cfg.rcnn.sampler.pos_fraction": 0.5}
_PU = {
    "model.rpn_head.type": "PURPNHead",
    "model.rpn_head.loss_cls.type": "PULoss",
    "default_hooks.prior": {"type": "PriorEMAHook"},
}
TRIALS: dict[str, dict[str, Any]] = {
    "specific": {},
    "agnostic": _AGNOSTIC,
    "quality": _QUALITY,
    "quality-far": _QUALITY | {"model.roi_head.far_weight": 0.1},
    "quality-pu": _QUALITY | _PU,
}


def load_trial_config(trial: str, work_dir: Path) -> Config:
    cfg = Config.fromfile(find_config("lite_faster-rcnn_voc-source"))
    cfg.merge_from_dict({"work_dir": str(work_dir / trial), **TRIALS[trial]})
    cfg.merge_from_dict({"resume": True, "val_cfg": None, "val_dataloader": None, "val_evaluator": None})
    training, scored = cfg.train_dataloader.dataset.dataset, cfg.test_dataloader.dataset
    training.update(target=TARGET, dataset={"split": "train"})
    scored.update(target=TARGET, image_proposals="target", dataset={"split": "val"})
    return cfg


def list_test_settings(head: Any) -> list[dict[str, Any]]:
    grid: dict[str, tuple] = {"iou_threshold": (0.5, 0.6, 0.7, 0.8, 0.9)}
    if hasattr(head, "passes"):
        grid = {"passes": (1, 2), "class_power": (0.0, 0.25, 1.0), "iou_threshold": (0.5, 0.7, 0.8, 0.9)}
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


@torch.no_grad()
def score_test_settings(runner: PURunner) -> list[dict[str, Any]]:
    model = runner.model.eval()
    head = copy.copy(model.roi_head)
    settings = list_test_settings(head)
    image_ground_truths, proposals_by_setting = [], [[] for _ in settings]  # type: ignore[var-annotated]
    for batch in runner.test_dataloader:
        batch = model.data_preprocessor(batch)
        features, metas = model.extract_feat(batch["inputs"]), [sample.metainfo for sample in batch["data_samples"]]
        regions = [rpn.bboxes for rpn in model.rpn_head.predict(features, batch["data_samples"])]
        image_ground_truths += map(read_ground_truth, metas)
        for ranking, group in itertools.groupby(
            zip(settings, proposals_by_setting, strict=True), lambda pair: [*pair[0].items()][:-1]
        ):
            vars(head).update(ranking)
            columns = [
                column.split([*map(len, regions)]) for column in head.compute_candidates(features, regions, metas)
            ]
            for setting, setting_proposals in group:
                fusion = replace(head.fusion, iou_threshold=setting["iou_threshold"])
                for *image_columns, meta in zip(*columns, metas, strict=True):
                    proposals = fusion(*image_columns, head.bbox_head.bbox_coder, meta, True)
                    setting_proposals.append(read_detections({"proposals": proposals.to_dict()}, "proposals", False))
    ground_truth = GroundTruth.from_images(image_ground_truths)
    recalls = (
        100 * proposal_recall(ground_truth, Detections.from_images(image_proposals), PROPOSAL_LIMITS).mean(0)
        for image_proposals in proposals_by_setting
    )
    return [
        setting
        | {f"AR@{limit}": value for limit, value in zip(PROPOSAL_LIMITS, np.round(recall, 2).tolist(), strict=True)}
        for setting, recall in zip(settings, recalls, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", default=[*TRIALS])
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/proposal_trials"))
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "results/proposal_trials.json")
    args = parser.parse_args()
    for trial in args.trials:
        runner = PURunner.from_cfg(load_trial_config(trial, args.work_dir))
        runner.train()
        run = json.loads(Path(runner.work_dir, "metrics.json").read_text())["run"]
        entry = {"changes": TRIALS[trial], "run": run, "scores": score_test_settings(runner)}
        stored_trials = json.loads(args.results.read_text())["trials"] if args.results.exists() else {}
        write_json(
            args.results, {"format_version": 1, "target": TARGET, "trials": stored_trials | {trial: entry}}, indent=1
        )


if __name__ == "__main__":
    main()
