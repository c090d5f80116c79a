from pathlib import Path

import numpy as np
import pytest
from mmdet.registry import DATASETS
from mmengine.config import Config
from mmengine.evaluator import Evaluator
from mmengine.registry import DefaultScope
from mmengine.runner import Runner

from mmpu.datasets import CocoTableDataset, OpenImagesTableDataset, VOCTableDataset
from mmpu.errors import InputError

from . import published_layouts as layouts

BASES = Path(__file__).parents[2] / "configs/_base_/datasets"


@pytest.mark.parametrize(
    ("name", "write", "num_classes", "shape", "keys"),
    [
        ("visual-genome", layouts.write_visual_genome, 1600, (600, 900), ["AP25", "AP50/weighted", "AP75"]),
        ("deeplesion", layouts.write_deeplesion, 1, (341, 512), ["FROC50", "sensitivity90@0.5"]),
        ("open-images-top50", layouts.write_open_images, 50, (600, 900), ["AP25", "AP50", "AP75"]),
    ],
)
def test_base_config_loads_and_scores(tmp_path, monkeypatch, name, write, num_classes, shape, keys):
    monkeypatch.setenv("MMPU_DATA", str(tmp_path))
    config = Config.fromfile(BASES / f"{name}.py")
    config.merge_from_dict(write(tmp_path))
    with DefaultScope.overwrite_default_scope("mmdet"):
        loaders = [Runner.build_dataloader(config[f"{s}_dataloader"], seed=0) for s in ("train", "val", "test")]
        evaluator = Evaluator(config.test_evaluator)
    image_ids = [loader.dataset.table.image_ids.tolist() for loader in loaders]
    assert list(map(len, image_ids)) == [4, 2, 2]
    assert len(set().union(*image_ids)) == 8
    assert {len(loader.dataset.metainfo["classes"]) for loader in loaders} == {num_classes}

    batch = next(iter(loaders[0]))
    assert batch["inputs"][0].shape == (3, *shape)
    assert len(batch["data_samples"][0].gt_instances) == 2

    for batch in loaders[2]:
        ground_truth = [item for item in batch["data_samples"][0].instances if not item["ignore_flag"]]
        detections = {
            "bboxes": layouts.BOXES,
            "labels": [item["bbox_label"] for item in ground_truth],
            "scores": [1, 1],
        }
        evaluator.process([{"instances": ground_truth, "pred_instances": detections}])
    scores = evaluator.evaluate(2)
    assert [scores[key] for key in keys] == [100] * len(keys)


@pytest.mark.parametrize(
    ("dataset_type", "write"),
    [
        ("VisualGenome", layouts.write_visual_genome),
        ("DeepLesion", layouts.write_deeplesion),
        ("OpenImages", layouts.write_open_images),
    ],
)
def test_root_is_the_directory_or_its_parent(tmp_path, dataset_type, write):
    def build(root):
        return DATASETS.build({"type": f"{dataset_type}TableDataset", "data_root": root})

    with pytest.raises(InputError, match=r"holds neither .* MMPU_DATA"):
        build(tmp_path)
    write(tmp_path)
    assert build(next(tmp_path.iterdir())).fingerprint == build(tmp_path).fingerprint


def test_unknown_subset_setting(tmp_path):
    with pytest.raises(InputError, match=r"not \['classes'\]"):
        OpenImagesTableDataset(tmp_path, subset={"classes": 5})


def test_voc_and_coco_layouts(tmp_path):
    layouts.write_voc2007(tmp_path)
    layouts.write_coco2017(tmp_path)
    voc = VOCTableDataset(tmp_path).table
    coco = CocoTableDataset(tmp_path / "coco", "annotations/instances_val2017.json", {"img": "val2017"}).table
    assert (voc.classes, len(coco.classes)) == (layouts.VOC_CLASSES, 80)
    for table in voc, coco:
        np.testing.assert_array_equal(table.boxes, layouts.BOXES * table.num_images)
        assert not table.report.places
