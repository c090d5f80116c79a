from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from mmpu.annotations import AnnotationTable, Dropping
from mmpu.annotations.coverage import ASSUMED, COMPLETE, UNLABELLED, Coverage
from mmpu.errors import InputError


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    sides = rng.uniform(5, 90, (6000, 1))
    return AnnotationTable.from_rows(
        classes=tuple("abcd"),
        image_ids=np.arange(1500),
        files=["x"] * 1500,
        sizes=[(100, 100)] * 1500,
        box_images=rng.integers(1500, size=6000),
        boxes=sides * [0, 0, 1, 1],
        labels=rng.choice(4, 6000, p=[0.6, 0.3, 0.09, 0.01]),
        flags=rng.random(6000) < 0.1,
    )


def count_boxes(table, key):
    images = table.repeat_per_box(table.image_ids)
    return Counter(map(key, images[~table.ignored].tolist(), table.labels[~table.ignored].tolist(), strict=True))


@pytest.mark.parametrize(
    ("dropping", "key", "left"),
    [
        (Dropping(protocol="easy"), lambda image, _: image, lambda n: max(n - 1, 1)),
        (Dropping(protocol="hard"), lambda image, _: image, lambda n: (n + 1) // 2),
        (Dropping(protocol="extreme"), lambda image, _: image, lambda n: 1),
        (Dropping(protocol="one-per-class"), lambda *pair: pair, lambda n: 1),
        (Dropping(0.5, "per-class"), lambda _, label: label, lambda n: n // 2),
    ],
)
def test_each_group_keeps_as_many_objects_as_its_protocol_says(table, dropping, key, left):
    remaining = dropping.select(table).apply(table)
    assert count_boxes(remaining, key) == {group: left(n) for group, n in count_boxes(table, key).items()}
    assert remaining.ignored.sum() == table.ignored.sum()
    assert (dropping.select(table).box_mask != replace(dropping, seed=1).select(table).box_mask).any()


def test_small_objects_are_withheld_more_often_at_the_same_overall_rate(table):
    gone = ~Dropping(0.5, "small").select(table).box_mask[~table.ignored]
    by_size = gone[np.argsort(table.boxes[~table.ignored, 2])]
    assert [chunk.mean() for chunk in np.array_split(by_size, 4)] == pytest.approx([0.8, 0.6, 0.4, 0.2], abs=0.04)


@pytest.mark.parametrize("protocol", ["small", "per-class"])
def test_what_goes_at_one_rate_goes_at_every_higher_one(table, protocol):
    masks = np.array([Dropping(rho, protocol).select(table).box_mask for rho in (0, 0.2, 0.5, 0.8)], int)
    assert masks[0].all()
    assert (np.diff(masks, axis=0) <= 0).all()


def test_a_merge_withholds_exactly_the_classes_that_it_marks_unlabelled(table):
    _, keep_mask, coverage = Dropping(protocol="merged").select(table)
    states = np.array([coverage.get_image_states(image, 4) for image in range(table.num_images)])
    assert {*map(tuple, states)} == {(ASSUMED,) * 2 + (UNLABELLED,) * 2, (UNLABELLED,) * 2 + (ASSUMED,) * 2}
    images = table.repeat_per_box(np.arange(table.num_images))
    assert (coverage.get_states(images, table.labels) == states[images, table.labels]).all()
    assert (keep_mask == (table.ignored | (states[images, table.labels] == ASSUMED))).all()


def test_no_image_remains_verified_once_boxes_are_withheld(table):
    verified = replace(table, coverage=Coverage.from_rows([COMPLETE] * table.num_images, [0], [1], [UNLABELLED]))
    assert Dropping(0.1).select(verified).coverage.get_image_states(0, 3).tolist() == [ASSUMED, UNLABELLED, ASSUMED]
    assert Dropping(0.0).select(verified).coverage is verified.coverage


def test_a_rate_free_protocol_refuses_a_rate():
    with pytest.raises(InputError, match="rho must be 0"):
        Dropping(0.5, "hard")
