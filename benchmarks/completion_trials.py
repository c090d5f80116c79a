"""Trials of `complete --min-precision`: `python benchmarks/completion_trials.py DATA/VALUE ...`.

Each trains the lite detector on a training split at rho 0.5, completed by the teacher `DATA/reference` of
`base_trials.py`, and scores a validation split. VALUE is a minimum precision, `ordinary` or `all-labels`.
"""

import argparse
from pathlib import Path
from typing import Any

from base_trials import DATA, run_trial
from mmengine.config import Config

import mmpu.audit.completed_dataset  # noqa: F401
from mmpu.utils.paths import find_config

_TRAIN = "train_dataloader.dataset"
_BASELINES: dict[str, dict[str, Any]] = {
    "ordinary": {f"{_TRAIN}.keep_empty": False},
    "all-labels": {f"{_TRAIN}.rho": 0.0},
}


def main() -> None:
    """Run the trials named on the command line, and add them to the result file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="+")
    parser.add_argument("--teachers", type=Path, default=Path("work_dirs/base_trials"))
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/completion_trials"))
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "results/completion_trials.json")
    args = parser.parse_args()
    for name in args.trials:
        data, value = name.split("/")
        changes = _BASELINES.get(value) or {
            f"{_TRAIN}.type": "CompletedLabelDataset",
            f"{_TRAIN}.min_precision": float(value),
        }
        teacher = {} if value in _BASELINES else {f"{_TRAIN}.teacher": str(args.teachers / data / "reference")}
        cfg = Config.fromfile(find_config(f"lite_{data}"))
        cfg.merge_from_dict(DATA[data] | {f"{_TRAIN}.rho": 0.5} | changes | teacher)
        run_trial(name, cfg, changes, args.work_dir, args.results)


if __name__ == "__main__":
    main()
