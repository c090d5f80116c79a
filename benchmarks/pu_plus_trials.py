"""The trials that selected pu-plus's settings: `python benchmarks/pu_plus_trials.py [DATA/VARIANT ...]`.

They train on a training split and score a validation split, so no test image influences the settings. The result file
also has variants that were removed; each names the commit that ran it.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from mmdet.registry import DATASETS
from mmengine.config import Config

import mmpu.modules  # noqa: F401
from mmpu.datasets import MissingLabelDataset
from mmpu.datasets.data_info import DataInfo
from mmpu.engine import PURunner
from mmpu.utils.file_io import write_json
from mmpu.utils.paths import find_config

_TRAINING, _VALIDATION = "train_dataloader.dataset", "val_dataloader.dataset"
_SHORT_VOC = {
    "train_cfg.max_iters": 1600,
    f"{_TRAINING}.dataset.split": "train",
    f"{_VALIDATION}.split": "val",
    f"{_VALIDATION}.indices": 1500,
}
DATA: dict[str, tuple[str, dict[str, Any]]] = {
    "voc": ("lite_voc", _SHORT_VOC),
    "voc-retinanet": ("lite_retinanet_voc", _SHORT_VOC),
    "floorplans": ("lite_floorplans", {f"{_VALIDATION}.ann_file": "floorplans_coco/valid/_annotations.coco.json"}),
    "bccd": ("lite_bccd", {f"{_TRAINING}.dataset.split": "train", f"{_VALIDATION}.split": "val"}),
}
VARIANTS: dict[str, dict[str, Any]] = {
    "all labels": {f"{_TRAINING}.rho": 0.0},
    "stock": {f"{_TRAINING}.keep_empty": False},
    "oracle ignores": {_TRAINING: {"type": "OracleDataset", "keep_empty": False, "restores": False}},
    "oracle restores": {_TRAINING: {"type": "OracleDataset", "keep_empty": False, "restores": True}},
    "pu-plus": {"model.pu_plus": True},
    "co-mining": {"model.type": "CoMiningFasterRCNN", f"{_TRAINING}.keep_empty": False},
}


@DATASETS.register_module()
class OracleDataset(MissingLabelDataset):
    """Restores the withheld boxes as labels or as ignore regions, which bounds the gain of any method."""

    def __init__(self, *args: Any, restores: bool, **kwargs: Any) -> None:
        self.restores = restores
        super().__init__(*args, **kwargs)

    def get_data_info(self, idx: int) -> DataInfo:
        """Return the data info with the withheld boxes appended."""
        data_info = super().get_data_info(idx)
        flags = {} if self.restores else {"ignore_flag": 1}
        data_info["instances"] += [instance | flags for instance in self.withheld_instances(idx)]
        return data_info


def run_trial(name: str, work_dir: Path) -> dict[str, Any]:
    """Train the trial `name`, given as `DATA/VARIANT`, and return its config changes and metrics."""
    data, variant = name.split("/")
    recipe, changes = DATA[data]
    cfg = Config.fromfile(find_config(recipe))
    cfg.merge_from_dict({f"{_TRAINING}.rho": 0.5, **changes})
    cfg.merge_from_dict({**VARIANTS[variant], "work_dir": str(work_dir / name), "resume": True})
    PURunner.from_cfg(cfg).train()
    return {"changes": VARIANTS[variant], **json.loads(Path(cfg.work_dir, "metrics.json").read_text())}


def main() -> None:
    """Run the selected trials, and add them to the result file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", default=[f"{data}/{variant}" for data in DATA for variant in VARIANTS])
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/pu_plus_trials"))
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "results/pu_plus_trials.json")
    args = parser.parse_args()
    for name in args.trials:
        trial = run_trial(name, args.work_dir)
        stored_trials = json.loads(args.results.read_text())["trials"] if args.results.exists() else {}
        write_json(args.results, {"format_version": 1, "trials": stored_trials | {name: trial}}, indent=1)


if __name__ == "__main__":
    main()
