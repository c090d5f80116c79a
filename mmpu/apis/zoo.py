"""The functions behind `mmpu zoo`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmpu.errors import InputError
from mmpu.utils.paths import find_source_checkout
from mmpu.zoo.catalogue import Catalogue, read_catalogue
from mmpu.zoo.results import Results, Run, read_results
from mmpu.zoo.runner import ZooRunner, build_launch_command
from mmpu.zoo.settings import matches_fingerprint, read_settings
from mmpu.zoo.tables import format_csv, format_latex
lazy from mmpu.annotations.manifest import compute_fingerprint
lazy from mmpu.datasets.wrappers.base import get_table
lazy from mmpu.zoo import build, prepare

PathLike = str | os.PathLike[str]

_DATA_PLACEHOLDER = "{{$MMPU_DATA:data}}"


@dataclass(frozen=True)
class ZooRunResult:
    """What `run_experiments` did.

    Attributes:
        results_directory: Where the result files are.
        runs: The content of the result file of each selected config and seed, by config name.
        published_runs: The zoo's own runs of those configs, if `results_directory` is another directory.
    """

    results_directory: Path
    runs: Results
    published_runs: Results


@dataclass(frozen=True)
class PreparedDataset:
    """What `prepare_dataset` wrote or found.

    Attributes:
        directory: The data set's directory.
        data_root: The value of `MMPU_DATA` for its configs.
        fingerprints: For the `train` and the `test` split, the actual and the published fingerprint.
    """

    directory: Path
    data_root: Path
    fingerprints: dict[str, tuple[str, str]]

    @property
    def matches_published(self) -> bool:
        """Whether both splits have the classes, image ids and boxes of the published results."""
        return all(actual == expected for actual, expected in self.fingerprints.values())


def _read_catalogue(study: PathLike | None) -> Catalogue:
    return read_catalogue(None if study is None else Path(study))


def _read_results(catalogue: Catalogue, directory: PathLike | None) -> Results:
    if directory is not None and not Path(directory).is_dir():
        raise InputError(f"results={str(directory)!r} is not a directory.")
    return read_results(Path(directory or catalogue.root / "results"))


def _write_leaf_configs(catalogue: Catalogue) -> None:
    build.write_files(catalogue, build.find_outdated_files(build.generate_leaf_configs(catalogue)))


def _check_results_are_current(catalogue: Catalogue, results: Results) -> None:
    """Refuse results of a user's study whose config has changed. The test suite checks the built-in results."""
    _write_leaf_configs(catalogue)
    for name in results.keys() & catalogue.experiments.keys():
        settings = read_settings(catalogue.experiments[name].path)
        for run in results[name]:
            if not matches_fingerprint(settings, run["settings_fingerprint"]):
                raise InputError(
                    f"The config {name} changed after its result for seed {run['seed']} was written. "
                    "Undo the change, or delete that result file and its work dir."
                )


def list_experiments(
    pattern: str = "", *, study: PathLike | None = None, results: PathLike | None = None
) -> dict[str, list[Run]]:
    """List configs with their results.

    Args:
        pattern: A config's name, or part of its path. `*` and `?` are wildcards.
        study: A directory with your own `zoo.toml`. The default is the built-in zoo.
        results: A directory of result files, in place of the catalogue's `results`.

    Returns:
        The runs of each matching config, by the config's relative path.
    """
    catalogue = _read_catalogue(study)
    runs = _read_results(catalogue, results)
    return {catalogue.get_relative_path(item): runs.get(item.name, []) for item in catalogue.find_experiments(pattern)}


def run_experiments(
    pattern: str,
    seeds: Sequence[int] = (0,),
    *,
    study: PathLike | None = None,
    work_dir: PathLike | None = None,
    results: PathLike | None = None,
    gpus: int = 1,
    launcher: str | None = None,
) -> ZooRunResult:
    """Run each matching config that has no result, after its prerequisites, and write its result file.

    An interrupted run resumes. A run that another process is working on is waited for.

    Args:
        pattern: A config's name, or part of its path. `*` and `?` are wildcards.
        seeds: Each sets the initial weights, the batch order and the withheld labels of one run.
        study: A directory with your own `zoo.toml`. The default is the built-in zoo.
        work_dir: The root of the runs' work dirs. The default is `work_dirs/zoo`, or `work_dirs` inside `study`.
        results: Where result files go. The default is `results` in `study` or in mmpu's source checkout, and
            `results` in `work_dir` for an installed package.
        gpus: The number of processes that share each run's total batch. 1 uses a GPU if there is one, and 0 the CPU.
        launcher: `none`, `pytorch` or `slurm`. The default is `pytorch` for several GPUs.

    Raises:
        InputError: An argument is invalid, a run failed, or a config changed after its result was written.
    """
    if not seeds or min(seeds) < 0:
        raise InputError(f"seeds={list(seeds)} is invalid; expected one or more integers of at least 0.")
    launcher = launcher or ("pytorch" if gpus > 1 else "none")
    build_launch_command(launcher, gpus)
    catalogue = _read_catalogue(study)
    experiments = catalogue.find_experiments(pattern)
    work_root = Path(work_dir or ("work_dirs/zoo" if catalogue.is_builtin else catalogue.root / "work_dirs"))
    catalogue_results = catalogue.root / "results"
    is_installed_zoo = catalogue.is_builtin and find_source_checkout() is None
    results_directory = Path(results or (work_root / "results" if is_installed_zoo else catalogue_results))
    if not catalogue.is_builtin:
        _write_leaf_configs(catalogue)
    runner = ZooRunner(catalogue, work_root, results_directory, launcher, gpus)
    runs: Results = {experiment.name: [] for experiment in experiments}
    for seed in dict.fromkeys(seeds):
        for experiment in experiments:
            runs[experiment.name].append(runner.run_experiment(experiment, seed))
    published = {} if results_directory.resolve() == catalogue_results.resolve() else read_results(catalogue_results)
    return ZooRunResult(results_directory, runs, {name: published[name] for name in runs.keys() & published.keys()})


