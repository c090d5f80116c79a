"""What a run gets from the cache, against the chain of datasets that its config describes."""

import json

import numpy as np
import pytest
from mmdet.registry import DATASETS
from PIL import Image

from mmpu.annotations import cache
from mmpu.datasets import OpenImagesTableDataset
from mmpu.engine import PURunner
from mmpu.engine.utils import iter_nested_datasets

from ...annotations.formats.test_published import BOX_FILE, CLASS_FILE, edit_file
from ...annotations.formats.test_verified_labels import LABEL_FILE, write_labels
from ..published_layouts import write_open_images


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.setenv("MMPU_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "MIN_BYTES", 0)
    write_open_images(tmp_path)
    directory = tmp_path / "OpenImages"
    write_labels(directory / LABEL_FILE, [(image, 9, 0) for image in range(26)])
    leaves = [{"LabelName": f"/m/{index:04x}"} for index in range(52)]
    (directory / "tree.json").write_text(json.dumps({"LabelName": "/m/root", "Subcategory": leaves}))
    (directory / "target.txt").write_text("Thing 02\n")
    (directory / "counted-bbox.csv").write_bytes((directory / BOX_FILE).read_bytes())
    return directory


@pytest.fixture
def config(directory):
    source = {"type": "OpenImagesTableDataset", "data_root": str(directory)}
    leaves = {"type": "LeafClassDataset", "hierarchy": str(directory / "tree.json"), "more_than": 0, "dataset": source}
    leaves["counted_on"] = source | {"box_file": "counted-bbox.csv"}
    split = {"type": "ClassSplitDataset", "target": str(directory / "target.txt"), "part": "source", "dataset": leaves}
    split |= {"class_agnostic": True, "pipeline": [{"type": "LoadImage"}]}
    return {"type": "MissingLabelDataset", "rho": 0.3, "dataset": split}


def describe_dataset(dataset):
    return dataset.metainfo, dataset.fingerprint, list(dataset)


def build_in_runner(config):
    loader = {"dataset": config, "batch_size": 1, "sampler": {"type": "DefaultSampler", "seed": 0}}
    return PURunner.build_dataloader(loader).dataset


@pytest.fixture(autouse=True)
def _scope():
    with DATASETS.switch_scope_and_registry("mmdet"):
        yield


def test_a_run_gets_the_chains_data_and_builds_it_once(config, monkeypatch):
    expected = describe_dataset(DATASETS.build(config))
    first = build_in_runner(config)
    monkeypatch.delattr(OpenImagesTableDataset, "_read_table")
    for dataset in first, build_in_runner(config):
        np.testing.assert_equal(describe_dataset(dataset), expected)
        assert len(list(iter_nested_datasets(dataset))) == 2  # no wrapper keeps its own copy
    assert expected[0]["unseen_classes"] == ("Thing 02",)


@pytest.mark.parametrize(
    "change",
    [
        lambda directory, _: edit_file(directory / "target.txt", "02", "04"),
        lambda directory, _: edit_file(
            directory / "tree.json", '"/m/0006"', '"/m/0006", "Subcategory": [{"LabelName": "/m/x"}]'
        ),
        lambda directory, _: edit_file(directory / BOX_FILE, "0.125", "0.135", -1),
        lambda directory, _: edit_file(directory / "counted-bbox.csv", "/m/0008", "/m/0009"),
        lambda directory, _: edit_file(directory / CLASS_FILE, "Thing 07", "Thing 7"),
        lambda directory, _: (directory / LABEL_FILE).unlink(),
        lambda directory, _: Image.new("RGB", (48, 32)).save(directory / "train" / f"{3:016x}.jpg"),
        lambda _, config: config["dataset"].update(part="target"),
    ],
)
def test_a_changed_file_or_setting_is_noticed(directory, config, change):
    before = build_in_runner(config).dataset.fingerprint
    change(directory, config)
    assert before != build_in_runner(config).dataset.fingerprint == DATASETS.build(config).dataset.fingerprint
