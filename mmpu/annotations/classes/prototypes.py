"""Choosing P prototypical classes (section 3.1 of Wang et al., 2020), and sampling a data set of them (4.3).

A selector returns P clusters of labels. A cluster's first label is its commonest, the prototype.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral

import numpy as np
lazy from scipy.cluster.hierarchy import linkage

from mmpu.annotations.classes.hierarchy import Hierarchy
from mmpu.annotations.classes.selection import compute_class_mask, keep_classes, shuffle_class_names
from mmpu.annotations.sampling.hashed_random import hash_boxes_to_uniform, hash_images_to_uniform
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError

SELECTORS = ("visual", "semantic", "frequent", "random")
# With the seed that withholds labels, `MissingLabelDataset` would drop exactly the boxes that are kept here.
_SEED_OFFSET = 0x9807_0719_E500_0000

Clusters = list[list[int]]


def choose_prototypes(
    selector: str,
    count: int,
    classes: Sequence[str],
    frequencies: np.ndarray,
    *,
    hierarchy: Hierarchy | None = None,
    similarity: np.ndarray | None = None,
    seed: int = 0,
) -> Clusters:
    """Cluster the classes, and order each cluster so that its commonest class, the prototype, is first.

    Args:
        selector: `visual` or `semantic`; or `frequent` or `random`, whose clusters have one class each.
        count: The number of clusters.
        classes: The class names.
        frequencies: (C,) object counts. Classes with 0 are left out.
        hierarchy: Required by `semantic`.
        similarity: (C, C), required by `visual`.
        seed: Of `random`.

    Returns:
        Lists of labels, sorted by the frequency of their prototypes in descending order.

    Raises:
        InputError: `count` is out of range, or `selector` is unknown or lacks its input.
    """
    present = sorted(np.flatnonzero(frequencies).tolist(), key=lambda label: (-frequencies[label], classes[label]))
    if not isinstance(count, Integral) or not 0 < count <= len(present):
        raise InputError(f"cannot choose {count!r} prototypes: {len(present)} classes have objects")
    # From here on a class is its rank by frequency, so sorting a cluster puts its prototype first.
    names = [classes[label] for label in present]
    if selector == "frequent":
        clusters = [[rank] for rank in range(count)]
    elif selector == "random":
        clusters = [[names.index(name)] for name in shuffle_class_names(names, seed ^ _SEED_OFFSET)[:count]]
    elif selector == "semantic" and hierarchy is not None:
        clusters = _cluster_by_hierarchy(names, frequencies[present].tolist(), hierarchy, count)
    elif selector == "visual" and similarity is not None:
        clusters = _cluster_by_similarity(similarity[np.ix_(present, present)], count)
    else:
        raise InputError(
            f"selector must be visual (with a similarity), semantic (with a hierarchy), frequent or random; "
            f"got {selector!r}" + " without one" * (selector in SELECTORS)
        )
    return [[present[rank] for rank in cluster] for cluster in sorted(map(sorted, clusters))]


def _cluster_by_similarity(similarity: np.ndarray, count: int) -> Clusters:
    """Cluster agglomeratively with average linkage. Wang et al. name no linkage."""
    size = len(similarity)
    clusters = {index: [index] for index in range(size)}
    if count < size:
        distances = similarity.max() - similarity[np.triu_indices(size, 1)]
        merges = linkage(distances, "average")[: size - count, :2].astype(int).tolist()
        for index, (one, other) in enumerate(merges, size):
            clusters[index] = clusters.pop(one) + clusters.pop(other)
    return list(clusters.values())


def _cluster_by_hierarchy(names: list[str], frequencies: list[int], hierarchy: Hierarchy, count: int) -> Clusters:
    """Merge the two sibling leaves with the fewest examples. A group merged into one is a leaf of its parent."""
    hierarchy.check_contains(names)
    leaves: dict[tuple[str, ...], list[tuple[int, list[int]]]] = defaultdict(list)  # a heap for each group's path
    classes_below: dict[tuple[str, ...], int] = defaultdict(int)
    paths = [hierarchy.get_path(name) for name in names]
    for path in paths:
        for depth in range(len(path) + 1):
            classes_below[path[:depth]] += 1

    def push_cluster(path: tuple[str, ...], frequency: int, members: list[int]) -> None:
        while path and len(members) == classes_below[path]:
            path = path[:-1]
        heapq.heappush(leaves[path], (frequency, members))

    for rank, path in enumerate(paths):
        push_cluster(path, frequencies[rank], [rank])
    for _ in range(len(names) - count):
        # The second smallest item of a heap is one of the root's two children.
        _, path = min((heap[0][0] + min(heap[1:3])[0], path) for path, heap in leaves.items() if len(heap) > 1)
        one, other = heapq.heappop(leaves[path]), heapq.heappop(leaves[path])
        push_cluster(path, one[0] + other[0], one[1] + other[1])
    return [members for heap in leaves.values() for _, members in heap]


def select_prototype_subset(
    table: AnnotationTable,
    names: Sequence[str],
    images: int | None = None,
    boxes: int | None = None,
    seed: int = 0,
    allow_fewer: bool = False,
) -> AnnotationTable:
    """Sample images that contain an object of the classes `names`, and then sample those classes' objects.

    Args:
        table: The source data.
        names: The classes to keep. Boxes of other classes are removed.
        images: The number of images to keep, or None for all.
        boxes: The number of objects to keep, or None for all. Ignore boxes are kept and not counted.
        seed: Of both samples.
        allow_fewer: Keep all images or objects if there are fewer than requested.

    Raises:
        InputError: There are too few images or objects, and `allow_fewer` is False.
    """
    rows = np.flatnonzero(table.count_per_image(compute_class_mask(table, names) & ~table.ignored))
    if images is not None:
        random_values = hash_images_to_uniform(table, seed ^ _SEED_OFFSET)[rows]
        rows = rows[_select_lowest(random_values, images, "images", allow_fewer)]
    table = keep_classes(table, names).select_images(rows)
    if boxes is None:
        return table
    keep_mask, objects = table.ignored, np.flatnonzero(~table.ignored)
    random_values = hash_boxes_to_uniform(table, seed ^ _SEED_OFFSET)[objects]
    keep_mask[objects[_select_lowest(random_values, boxes, "boxes", allow_fewer)]] = True
    if table.coverage and boxes < len(objects):
        table = replace(table, coverage=table.coverage.clear_verified())
    return table.select_boxes(keep_mask)


def _select_lowest(values: np.ndarray, count: int, parameter: str, allow_fewer: bool) -> np.ndarray:
    """Return a mask of the `count` lowest `values`."""
    if not isinstance(count, Integral) or count < 1 or (count > len(values) and not allow_fewer):
        raise InputError(
            f"{parameter}={count!r} cannot be met: these classes have at most {len(values)} {parameter}. "
            "Expected a positive integer up to that, or allow_fewer=True"
        )
    if count >= len(values):
        return np.ones(len(values), bool)
    mask = np.zeros(len(values), bool)
    mask[np.argpartition(values, count - 1)[:count]] = True
    return mask
