"""Training as one step of a longer job, which may be interrupted and started again."""

import json
from pathlib import Path

from mmengine.config import Config

from mmpu.engine.runner import PURunner
from mmpu.engine.work_dir import METRICS_FILE, check_replaceable
from mmpu.errors import InputError
from mmpu.utils.checkpoint_paths import find_latest_checkpoint, resolve_checkpoint
from mmpu.utils.config_hash import TRAINING_KEYS, hash_settings
from mmpu.utils.file_io import write_json
from mmpu.utils.format_version import FORMAT_VERSION, check_format_version

_IDENTITY_FILE = "settings.json"


def train_or_resume(cfg: Config, work_dir: Path, labels: str | None = None) -> Path:
    """Train `cfg` in `work_dir`, resume an interrupted run there, or do nothing if that run has finished.

    Args:
        cfg: The config. Its `work_dir`, `resume` and `load_from` are modified.
        work_dir: The run's directory.
        labels: The fingerprint of the training labels, so that a run on other labels is not reused.

    Returns:
        The run's best checkpoint if the config sets `save_best`, and otherwise its latest.

    Raises:
        InputError: If `work_dir` holds a run with other settings or labels.
    """
    settings = cfg.to_dict()
    values = [settings.get(key) for key in (*TRAINING_KEYS, "randomness", "load_from")]
    identity = {"settings": hash_settings(values, sort_keys=False), "labels": labels}
    check_replaceable(work_dir, _IDENTITY_FILE)
    if latest := find_latest_checkpoint(work_dir):
        _check_identity(work_dir, identity)
        cfg.update(resume=True, load_from=str(latest))
    if not (latest and (work_dir / METRICS_FILE).exists()):
        write_json(work_dir / _IDENTITY_FILE, {"format_version": FORMAT_VERSION, **identity})
        cfg.work_dir = str(work_dir)
        PURunner.from_cfg(cfg).train()
    return Path(resolve_checkpoint(str(work_dir)))


def _check_identity(work_dir: Path, expected: dict[str, str | None]) -> None:
    path = work_dir / _IDENTITY_FILE
    stored = json.loads(path.read_bytes()) if path.exists() else {}
    check_format_version(stored.get("format_version", FORMAT_VERSION), path)
    for key, value in expected.items():
        if stored.get(key) != value:
            raise InputError(
                f"Cannot resume the run in {work_dir}: it had other {key} (fingerprint {stored.get(key)}, "
                f"expected {value}). Move it away, or use another output directory."
            )
