"""`mmpu init`, and the dataset and metric of its configs."""

from pathlib import Path

import numpy as np
import pytest
import torch
from mmdet.registry import DATASETS, METRICS, MODELS
from mmengine import Config, init_default_scope
from PIL import Image

from mmpu.annotations import AnnotationTable
from mmpu.annotations.coverage import ASSUMED, UNLABELLED
from mmpu.apis.generate_config import generate_training_config
from mmpu.apis.planning.training_plan import Machine, plan_training
from mmpu.cli import main
from mmpu.engine import PURunner
from mmpu.utils.checkpoint_paths import resolve_checkpoint
from mmpu.utils.paths import find_config

from ..annotations.exports import NUT, build_coco
from ..annotations.samples import write_files
from ..models.tiny_base import create_tiny_base_options

TWO_CORES = Machine(core_count=2, has_gpu=False)


def run_init(data, config, *options):
    assert main(["init", str(data), "--out", str(config), "--no-estimate", *options]) == 0
    init_default_scope("mmdet")
    return Config.fromfile(config)


@pytest.fixture
def half_labelled(tmp_path):
    files = {f"{n}.txt": NUT for n in range(5)} | {f"{n}.jpg": None for n in range(8)}
    return write_files(tmp_path / "data", files | {"classes.txt": "bolt\nnut", "4.txt": NUT + "0 .5 .5 0 0"})


def test_the_config_trains_on_unlabelled_images_and_scores_held_out_ones(half_labelled, tmp_path, capsys):
    cfg = run_init(half_labelled, tmp_path / "my.py")
    assert "boxes with no area, left out (1)" in capsys.readouterr().out
    assert "4.txt, line 2" in (tmp_path / "my_report.json").read_text()
    assert (cfg.model.pu_plus, cfg.model.roi_head.bbox_head.num_classes) == (True, 2)
    train, val = (DATASETS.build(loader.dataset) for loader in (cfg.train_dataloader, cfg.val_dataloader))
    assert (len(train), len(val), len({*train.table.files, *val.table.files})) == (7, 1, 8)
    assert train.get_data_info(6)["coverage"].tolist() == [UNLABELLED] * 2
    assert train[0]["inputs"].shape == val[0]["inputs"].shape == (3, 96, 128)

    cfg.merge_from_dict({"train_dataloader.dataset.filter_cfg": {"filter_empty_gt": True}})
    assert len(DATASETS.build(cfg.train_dataloader.dataset)) == 4
    checked = write_files(tmp_path / "checked", {"a.json": build_coco("t.jpg", "v.jpg"), "t.jpg": None, "v.jpg": None})
    cfg.val_dataloader.dataset.update(data_root=str(checked / "a.json"), split=None)
    assert DATASETS.build(cfg.val_dataloader.dataset).table.files.tolist() == ["t.jpg", "v.jpg"]
    assert main(["init", str(half_labelled), "--out", str(tmp_path / "my.py")]) == 2


