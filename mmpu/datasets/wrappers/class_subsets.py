"""Datasets that split, group, drop or choose classes. Each wraps another as a `TableWrapperDataset`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmdet.registry import DATASETS
from mmengine.logging import print_log

from mmpu.annotations import AnnotationTable
from mmpu.annotations.classes.hierarchy_reader import read_hierarchy
from mmpu.annotations.classes.prototypes import choose_prototypes, select_prototype_subset
from mmpu.annotations.classes.selection import ClassList, count_boxes_per_class, resolve_class_names
from mmpu.annotations.classes.similarity_file import read_similarity
from mmpu.annotations.classes.split import ClassSplit, drop_images_with_classes, find_common_leaves, keep_leaves
from mmpu.datasets.wrappers.base import TableWrapperDataset, get_table
from mmpu.errors import InputError


@DATASETS.register_module()
class ClassSplitDataset(TableWrapperDataset):
    """One part of a split into source and target classes. Its metainfo names the target as `unseen_classes`.

    Args:
        target: Names, a file of names, or the number of classes to sample with `target_seed`.
        part: `source`: the images with no target class. `target`: the others, with target boxes only. `all`: both.
        source_images: With `all`, keep only this many of the source images, the first, to score faster.
    """

    def __init__(
        self,
        dataset: Any,
        target: ClassList | int,
        part: str,
        target_seed: int = 0,
        source_images: int | None = None,
        **kwargs: Any,
    ) -> None:
        if part not in ("source", "target", "all"):
            raise InputError(f"ClassSplitDataset's part must be source, target or all; got {part!r}")
        self.target, self.part, self.target_seed, self.source_images = target, part, target_seed, source_images
        super().__init__(dataset, **kwargs)

    def transform_table(self, table: AnnotationTable) -> AnnotationTable:
        """Select the part."""
        target = self.target if isinstance(self.target, int) else resolve_class_names(self.target)
        split = ClassSplit.from_classes(table.classes, target, self.target_seed)
        self._metainfo["unseen_classes"] = split.target
        print_log(f"Target classes: {', '.join(split.target)}", "current")
        if self.part != "all":
            return split.select_source(table) if self.part == "source" else split.select_target(table)
        keep_mask = split.contains_target(table)
        keep_mask[np.flatnonzero(~keep_mask)[: self.source_images]] = True
        return table.select_images(np.flatnonzero(keep_mask))


@DATASETS.register_module()
class LeafClassDataset(TableWrapperDataset):
    """The boxes of the common leaf classes of a hierarchy, in the images that have one.

    Args:
        dataset: The dataset to wrap, or its config.
        hierarchy: As in `read_hierarchy`.
        more_than: A class must have boxes in more than this number of images.
        counted_on: The dataset in which to count, if not `dataset`: test data needs the training data's classes.
        num_classes: Keep exactly this number of the commonest leaves, in place of applying `more_than`.
        **kwargs: The arguments of `TableWrapperDataset`.
    """

    def __init__(
        self,
        dataset: Any,
        hierarchy: str,
        more_than: int = 100,
        counted_on: Any = None,
        num_classes: int | None = None,
        **kwargs: Any,
    ) -> None:
        self.hierarchy, self.more_than, self.counted_on = hierarchy, more_than, counted_on
        self.num_classes = num_classes
        super().__init__(dataset, **kwargs)

    def transform_table(self, table: AnnotationTable) -> AnnotationTable:
        """Keep the common leaves."""
        counted = table if self.counted_on is None else get_table(self.counted_on)
        leaves = find_common_leaves(counted, read_hierarchy(self.hierarchy), self.more_than, self.num_classes)
        return keep_leaves(table, leaves)


@DATASETS.register_module()
class HierarchyDataset(TableWrapperDataset):
    """Drops classes or subtrees, then labels the boxes at a level of `hierarchy` (see `read_hierarchy`).

    Args:
        level: 0 is the root. None keeps the labels.
        drop: Classes or groups. Every image that contains one is removed; the class list is unchanged.
        all_groups: See `Hierarchy.relabel`.
    """

    def __init__(
        self,
        dataset: Any,
        hierarchy: str,
        level: int | None = None,
        drop: Sequence[str] | str = (),
        all_groups: bool = False,
        **kwargs: Any,
    ) -> None:
        self.hierarchy, self.level, self.all_groups = hierarchy, level, all_groups
        self.drop = [drop] if isinstance(drop, str) else drop
        super().__init__(dataset, **kwargs)

    def transform_table(self, table: AnnotationTable) -> AnnotationTable:
        """Drop the classes, then relabel."""
        hierarchy = read_hierarchy(self.hierarchy)
        hierarchy.check_contains(table.classes)
        for name in self.drop:
            descendants = hierarchy.get_subtree([name]).intersection(table.classes)
            if not descendants:
                raise InputError(
                    f"HierarchyDataset cannot drop {name!r}: the data has neither that class nor a descendant"
                )
            table = drop_images_with_classes(table, sorted(descendants))
        return table if self.level is None else hierarchy.relabel(table, self.level, self.all_groups)


@DATASETS.register_module()
class PrototypeSubsetDataset(TableWrapperDataset):
    """The images and boxes of prototypical classes, optionally sampled to a fixed size.

    Args:
        classes: Names, or a file of names such as `mmpu prototypes` writes. Or give the next two.
        num_classes: The number of prototypes.
        selector: `visual` (needs `similarity`), `semantic` (needs `hierarchy`),
            `frequent` or `random`.
        hierarchy: As in `read_hierarchy`.
        similarity: A file that `ClassSimilarityMetric` or `mmpu prototypes --similarity` wrote.
        images: The number of images to sample, or None for all.
        boxes: The number of objects to sample in them, or None for all.
        seed: Of the samples, and of the `random` selector.
        allow_fewer: Treat `images` and `boxes` as upper limits. Otherwise a shortfall is an error.
    """

    def __init__(
        self,
        dataset: Any,
        classes: ClassList | None = None,
        num_classes: int | None = None,
        selector: str | None = None,
        hierarchy: str | None = None,
        similarity: str | None = None,
        images: int | None = None,
        boxes: int | None = None,
        seed: int = 0,
        allow_fewer: bool = False,
        **kwargs: Any,
    ) -> None:
        if (classes is None) == (selector is None):
            raise InputError("PrototypeSubsetDataset takes either `classes`, or `selector` and `num_classes`")
        self.classes, self.num_classes, self.selector = classes, num_classes, selector
        self.hierarchy, self.similarity = hierarchy, similarity
        self.images, self.boxes, self.seed, self.allow_fewer = images, boxes, seed, allow_fewer
        super().__init__(dataset, **kwargs)

    def transform_table(self, table: AnnotationTable) -> AnnotationTable:
        """Select the prototypes, then sample their images and boxes."""
        names = self._select_class_names(table) if self.classes is None else resolve_class_names(self.classes)
        return select_prototype_subset(table, names, self.images, self.boxes, self.seed, self.allow_fewer)

    def _select_class_names(self, table: AnnotationTable) -> list[str]:
        clusters = choose_prototypes(
            str(self.selector),
            self.num_classes or 0,
            table.classes,
            count_boxes_per_class(table),
            hierarchy=read_hierarchy(self.hierarchy) if self.hierarchy and self.selector == "semantic" else None,
            similarity=read_similarity(self.similarity, table.classes)
            if self.similarity and self.selector == "visual"
            else None,
            seed=self.seed,
        )
        description = "; ".join(", ".join(table.classes[label] for label in cluster) for cluster in clusters)
        print_log(f"Clusters, each with its prototype first: {description}", "current")
        return [table.classes[cluster[0]] for cluster in clusters]
