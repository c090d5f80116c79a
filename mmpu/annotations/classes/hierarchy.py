"""A class hierarchy, and relabelling a table to one of its levels."""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter

from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError
from mmpu.utils.progress import format_truncated_list

ROOT = "object"


class Hierarchy:
    """A directed acyclic graph of (child, parent) edges. A name without a parent is a child of the root, level 0.

    A name may have several parents. Where one path is needed, it follows the deepest parent, the first given
    if several are equally deep. `get_subtree` follows all parents.
    """

    def __init__(self, edges: Iterable[tuple[str, str]], source: str = "the hierarchy") -> None:
        self.source = source
        self._parents: dict[str, list[str]] = {}
        for name, parent in edges:
            self._parents.setdefault(parent, [])
            # COCO's "person" is its own supercategory.
            self._parents.setdefault(name, []).extend([parent] * (parent != name))
        try:
            self._topological_order = list(TopologicalSorter(self._parents).static_order())
        except CycleError as error:
            raise InputError(f"{source}: a class is its own ancestor: {' > '.join(error.args[1])}") from error
        self.inner_nodes = frozenset(parent for parents in self._parents.values() for parent in parents)
        self._paths: dict[str, tuple[str, ...]] = {}
        for name in self._topological_order:
            parent_path = max((self._paths[parent] for parent in self._parents[name]), key=len, default=())
            self._paths[name] = () if name == ROOT and not parent_path else (*parent_path, name)

    @property
    def leaves(self) -> list[str]:
        """The names without children."""
        return [name for name in self._parents if name not in self.inner_nodes]

    def check_contains(self, names: Sequence[str]) -> None:
        """Raise `InputError` unless all `names` are in the hierarchy."""
        if missing := [repr(name) for name in names if name not in self._paths]:
            raise InputError(
                f"{self.source} lacks {format_truncated_list(missing)}. It has {format_truncated_list(self.leaves)}"
            )

    def get_path(self, name: str) -> tuple[str, ...]:
        """Return the ancestors of `name` from level 1 down, followed by `name`."""
        return self._paths[name]

    def get_ancestor_at_level(self, name: str, level: int) -> str:
        """Return the ancestor at `level`, or `name` itself if its level is not greater."""
        return (ROOT, *self._paths[name])[: level + 1][-1]

    def get_subtree(self, roots: Sequence[str]) -> set[str]:
        """Return `roots` and all their descendants."""
        self.check_contains(roots)
        subtree = set(roots)
        for name in self._topological_order:
            if not subtree.isdisjoint(self._parents[name]):
                subtree.add(name)
        return subtree

    def relabel(self, table: AnnotationTable, level: int, all_groups: bool = False) -> AnnotationTable:
        """Return the table with each box labelled by its ancestor at `level`. Classes are in alphabetical order.

        With `all_groups`, groups that the table lacks are classes too, so their number does not depend on the data.
        """
        if not isinstance(level, int) or level < 0:
            raise InputError(f"level={level!r} is invalid; expected an integer of at least 0, the root")
        self.check_contains(table.classes)
        groups = [self.get_ancestor_at_level(name, level) for name in table.classes]
        absent_groups = [self.get_ancestor_at_level(name, level) for name in self.leaves if all_groups]
        labels = {name: label for label, name in enumerate(sorted({*groups, *absent_groups}))}
        return table.remap_labels(tuple(labels), [labels[group] for group in groups])
