"""Tiled inference, in a detector and through `Detector`."""

import json

import cv2
import numpy as np
import pytest
import torch
from mmdet.registry import DATASETS
from mmdet.structures import DetDataSample
from mmengine.config import Config
from mmengine.structures import InstanceData

from mmpu.datasets import GeneratedScenesDataset
from mmpu.errors import InputError
from mmpu.inference import Detector
from mmpu.models.detectors.tiling import TiledInferenceMixin
from mmpu.utils.paths import find_config

OBJECT_BOXES = [[10, 10, 30, 30], [84, 44, 96, 60], [150, 20, 390, 120], [60, 150, 80, 240]]


class ComponentDetector:
    """Detects the connected components of nonzero pixels, and stores its batches."""

    def __init__(self):
        self.batches = []

    def test_step(self, data):
        self.batches.append(data["inputs"])
        for image, sample in zip(data["inputs"], data["data_samples"], strict=True):
            boxes = torch.tensor(cv2.connectedComponentsWithStats(image[0].numpy())[2][1:, :4]).float()
            boxes[:, 2:] += boxes[:, :2]
            ones = torch.ones(len(boxes))
            boxes /= torch.tensor(sample.scale_factor * 2)
            sample.pred_instances = InstanceData(bboxes=boxes, scores=ones, labels=ones.long())
        return data["data_samples"]


class TiledComponentDetector(TiledInferenceMixin, ComponentDetector):
    pass


@pytest.mark.parametrize("flip", [False, True])
def test_objects_of_any_size_are_found_in_bounded_batches(flip):
    image = torch.zeros(3, 250, 400, dtype=torch.uint8)
    for left, top, right, bottom in OBJECT_BOXES:
        image[:, top:bottom, left:right] = 255
    model = TiledComponentDetector(tiling={"tile_size": 100, "scale": (200, 200)})
    sample = DetDataSample(metainfo={"ori_shape": (250, 400), "img_id": 7, "flip_tiles": flip})
    (result,) = model.test_step({"inputs": [image], "data_samples": [sample]})
    np.testing.assert_allclose(sorted(result.pred_instances.bboxes.tolist()), sorted(OBJECT_BOXES), atol=0.51)
    assert result.img_id == 7
    assert [len(batch) for batch in model.batches] == [4, 4, 4, 3]
    assert {tile.shape for batch in model.batches for tile in batch} == {(3, 200, 200)}
    assert model.batches[0][0][0, 40, 40] == (0 if flip else 255)


def test_a_resized_image_and_an_incomplete_setting_are_refused():
    model = TiledComponentDetector(tiling={"tile_size": 100, "scale": (200, 200)})
    sample = DetDataSample(metainfo={"ori_shape": (500, 500)})
    with pytest.raises(InputError, match="Remove Resize"):
        model.test_step({"inputs": [torch.zeros(3, 50, 50)], "data_samples": [sample]})
    with pytest.raises(InputError, match=r"model\.tiling is \{'tile_size': 100\}"):
        TiledComponentDetector(tiling={"tile_size": 100})


def test_a_tiled_run_estimates_validates_and_predicts_from_its_checkpoint(mmpu_command, tmp_path):
    cfg = Config.fromfile(find_config("quickstart_pn.py"))
    cfg.model.update(pu_plus=True, precision="fp32", tiling={"tile_size": 80, "scale": (64, 64)})
    tile, resize = {"type": "RandomTile", "tile_size": 80}, {"type": "Resize", "scale": (64, 64), "keep_ratio": True}
    load, annotate, *others = cfg.train_dataloader.dataset.pipeline
    cfg.train_dataloader.dataset.pipeline = [load, tile, annotate, resize, *others]
    del cfg.val_dataloader.dataset.pipeline[1], cfg.val_evaluator[1]
    cfg.test_dataloader, cfg.test_evaluator = cfg.val_dataloader, cfg.val_evaluator
    cfg.dump(tmp_path / "tiled.py")
    assert mmpu_command("train", tmp_path / "tiled.py", work_dir=tmp_path / "run") == 0
    assert "AP50" in json.loads((tmp_path / "run/metrics.json").read_text())

    detector, model_inputs = Detector(tmp_path / "run", device="cpu"), []
    detector.model.data_preprocessor.register_forward_pre_hook(lambda _, args: model_inputs.extend(args[0]["inputs"]))
    image = GeneratedScenesDataset(num_images=1).get_data_info(0)["img"]
    for flip in (False, True):
        assert detector(image, flip=flip).boxes.max() > 80
    assert len(model_inputs) == 8

    # The token cache is keyed by pixels, so training must see exactly the tiles of inference.
    cfg.train_dataloader.dataset.dataset.num_images = 1
    dataset = DATASETS.build(cfg.train_dataloader.dataset)
    for _ in range(12):
        training_input = dataset[0]["inputs"]
        assert any(torch.equal(training_input, model_input) for model_input in model_inputs)
    assert len(Detector(tmp_path / "run", proposals=7)(image)) == 7