def format_table(
    name: str, output_format: str = "csv", *, study: PathLike | None = None, results: PathLike | None = None
) -> str:
    """Export a table.

    Args:
        name: The table's name, as its page gives it.
        output_format: `csv` or `latex`.
        study: A directory with your own `zoo.toml`. The default is the built-in zoo.
        results: A directory of result files, in place of the catalogue's `results`.

    Raises:
        InputError: There is no such table, or its results were scored on different data or are out of date.
    """
    if output_format not in ("csv", "latex"):
        raise InputError(f"output_format={output_format!r} is unknown; expected 'csv' or 'latex'.")
    catalogue = _read_catalogue(study)
    table, runs = catalogue.get_table(name), _read_results(catalogue, results)
    if not catalogue.is_builtin:
        _check_results_are_current(catalogue, runs)
    return format_csv(catalogue, table, runs) if output_format == "csv" else format_latex(table, runs)


def build_zoo(*, study: PathLike | None = None, check: bool = False) -> list[Path]:
    """Generate the configs, pages and plots from the manifests and the results.

    Args:
        study: A directory with your own `zoo.toml`. The default is the built-in zoo, in a source checkout.
        check: Only report the files that are out of date.

    Returns:
        The files that were out of date or obsolete.
    """
    if study is None and find_source_checkout() is None:
        raise InputError("The built-in zoo can only be built in a source checkout. Pass --study DIR for your own.")
    catalogue = _read_catalogue(study)
    runs = _read_results(catalogue, None)
    files = build.generate_files(catalogue, runs)
    outdated, obsolete = build.find_outdated_files(files), build.find_obsolete_files(catalogue, files)
    if not check:
        if not catalogue.is_builtin:
            _check_results_are_current(catalogue, runs)
        build.write_files(catalogue, outdated)
        for path in obsolete:
            path.unlink()
    return [*obsolete, *outdated]


def _replace_data_root(value: Any, data_root: Path) -> Any:
    if isinstance(value, dict):
        return {key: _replace_data_root(item, data_root) for key, item in value.items()} | (
            {"pipeline": []} if "pipeline" in value else {}
        )
    return value.replace(_DATA_PLACEHOLDER, str(data_root)) if isinstance(value, str) else value


def _compute_split_fingerprints(config: Path, data_root: Path) -> tuple[str, str]:
    import mmpu.modules  # noqa: F401

    settings = read_settings(config)
    datasets = (
        _replace_data_root(settings[f"{split}_dataloader"]["dataset"], data_root) for split in ("train", "test")
    )
    train, test = (compute_fingerprint(get_table(dataset)) for dataset in datasets)
    return train, test


def prepare_dataset(name: str, *, sources: Sequence[PathLike] = (), out: PathLike | None = None) -> PreparedDataset:
    """Build a data set of the zoo's measured rows, and compare its labels with those of the published results.

    A data set that is already there is only compared.

    Args:
        name: `voc2007-320px`, `bccd` or `floorplans`.
        sources: The published archives, or one directory that holds their content. The default is to download them.
        out: The data root. The default is `MMPU_DATA`, or else `data`.

    Raises:
        InputError: `name` is unknown, a download failed, or the sources do not hold the data set.
    """
    if name not in prepare.RECIPES:
        raise InputError(f"name={name!r} is unknown; expected one of {', '.join(prepare.RECIPES)}.")
    recipe, root = prepare.RECIPES[name], Path(out or os.environ.get("MMPU_DATA") or "data")
    if recipe.data_root and root.name == recipe.data_root:
        root = root.parent  # MMPU_DATA has the value that an earlier call returned
    directory = root / recipe.directory
    if not directory.exists():
        paths = [Path(source) for source in sources] or [
            prepare.download_archive(url, md5, root / "downloads" / f"{name}-{url.rpartition('/')[2]}")
            for url, md5 in recipe.downloads.items()
        ]
        prepare.build_dataset(recipe, paths, directory)
    catalogue, data_root = read_catalogue(), root / recipe.data_root
    published = _read_results(catalogue, None)[recipe.reference_config][0]
    train, test = _compute_split_fingerprints(catalogue.experiments[recipe.reference_config].path, data_root)
    fingerprints = {"train": (train, published["label_fingerprint"]), "test": (test, published["scored_fingerprint"])}
    return PreparedDataset(directory, data_root, fingerprints)
