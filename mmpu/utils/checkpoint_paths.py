"""Finding the checkpoints of a work dir."""

import os
from pathlib import Path

from mmpu.errors import InputError

BEST_POINTER_FILE = "best_checkpoint"
_LATEST_POINTER_FILE = "last_checkpoint"


def find_latest_checkpoint(work_dir: Path) -> Path | None:
    """Return the checkpoint to resume from, even if `work_dir` was moved or its pointer file is truncated."""
    checkpoints = [*work_dir.glob("iter_*.pth"), *work_dir.glob("epoch_*.pth")]
    newest = max(checkpoints, key=lambda path: path.stat().st_mtime, default=None)
    return _follow_pointer(work_dir / _LATEST_POINTER_FILE) or newest


def find_best_checkpoint(work_dir: Path) -> Path | None:
    """Return the checkpoint with the best validation score, if the run in `work_dir` set `save_best`."""
    return _follow_pointer(work_dir / BEST_POINTER_FILE)


def resolve_checkpoint(name: str) -> str:
    """Resolve a work dir to its best checkpoint, or to its latest if it has no best. Other names are unchanged.

    Raises:
        InputError: If `name` is a directory without a checkpoint.
    """
    path = Path(name)
    if not path.is_dir():
        return name
    if (checkpoint := find_best_checkpoint(path) or find_latest_checkpoint(path)) is None:
        raise InputError(f"{name} holds no checkpoint. Expected a .pth file, or the work dir of a training run.")
    return str(checkpoint)


def _follow_pointer(pointer: Path) -> Path | None:
    """Return the file that `pointer` names, preferring one of that name in the pointer's directory."""
    if not pointer.exists():
        return None
    target = Path(os.fsdecode(pointer.read_bytes()).strip())
    return next((path for path in (pointer.parent / target.name, target) if path.is_file()), None)
