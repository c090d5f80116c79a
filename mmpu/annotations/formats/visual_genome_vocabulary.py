"""Mapping the free-text name of a Visual Genome object to a class of a fixed vocabulary."""

from pathlib import Path

from mmpu.annotations.classes.matching import UNLISTED
from mmpu.annotations.parsing.fields import normalize_name, read_lines
from mmpu.errors import InputError

# The 1,600 classes were counted with these removed from the start of a name, so a "red car" is a car.
_ADJECTIVES = frozenset(
    {"black", "blue", "brown", "dark", "gray", "green", "grey", "orange", "pink", "red", "silver", "white"}
    | {"yellow", "large", "long", "small", "tall", "metal", "wooden"}
)


class Vocabulary:
    """The classes and their synonyms. Each line of both files is a comma-separated list of synonyms.

    Args:
        class_file: One line per class. The first name of a line is the class name.
        alias_file: Further synonyms.
    """

    def __init__(self, class_file: Path, alias_file: Path | None = None) -> None:
        self.classes: list[str] = []
        self._labels: dict[str, int] = {}
        for line_number, names in _read_name_groups(class_file).items():
            for name in names:
                if self._labels.setdefault(name, len(self.classes)) != len(self.classes):
                    raise InputError(f"{class_file}, line {line_number}: {name!r} is on an earlier line too")
            self.classes.append(names[0])
        if not self.classes:
            raise InputError(f"{class_file}: lists no classes")
        if alias_file is not None:
            self._add_aliases(alias_file)

    def get_label(self, name: str) -> int:
        """Return the class index of `name`, or UNLISTED."""
        words = _normalize_object_name(name).split()
        if " ".join(words) not in self._labels and _ADJECTIVES.issuperset(words[:-1]):
            words = words[-1:]
        return self._labels.get(" ".join(words), UNLISTED)

    def _add_aliases(self, path: Path) -> None:
        """Add synonyms without merging classes: "tree" and "trees" share a line, but remain two classes."""
        aliases: dict[str, int] = {}
        for names in _read_name_groups(path).values():
            labels = [self._labels[name] for name in names if name in self._labels]
            if labels:
                for name in names:
                    aliases.setdefault(name, labels[0])
        self._labels = aliases | self._labels


def _read_name_groups(path: Path) -> dict[int, list[str]]:
    groups = {
        n: list(filter(None, map(_normalize_object_name, line.split(",")))) for n, line in read_lines(path).items()
    }
    return {line_number: names for line_number, names in groups.items() if names}


def _normalize_object_name(name: str) -> str:
    return " ".join(normalize_name(name).strip().removesuffix(".").split())
