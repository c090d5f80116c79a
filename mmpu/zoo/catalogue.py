"""The experiments that the `zoo.toml` manifests describe.

A *study* is a directory of configs that asks one question. It has *tables*. A table is the product of its *axes*,
and each of its *rows* is one config, an *experiment*.
"""

import itertools
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from mmpu.errors import InputError
from mmpu.utils.paths import get_configs_directory
from mmpu.zoo.manifest import (
    MANIFEST_NAME,
    Axes,
    Claim,
    FigureEntry,
    Paper,
    Settings,
    StudyManifest,
    TableEntry,
    ZooManifest,
    read_manifest,
)

WORK_ROOT_VARIABLE, SEED_VARIABLE = "MMPU_ZOO", "MMPU_ZOO_SEED"

# The setting "run:NAME/FILE" refers to FILE in the work dir of the experiment NAME, for the seed being run.
_RUN_FILE_PREFIX = "run:"
_WORK_DIR_TEMPLATE = "{{$MMPU_ZOO:work_dirs/zoo}}/NAME/seed{{$MMPU_ZOO_SEED:0}}"
_CONFIG_NAME = re.compile(r"\w[\w-]*")


@dataclass(frozen=True)
class Experiment:
    """One generated config.

    Attributes:
        name: The config's file name without `.py`.
        path: The config file.
        base: The value of its `_base_`.
        settings: What it overrides in its base.
        checkpoint_from: The experiment whose checkpoint it scores, or None if it trains.
        input_experiments: The other experiments whose output files it reads.
    """

    name: str
    path: Path
    base: str
    settings: Settings
    checkpoint_from: str | None
    input_experiments: tuple[str, ...]

    @property
    def prerequisites(self) -> tuple[str, ...]:
        """The names of all experiments that must finish before this one."""
        return (*self.input_experiments, *filter(None, [self.checkpoint_from]))


@dataclass(frozen=True)
class Row:
    """An experiment, with its label on each axis of a table."""

    labels: dict[str, Any]
    experiment: Experiment


@dataclass(frozen=True)
class Table:
    """A `[[table]]` whose axes have been expanded into rows."""

    name: str
    title: str
    dataset: str
    covers: list[str]
    metrics: list[str]
    rows: list[Row]
    figures: list[FigureEntry]


@dataclass(frozen=True)
class Study:
    """A directory with a `zoo.toml`. `paper` is None unless the study repeats a paper's experiments."""

    directory: Path
    title: str
    paper: Paper | None
    question: str
    reported: str
    verdict: str
    claims: list[Claim]
    tables: list[Table]


@dataclass(frozen=True)
class Catalogue:
    """Either the built-in studies or one user study.

    Attributes:
        root: The directory that holds `results`: the parent of `configs`, or the user's study directory.
    """

    root: Path
    is_builtin: bool
    shared: ZooManifest
    studies: list[Study]
    experiments: dict[str, Experiment]

    @property
    def tables(self) -> list[Table]:
        """The tables of all studies."""
        return [table for study in self.studies for table in study.tables]

    def get_relative_path(self, experiment: Experiment) -> str:
        """Return the path of the experiment's config relative to `root`, with forward slashes."""
        return experiment.path.relative_to(self.root).as_posix()

    def find_experiments(self, pattern: str) -> list[Experiment]:
        """Return the experiment with this name, or else all whose path contains `pattern`, which may have wildcards."""
        stem = pattern.removesuffix(".py")
        if experiment := self.experiments.get(Path(stem).name):
            return [experiment]
        matches = [item for item in self.experiments.values() if fnmatchcase(self.get_relative_path(item), f"*{stem}*")]
        if not matches:
            raise InputError(f"No config matches pattern={pattern!r}. `mmpu zoo list` shows all configs.")
        return matches

    def get_table(self, name: str) -> Table:
        """Return the table with this name."""
        tables = {table.name: table for table in self.tables}
        if name not in tables:
            raise InputError(f"There is no table {name!r}; expected one of {', '.join(tables)}.")
        return tables[name]


def merge_settings(*layers: Settings) -> Settings:
    """Merge nested dicts recursively. Later layers override earlier ones."""
    merged: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            is_nested = isinstance(value, dict) and isinstance(merged.get(key, {}), dict)
            merged[key] = merge_settings(merged.get(key, {}), value) if is_nested else value
    return merged


def _fill_template(template: str, keys: dict[str, str]) -> str:
    try:
        return template.format(**keys)
    except (KeyError, IndexError, ValueError, AttributeError) as error:
        raise InputError(f"{template!r} has an invalid placeholder ({error}); expected one of {[*keys]}") from error


def _resolve_run_files(value: Any, keys: dict[str, str], producers: list[str]) -> Any:
    """Replace each "run:" setting with a path, and append the experiment that writes the file to `producers`."""
    if isinstance(value, dict):
        return {key: _resolve_run_files(item, keys, producers) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolve_run_files(item, keys, producers) for item in value]
    if not (isinstance(value, str) and value.startswith(_RUN_FILE_PREFIX)):
        return value
    producer, _, file_name = _fill_template(value.removeprefix(_RUN_FILE_PREFIX), keys).partition("/")
    producers.append(producer)
    return f"{_WORK_DIR_TEMPLATE.replace('NAME', producer)}/{file_name}"


