"""Loading the config of a run, and reading its results."""

import copy
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.utils import import_modules_from_strings

import mmpu.modules  # noqa: F401
from mmpu.errors import InputError
from mmpu.utils.paths import find_config

_DEVICES = ("auto", "cpu")


@dataclass(frozen=True)
class RunResult:
    """The outcome of training or testing.

    Attributes:
        scores: Each metric by its key, in percent. After pu-plus training also `missing_rate`, from 0 to 1.
        checkpoint: The checkpoint that the scores belong to, or None if it was not saved.
        metrics_file: The JSON file that holds the scores.
        run: The `run` entry of that file: seed, steps, split, hardware and fingerprints.
    """

    scores: dict[str, float]
    checkpoint: Path | None
    metrics_file: Path
    run: dict[str, Any]


def read_run_result(metrics_file: Path, checkpoint: str | Path | None) -> RunResult:
    """Read a `metrics.json` or `test_metrics.json` whose scores belong to `checkpoint`."""
    content = json.loads(metrics_file.read_bytes())
    scores = {key: value for key, value in content.items() if isinstance(value, float)}
    return RunResult(scores, Path(checkpoint) if checkpoint else None, metrics_file, content["run"])


def load_config(
    config: str | Path | Config,
    *,
    work_dir: str | Path | None = None,
    cfg_options: Mapping[str, Any] | None = None,
    device: str = "auto",
    launcher: str = "none",
) -> Config:
    """Return a config that is ready for `PURunner.from_cfg`.

    Args:
        config: A config file, the file name of a config in the zoo, or a `Config`, which is copied.
        work_dir: The output directory. Defaults to the config's, or else to `work_dirs/CONFIG`.
        cfg_options: Overrides by dotted key, such as `{"train_cfg.max_iters": 100}`.
        device: `"cpu"`, or `"auto"` to use a GPU if there is one.
        launcher: The distributed launcher that started this process: `"none"`, `"pytorch"`, `"slurm"` or `"mpi"`.

    Raises:
        InputError: If the config is missing or cannot be evaluated, or `device` is unknown.
    """
    if device not in _DEVICES:
        raise InputError(f"device={device!r} is not supported; expected one of {', '.join(_DEVICES)}.")
    path = Path(config.filename or "config.py") if isinstance(config, Config) else find_config(config)
    try:
        cfg = copy.deepcopy(config) if isinstance(config, Config) else Config.fromfile(path)
        if any(key.startswith("model.pu_plus.") for key in cfg_options or ()) and cfg.model.get("pu_plus") in (
            True,
            False,
        ):
            cfg.model.pu_plus = {}  # MMEngine refuses to merge a key into a Boolean
        cfg.merge_from_dict(copy.deepcopy(dict(cfg_options or {})))  # merging pops each `_delete_` key
        import_modules_from_strings(**cfg.get("custom_imports") or {"imports": []})  # an override may have added some
    except (SyntaxError, NameError, OSError, KeyError, TypeError, ImportError) as error:
        raise InputError(f"{path}: {type(error).__name__}: {error}") from error
    cfg.launcher, cfg.device = launcher, device
    cfg.work_dir = str(work_dir or cfg.get("work_dir") or Path("work_dirs", path.stem))
    return cfg
