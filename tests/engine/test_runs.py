"""Whole runs of the command, cut short."""

import json
import multiprocessing
import shutil

import cv2
import numpy as np
import pytest
import torch
from mmdet.apis import DetInferencer
from mmdet.registry import MODELS
from mmengine.config import Config

from mmpu.apis.run_config import read_run_result
from mmpu.datasets import GeneratedScenesDataset
from mmpu.engine.train_or_resume import train_or_resume
from mmpu.utils.paths import find_config


def read_metrics(work_dir):
    return json.loads((work_dir / "metrics.json").read_text())


def read_weights(work_dir, step=6):
    return torch.load(work_dir / f"iter_{step}.pth", weights_only=True)["state_dict"]


def test_a_run_writes_scores_labels_and_the_label_grid(trained):
    written, labels = read_metrics(trained), json.loads((trained / "labels.json").read_text())
    assert 0 <= written["AP50"] <= 100
    assert written["run"]["steps"] == 6
    assert written["run"]["label_fingerprint"] == labels["fingerprint"]
    assert written["curves"]["prior"][-1] == [
        6,
        pytest.approx(read_weights(trained)["rpn_head.loss_cls.estimate.prior"].item(), 1e-3),
    ]
    assert cv2.imread(str(trained / "labels.png")).std() > 0


def test_the_prior_the_labelled_fraction_and_the_clamp_rate_are_logged(trained):
    log = next(trained.glob("*/*.log")).read_text()
    assert all(f" {name}: " in log for name in ("prior", "labelled_share", "clamp_rate"))


def test_testing_in_a_training_work_dir_reproduces_the_scores_and_preserves_metrics_json(
    trained, mmpu_command, tmp_path, capsys
):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    assert mmpu_command("test", "quickstart_pu.py", tmp_path, work_dir=tmp_path) == 0
    assert f"Scores of {tmp_path / 'iter_6.pth'} on test_dataloader" in capsys.readouterr().out
    assert read_metrics(tmp_path) == read_metrics(trained)
    actual, expected = (read_run_result(tmp_path / name, None) for name in ("test_metrics.json", "metrics.json"))
    assert (actual.run["kind"], actual.scores) == ("test", expected.scores)
    assert actual.scores["rpn/recall50@100"] > 0


def test_testing_does_not_make_an_interrupted_run_look_finished(trained, mmpu_command, tmp_path):
    shutil.copy(trained / "iter_3.pth", tmp_path)
    assert mmpu_command("test", "quickstart_pu.py", tmp_path, work_dir=tmp_path) == 0
    assert [path.name for path in tmp_path.glob("*.json")] == ["test_metrics.json"]


def test_a_resumed_run_ends_as_an_uninterrupted_one(trained, mmpu_command, tmp_path):
    assert mmpu_command("train", "quickstart_pu.py", "--resume", trained / "iter_3.pth", work_dir=tmp_path) == 0
    torch.testing.assert_close(read_weights(tmp_path), read_weights(trained), rtol=0, atol=0)
    assert read_metrics(tmp_path)["curves"] == read_metrics(trained)["curves"]


def test_workers_change_nothing_whether_or_not_the_run_is_resumed(trained, mmpu_command, tmp_path):
    options = ["train_dataloader.num_workers=2", "train_dataloader.persistent_workers=True"]
    of_other_tests = {*multiprocessing.active_children()}
    for name, resuming in {"whole": (), "resumed": ("--resume", trained / "iter_3.pth")}.items():
        assert mmpu_command("train", "quickstart_pu.py", *resuming, work_dir=tmp_path / name, options=options) == 0
        torch.testing.assert_close(read_weights(tmp_path / name), read_weights(trained), rtol=0, atol=0)
    assert {*multiprocessing.active_children()} <= of_other_tests


