from dataclasses import replace

import numpy as np
import pytest

from mmpu.annotations import CROWD, AnnotationTable, CommonClassSubset, Dropping
from mmpu.errors import InputError

SUBSET = CommonClassSubset(num_classes=2, train=200, val=20, test=60)
SPLITS = ("train", "val", "test")


@pytest.fixture
def table():
    """Of 1,000 images, 100 have a cat, 600 a dog, 200 a bee, and all a crowd of ants."""
    spans = [range(1000), range(500, 700), range(100), range(600)]
    labels = np.repeat(range(4), [len(span) for span in spans])
    return AnnotationTable.from_rows(
        classes=("ant", "bee", "cat", "dog"),
        image_ids=range(1000),
        files=[f"{row}.jpg" for row in range(1000)],
        sizes=np.full((1000, 2), 8),
        box_images=np.concatenate(spans),
        boxes=[[0, 0, 4, 4]] * len(labels),
        labels=labels,
        flags=(labels == 0) * CROWD,
    )


def get_ids(table, subset, split):
    return set(subset.apply(table, split).image_ids.tolist())


def test_splits_are_disjoint_and_hold_the_commonest_objects(table):
    selected = [get_ids(table, SUBSET, split) for split in SPLITS]
    assert [*map(len, selected), len(set().union(*selected))] == [200, 20, 60, 280]
    train = SUBSET.apply(table, "train")
    assert train.classes == ("dog", "bee")
    assert train.image_ids.max() < 700
    assert np.bincount(train.labels).tolist() == [(train.image_ids < 600).sum(), (train.image_ids >= 500).sum()]


def test_choice_follows_the_seed_but_not_the_order_or_training_size(table):
    test = get_ids(table, SUBSET, "test")
    assert get_ids(table.select_images(np.arange(1000)[::-1]), replace(SUBSET, train=5), "test") == test
    assert get_ids(table, replace(SUBSET, seed=1), "test") != test


def test_choice_is_independent_of_withholding_with_the_same_seed(table):
    staying = Dropping(0.5, "images", seed=SUBSET.seed).select(SUBSET.apply(table, "train")).image_rows
    assert 75 < len(staying) < 125


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"train": 621}, "but 700 hold"), ({"num_classes": 4}, "but 3 have"), ({"val": 0.1}, "an integer")],
)
def test_impossible_subsets(table, settings, message):
    with pytest.raises(InputError, match=message):
        replace(SUBSET, **settings).apply(table, "train")
