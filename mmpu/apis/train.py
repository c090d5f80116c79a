"""`mmpu train` as a function."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import barrier

from mmpu.apis.run_config import RunResult, load_config, read_run_result
from mmpu.engine import PURunner
from mmpu.engine.work_dir import METRICS_FILE, translate_disk_errors
from mmpu.utils.checkpoint_paths import find_latest_checkpoint, resolve_checkpoint


def train_detector(
    config: str | Path | Config,
    *,
    work_dir: str | Path | None = None,
    resume: bool | str | Path = False,
    cfg_options: Mapping[str, Any] | None = None,
    device: str = "auto",
    launcher: str = "none",
) -> RunResult:
    """Train a detector, and score it on the config's validation data.

    Args:
        config: A config file, the file name of a config in the zoo, or a `Config`.
        work_dir: The output directory. Defaults to the config's, or else to `work_dirs/CONFIG`.
        resume: A checkpoint to continue from, or True for the latest one in `work_dir`, if there is any.
        cfg_options: Overrides by dotted key, such as `{"train_cfg.max_iters": 100}`.
        device: `"cpu"`, or `"auto"` to use a GPU if there is one.
        launcher: The distributed launcher that started this process: `"none"`, `"pytorch"`, `"slurm"` or `"mpi"`.

    Returns:
        The best checkpoint if the config sets `save_best`, otherwise the last one, with its validation scores.

    Raises:
        InputError: If the config or the data is invalid, `work_dir` holds another run, or training diverges.
    """
    cfg = load_config(config, work_dir=work_dir, cfg_options=cfg_options, device=device, launcher=launcher)
    work_dir = Path(cfg.work_dir)
    if checkpoint := find_latest_checkpoint(work_dir) if resume is True else resume:
        cfg.resume, cfg.load_from = True, str(checkpoint)
    with translate_disk_errors(work_dir):
        PURunner.from_cfg(cfg).train()
    barrier()  # rank 0 writes the result
    result = read_run_result(work_dir / METRICS_FILE, None)
    return replace(result, checkpoint=Path(resolve_checkpoint(str(work_dir)))) if result.run["checkpoint"] else result