def test_a_run_with_no_seed_resumes_with_its_generated_seed(mmpu_command, tmp_path):
    first, second, options = tmp_path / "first", tmp_path / "second", ["randomness.seed=None"]
    mmpu_command("train", "quickstart_pn.py", work_dir=first, options=options)
    mmpu_command("train", "quickstart_pn.py", "--resume", first / "iter_3.pth", work_dir=second, options=options)
    torch.testing.assert_close(read_weights(second), read_weights(first), rtol=0, atol=0)


def test_a_moved_work_dir_resumes_from_its_local_checkpoint(trained, mmpu_command, tmp_path):
    shutil.copy(trained / "iter_3.pth", tmp_path)
    (tmp_path / "last_checkpoint").write_text("/an/old/place/iter_3.pth")
    assert mmpu_command("train", "quickstart_pu.py", "--resume", work_dir=tmp_path) == 0
    torch.testing.assert_close(read_weights(tmp_path), read_weights(trained), rtol=0, atol=0)


def test_optimiser_state_follows_its_parameter_onto_the_optimized_path(mmpu_command, tmp_path):
    mmdet_run, resumed = tmp_path / "stock", tmp_path / "resumed"
    mmpu_command(
        "train",
        "quickstart_pn.py",
        work_dir=mmdet_run,
        options=["model.tuned=False", "optim_wrapper.optimizer.fused=True"],
    )
    mmpu_command(
        "train",
        "quickstart_pn.py",
        "--resume",
        mmdet_run / "iter_3.pth",
        work_dir=resumed,
        options=["model.precision=fp32"],
    )
    start, actual, expected = (
        read_weights(*directory)["rpn_head.rpn_conv.weight"]
        for directory in ((mmdet_run, 3), (resumed, 6), (mmdet_run, 6))
    )
    assert (actual - expected).norm() < 0.2 * (expected - start).norm()


@pytest.mark.parametrize(
    ("option", "named"),
    [
        ("train_dataloader.dataset.rho=0.3", "label fingerprint"),
        ("train_cfg.max_iters=9", "number of steps is 6, and this run's is 9"),
        ("train_dataloader.batch_size=4", "batch size"),
        ("param_scheduler.0.start_factor=0.5", "param_scheduler"),
        ("optim_wrapper.optimizer.lr=0.1", "optimizer"),
        ("randomness.seed=1", "seed is 0, and this run's is 1"),
        ("model.rpn_head.num_convs=2", "only one of its model and this run's has rpn_head.rpn_conv"),
    ],
)
def test_resuming_another_run_is_refused(trained, mmpu_command, tmp_path, capsys, option, named):
    assert (
        mmpu_command(
            "train", "quickstart_pu.py", "--resume", trained / "iter_3.pth", work_dir=tmp_path, options=[option]
        )
        == 2
    )
    assert named in capsys.readouterr().err


def test_starting_again_in_a_used_work_dir_changes_nothing(trained, mmpu_command, tmp_path, capsys):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    before = {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
    assert mmpu_command("train", "quickstart_pu.py", work_dir=tmp_path, options=["randomness.seed=5"]) == 2
    assert "--resume" in capsys.readouterr().err
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("config", "option", "named"),
    [
        ("quickstart_pu.py", "train_dataloader.dataset.rho=1.0", "rho"),
        ("quickstart_pu.py", "default_hooks.prior=None", "PriorEMAHook"),
        ("quickstart_pu.py", "model.rpn_head.type=RPNHead", "stock head"),
        ("quickstart_pn.py", "model.rpn_head.loss_cls.type=PULoss", "stock head"),
        ("quickstart_pn.py", "model.rpn_head.type=PURPNHead", "PULoss"),
        ("quickstart_pu.py", "model.roi_head.bbox_head.num_classes=4", "has 3 classes"),
        ("quickstart_pu.py", "default_hooks.prior.form=other", "bounded"),
        ("no_such_config.py", "a=1", "no_such_config.py"),
    ],
)
def test_bad_input_stops_before_training(mmpu_command, tmp_path, capsys, config, option, named):
    assert mmpu_command("train", config, work_dir=tmp_path, options=[option]) == 2
    assert named in capsys.readouterr().err
    assert not list(tmp_path.glob("*.pth"))


