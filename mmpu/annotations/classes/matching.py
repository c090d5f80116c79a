"""The one rule by which class names are matched.

A name matches the class with exactly that spelling. Failing that, it matches the only class that differs from it in
nothing but letter case and word separators. Two entries of one class list are never merged, since `A` and `a` may be
different classes; `find_name_variants` lists such pairs for the report.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from mmpu.annotations.formats.raw_annotations import RawAnnotations
from mmpu.annotations.parsing.fields import normalize_name, parse_class_name, read_lines
from mmpu.annotations.report import Report
from mmpu.errors import InputError
from mmpu.utils.progress import format_truncated_list

UNLISTED = -1

_MAX_CLASS_LIST_BYTES = 16 << 20
_RESPELLED = "class names matched in another spelling"
# Only between words: "-1" and "1", or "1-2" and "12", are different names.
_SEPARATORS = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W_])|(?<=[^\W_])[\s_-]+(?=[^\W\d_])")


def read_class_list(path: Path) -> list[str]:
    """Read a text file with one class name per line.

    Raises:
        InputError: If it is empty, or has a blank line before a name, which makes the later class ids ambiguous.
    """
    lines = read_lines(path, _MAX_CLASS_LIST_BYTES)
    if not lines:
        raise InputError(f"{path}: names no classes")
    for expected_line_number, line_number in enumerate(lines, 1):
        if line_number != expected_line_number:
            raise InputError(
                f"{path}, line {expected_line_number}: is blank, so the class ids of the later names are ambiguous. "
                "Delete the line, or write a name on it if it stands for a class"
            )
    return [parse_class_name(line, f"{path}, line {line_number}") for line_number, line in lines.items()]


def normalize_class_name(name: str) -> str:
    """Return a key that ignores letter case, Unicode normal form, and spaces, `_` and `-` between words."""
    return _SEPARATORS.sub("", normalize_name(name).strip())


def match_class_names(names: Iterable[str], classes: Sequence[str]) -> np.ndarray:
    """Return the index in `classes` of each of `names`, or UNLISTED, by the rule of this module."""
    names = list(names)
    label_by_name = {name: label for label, name in enumerate(classes)}
    if unmatched := set(names) - label_by_name.keys():
        label_by_key: dict[str, int] = {}
        for name, label in label_by_name.items():
            key = normalize_class_name(name)
            label_by_key[key] = UNLISTED if key in label_by_key else label
        label_by_name |= {name: label_by_key.get(normalize_class_name(name), UNLISTED) for name in unmatched}
    return np.array([label_by_name[name] for name in names], np.int32)


def merge_class_lists(class_lists: Iterable[Sequence[str]], report: Report) -> tuple[str, ...]:
    """Return the union of `class_lists` in order of first appearance, and report each name that was respelled."""
    merged: list[str] = []
    for class_list in dict.fromkeys(map(tuple, class_lists)):
        labels = match_class_names(class_list, merged).tolist()
        label_counts = Counter(labels)
        for name, label in zip(class_list, labels, strict=True):
            if label == UNLISTED or (merged[label] != name and label_counts[label] > 1):
                merged.append(name)
            elif merged[label] != name:
                report.add(_RESPELLED, [f"{name} as {merged[label]}"])
    return tuple(merged)


def find_name_variants(classes: Sequence[str]) -> list[list[str]]:
    """Return the groups of `classes` that differ only in letter case, separators or a plural s."""
    groups = defaultdict(list)
    for name in classes:
        key = normalize_class_name(name)
        groups[key.removesuffix("s") if len(key) > 3 else key].append(name)
    return [names for names in groups.values() if len(names) > 1]


def assign_box_labels(
    raw: RawAnnotations, classes: Sequence[str] | None, skip_unlisted: bool
) -> tuple[tuple[str, ...], np.ndarray]:
    """Return the class list, and the (B,) index in it of each box of `raw`, or UNLISTED.

    Raises:
        InputError: If `classes` is invalid, or lacks the class of a box while `skip_unlisted` is False.
    """
    if isinstance(classes, str):
        raise InputError(f"classes must be a list of names, not the text {classes!r}; write ({classes!r},)")
    class_names = tuple(raw.default_classes if classes is None else classes)
    name_counts = Counter(parse_class_name(name, "a name in the class list") for name in class_names)
    if len(name_counts) < len(class_names):
        raise InputError(f"the class list names {name_counts.most_common(1)[0][0]!r} more than once")

    labels = match_class_names(raw.names, list(name_counts))[raw.name_indices]
    is_exact = np.array([name in name_counts for name in raw.names], bool)[raw.name_indices]
    raw.report_boxes(_RESPELLED, ~is_exact & (labels != UNLISTED))

    unlisted_boxes = np.flatnonzero(labels == UNLISTED)
    if len(unlisted_boxes) and not skip_unlisted:
        unlisted_names = [raw.names[index] for index in np.unique(raw.name_indices[unlisted_boxes])]
        raise InputError(
            f"{raw.format_box_location(int(unlisted_boxes[0]))}: its class is not in the class list "
            f"({format_truncated_list(list(name_counts))}). Not listed: {format_truncated_list(unlisted_names)}. "
            "Add them, or leave their boxes out with --skip-unlisted, in a config skip_unlisted=True"
        )
    for box in unlisted_boxes[np.argsort(raw.name_indices[unlisted_boxes], kind="stable")].tolist():
        description = f"boxes of the unlisted class {raw.names[raw.name_indices[box]]!r}, left out"
        raw.report.add(description, [raw.format_box_location(box)])
    return class_names, labels
