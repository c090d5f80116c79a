"""Inferring the split of label files and directories from their names.

A name such as `valid`, `train2017` or `instances_val.json` says nothing but the split, and always names it. A name with
other words, such as `fish_val` or `test_tubes`, may be a class instead, so it names a split only if another name is
its counterpart.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

SPLITS = ("train", "val", "test")

_SPLIT_BY_WORD = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "minival"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_FILE_SUFFIXES = (".json", ".csv", ".xml", ".txt", ".yaml", ".yml")
_NEUTRAL_WORDS = frozenset(
    """ann anno annotation annotations anns bbox coco csv data dataset dev gt image images img imgs instances json label
    labels lvis obj oidv set split txt v voc xml yaml yml yolo""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+")


class _ParsedName(NamedTuple):
    split: str | None
    other_words: tuple[str, ...]
    ends_with_split: bool

    @property
    def is_split_only(self) -> bool:
        return self.split is not None and not self.other_words


def find_split_word(name: str) -> str | None:
    """Return the split that one of the words of `name` stands for, whatever the other words are."""
    return _parse_name(name).split


def parse_split_name(name: str) -> str | None:
    """Return the split if `name` says nothing else, as `Validation` and `val2017` do but `test_tubes` does not."""
    parsed = _parse_name(name)
    return parsed.split if parsed.is_split_only else None


def infer_split(path: PurePath) -> str | None:
    """Return the split that `path` names when it is considered alone."""
    return infer_splits([path])[0]


def infer_splits(paths: Sequence[PurePath]) -> list[str | None]:
    """Return the split that each of `paths` names, or None.

    Args:
        paths: All label files or directories of a data set, relative to its top directory.
    """
    splits_by_words: dict[tuple[str, ...], set[str | None]] = defaultdict(set)
    explicit_splits_by_parent: dict[tuple[str, ...], set[str | None]] = defaultdict(set)
    for path in paths:
        for depth, name in enumerate(path.parts):
            parsed = _parse_name(name)
            splits_by_words[parsed.other_words].add(parsed.split)
            if parsed.is_split_only:
                explicit_splits_by_parent[path.parts[:depth]].add(parsed.split)
    # A directory that contains all the labels cannot be what distinguishes their splits.
    shared_depth = next(
        (depth for depth, names in enumerate(zip(*(p.parts for p in paths), strict=False)) if len(set(names)) > 1), 0
    )

    def has_counterpart(path: PurePath, depth: int) -> bool:
        parsed, is_file = _parse_name(path.parts[depth]), path.parts[depth].lower().endswith(_FILE_SUFFIXES)
        if parsed.split is None:
            return False
        if splits_by_words[parsed.other_words] - {parsed.split}:
            return True
        if explicit_splits_by_parent[path.parts[:depth]] - {parsed.split}:
            return is_file or parsed.ends_with_split
        return is_file and parsed.ends_with_split and (len(paths) == 1 or parsed.split == "val")

    def infer(path: PurePath) -> str | None:
        # The file name comes first, then the outermost directory: `val/train/` holds pictures of trains.
        depths = list(range(shared_depth, len(path.parts)))
        if depths and path.name.lower().endswith(_FILE_SUFFIXES):
            depths.insert(0, depths.pop())
        candidates = [
            *(depth for depth in depths if parse_split_name(path.parts[depth])),
            *(depth for depth in depths if has_counterpart(path, depth)),
            *(depth for depth in reversed(range(shared_depth)) if parse_split_name(path.parts[depth])),
        ]
        return find_split_word(path.parts[candidates[0]]) if candidates else None

    return list(map(infer, paths))


@lru_cache(maxsize=1 << 14)
def _parse_name(name: str) -> _ParsedName:
    words = [word for word in map(str.lower, _WORD.findall(name)) if word not in _NEUTRAL_WORDS]
    splits = {_SPLIT_BY_WORD[word] for word in words if word in _SPLIT_BY_WORD}
    other_words = tuple(word for word in words if word not in _SPLIT_BY_WORD)
    return _ParsedName(
        splits.pop() if len(splits) == 1 else None, other_words, bool(words) and words[-1] in _SPLIT_BY_WORD
    )
