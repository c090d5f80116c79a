"""Result files: one per config and seed, copied from the `metrics.json` of a finished run."""

import json
from collections import defaultdict
from pathlib import Path
from statistics import mean, stdev
from typing import Any, NamedTuple

from mmpu.errors import InputError
from mmpu.utils.file_io import write_json
from mmpu.utils.format_version import FORMAT_VERSION, check_format_version

Run = dict[str, Any]
Results = dict[str, list[Run]]

_REQUIRED_KEYS = ("format_version", "config", "seed", "metrics", "settings_fingerprint", "scored_fingerprint")


class Summary(NamedTuple):
    """A metric over seeds. `std` is None for a single seed."""

    mean: float
    std: float | None


def get_result_path(directory: Path, name: str, seed: int) -> Path:
    """Return the path of the result file for config `name` and `seed`."""
    return directory / f"{name}_seed{seed}.json"


def write_result(path: Path, metrics_file: Path, settings_fingerprint: str) -> None:
    """Write the result file for the run whose `metrics.json` is `metrics_file`."""
    stored = json.loads(metrics_file.read_text(encoding="utf-8"))
    result = {
        "format_version": FORMAT_VERSION,
        **stored["run"],
        "settings_fingerprint": settings_fingerprint,
        "metrics": {name: round(value, 3) for name, value in stored.items() if isinstance(value, float)},
        "curves": stored["curves"],
    }
    write_json(path, result)


def read_result(path: Path) -> Run:
    """Read one result file.

    Raises:
        InputError: The file is not a result file, or has another format version.
    """
    try:
        run = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not a result file: {error}") from error
    if missing_keys := [key for key in _REQUIRED_KEYS if not isinstance(run, dict) or key not in run]:
        raise InputError(f"{path} is not a result file: it has no key {missing_keys[0]!r}.")
    check_format_version(run["format_version"], path)
    return run


def read_results(directory: Path) -> Results:
    """Return the runs in `directory` by config name, each list sorted by seed."""
    results = defaultdict(list)
    for run in map(read_result, directory.glob("*_seed*.json")):
        results[Path(run["config"]).stem].append(run)
    return {name: sorted(runs, key=lambda run: run["seed"]) for name, runs in results.items()}


def summarize_metric(runs: list[Run], metric: str) -> Summary | None:
    """Return the mean and sample standard deviation of `metric`, or None if no run has it."""
    values = [run["metrics"][metric] for run in runs if metric in run["metrics"]]
    return Summary(mean(values), stdev(values) if len(values) > 1 else None) if values else None
