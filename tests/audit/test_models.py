"""The commands that train or run a model on a user's data: `audit`, `complete` and `compare`."""

import json
import shutil

import cv2
import numpy as np
import pytest
import torch
from mmengine.config import Config
from mmengine.registry import init_default_scope

from mmpu.annotations import Report, compute_fingerprint
from mmpu.annotations.sampling.validation_split import make_training_splits
from mmpu.annotations.sources import open_data
from mmpu.apis import complete_labels
from mmpu.apis.compare import compare_methods
from mmpu.audit.completed_dataset import CompletedLabelDataset
from mmpu.audit.folds import train_fold_models
from mmpu.audit.inference import detect_objects
from mmpu.cli import main
from mmpu.datasets import GeneratedScenesDataset
from mmpu.errors import InputError
from mmpu.inference import Detector
from mmpu.utils.paths import find_config


@pytest.fixture(scope="module", autouse=True)
def _keep_every_candidate():
    """A model trained for two steps has no candidate above the default minimum probability."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("mmpu.audit.ranking.MIN_PROBABILITY", 0.0)
        yield


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root, scenes = tmp_path_factory.mktemp("scenes"), GeneratedScenesDataset(num_images=6, seed=5)
    data_infos = [scenes.get_data_info(row) for row in range(6)]
    for row, data_info in enumerate(data_infos):
        cv2.imwrite(str(root / f"{row}.png"), data_info["img"])
    boxes = [(row, item["bbox_label"], item["bbox"]) for row in range(5) for item in data_infos[row]["instances"]]
    content = {
        "images": [{"id": row, "file_name": f"{row}.png"} for row in range(6)],
        "categories": [{"id": label, "name": name} for label, name in enumerate(scenes.metainfo["classes"])],
        "annotations": [
            {"image_id": row, "category_id": label, "bbox": [x, y, right - x, bottom - y]}
            for row, label, (x, y, right, bottom) in boxes
        ],
    }
    (root / "labels.json").write_text(json.dumps(content))
    return root


@pytest.fixture(scope="module")
def config(data, tmp_path_factory):
    cfg = Config.fromfile(find_config("quickstart_pn.py"), import_custom_modules=False)
    for loader, split in ((cfg.train_dataloader, "train"), (cfg.val_dataloader, "val")):
        dataset = {
            "type": "AnyFormatDataset",
            "data_root": str(data),
            "split": split,
            "pipeline": loader.dataset.pipeline,
        }
        loader.update(dataset=None, batch_size=2)
        loader.dataset = dataset
    cfg.train_cfg.max_iters, cfg.param_scheduler = 2, None
    path = tmp_path_factory.mktemp("config") / "config.py"
    path.write_text("".join(f"{key} = {value!r}\n" for key, value in cfg.to_dict().items()))
    return path


@pytest.fixture(scope="module")
def completed(data, config, tmp_path_factory):
    """The directory and the result of a `complete` that trained its teacher."""
    directory = tmp_path_factory.mktemp("completed")
    return directory, complete_labels(data, directory / "out", config=config, min_precision=1e-9)


def test_complete_reuses_its_teacher_and_detections(completed, data, config, monkeypatch):
    directory, first = completed
    assert open_data(directory / "out").table.model_proposed.sum() == len(first.added) > 0
    written = first.checkpoint.stat().st_mtime_ns
    monkeypatch.delattr(Detector, "stream")
    second = complete_labels(
        data, directory / "again", config=config, min_precision=1e-9, work_dir=directory / "out_work"
    )
    assert second.checkpoint.stat().st_mtime_ns == written
    np.testing.assert_array_equal(second.added.boxes, first.added.boxes)


def test_cached_detections_are_not_reused_with_another_config(completed, data, config, tmp_path):
    cfg, table, checkpoint = Config.fromfile(config), open_data(data).table, completed[1].checkpoint
    whole = detect_objects(Detector(checkpoint, cfg), table, np.arange(1), Report(), tmp_path)
    cfg.model.tiling = {"tile_size": 96, "scale": (96, 96)}
    detector = Detector(checkpoint, cfg)
    actual, expected = (detect_objects(detector, table, np.arange(1), Report(), cache) for cache in (tmp_path, None))
    assert not np.array_equal(whole.boxes, expected.boxes)
    np.testing.assert_array_equal(actual.boxes, expected.boxes)


def test_a_teacher_is_not_reused_after_the_data_of_its_config_changed(completed, data, config):
    directory, labels = completed[0], data / "labels.json"
    source, original = open_data(data), labels.read_text()
    content = json.loads(original)
    content["annotations"] = [row | {"category_id": 0} for row in content["annotations"]]
    labels.write_text(json.dumps(content))
    try:
        with pytest.raises(InputError, match="other labels"):
            complete_labels(source, directory / "stale", config=config, work_dir=directory / "out_work")
    finally:
        labels.write_text(original)


def test_the_teacher_follows_the_device_and_the_images(data, tmp_path, monkeypatch):
    runs = []

    def record_run(cfg, work_dir, labels):
        runs.append((work_dir, cfg.train_cfg.max_iters))
        raise InterruptedError

    monkeypatch.setattr("mmpu.apis.complete.train_or_resume", record_run)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    copy = shutil.copytree(data, tmp_path / "data")
    for _ in range(2):
        with pytest.raises(InterruptedError):
            complete_labels(copy, tmp_path / "out", device="cpu")
        cv2.imwrite(str(copy / "0.png"), 255 - cv2.imread(str(copy / "0.png")))
    assert runs[0][0] != runs[1][0]
    monkeypatch.setattr("mmpu.apis.planning.training_plan._RECIPE_IMAGE_COUNT", 1)  # above the minimum of steps
    for device in ("cpu", "auto"):
        with pytest.raises(InterruptedError):
            complete_labels(copy, tmp_path / device, device=device)
    assert runs[3][1] > 3 * runs[2][1]


def test_the_images_outside_a_checkpoints_training_split_are_held_out(completed, data, tmp_path):
    assert main(["audit", str(data), "--checkpoint", str(completed[1].checkpoint), "--out", str(tmp_path)]) == 0
    box_counts = {False: 0, True: 0}
    for item in json.loads((tmp_path / "audit.json").read_text())["rates"]:
        box_counts[item["held_out"]] += item["boxes"]
    splits = make_training_splits(open_data(data))
    assert box_counts == {False: splits["train"].num_boxes, True: splits["val"].num_boxes}


def test_the_zoos_dataset_adds_boxes_to_those_that_remain(completed, config):
    init_default_scope("mmdet")
    inner = Config.fromfile(config).train_dataloader.dataset
    dataset = CompletedLabelDataset(inner, str(completed[1].checkpoint), 1e-9, rho=0.5, seed=1)
    remaining, table = dataset.dataset.table, dataset.table
    assert 0 < remaining.num_boxes < dataset.dataset.dataset.table.num_boxes
    assert {*map(tuple, remaining.boxes)} < {*map(tuple, table.boxes)}
    assert len(dataset[0]["data_samples"].gt_instances) == table.offsets[1]


def test_no_fold_audits_its_training_images(data, config, tmp_path, capsys):
    out = tmp_path / "out"
    assert main(["audit", str(data), "--folds", "2", "--config", str(config), "--out", str(out)]) == 0
    assert all(item["held_out"] for item in json.loads((out / "audit.json").read_text())["rates"])
    written = (out / "folds/0/iter_2.pth").stat().st_mtime_ns

    source, audited = open_data(data), []
    training = make_training_splits(source)["train"]
    for checkpoint, rows in train_fold_models(Config.fromfile(config), source.table, 2, out / "folds"):
        others = np.flatnonzero(~np.isin(training.files, source.table.files[rows]))
        assert Detector(checkpoint).label_fingerprint == compute_fingerprint(training.select_images(others))
        audited += rows.tolist()
    assert sorted(audited) == list(range(6))
    assert (out / "folds/0/iter_2.pth").stat().st_mtime_ns == written

    assert main(["audit", str(data), "--folds", "3", "--config", str(config), "--out", str(out)]) == 2
    assert "other settings" in capsys.readouterr().err


def test_a_copy_of_a_training_image_in_another_split_shares_its_fold(data, config, tmp_path, monkeypatch):
    for split in ("train", "valid"):
        shutil.copytree(data, tmp_path / split)
    content = json.loads((data / "labels.json").read_text())
    (tmp_path / "valid/labels.json").write_text(json.dumps(content | {"images": content["images"][::-1]}))
    cfg, table = Config.fromfile(config), open_data(tmp_path).table
    cfg.train_dataloader.dataset.data_root = str(tmp_path)
    monkeypatch.setattr("mmpu.audit.folds.train_or_resume", lambda cfg, *_: cfg.train_dataloader.dataset.indices)
    for training_rows, rows in train_fold_models(cfg, table, 3, tmp_path):
        trained, audited = ({file[-5:] for file in table.files[item]} for item in (training_rows, rows))
        assert (len(audited), trained & audited) == (2, set())


def test_compare_scores_finished_runs_on_the_current_validation_labels(data, config, tmp_path):
    val = shutil.copytree(data, tmp_path / "val")
    cfg = Config.fromfile(config)
    cfg.train_dataloader.dataset.skip_unlisted = True
    cfg.val_dataloader.dataset.update(data_root=str(val), split=None)
    options = {"seeds": [0], "work_dir": tmp_path / "runs"}
    assert compare_methods(cfg, **options).scores["mmpu"][0]["AP50"] < 50

    content = json.loads((val / "labels.json").read_text())
    detections = Detector(tmp_path / "runs/mmpu/seed0")(val / "0.png")
    (x, y, right, bottom), label = detections.boxes[0].tolist(), int(detections.labels[0])
    content["images"] = [content["images"][0] | {"file_name": "new.png"}]
    content["annotations"] = [{"id": 1, "image_id": 0, "category_id": label, "bbox": [x, y, right - x, bottom - y]}]
    (val / "new.png").write_bytes((val / "0.png").read_bytes() + b"\0")
    for path in val.glob("?.png"):
        path.unlink()
    (val / "labels.json").write_text(json.dumps(content))
    assert compare_methods(cfg, **options).scores["mmpu"][0]["AP50"] == 100
    cfg.val_evaluator = {"type": "CocoMetric"}
    assert compare_methods(cfg, **options).scores["mmpu"][0]["AP50"] == 100

    # The config leaves out unlisted classes, so the checked data may have some.
    content["categories"].append({"id": 9, "name": "unlisted"})
    content["annotations"].append({"id": 2, "image_id": 0, "category_id": 9, "bbox": [1, 1, 9, 9]})
    (val / "labels.json").write_text(json.dumps(content))
    assert compare_methods(cfg, checked=val, **options).table.num_boxes == 1


def test_compare_trains_both_ways_once_and_scores_no_training_image(data, config, tmp_path, capsys):
    command = ["compare", str(config), "--work-dir", str(tmp_path), "--seeds", "4"]
    assert main(command) == 0
    assert "difference" in capsys.readouterr().out
    runs = {
        name: json.loads((tmp_path / name / "seed4/metrics.json").read_text())["run"] for name in ("ordinary", "mmpu")
    }
    training = make_training_splits(open_data(data))["train"]
    labelled = training.select_images(np.flatnonzero(np.diff(training.offsets)))
    assert labelled.num_images < training.num_images
    assert runs["ordinary"]["label_fingerprint"] == compute_fingerprint(labelled)
    assert runs["mmpu"]["label_fingerprint"] == compute_fingerprint(training)
    assert {(run["seed"], run["steps"]) for run in runs.values()} == {(4, 2)}

    first, written = json.loads((tmp_path / "comparison.json").read_text()), (tmp_path / "mmpu/seed4/iter_2.pth").stat()
    assert main([*command, "--checked", str(data)]) == 0
    assert f"training images ({training.num_images})" in capsys.readouterr().out
    second = json.loads((tmp_path / "comparison.json").read_text())
    assert (second["scored"]["data"], second["scored"]["images"]) == ("checked", 6 - training.num_images)
    assert second["mmpu"] == first["mmpu"]
    assert (tmp_path / "mmpu/seed4/iter_2.pth").stat().st_mtime_ns == written.st_mtime_ns

    assert main([*command, "--cfg-options", "train_cfg.max_iters=3"]) == 2
    assert "other settings" in capsys.readouterr().err


def test_an_audit_leaves_the_objectness_out_of_the_scores(data, trained):
    cfg = Config.fromstring(torch.load(trained / "iter_6.pth")["meta"]["cfg"], ".py")
    cfg.model.roi_head.type = "RefiningRoIHead"
    detector, table = Detector(trained, cfg), open_data(data).table
    scores = detector(data / "0.png").scores
    actual = detect_objects(detector, table, np.arange(1), Report())
    np.testing.assert_array_equal(detector(data / "0.png").scores, scores)

    cfg.model.test_cfg.rcnn.objectness_exponent = 0
    unweighted_detector = Detector(trained, cfg)
    assert unweighted_detector(data / "0.png").scores[0] > scores[0]
    np.testing.assert_array_equal(
        actual.scores, detect_objects(unweighted_detector, table, np.arange(1), Report()).scores
    )
