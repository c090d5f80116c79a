"""The files that are generated from the manifests and the results: leaf configs, metafiles, pages and figures."""

import json
import keyword
from pathlib import Path
from typing import Any

import yaml

from mmpu.errors import InputError
from mmpu.utils.file_io import write_text
from mmpu.zoo.catalogue import Catalogue, Experiment, Study
from mmpu.zoo.figures import Figure, build_figures
from mmpu.zoo.inline_values import InlineValues
from mmpu.zoo.pages import FRONT_PAGE, NOTICE, format_front_page, format_study_page, get_figure_directory
from mmpu.zoo.results import Results, summarize_metric
from mmpu.zoo.tables import get_decimal_count

Files = dict[Path, str | Figure]

_MARKER = b"Written by `mmpu zoo build`"
_LEAF_NOTICE = "# Written by `mmpu zoo build` from zoo.toml."
_LINE_WIDTH = 100
# `mim download` fails on a model without `Weights`. It skips a URL whose last segment exists in the destination,
# as "." always does, and then writes the config.
_NO_WEIGHTS = "not-published/."


def _is_identifier(key: str) -> bool:
    return key.isidentifier() and not keyword.iskeyword(key)


def _format_python(value: Any, indent: str = "") -> str:
    inner = indent + "    "
    if isinstance(value, dict) and all(map(_is_identifier, value)):
        opening, closing, items = "dict(", ")", [f"{key}={_format_python(item, inner)}" for key, item in value.items()]
    elif isinstance(value, dict):
        opening, closing = "{", "}"
        items = [f"{_format_python(key)}: {_format_python(item, inner)}" for key, item in value.items()]
    elif isinstance(value, list):
        opening, closing, items = "[", "]", [_format_python(item, inner) for item in value]
    else:
        return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
    line = opening + ", ".join(items) + closing
    if len(inner + line) <= _LINE_WIDTH and "\n" not in line:
        return line
    return f"{opening}\n" + "".join(f"{inner}{item},\n" for item in items) + indent + closing


def _format_leaf_config(experiment: Experiment) -> str:
    if invalid_keys := [key for key in experiment.settings if not _is_identifier(key)]:
        raise InputError(f"{experiment.name}: set.{invalid_keys[0]!r} is invalid; expected unquoted keys, as set.a.b.")
    lines = [_LEAF_NOTICE]
    if experiment.checkpoint_from:
        lines.append(f"# It scores the checkpoint of {experiment.checkpoint_from}.py.")
    lines += [f"# It reads a file that `mmpu zoo run {name}` writes." for name in experiment.input_experiments]
    lines += [f"_base_ = {_format_python(experiment.base)}", ""]
    lines += [f"{key} = {_format_python(value)}" for key, value in experiment.settings.items()]
    return "\n".join(lines).rstrip() + "\n"


def _format_metafile(catalogue: Catalogue, study: Study, results: Results) -> str:
    name, models = study.directory.name, {}
    for table in study.tables:
        for experiment in (row.experiment for row in table.rows if row.experiment.path.parent == study.directory):
            model: dict[str, Any] = {
                "Name": experiment.name,
                "In Collection": name,
                "Config": catalogue.get_relative_path(experiment),
                "Weights": _NO_WEIGHTS,
                "Metadata": {"Training Data": table.dataset},
            }
            summaries = {metric: summarize_metric(results.get(experiment.name, []), metric) for metric in table.metrics}
            if scores := {key: round(item.mean, get_decimal_count(key)) for key, item in summaries.items() if item}:
                model["Results"] = [{"Task": "Object Detection", "Dataset": table.dataset, "Metrics": scores}]
            models[experiment.name] = model
    paper = {"Paper": study.paper.title} if study.paper else {}
    collection = {"Name": name, **paper, "README": f"configs/{name}/README.md"}
    content = {"Collections": [collection], "Models": [*models.values()]}
    return f"# {NOTICE}\n" + yaml.safe_dump(content, sort_keys=False)


def generate_leaf_configs(catalogue: Catalogue) -> Files:
    """Return the text of each experiment's config, by path."""
    return {experiment.path: _format_leaf_config(experiment) for experiment in catalogue.experiments.values()}


def generate_files(catalogue: Catalogue, results: Results) -> Files:
    """Return the content of every generated file, by path."""
    files, root = generate_leaf_configs(catalogue), catalogue.root
    for study in catalogue.studies:
        files[study.directory / "README.md"] = format_study_page(catalogue, study, results)
    for table in catalogue.tables:
        files |= {get_figure_directory(catalogue) / name: item for name, item in build_figures(table, results).items()}
    if catalogue.is_builtin:
        metafiles = {
            study.directory / "metafile.yml": _format_metafile(catalogue, study, results) for study in catalogue.studies
        }
        index = {"Import": [path.relative_to(root).as_posix() for path in metafiles]}
        files |= metafiles | {root / "model-index.yml": f"# {NOTICE}\n" + yaml.safe_dump(index)}
        inline_values = InlineValues(catalogue, results)
        for page in (*root.glob("README.md"), *root.glob("docs/*.md")):
            files[page] = inline_values.refresh_page(page.read_text(encoding="utf-8"), page)
        files[root / FRONT_PAGE] = format_front_page(catalogue, results)
    return files


def _is_generated(path: Path) -> bool:
    content = path.read_bytes()
    return b"tEXtDescription\0" in content if path.suffix == ".png" else _MARKER in content.partition(b"\n")[0]


def find_obsolete_files(catalogue: Catalogue, files: Files) -> list[Path]:
    """Return the generated configs and figures on disk that are not among `files`."""
    configs = (path for study in catalogue.studies for path in study.directory.glob("*.py"))
    candidates = [*configs, *(get_figure_directory(catalogue).glob("*.png") if catalogue.is_builtin else ())]
    return [path for path in candidates if path not in files and _is_generated(path)]


def find_outdated_files(files: Files) -> Files:
    """Return the entries of `files` whose content on disk is missing or different."""

    def is_current(path: Path, content: str | Figure) -> bool:
        if isinstance(content, Figure):
            return content.matches_file(path)
        return path.exists() and path.read_text(encoding="utf-8", errors="replace") == content

    return {path: content for path, content in files.items() if not is_current(path, content)}


def write_files(catalogue: Catalogue, files: Files) -> None:
    """Write `files`.

    Raises:
        InputError: A file in a user's study would be replaced, and mmpu did not write it. Nothing is written then.
    """
    for path in () if catalogue.is_builtin else files:
        if path.exists() and not _is_generated(path):
            raise InputError(f"{path} was not written by `mmpu zoo build`, which would overwrite it. Rename it.")
    for path, content in files.items():
        if isinstance(content, Figure):
            content.write_png(path)
        else:
            write_text(path, content)
