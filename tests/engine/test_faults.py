"""Kills, full disks, used work dirs and divergence."""

import json
import resource
import shutil
import signal
from contextlib import contextmanager

import pytest
import torch
from mmengine.config import Config
from mmengine.optim import OptimWrapper

from mmpu.cli import main
from mmpu.engine import work_dir as work_dirs
from mmpu.utils.file_io import acquire_lock, write_json
from mmpu.utils.paths import find_config

from ..datasets.published_layouts import write_coco2017
from .test_runs import read_metrics, read_weights

CONFIG = "quickstart_pu.py"


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file() and path.name != ".lock"}


@contextmanager
def limit_file_size(size):
    """The system refuses to write past `size` bytes of any file."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("pu_plus", [False, True])
def test_a_run_killed_again_and_again_ends_as_an_uninterrupted_one(start_training, tmp_path, pu_plus):
    killed, uninterrupted = tmp_path / "killed", tmp_path / "unbroken"
    saving = ["default_hooks.checkpoint.interval=2", "default_hooks.checkpoint.max_keep_ckpts=1"]
    options = [*saving, f"model.pu_plus={pu_plus}"]
    status, output = start_training(work_dir=uninterrupted, options=options)()
    assert status == 0, output
    checkpoints_left = {
        "kill_in_third_step": [2],
        "kill_during_checkpoint_write": [2],
        "kill_with_empty_pointer": [2, 4],
        "kill_in_last_validation": [2, 6],
    }
    for fault_injector, steps in checkpoints_left.items():
        status, output = start_training("--resume", work_dir=killed, options=options, fault_injector=fault_injector)()
        assert status == -signal.SIGKILL, output
        assert sorted(killed.glob("iter_*")) == [killed / f"iter_{step}.pth" for step in steps]
    status, output = start_training("--resume", work_dir=killed, options=options)()
    assert status == 0 and "resumed epoch: 0, iter: 6" in output
    torch.testing.assert_close(read_weights(killed), read_weights(uninterrupted), rtol=0, atol=0)
    assert read_metrics(killed) | {"run": None} == read_metrics(uninterrupted) | {"run": None}
    assert not list(killed.glob(".*.partial"))


def test_a_full_disk_keeps_the_only_checkpoint_and_the_run_goes_on_later(trained, mmpu_command, tmp_path, capsys):
    shutil.copy(trained / "iter_3.pth", tmp_path)
    options = ["default_hooks.checkpoint.max_keep_ckpts=1", "resume=True"]
    with limit_file_size(1 << 20):
        assert mmpu_command("train", CONFIG, work_dir=tmp_path, options=options) == 2
    assert "File too large. Earlier checkpoints" in capsys.readouterr().err
    assert [path.name for path in tmp_path.glob("*.pth*")] == ["iter_3.pth"]
    assert mmpu_command("train", CONFIG, work_dir=tmp_path, options=options) == 0
    torch.testing.assert_close(read_weights(tmp_path), read_weights(trained), rtol=0, atol=0)
    assert [path.name for path in tmp_path.glob("*.pth*")] == ["iter_6.pth"]


def test_a_full_disk_keeps_a_result_file(tmp_path):
    write_json(tmp_path / "metrics.json", {"AP50": 1})
    with pytest.raises(OSError, match="too large"), limit_file_size(100):
        write_json(tmp_path / "metrics.json", {"AP50": 2, "curves": [0] * 100})
    assert {name: json.loads(text) for name, text in read_files(tmp_path).items()} == {"metrics.json": {"AP50": 1}}


def test_resuming_one_run_into_anothers_work_dir_changes_nothing(trained, mmpu_command, tmp_path, capsys):
    (tmp_path / "iter_6.pth").write_text("another run's")
    assert mmpu_command("train", CONFIG, "--resume", trained / "iter_3.pth", work_dir=tmp_path) == 2
    assert "earlier run's checkpoints" in capsys.readouterr().err
    assert read_files(tmp_path) == {"iter_6.pth": b"another run's"}


def test_two_runs_cannot_share_a_work_dir(mmpu_command, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(work_dirs, "LOCK_TIMEOUT", 0)
    with acquire_lock(tmp_path / ".lock", 0):
        assert mmpu_command("train", CONFIG, work_dir=tmp_path) == 2
    assert "Another run is training" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["labels.json", "metrics.json"])
def test_a_users_file_of_the_same_name_is_not_overwritten(mmpu_command, tmp_path, capsys, name):
    (tmp_path / name).write_text('{"images": []}')
    assert mmpu_command("train", CONFIG, work_dir=tmp_path) == 2
    assert f"overwrite {tmp_path / name}" in capsys.readouterr().err
    assert read_files(tmp_path) == {name: b'{"images": []}'}


def test_the_copy_of_the_config_replaces_only_an_earlier_copy(tmp_path):
    user_config, work_dir = tmp_path / "mine.py", tmp_path / "work"
    user_config.write_text("a = 1  # why")
    work_dirs.copy_config(Config.fromfile(user_config), tmp_path)
    assert user_config.read_text() == "a = 1  # why"
    for text in ("a = 2", "a = 3"):
        user_config.write_text(text)
        work_dirs.copy_config(Config.fromfile(user_config), work_dir)
    edited = (work_dir / "mine.py").read_text() + "b = 1  # why"
    (work_dir / "mine.py").write_text(edited)
    work_dirs.copy_config(Config.fromfile(work_dir / "mine.py"), work_dir)
    assert (work_dir / "mine.py").read_text() == edited
    assert Config.fromfile(work_dir / "mine.py").a == 3


def test_a_better_score_removes_no_file_of_the_run_that_is_resumed(trained, mmpu_command, tmp_path):
    checkpoint, earlier = torch.load(trained / "iter_3.pth"), tmp_path / "best_AP50_iter_3.pth"
    checkpoint["message_hub"]["runtime_info"] |= {"best_ckpt": str(earlier), "best_score": -1.0}
    torch.save(checkpoint, earlier)
    options = ["default_hooks.checkpoint.save_best=AP50", "default_hooks.checkpoint.rule=greater"]
    assert mmpu_command("train", CONFIG, "--resume", earlier, work_dir=tmp_path / "new", options=options) == 0
    assert earlier.exists() and (tmp_path / "new/best_AP50_iter_6.pth").exists()


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (lambda saved: saved["state_dict"], "no optimizer state"),
        (lambda saved: saved | {"meta": {"mmpu": {"format_version": 2}}}, "format version 2"),
        (lambda saved: [1], "holds a list"),
    ],
)
def test_what_cannot_be_resumed_is_named(trained, mmpu_command, tmp_path, capsys, edit, named):
    torch.save(edit(torch.load(trained / "iter_3.pth")), tmp_path / "other.pth")
    assert mmpu_command("train", CONFIG, "--resume", tmp_path / "other.pth", work_dir=tmp_path) == 2
    assert named in capsys.readouterr().err


def test_the_configs_inside_a_checkpoint_are_not_run(trained, mmpu_command, tmp_path):
    checkpoint, code = torch.load(trained / "iter_6.pth"), f"open({str(tmp_path / 'ran')!r}, 'w').close()"
    checkpoint["meta"] |= {"cfg": code, "config": code}
    torch.save(checkpoint, path := tmp_path / "shared.pth")
    assert mmpu_command("train", CONFIG, "--resume", path, work_dir=tmp_path / "resumed") == 0
    assert mmpu_command("test", CONFIG, path, work_dir=tmp_path / "tested") == 0
    options = [f"load_from={path}", "train_cfg.max_iters=1"]
    assert mmpu_command("train", CONFIG, work_dir=tmp_path / "tuned", options=options) == 0
    assert not (tmp_path / "ran").exists()


def test_weights_that_are_not_finite_are_never_saved(mmpu_command, tmp_path, capsys, monkeypatch):
    step, count = OptimWrapper.step, iter(range(1, 7))

    def overflow_at_the_last_step(wrapper):
        if next(count) == 6:
            wrapper.optimizer.param_groups[0]["params"][0].grad.fill_(torch.nan)
        step(wrapper)

    monkeypatch.setattr(OptimWrapper, "step", overflow_at_the_last_step)
    assert mmpu_command("train", CONFIG, work_dir=tmp_path, options=["default_hooks.checkpoint.max_keep_ckpts=1"]) == 2
    assert "no checkpoint was saved" in capsys.readouterr().err
    assert [path.name for path in tmp_path.glob("*.pth")] == ["iter_3.pth"]


def test_every_stored_file_states_its_format(trained):
    assert {path.suffix for path in trained.glob("[!.]*.*")} == {".json", ".pth", ".py", ".png"}
    assert {json.loads(path.read_bytes())["format_version"] for path in trained.glob("*.json")} == {1}
    assert torch.load(trained / "iter_6.pth")["meta"]["mmpu"]["format_version"] == 1
    assert "Format version 1" in (trained / CONFIG).read_text().splitlines()[0]


@pytest.fixture
def mmdet_dataset_run(tmp_path):
    """A config with MMDetection's own dataset and none of mmpu's guards, and its folder of data."""
    write_coco2017(tmp_path)
    cfg = Config.fromfile(find_config("quickstart_pn.py"))
    del cfg.default_hooks.finite_loss
    cfg.model.roi_head.bbox_head.num_classes = 80
    cfg.train_cfg.max_iters = 2
    for loader, split in (cfg.train_dataloader, "train2017"), (cfg.val_dataloader, "val2017"):
        loader.batch_size = 2
        loader.dataset = {
            "type": "CocoDataset",
            "data_root": str(tmp_path / "coco"),
            "ann_file": f"annotations/instances_{split}.json",
            "data_prefix": {"img": split},
            "pipeline": [{"type": "LoadImageFromFile"}, *loader.dataset.pipeline[1:]],
        }
    cfg.dump(tmp_path / "stock.py")
    return ["train", str(tmp_path / "stock.py"), "--work-dir", str(tmp_path / "work")], tmp_path / "coco"


def test_an_mmdet_datasets_broken_images_are_named_before_the_first_step(mmdet_dataset_run, capsys):
    arguments, data = mmdet_dataset_run
    missing, cut = data / "train2017/000000000003.jpg", data / "val2017/000000000010.jpg"
    missing.unlink()
    cut.write_bytes(cut.read_bytes()[:-100])
    assert main([*arguments, "--cfg-options", "experiment_name=broken"]) == 2
    assert f"(2, all in the log): {missing} (No such file or directory); {cut} (truncated" in capsys.readouterr().err


def test_an_mmdet_config_cannot_resume_with_other_labels_or_go_on_diverging(mmdet_dataset_run, capsys):
    arguments, data = mmdet_dataset_run
    assert main([*arguments, "--cfg-options", "experiment_name=diverging", "optim_wrapper.optimizer.lr=1e30"]) == 2
    assert "these are not finite" in capsys.readouterr().err
    assert main([*arguments, "--cfg-options", "experiment_name=stock"]) == 0
    labels = data / "annotations/instances_train2017.json"
    labels.write_text(labels.read_text().replace("[12, 8,", "[13, 8,", 1))
    assert main([*arguments, "--resume", "--cfg-options", "experiment_name=relabelled"]) == 2
    assert "label fingerprint" in capsys.readouterr().err


def test_a_launcher_that_did_not_start_the_process_is_named(mmpu_command, tmp_path, capsys):
    assert mmpu_command("train", CONFIG, "--launcher", "pytorch", work_dir=tmp_path) == 2
    assert "mim train" in capsys.readouterr().err
