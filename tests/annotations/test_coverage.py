import hashlib
import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from mmpu.annotations import AnnotationTable, compute_fingerprint
from mmpu.annotations.coverage import ASSUMED, COMPLETE, UNLABELLED, Coverage
from mmpu.annotations.coverage_file import apply_coverage_file, build_coverage_file, downgrade_coverage, get_coverage
from mmpu.annotations.discovery.shards import concatenate_tables


def to_dense(coverage, num_classes):
    return np.array([coverage.get_image_states(image, num_classes) for image in range(len(coverage.defaults))])


def create_table(image_count, classes, prefix=""):
    files = [f"{prefix}{index}.jpg" for index in range(image_count)]
    columns = {"sizes": [(8, 8)] * image_count, "box_images": (), "boxes": (), "labels": ()}
    return AnnotationTable.from_rows(classes=tuple(classes), image_ids=files, files=files, **columns)


def create_random_coverage(rng):
    """Return the coverage of 9 images that share 6 patterns, and its dense (9, 5) states."""
    defaults, states, patterns = rng.integers(3, size=6), rng.integers(3, size=(6, 5)), rng.integers(6, size=9)
    states[:2] = defaults[:2, None]
    coverage = Coverage.from_patterns(patterns, defaults, *np.indices(states.shape).reshape(2, -1), states.ravel())
    return coverage, states[patterns]


def test_the_least_trusted_of_repeated_exceptions_is_used():
    coverage = Coverage.from_rows([UNLABELLED, ASSUMED], [0, 0, 1, 0], [1, 1, 0, 2], [UNLABELLED, *[COMPLETE] * 3])
    assert to_dense(coverage, 3).tolist() == [[UNLABELLED, UNLABELLED, COMPLETE], [COMPLETE, ASSUMED, ASSUMED]]


@pytest.mark.parametrize("seed", range(20))
def test_each_operation_equals_that_on_a_dense_array(seed):
    rng = np.random.default_rng(seed)
    coverage, states = create_random_coverage(rng)
    rows, new_labels = rng.integers(9, size=4), rng.integers(-1, 4, size=5)
    expected = [[max(states[row, new_labels == new], default=UNLABELLED) for new in range(4)] for row in rows]
    assert to_dense(coverage.select_images(rows).remap_labels(new_labels, 4), 4).tolist() == expected
    assert (coverage.get_states(*np.indices(states.shape)) == states).all()
    assert (to_dense(coverage.clear_verified(), 5) == states.clip(ASSUMED)).all()
    has_complete = (states == COMPLETE).any(axis=1) | (coverage.defaults == COMPLETE)
    assert (coverage.has_state(COMPLETE) == has_complete).all()
    defaults = rng.integers(3, size=9)
    expected = np.where(states == coverage.defaults[:, None], defaults[:, None], states)
    assert (to_dense(coverage.replace_defaults(defaults), 5) == expected).all()

    table = replace(create_table(9, "abcde"), coverage=coverage)
    stored = build_coverage_file(table, table.files.tolist())
    restored = apply_coverage_file(create_table(9, "abcde"), stored, table.files.tolist())
    assert (to_dense(get_coverage(restored), 5) == states).all()
    states[rows, 2] = UNLABELLED
    assert (to_dense(downgrade_coverage(table, rows, np.full(4, 2), UNLABELLED).coverage, 5) == states).all()


def test_the_fingerprint_hashes_the_exceptions_of_each_image():
    coverage = Coverage.from_patterns(np.arange(3000) % 2, [ASSUMED] * 2, [0, 1, 1], [1, 0, 1], [2, 0, 2])
    table = replace(create_table(3000, "ab"), coverage=coverage)
    columns = [
        np.zeros(3001, "<i8"),
        np.ones(3000, "u1"),
        np.cumsum([0, *[1, 2] * 1500], dtype="<i8"),
        np.array([1, 0, 1] * 1500, "<i4"),
        np.array([2, 0, 2] * 1500, "u1"),
    ]
    content = json.dumps([table.classes, table.files.tolist()]).encode() + b"".join(map(np.ndarray.tobytes, columns))
    assert compute_fingerprint(table) == hashlib.sha256(content).hexdigest()


def test_merging_100_000_images_with_2_000_classes_stores_no_image_class_pairs():
    classes = tuple(f"class {index}" for index in range(2000))
    tables = [create_table(50_000, classes[start : start + 1000], f"{start}/") for start in (0, 1000)]
    tracemalloc.start()
    merged = concatenate_tables(
        [
            replace(table, coverage=get_coverage(table)).remap_labels(classes, np.arange(1000) + 1000 * index)
            for index, table in enumerate(tables)
        ]
    )
    files = merged.files.tolist()
    restored = apply_coverage_file(replace(merged, coverage=None), build_coverage_file(merged, files), files)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 100 << 20  # one byte for each pair would be 200 MB
    assert restored.coverage.get_image_states(50_000, 2000).tolist() == [UNLABELLED] * 1000 + [ASSUMED] * 1000
