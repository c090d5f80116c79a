import pickle
import shutil

import pytest

from mmpu.datasets import CocoTableDataset, VOCTableDataset
from mmpu.errors import InputError

from ..annotations.samples import CLASSES, format_voc_object, format_voc_xml, write_coco, write_voc


def get_ids(dataset):
    return [dataset.get_data_info(index)["img_id"] for index in range(len(dataset))]


@pytest.fixture
def coco_config(tmp_path):
    write_coco(tmp_path)
    return lambda **options: CocoTableDataset(tmp_path, "labels.json", **options)


def test_coco_data_info(coco_config, tmp_path):
    dataset = coco_config()
    assert dataset.metainfo["classes"] == CLASSES
    assert dataset.get_data_info(-3) == {
        "img_id": 1,
        "img_path": str(tmp_path / "a.jpg"),
        "width": 64,
        "height": 48,
        "sample_idx": 0,
        "instances": [
            {"bbox": [4, 5, 14, 25], "bbox_label": 1, "ignore_flag": 0, "iscrowd": 0, "area": 150},
            {"bbox": [30, 10, 50, 40], "bbox_label": 0, "ignore_flag": 1, "iscrowd": 1, "area": 99},
        ],
    }
    assert dataset.get_cat_ids(0) == [1, 0]


def test_voc_data_info_from_a_devkit_and_logged_repairs(tmp_path, monkeypatch):
    logged = []
    monkeypatch.setattr("mmpu.datasets.file_datasets.print_log", lambda message, *_: logged.append(message))
    xml = format_voc_xml(format_voc_object(corners=(5, 6, 14, 99), extra="<difficult>1</difficult>"))
    write_voc(tmp_path / "VOCdevkit/VOC2007", {"a": xml})
    data_info = VOCTableDataset(tmp_path, metainfo={"classes": CLASSES}).get_data_info(0)
    assert data_info["instances"] == [{"bbox": [4, 5, 14, 48], "bbox_label": 1, "ignore_flag": 1, "iscrowd": 0}]
    assert "boxes clipped to their image (1)" in logged[-1]


@pytest.mark.parametrize("directory", ["nowhere", ""])
def test_wrong_root_is_named_but_not_before_it_is_needed(tmp_path, directory):
    dataset = VOCTableDataset(tmp_path / directory, metainfo={"classes": CLASSES}, lazy_init=True)
    assert dataset.metainfo["classes"] == CLASSES
    with pytest.raises(InputError, match=f"{tmp_path / directory}.*MMPU_DATA"):
        dataset.full_init()


def test_filters_apply_to_training_only(coco_config):
    assert get_ids(coco_config(filter_cfg={"filter_empty_gt": True, "min_size": 48})) == [1, 2]
    assert get_ids(coco_config(filter_cfg={"filter_empty_gt": True}, test_mode=True)) == [1, 2, 3]
    with pytest.raises(InputError, match="no images left of 3"):
        coco_config(filter_cfg={"min_size": 49})
    with pytest.raises(InputError, match="bbox_min_size"):
        coco_config(filter_cfg={"bbox_min_size": 32})


def test_subsets(coco_config):
    dataset = coco_config()
    assert [get_ids(dataset.get_subset(indices)) for indices in (2, -1, [2, 0])] == [[1, 2], [3], [3, 1]]
    assert get_ids(pickle.loads(pickle.dumps(dataset))) == [1, 2, 3]
    assert coco_config(indices=[1]).table.boxes.tolist() == [[1.5, 2, 31.5, 10]]


def test_fingerprint_survives_a_move(coco_config, tmp_path, tmp_path_factory):
    parent = tmp_path_factory.mktemp("moved")
    shutil.copytree(tmp_path, parent / "images")
    shutil.copy(tmp_path / "labels.json", parent)
    moved = CocoTableDataset(parent, "labels.json", data_prefix={"img": "images"})
    assert moved.fingerprint == coco_config().fingerprint != coco_config(indices=2).fingerprint
