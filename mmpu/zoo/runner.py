"""Running experiments: prerequisites first, nothing twice, and resuming interrupted runs."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mmpu.errors import InputError
from mmpu.utils.checkpoint_paths import find_latest_checkpoint, resolve_checkpoint
from mmpu.utils.file_io import acquire_lock, write_text
from mmpu.zoo.catalogue import SEED_VARIABLE, WORK_ROOT_VARIABLE, Catalogue, Experiment
from mmpu.zoo.manifest import Settings
from mmpu.zoo.results import Run, get_result_path, read_result, write_result
from mmpu.zoo.settings import compute_fingerprint, matches_fingerprint, read_settings

_NO_TIMEOUT = -1


def build_launch_command(launcher: str, gpu_count: int) -> list[str]:
    """Return the command prefix that runs `mmpu` in `gpu_count` processes.

    Args:
        launcher: `none` for one process, `pytorch` for torchrun on this machine, or `slurm` for `srun`.
        gpu_count: The number of processes, one per GPU. 0 is one process on the CPU.

    Raises:
        InputError: `launcher` is unknown, or cannot start `gpu_count` processes.
    """
    prefixes = {
        "none": [sys.executable],
        "pytorch": [sys.executable, "-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={gpu_count}"],
        "slurm": ["srun", f"--ntasks={gpu_count}", f"--gpus={gpu_count}", "--kill-on-bad-exit=1", sys.executable],
    }
    if launcher not in prefixes:
        raise InputError(f"launcher={launcher!r} is unknown; expected one of {', '.join(prefixes)}.")
    if gpu_count not in (0, 1) if launcher == "none" else gpu_count < 1:
        expected = "0 or 1" if launcher == "none" else "at least 1"
        raise InputError(f"launcher={launcher!r} cannot use gpus={gpu_count}; expected {expected}.")
    return [*prefixes[launcher], "-m", "mmpu"]


@contextmanager
def _lock_work_dir(work_dir: Path) -> Iterator[None]:
    """Block until no other `zoo run` uses `work_dir`. The operating system releases the lock of a killed process."""
    work_dir.mkdir(parents=True, exist_ok=True)
    path = work_dir / ".zoo.lock"
    with acquire_lock(path, 0) as is_acquired:
        if is_acquired:
            yield
            return
    print(f"Waiting for another process to finish {work_dir}", flush=True)
    with acquire_lock(path, _NO_TIMEOUT):
        yield


@dataclass(frozen=True)
class ZooRunner:
    """Runs experiments in subprocesses. Several processes can share one `work_root` and one `results_directory`."""

    catalogue: Catalogue
    work_root: Path
    results_directory: Path
    launcher: str = "none"
    gpu_count: int = 1

    def run_experiment(self, experiment: Experiment, seed: int) -> Run:
        """Return the experiment's result for `seed`, running it first unless the result file exists.

        Raises:
            InputError: The run failed, or the config changed after its result or work dir was written.
        """
        result_path = get_result_path(self.results_directory, experiment.name, seed)
        if not result_path.exists():
            self._complete_work_dir(experiment, seed)
            return read_result(result_path)
        result = read_result(result_path)
        if not matches_fingerprint(read_settings(experiment.path), result["settings_fingerprint"]):
            raise InputError(
                f"{experiment.path} changed after {result_path} was written. "
                "Delete that file and its work dir, or pass other --results and --work-dir directories."
            )
        print(f"{experiment.name}, seed {seed}: skipped, because {result_path} exists", flush=True)
        return result

    def _complete_work_dir(self, experiment: Experiment, seed: int) -> Path:
        """Run the experiment unless its work dir is complete, write its result if there is none, and return the dir."""
        work_dir = self.work_root / experiment.name / f"seed{seed}"
        metrics_file, fingerprint_file = work_dir / "metrics.json", work_dir / "settings_fingerprint"
        result_path = get_result_path(self.results_directory, experiment.name, seed)
        settings = read_settings(experiment.path)
        # Locks are taken along the prerequisite graph, which has no cycles, so processes cannot deadlock.
        with _lock_work_dir(work_dir):
            has_state = metrics_file.exists() or find_latest_checkpoint(work_dir) is not None
            if not (has_state and fingerprint_file.exists()):
                write_text(fingerprint_file, compute_fingerprint(settings))
            fingerprint = fingerprint_file.read_text(encoding="utf-8")
            if not matches_fingerprint(settings, fingerprint):
                raise InputError(f"{experiment.path} changed after the run in {work_dir} began. Move that directory.")
            if not metrics_file.exists():
                self._launch_run(experiment, settings, seed, work_dir)
            if not result_path.exists():
                write_result(result_path, metrics_file, fingerprint)
        return work_dir

    def _launch_run(self, experiment: Experiment, settings: Settings, seed: int, work_dir: Path) -> None:
        experiments = self.catalogue.experiments
        work_dirs = {name: self._complete_work_dir(experiments[name], seed) for name in experiment.prerequisites}
        if experiment.checkpoint_from is None:
            arguments = ["train", str(experiment.path), "--resume"]
        else:
            arguments = ["test", str(experiment.path), resolve_checkpoint(str(work_dirs[experiment.checkpoint_from]))]
        overrides = [f"randomness.seed={seed}"]
        # The seed also selects the withheld labels, so that methods are paired on the same labels.
        if "seed" in settings["train_dataloader"]["dataset"]:
            overrides.append(f"train_dataloader.dataset.seed={seed}")
        if self.gpu_count > 1 and "total_batch_size" not in settings:
            overrides.append(f"total_batch_size={settings['train_dataloader']['batch_size']}")
        arguments += ["--work-dir", str(work_dir), "--launcher", self.launcher]
        arguments += ["--device", "auto" if self.gpu_count else "cpu", "--cfg-options", *overrides]
        environment = os.environ | {WORK_ROOT_VARIABLE: self.work_root.as_posix(), SEED_VARIABLE: str(seed)}
        print(f"{experiment.name}, seed {seed}: {arguments[0]} in {work_dir}", flush=True)
        command = [*build_launch_command(self.launcher, self.gpu_count), *arguments]
        try:
            status = subprocess.run(command, check=False, env=environment).returncode
        except FileNotFoundError as error:
            raise InputError(f"launcher={self.launcher!r} needs {command[0]}, which is not on PATH.") from error
        if status:
            raise InputError(f"{experiment.name}, seed {seed}: exit status {status}. The same command resumes the run.")