class _StudyReader:
    """Expands the tables of successive studies, and collects their experiments by name."""

    def __init__(self, shared: ZooManifest, recipe_prefix: str) -> None:
        self.shared, self.recipe_prefix = shared, recipe_prefix
        self.experiments: dict[str, Experiment] = {}

    def read_study(self, directory: Path) -> Study:
        manifest = read_manifest(directory, StudyManifest)
        axes = {name: self.shared.axis.get(name, {}) | values for name, values in manifest.axis.items()}
        try:
            if manifest.paper is not None and manifest.paper not in self.shared.paper:
                raise InputError(f"paper={manifest.paper!r} is unknown; expected one of {[*self.shared.paper]}")
            tables = [self._read_table(entry, directory, self.shared.axis | axes) for entry in manifest.table]
        except InputError as error:
            raise InputError(f"{directory / MANIFEST_NAME}: {error}") from error
        return Study(
            directory,
            title=manifest.title or directory.name,
            paper=self.shared.paper.get(manifest.paper or ""),
            question=manifest.question.strip(),
            reported=manifest.reported.strip(),
            verdict=manifest.verdict.strip(),
            claims=manifest.claim,
            tables=tables,
        )

    def _read_table(self, entry: TableEntry, directory: Path, axes: Axes) -> Table:
        for axis, axis_keys in entry.axes.items():
            if undefined := [key for key in axis_keys if key not in axes.get(axis, {})]:
                raise InputError(f"table {entry.name!r} uses [axis.{axis}.{undefined[0]}], which is not defined")
        rows = []
        for combination in itertools.product(*entry.axes.values()):
            keys = dict(zip(entry.axes, combination, strict=True))
            values = {axis: axes[axis][key] for axis, key in keys.items()}
            settings = merge_settings(entry.settings, *(value.settings for value in values.values()))
            labels = {axis: keys[axis] if value.label is None else value.label for axis, value in values.items()}
            rows.append(Row(labels, self._add_experiment(entry, keys, settings, directory)))
        title = entry.title or entry.name
        return Table(entry.name, title, entry.dataset, entry.covers, entry.metrics, rows, entry.figure)

    def _add_experiment(
        self, entry: TableEntry, keys: dict[str, str], settings: Settings, directory: Path
    ) -> Experiment:
        name, base = _fill_template(entry.config, keys), _fill_template(entry.base, keys)
        if not _CONFIG_NAME.fullmatch(name):
            raise InputError(f"config={name!r} is invalid; expected only letters, digits, '_' and '-'")
        base = base if base.endswith(".py") else f"{self.recipe_prefix}{base}.py"
        producers: list[str] = []
        settings = _resolve_run_files(settings, keys | {"config": name}, producers)
        inputs = tuple(dict.fromkeys(producer for producer in producers if producer != name))
        source = _fill_template(entry.checkpoint_from or name, keys)
        new = Experiment(name, directory / f"{name}.py", base, settings, None if source == name else source, inputs)
        # A config that several tables share is written to the directory of the first.
        experiment = self.experiments.setdefault(name, new)
        if (experiment.base, experiment.settings) != (base, settings):
            raise InputError(
                f"config {name!r} of table {entry.name!r} is defined with another base or other settings in "
                f"{experiment.path.with_name(MANIFEST_NAME)}"
            )
        return experiment


def _check_prerequisites(experiments: dict[str, Experiment]) -> None:
    def visit(experiment: Experiment, chain: tuple[str, ...]) -> None:
        for name in experiment.prerequisites:
            if name in chain or name not in experiments:
                cause = "depends on it" if name in chain else "no table defines"
                manifest = experiment.path.with_name(MANIFEST_NAME)
                raise InputError(f"{manifest}: config {experiment.name!r} requires {name!r}, which {cause}")
            visit(experiments[name], (*chain, name))

    for experiment in experiments.values():
        visit(experiment, (experiment.name,))


def read_catalogue(study_directory: Path | None = None, configs_directory: Path | None = None) -> Catalogue:
    """Read the built-in studies, or one user study.

    Args:
        study_directory: A user's directory with a `zoo.toml`. It can use the built-in axes, papers and recipes.
        configs_directory: Replaces mmpu's `configs`. Each subdirectory with a `zoo.toml` is a study.

    Raises:
        InputError: A manifest is invalid.
    """
    configs_directory = configs_directory or get_configs_directory()
    shared = read_manifest(configs_directory, ZooManifest)
    if study_directory is None:
        root, reader = configs_directory.parent, _StudyReader(shared, "../_base_/recipes/")
        names = sorted(path.parent.name for path in configs_directory.glob(f"*/{MANIFEST_NAME}"))
        ordered_names = dict.fromkeys([*(name for name in shared.studies if name in names), *names])
        directories = [configs_directory / name for name in ordered_names]
    else:
        root, reader = study_directory.resolve(), _StudyReader(shared, "mmpu::_base_/recipes/")
        directories = [root]
    studies = [reader.read_study(directory) for directory in directories]
    _check_prerequisites(reader.experiments)
    return Catalogue(root, study_directory is None, shared, studies, reader.experiments)
