"""The directory that a command writes: always new, and visible under its name only when it is complete."""

import glob
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from mmpu.annotations.export.output import REPORT_FILE, serialize_report, write_file
from mmpu.annotations.output_marker import write_output_marker
from mmpu.annotations.parsing.file_finder import make_absolute
from mmpu.annotations.report import Report
from mmpu.annotations.sources import DataSource
from mmpu.errors import InputError
from mmpu.utils.file_io import acquire_lock

_LOCK_FILE_NAME = "lock"
_TERMINATION_SIGNALS = [signal.Signals[name] for name in ("SIGTERM", "SIGHUP") if name in signal.Signals.__members__]


def check_output_directory(output_directory: Path, inputs: Sequence[Path]) -> None:
    """Check that `output_directory` is new or empty, and outside `inputs`.

    Raises:
        InputError: If it is not.
    """
    if os.path.lexists(output_directory) and (
        output_directory.is_symlink() or not output_directory.is_dir() or any(output_directory.iterdir())
    ):
        raise InputError(f"{output_directory}: already exists, and nothing is overwritten; name a new directory")
    for path in inputs:
        if output_directory.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{output_directory}: lies inside the input {path}; name a directory outside it")


@contextmanager
def create_output_directory(output_directory: Path, command: str) -> Iterator[Path]:
    """Yield a temporary directory that becomes `output_directory`, marked as the output of `command`, on success.

    It is removed on an error, SIGINT, SIGTERM or SIGHUP. What SIGKILL leaves is removed by the next run.

    Raises:
        InputError: If the directory cannot be written.
    """
    target = make_absolute(output_directory)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned_directories(target)
        with (
            _exit_on_termination_signals(),
            tempfile.TemporaryDirectory(".partial", f".{target.name}.", target.parent, True) as parent,
            acquire_lock(Path(parent, _LOCK_FILE_NAME), 1),
        ):
            directory = Path(parent, "output")
            directory.mkdir()
            yield directory
            write_output_marker(directory, command)
            directory.rename(target)  # fails if `target` is not empty
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error}") from error


@contextmanager
def create_dataset_directory(
    output_directory: Path, command: str, sources: Sequence[DataSource]
) -> Iterator[tuple[Path, Report]]:
    """Yield the directory of `create_output_directory` and a report, which is stored with the reports of `sources`."""
    report = Report()
    with create_output_directory(output_directory, command) as directory:
        yield directory, report
        merged = Report.concatenate([*(source.report for source in sources), report])
        if merged.places:
            write_file(directory / REPORT_FILE, serialize_report(merged))


def _remove_abandoned_directories(target: Path) -> None:
    """Remove the temporary directories of `target` whose lock no process holds."""
    for lock_file in list(target.parent.glob(f".{glob.escape(target.name)}.*.partial/{_LOCK_FILE_NAME}")):
        with acquire_lock(lock_file, 0) as is_abandoned:
            pass
        if is_abandoned:
            shutil.rmtree(lock_file.parent, ignore_errors=True)


@contextmanager
def _exit_on_termination_signals() -> Iterator[None]:
    """Raise SystemExit on a termination signal, so that cleanup runs. A handler of the caller is left in place."""

    def raise_system_exit(signum: int, _frame: object) -> NoReturn:
        raise SystemExit(128 + signum)

    is_main_thread = threading.current_thread() is threading.main_thread()
    handled = [item for item in _TERMINATION_SIGNALS if is_main_thread and signal.getsignal(item) == signal.SIG_DFL]
    for item in handled:
        signal.signal(item, raise_system_exit)
    try:
        yield
    finally:
        for item in handled:
            signal.signal(item, signal.SIG_DFL)
