"""The splits to train and score on, including a validation split for data that has none.

That split depends only on the content of each image and of its duplicates, so adding, moving or renaming other files
does not change it.
"""

import re
from collections.abc import Callable, Iterator

import numpy as np

from mmpu.annotations.coverage import ASSUMED, COMPLETE
from mmpu.annotations.coverage_file import attach_coverage, get_coverage
from mmpu.annotations.discovery.splits import SPLITS
from mmpu.annotations.duplicates import ImageSignatures, compute_signatures, group_similar_images, report_split_overlap
from mmpu.annotations.report import Report
from mmpu.annotations.sampling.hashed_random import hash_ids_to_uniform
from mmpu.annotations.sources import DataSource
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError

VALIDATION_FRACTION = 0.2
ROBOFLOW_SUFFIX = re.compile(r"\.rf\.\w+\.\w+$")
"""The only part of the file name in which Roboflow's augmented copies of one image differ."""

FindFixedImages = Callable[[AnnotationTable], tuple[np.ndarray, np.ndarray]]
"""Returns the (I,) masks of the images that must be in the training split, and in the validation split."""


def make_training_splits(
    source: DataSource, seed: int = 0, *, report: Report | None = None, find_fixed_images: FindFixedImages | None = None
) -> dict[str, AnnotationTable]:
    """Return the splits `train`, `val`, and `test` if the data has one. A split without an object is omitted.

    Args:
        source: The data. If it has no validation split, one is drawn from its training images.
        seed: The seed of that draw.
        report: If given, receives the omitted splits, and the duplicate images in different splits.
        find_fixed_images: Gives the assignments of an existing run, which override the draw.

    Raises:
        InputError: If too few images have boxes.
    """
    first_name, *other_names = source.splits
    splits = {"train": source.splits[first_name]}
    splits |= {name: source.splits[name] for name in other_names if not source.splits[name].ignored.all()}
    if splits["train"].ignored.all():
        raise InputError(f"{source.path}: its {first_name} images have no box to learn from")
    if "val" not in splits:
        table = splits["train"]
        if np.count_nonzero(table.count_per_image(~table.ignored)) < 2:
            raise InputError(f"{source.path}: too few images have boxes to keep some for validation; expected 2")
        validation_mask = _draw_validation_mask(table, seed, find_fixed_images)
        splits["train"] = table.select_images(np.flatnonzero(~validation_mask))
        val = table.select_images(np.flatnonzero(validation_mask))
        splits["val"] = attach_coverage(val, get_coverage(val))  # its fingerprint must not depend on other images
    splits = {name: splits[name] for name in SPLITS if name in splits}
    if report is not None:
        empty_names = [name for name in other_names if splits.get(name) is not source.splits[name]]
        report.add("splits with no box to find, not scored", empty_names)
        report_split_overlap(splits, report)
    return splits


def group_images(table: AnnotationTable, signatures: ImageSignatures | None = None) -> np.ndarray:
    """Return an (I,) group id that identical images, near-identical images and Roboflow's copies share."""
    keys = [
        ROBOFLOW_SUFFIX.sub(".rf", file.rpartition("/")[2]) if ROBOFLOW_SUFFIX.search(file) else file
        for file in table.files.tolist()
    ]
    return group_similar_images(signatures or compute_signatures(table), np.array(keys))


def find_labelled_images(table: AnnotationTable) -> np.ndarray:
    """Return an (I,) mask of the images that can be scored: those that were annotated for at least one class."""
    coverage = get_coverage(table)
    is_labelled = coverage.has_state(ASSUMED) | coverage.has_state(COMPLETE)
    has_object = table.count_per_image(~table.ignored) > 0
    return is_labelled if (is_labelled & has_object).any() else has_object


def _draw_validation_mask(table: AnnotationTable, seed: int, find_fixed_images: FindFixedImages | None) -> np.ndarray:
    signatures = compute_signatures(table)
    is_labelled, has_object = find_labelled_images(table), table.count_per_image(~table.ignored) > 0
    for groups, keys in _iter_groupings(table, signatures):
        object_groups = np.unique(groups[has_object])
        if len(object_groups) > 1:
            random_values = _hash_groups(table, signatures, groups, keys, is_labelled, seed)
            break
    group_mask = random_values < VALIDATION_FRACTION
    if find_fixed_images:
        is_fixed_train, is_fixed_val = find_fixed_images(table)
        if (is_fixed_val & has_object).any() and is_fixed_train.any():
            group_mask[groups[is_fixed_val]] = True
            group_mask[groups[is_fixed_train]] = False
            return group_mask[groups] | is_fixed_val
    # In a very small data set, the draw may leave either split without an object.
    ranked_groups = object_groups[np.argsort(random_values[object_groups], kind="stable")]
    group_mask[ranked_groups[0]] = True
    if group_mask[ranked_groups].all():
        group_mask[ranked_groups[-1]] = False
    return group_mask[groups]


def _iter_groupings(table: AnnotationTable, signatures: ImageSignatures) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield (I,) group ids and the (I,) keys to hash, from coarse to fine.

    The finer groupings are for data that is one single group, such as one static shot. It cannot be split without
    duplicates on both sides, and `report_split_overlap` names them.
    """
    yield group_images(table, signatures), signatures.digests
    yield np.unique(signatures.digests, return_inverse=True)[1], signatures.digests
    yield np.arange(table.num_images), np.array([file.rpartition("/")[2] for file in table.files.tolist()])


def _hash_groups(
    table: AnnotationTable,
    signatures: ImageSignatures,
    groups: np.ndarray,
    keys: np.ndarray,
    is_labelled: np.ndarray,
    seed: int,
) -> np.ndarray:
    """Return a number in [0, 1) for each group, or at least 1 for a group that belongs in the training split."""
    # The key is that of the largest labelled member, so adding a reduced copy of an image changes nothing.
    pixel_counts = table.sizes.prod(axis=1, dtype=np.int64)
    order = np.lexsort((signatures.digests, signatures.byte_counts, pixel_counts, is_labelled))[::-1]
    representatives = order[np.unique(groups[order], return_index=True)[1]]
    random_values = hash_ids_to_uniform(keys[representatives], seed)
    labelled_counts = np.bincount(groups[is_labelled], minlength=len(representatives))
    return random_values + (labelled_counts > is_labelled.sum() / 2) + 2 * (labelled_counts == 0)
