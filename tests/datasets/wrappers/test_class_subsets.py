"""The datasets that split, group and choose classes, nested around an MMDetection dataset."""

import runpy
from pathlib import Path

import pytest
from mmdet.registry import DATASETS

from mmpu.errors import InputError

LAYOUTS = runpy.run_path(str(Path(__file__).parents[1] / "published_layouts.py"))


@pytest.fixture
def source(tmp_path):
    """Image n holds VOC's classes 2n - 2 and 2n - 1. Images 2 and 6 go, for their bird and their dog."""
    LAYOUTS["write_voc2007"](tmp_path)
    voc_dataset = {
        "type": "VOCDataset",
        "data_root": str(tmp_path / "VOCdevkit"),
        "data_prefix": {"sub_data_root": "VOC2007"},
    }
    voc_dataset["ann_file"] = "VOC2007/ImageSets/Main/trainval.txt"
    return {"type": "ClassSplitDataset", "target": ["bird", "dog"], "part": "source", "dataset": voc_dataset}


def get_class_names_by_image(settings):
    dataset = DATASETS.build(settings)
    data_infos, classes = map(dataset.get_data_info, range(len(dataset))), dataset.metainfo["classes"]
    return {
        int(Path(data_info["img_path"]).stem): " ".join(classes[box["bbox_label"]] for box in data_info["instances"])
        for data_info in data_infos
    }


def test_dropping_a_subtree_and_relabelling_a_split(source):
    grouped = {"type": "HierarchyDataset", "hierarchy": "voc", "dataset": source}
    expected = {5: "household animal", 8: "person household", 9: "animal household"}
    assert get_class_names_by_image(grouped | {"drop": "vehicle", "level": 1}) == expected
    assert DATASETS.build(grouped).metainfo["unseen_classes"] == ("bird", "dog")
    with pytest.raises(InputError, match="cannot drop 'dog'"):
        DATASETS.build(grouped | {"drop": ["dog"]})


def test_scoring_data_keeps_every_target_image_and_the_first_others(source):
    assert list(get_class_names_by_image(source | {"part": "all", "source_images": 2})) == [1, 2, 3, 6]
    assert get_class_names_by_image(source | {"part": "target"}) == {2: "bird", 6: "dog"}


def test_a_selector_chooses_among_the_source_classes(source):
    subset = {"type": "PrototypeSubsetDataset", "selector": "semantic", "hierarchy": "voc", "dataset": source}
    # Every class has one box, so the person joins the four animals, and a cluster's first name is its prototype.
    assert get_class_names_by_image(subset | {"num_classes": 3}) == {1: "aeroplane", 3: "bottle", 4: "cat"}
    with pytest.raises(InputError, match="at most 3 images"):
        DATASETS.build(subset | {"num_classes": 3, "images": 5})
