"""Coverage of a table, and its stored form.

The stored form is the `mmpu` key of a COCO file, or for the other formats `mmpu_coverage.json` at or above the labels.
"""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from mmpu.annotations.classes.matching import UNLISTED, match_class_names
from mmpu.annotations.coverage import ASSUMED, UNLABELLED, Coverage
from mmpu.annotations.parsing.file_finder import make_absolute
from mmpu.annotations.parsing.json_reader import read_json
from mmpu.annotations.table import AnnotationTable

COVERAGE_FILE_NAME = "mmpu_coverage.json"

State = Literal["complete", "assumed", "unlabelled"]
_STATE_NAMES = get_args(State)


class CoverageGroup(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Images with the same coverage: a default state, and the classes that have another state."""

    default: State
    files: list[str]
    complete: list[str] = []
    assumed: list[str] = []
    unlabelled: list[str] = []


class CoverageFile(msgspec.Struct):
    """The schema of the stored coverage."""

    format_version: Literal[1]
    classes: list[str]
    coverage: list[CoverageGroup]


def get_coverage(table: AnnotationTable) -> Coverage:
    """Return `table.coverage`, or the all-ASSUMED coverage that None stands for."""
    return table.coverage or Coverage.from_rows(np.full(table.num_images, ASSUMED))


def attach_coverage(table: AnnotationTable, coverage: Coverage) -> AnnotationTable:
    """Return `table` with `coverage`, which is stored as None if every state is ASSUMED."""
    return replace(table, coverage=None if coverage.is_all_assumed else coverage)


def replace_coverage(
    table: AnnotationTable, defaults: ArrayLike, images: ArrayLike = (), labels: ArrayLike = (), states: ArrayLike = ()
) -> AnnotationTable:
    """Return `table` with the coverage that `Coverage.from_rows` builds from the other arguments."""
    return attach_coverage(table, Coverage.from_rows(defaults, images, labels, states))


def find_images_in_state(table: AnnotationTable, state: int) -> np.ndarray:
    """Return an (I,) mask of the images that have the coverage `state` for every class."""
    coverage = get_coverage(table)
    return (coverage.defaults == state) & (coverage.exception_counts == 0)


def find_unlabelled_images(table: AnnotationTable) -> np.ndarray:
    """Return an (I,) mask of the images that have no box and are UNLABELLED for every class."""
    return find_images_in_state(table, UNLABELLED) & (np.diff(table.offsets) == 0)


def downgrade_coverage(table: AnnotationTable, images: np.ndarray, labels: np.ndarray, state: int) -> AnnotationTable:
    """Return `table` with each pair of `images` and `labels` trusted no more than `state` or its image's default."""
    coverage = get_coverage(table)
    changed_images, rows = np.unique(images, return_inverse=True)
    old = coverage.select_images(changed_images)
    states = np.maximum(old.defaults[rows], state)
    columns = zip((old.images, old.labels, old.states), (rows, labels, states), strict=True)
    new = Coverage.from_rows(old.defaults, *map(np.concatenate, columns))
    return attach_coverage(table, coverage.replace_images(changed_images, new))


def build_coverage_file(table: AnnotationTable, files: Sequence[str | None]) -> CoverageFile:
    """Return the stored form of the coverage of `table`.

    Args:
        table: The annotations.
        files: The name to store for each image, or None to omit the image so that its format's rule applies.
    """
    coverage = get_coverage(table)
    groups: dict[tuple[int, bytes, bytes], CoverageGroup] = {}
    group_by_pattern: dict[int, CoverageGroup] = {}
    for pattern, file in zip(coverage.patterns.tolist(), files, strict=False):
        if file is None:
            continue
        if pattern not in group_by_pattern:
            rows = slice(coverage.pattern_offsets[pattern], coverage.pattern_offsets[pattern + 1])
            default = int(coverage.pattern_defaults[pattern])
            labels, states = coverage.pattern_labels[rows], coverage.pattern_states[rows]
            key = (default, labels.tobytes(), states.tobytes())
            if key not in groups:
                names = ([table.classes[label] for label in labels[states == s]] for s in range(len(_STATE_NAMES)))
                groups[key] = CoverageGroup(_STATE_NAMES[default], [], *names)
            group_by_pattern[pattern] = groups[key]
        group_by_pattern[pattern].files.append(file)
    return CoverageFile(1, list(table.classes), list(groups.values()))


def inherit_unlisted_classes(stored: CoverageFile, earlier: CoverageFile) -> CoverageFile:
    """Return `stored` with the exceptions that `earlier` has for other classes, whose boxes a copy still contains."""
    names = [name for group in earlier.coverage for state in _STATE_NAMES for name in getattr(group, state)]
    names = list(dict.fromkeys([*earlier.classes, *names]))
    labels = match_class_names(names, stored.classes).tolist()
    unlisted_names = dict.fromkeys(name for name, label in zip(names, labels, strict=True) if label == UNLISTED)
    if not unlisted_names:
        return stored
    earlier_index_by_file = {file: index for index, group in enumerate(earlier.coverage) for file in group.files}
    groups = []
    for group in stored.coverage:
        files_by_earlier_index = defaultdict(list)
        for file in group.files:
            files_by_earlier_index[earlier_index_by_file.get(file)].append(file)
        for index, files in files_by_earlier_index.items():
            exceptions = {state: list(getattr(group, state)) for state in _STATE_NAMES}
            if index is not None:
                for state, state_names in exceptions.items():
                    state_names += (name for name in getattr(earlier.coverage[index], state) if name in unlisted_names)
            groups.append(CoverageGroup(group.default, files, **exceptions))
    return CoverageFile(1, [*stored.classes, *unlisted_names], groups)


def apply_coverage_file(table: AnnotationTable, stored: CoverageFile, files: Sequence[str]) -> AnnotationTable:
    """Return `table` with the `stored` coverage for the images that it names.

    Args:
        table: The annotations.
        stored: The stored coverage. Of several groups that name one image, the last applies.
        files: The name under which `stored` would list each image of `table`.
    """
    if not stored.coverage:
        return table
    group_by_file = {file: index for index, group in enumerate(stored.coverage) for file in group.files}
    groups = np.array([group_by_file.get(file, -1) for file in files], np.int64)
    exceptions = [
        (index, name, state)
        for index, group in enumerate(stored.coverage)
        for state, names in enumerate((group.complete, group.assumed, group.unlabelled))
        for name in names
    ]
    rows, names, states = zip(*exceptions, strict=True) if exceptions else ((), (), ())
    defaults = [_STATE_NAMES.index(group.default) for group in stored.coverage]
    images = np.flatnonzero(groups >= 0)
    new = Coverage.from_patterns(groups[images], defaults, rows, match_class_names(names, table.classes), states)
    return attach_coverage(table, get_coverage(table).replace_images(images, new))


def find_coverage_file(directory: Path) -> tuple[CoverageFile, Path] | None:
    """Return the content and path of the nearest coverage file at or above `directory`, if there is one.

    The image names in it are relative to the directory that contains it.
    """
    for parent in (make_absolute(directory), *make_absolute(directory).parents):
        if (path := parent / COVERAGE_FILE_NAME).is_file():
            return read_coverage_file(path), path
    return None


def read_coverage_file(path: Path) -> CoverageFile:
    """Parse the coverage file `path`."""
    return read_json(path, CoverageFile, "a coverage file that this release of mmpu can read")


def get_relative_image_paths(table: AnnotationTable, directory: Path) -> list[str]:
    """Return the POSIX path of each image relative to `directory`."""
    prefix = Path(os.path.relpath(table.image_root, directory)).as_posix()
    return [
        Path(os.path.relpath(table.image_root / file, directory)).as_posix()
        if ".." in prefix or ".." in file or os.path.isabs(file)  # noqa: PTH117
        else f"{prefix}/{file}".removeprefix("./")
        for file in table.files.tolist()
    ]
