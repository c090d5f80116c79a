from pathlib import PurePath

import pytest

from mmpu.annotations.discovery.splits import infer_splits


@pytest.mark.parametrize(
    "expected",
    [
        {"train/labels": "train", "valid/labels": "val", "Testing/labels": "test"},
        {"annotations/instances_train2017.json": "train", "annotations/lvis_v1_minival.json": "val"},
        {"obj_Train_data": "train", "obj_Validation_data": "val", "test-dev": "test"},
        {"oidv6-train-annotations-bbox.csv": "train", "validation-annotations-bbox.csv": "val"},
        {"VisDrone2019-DET-train/labels": "train", "VisDrone2019-DET-val/labels": "val"},
        {"fish.json": None, "fish_test.json": "test"},
        {"train.json": "train", "val_small.json": "val"},
        {"train": "train", "final_test": "test"},
        {"fish_val.json": "val"},
        {"test_tubes": None},
        {"test_tubes": None, "beakers": None, "blood_test": None, "TestStrips": None, "valid_tickets": None},
        {"test_tubes": None, "train": "train", "train_station": None},
        {"test_tubes.json": None, "blood_test.json": None, "beakers.json": None},
        {"试管_test": None, "烧杯": None},
        {"train/test_tubes": "train", "val/test_tubes": "val", "val/train": "val"},
        {"train/blood_test.json": "train", "val/blood_test.json": "val"},
        {"train/train/labels": "train", "train/val/labels": "val", "train/extra": "train"},
        {"trainval.json": None, "train_val.json": None},
    ],
    ids=lambda expected: "+".join(expected),
)
def test_a_name_is_a_split_if_it_says_nothing_else_or_has_a_counterpart(expected):
    assert dict(zip(expected, infer_splits(list(map(PurePath, expected))), strict=True)) == expected