def test_the_config_runs_from_another_directory_and_keeps_its_best_checkpoint(half_labelled, tmp_path, monkeypatch):
    monkeypatch.setenv("MMPU_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    cfg = run_init("data", "my.py", "--max-iters", "4", "--image-size", "96")
    assert (cfg.model.backbone.extractor.image_size, cfg.test_dataloader.dataset.pipeline[1].scale) == (98, (96, 96))
    monkeypatch.chdir("/")
    options = {"train_cfg.val_interval": 2, "train_dataloader.batch_size": 2, "experiment_name": "init"}
    cfg.merge_from_dict(create_tiny_base_options(tmp_path) | options | {"work_dir": str(tmp_path / "run")})
    assert PURunner.from_cfg(cfg).train().backbone.extractor.cache.write_count > 0
    assert '"AP50"' in (tmp_path / "run/metrics.json").read_text()
    assert Path(resolve_checkpoint(str(tmp_path / "run"))).name.startswith("best_")


def test_the_time_estimate_scales_measured_steps_to_the_schedule(half_labelled, tmp_path, monkeypatch):
    def measure_one_second(function, _repeat_count):
        function()
        return 1.0

    monkeypatch.setenv("MMPU_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("mmpu.apis.planning.time_estimate.measure_seconds", measure_one_second)
    monkeypatch.setattr("mmpu.apis.planning.time_estimate.get_device", lambda: "cpu")
    monkeypatch.setattr("mmpu.apis.generate_config.detect_machine", lambda: TWO_CORES)
    result = generate_training_config(half_labelled, tmp_path / "my.py", image_size=64, max_iters=1000)
    val_count = result.splits["val"].num_images
    view_count, batch_seconds = 2 * result.splits["train"].num_images + val_count, 1 + 8 / 5
    assert result.time_estimate.training_seconds == pytest.approx((1000 + 5 * val_count / 8) * batch_seconds)
    assert result.time_estimate.extraction_seconds == pytest.approx(view_count)
    channel_count = 384 * len(Config.fromfile(result.config_path).model.backbone.extractor.blocks)
    assert result.time_estimate.cache_bytes == pytest.approx(view_count * (4 * 5) * channel_count * 2)


@pytest.mark.parametrize("option", [("--image-size", "0"), ("--image-size", "99999"), ("--max-iters", "0")])
def test_an_option_out_of_range_writes_nothing(half_labelled, tmp_path, option, capsys):
    assert main(["init", str(half_labelled), "--out", str(tmp_path / "my.py"), *option]) == 2
    assert f"={option[1]} is invalid" in capsys.readouterr().err
    assert not (tmp_path / "my.py").exists()


def test_names_stay_text(tmp_path):
    names = ["{{$HOME:x}}", "{{{ fileDirname }}}", "{{_base_.model}}", "=1\"'\\", "</script>\nimport os", "é"]
    content = build_coco("t.jpg", "v.jpg") | {"categories": [{"id": n, "name": name} for n, name in enumerate(names)]}
    data = write_files(tmp_path / "{{fileBasename}} '\"\n", {"a.json": content, "t.jpg": None, "v.jpg": None})
    dataset = run_init(data, tmp_path / "my.py").train_dataloader.dataset
    assert (dataset.data_root, dataset.metainfo.classes) == (str(data), names)


def test_all_splits_scale_16_bit_images_alike(tmp_path):
    write_files(tmp_path, {"train.json": build_coco("t.png"), "val.json": build_coco("v.png")})
    for name, peak in ("t.png", 4000), ("v.png", 900):
        Image.fromarray(np.full((48, 64), peak, np.uint16)).save(tmp_path / name)
    assert DATASETS.build({"type": "AnyFormatDataset", "data_root": tmp_path, "split": "val"}).metainfo[
        "value_range"
    ] == (0, 4095)


def test_a_gpu_and_crowds_of_small_boxes_get_a_model_that_builds(tmp_path, monkeypatch):
    monkeypatch.setattr("mmpu.apis.generate_config.detect_machine", lambda: Machine(core_count=8, has_gpu=True))
    rows = "".join(f"0 {0.2 + index / 100} .5 .05 .05\n" for index in range(60))
    files = {f"{n}.txt": rows for n in "ab"} | {"a.jpg": None, "b.jpg": None}
    cfg = run_init(write_files(tmp_path / "data", files), tmp_path / "my.py", "--model", "lite")
    assert (cfg.train_dataloader.num_workers, cfg.model.test_cfg.rcnn.max_per_img) == (4, 500)
    model = MODELS.build(cfg.model)
    assert (model.backbone.depth, model.rpn_head.num_base_priors) == (50, 6)
    assert model.extract_feat(torch.zeros(1, 3, 64, 64))[0].shape == (1, 256, 8, 8)


def create_table(count, side, box):
    sizes, boxes = [(side, side)] * count, [(0, 0, box, box)] * count
    columns = {"image_ids": range(count), "files": range(count), "box_images": range(count), "labels": [0] * count}
    return AnnotationTable.from_rows(classes=("nut",), sizes=sizes, boxes=boxes, **columns)


@pytest.mark.parametrize("model", ["base", "lite"])
def test_data_like_voc_gets_the_zoos_recipe(model):
    plan = plan_training(create_table(5011, 400, 100), TWO_CORES, model)
    recipe = Config.fromfile(find_config(f"{model}_voc"))
    assert (plan.image_size, plan.max_iters) == (320, recipe.train_cfg.max_iters)
    assert model == "lite" or plan.vit_image_size == recipe.model.backbone.extractor.image_size


def test_boxes_too_small_to_learn_are_counted():
    counts = [plan_training(create_table(3, 400, box), TWO_CORES, image_size=320).tiny_box_count for box in (9, 11)]
    assert counts == [3, 0]


def test_small_boxes_in_large_images_get_a_tiled_config(tmp_path):
    for name in ("train", "val"):
        write_files(tmp_path / "data", {f"{name}/a.txt": "0 .5 .5 .02 .02"})
        Image.effect_noise((1200, 600), 50).save(tmp_path / f"data/{name}/a.png")
    cfg = run_init(tmp_path / "data", tmp_path / "my.py", "--image-size", "128", "--tensorboard")
    assert cfg.model.tiling.tile_size == 128
    assert DATASETS.build(cfg.train_dataloader.dataset)[0]["inputs"].shape == (3, 128, 128)
    assert cfg.visualizer.vis_backends[-1]["type"] == "TensorboardVisBackend"


@pytest.mark.parametrize(("side", "box", "size"), [(1000, 50, 480), (4000, 20, 512), (384, 8, 384), (100, 30, 224)])
def test_the_size_follows_the_boxes(side, box, size):
    assert plan_training(create_table(10, side, box), TWO_CORES).image_size == size


@pytest.mark.parametrize(("state", "expected"), [(ASSUMED, 50), (UNLABELLED, 100)])
def test_a_detection_of_an_unlabelled_class_is_no_false_positive(state, expected):
    def create_sample(instances, score, coverage):
        detections = {
            "bboxes": torch.tensor([[1.0, 1, 9, 9]]),
            "labels": torch.tensor([0]),
            "scores": torch.tensor([score]),
        }
        return {"instances": instances, "pred_instances": detections, "ori_shape": (48, 64), "coverage": [coverage]}

    metric = METRICS.build({"type": "CoveredAPMetric"})
    metric.process(
        {}, [create_sample([], 0.9, state), create_sample([{"bbox": [1, 1, 9, 9], "bbox_label": 0}], 0.5, ASSUMED)]
    )
    assert metric.evaluate(2)["AP50"] == pytest.approx(expected)
