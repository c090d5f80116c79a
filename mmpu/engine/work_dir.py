"""The files of a work dir, and the checks that keep a run from overwriting another run's or the user's."""

import errno
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mmengine.config import Config

from mmpu.errors import InputError
from mmpu.utils.checkpoint_paths import find_latest_checkpoint
from mmpu.utils.file_io import acquire_lock, remove_partial_files, write_text

METRICS_FILE = "metrics.json"
TEST_METRICS_FILE = "test_metrics.json"
LABELS_FILE = "labels.json"
LOCK_TIMEOUT = 10  # seconds; the loader workers of a killed run hold the lock for up to five

_MMPU_JSON_PREFIX = re.compile(rb'\{\s*"format_version"')
# Identifies the copies that mmpu may replace, so it is part of the stored format.
_CONFIG_HEADER = "# The settings of mmpu's last run in this folder. Format version 1.\n"
_WRITE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.ENOTDIR, errno.EEXIST)


def _read_header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(_CONFIG_HEADER))


def check_replaceable(work_dir: Path, *names: str) -> None:
    """Raise `InputError` if one of the JSON files `names` exists in `work_dir` and was not written by mmpu."""
    for path in (work_dir / name for name in names):
        if path.exists() and not _MMPU_JSON_PREFIX.match(_read_header(path)):
            raise InputError(f"This run would overwrite {path}, which mmpu did not write. Choose another --work-dir.")


def check_no_other_run(work_dir: Path, resume_from: str | None) -> None:
    """Raise `InputError` if `work_dir` holds checkpoints, unless `resume_from` is one of them."""
    latest = find_latest_checkpoint(work_dir)
    if latest and not (resume_from and Path(resume_from).expanduser().parent.resolve() == latest.parent.resolve()):
        raise InputError(
            f"{work_dir} holds an earlier run's checkpoints, which this run would overwrite. "
            "Continue that run with --resume and no file name, or choose another --work-dir."
        )


def contains_training_run(work_dir: Path) -> bool:
    """Return whether `work_dir` holds the checkpoints or the `metrics.json` of a training run."""
    path = work_dir / METRICS_FILE
    has_training_metrics = path.exists() and json.loads(path.read_bytes()).get("run", {}).get("kind") == "train"
    return has_training_metrics or find_latest_checkpoint(work_dir) is not None


@contextmanager
def lock_work_dir(work_dir: Path) -> Iterator[None]:
    """Exclude other training runs from `work_dir`, and delete the partial checkpoints of a killed one."""
    with acquire_lock(work_dir / ".lock", LOCK_TIMEOUT) as is_acquired:
        if not is_acquired:
            raise InputError(f"Another run is training in {work_dir}. Wait for it, or choose another --work-dir.")
        remove_partial_files(work_dir, "*.pth")
        yield


def copy_config(cfg: Config, work_dir: Path) -> None:
    """Write the resolved `cfg` to `work_dir`, unless that would replace a user's file or the config being run."""
    source = Path(cfg.filename or "config.py")
    path = work_dir / source.with_suffix(".py").name
    if not path.exists() or (_read_header(path) == _CONFIG_HEADER.encode() and path.resolve() != source.resolve()):
        write_text(path, _CONFIG_HEADER + cfg.pretty_text)


@contextmanager
def translate_disk_errors(work_dir: str | Path) -> Iterator[None]:
    """Raise `InputError` in place of the `OSError` of a full, read-only or inaccessible `work_dir`."""
    try:
        yield
    except OSError as error:
        if error.errno not in _WRITE_ERRNOS:
            raise
        raise InputError(
            f"{error.filename or work_dir}: {error.strerror}. Earlier checkpoints and results are intact; "
            "once this is fixed, `mmpu train --resume` continues from the latest checkpoint."
        ) from error