def test_a_run_within_a_job_has_separate_logs_and_may_be_shorter_than_its_warm_up(trained, tmp_path):
    cfg = Config.fromfile(find_config("quickstart_pn.py"))
    cfg.train_cfg.max_iters, cfg.train_dataloader.batch_size = 1, 2
    cfg.train_dataloader.dataset.dataset.num_images = cfg.val_dataloader.dataset.num_images = 2
    assert train_or_resume(cfg, tmp_path) == tmp_path / "iter_1.pth"
    assert read_metrics(tmp_path)["run"]["steps"] == 1
    assert list(tmp_path.glob("*/vis_data/scalars.json"))  # not in the folder of `trained`, which ran first


def test_a_diverged_run_stops_before_it_saves(mmpu_command, tmp_path, capsys):
    assert (
        mmpu_command("train", "quickstart_pu.py", work_dir=tmp_path, options=["optim_wrapper.optimizer.lr=1e30"]) == 2
    )
    assert "not finite" in capsys.readouterr().err
    assert not list(tmp_path.glob("*.pth"))


def test_another_models_checkpoint_is_not_scored(trained, mmpu_command, tmp_path, capsys):
    options = ["model.roi_head.bbox_head.fc_out_channels=64"]
    assert mmpu_command("test", "quickstart_pu.py", trained / "iter_6.pth", work_dir=tmp_path, options=options) == 2
    assert "roi_head.bbox_head" in capsys.readouterr().err


def test_the_inferencer_reads_files_and_arrays_and_agrees_with_mmdet_faster_rcnn(trained, tmp_path):
    image = GeneratedScenesDataset(num_images=1, seed=3).get_data_info(0)["img"]
    cv2.imwrite(str(tmp_path / "scene.png"), image)
    cfg = Config.fromfile(find_config("quickstart_pu.py"), import_custom_modules=False)
    cfg.model.precision = "fp32"
    actual = DetInferencer(cfg, str(trained / "iter_6.pth"), show_progress=False)
    from_file, from_array = actual([str(tmp_path / "scene.png"), image])["predictions"]
    assert from_file == from_array

    cfg.model = {key: value for key, value in cfg.model.items() if key not in ("tuned", "precision")}
    cfg.merge_from_dict(
        {
            "model.type": "FasterRCNN",
            "model.rpn_head.type": "RPNHead",
            "model.rpn_head.loss_cls.type": "CrossEntropyLoss",
        }
    )
    cfg.test_dataloader.dataset.pipeline[0].type = "LoadImageFromFile"
    assert not MODELS.build(cfg.model).load_state_dict(read_weights(trained), strict=False).missing_keys
    (mmdet_run,) = DetInferencer(cfg, str(trained / "iter_6.pth"), show_progress=False)(image)["predictions"]
    np.testing.assert_allclose(from_file["scores"][:20], mmdet_run["scores"][:20], atol=1e-4)


def test_the_forgetting_hook_leaves_training_unchanged(trained, mmpu_command, tmp_path):
    hook = [
        f"default_hooks.forgetting.{setting}" for setting in ("type=ForgettingHook", "score_thr=0.0", "iou_thr=0.1")
    ]
    assert mmpu_command("train", "quickstart_pu.py", work_dir=tmp_path, options=hook) == 0
    torch.testing.assert_close(read_weights(tmp_path), read_weights(trained), rtol=0, atol=0)
    for curve in ("labelled, before", "labelled, after", "withheld, before", "withheld, after"):
        epochs, rates = zip(*read_metrics(tmp_path)["curves"][curve], strict=True)
        assert epochs == (1, 2)
        assert 0 < max(rates) <= 100
