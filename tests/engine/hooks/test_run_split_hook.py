import json

import pytest
import torch

from mmpu.annotations.sampling.run_split import CHECKPOINT_KEY
from mmpu.cli import main

from ...annotations.exports import NAMES, NUT
from ...annotations.samples import write_files

CONFIG = """
_base_ = "mmpu::quickstart/quickstart_pu.py"
data = dict(_delete_=True, type="AnyFormatDataset", data_root={data_root!r})
train_pipeline = [dict(type="LoadImage"), dict(type="LoadAnnotations"), dict(type="PackDetInputs")]
meta_keys = ("img_id", "ori_shape", "img_shape", "scale_factor", "instances")
pack = dict(type="PackDetInputs", meta_keys=meta_keys)
test_pipeline = [dict(type="LoadImage"), dict(type="Resize", scale=(64, 48)), pack]
train_dataloader = dict(batch_size=2, dataset=dict(**data, pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(**data, split="val", test_mode=True, pipeline=test_pipeline))
train_cfg = dict(max_iters=2)
param_scheduler = []
default_hooks = dict(checkpoint=dict(interval=1, max_keep_ckpts=2))
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """A directory with `config.py`, `data` and a finished `run`, whose split is not that of the config's seed."""
    root = tmp_path_factory.mktemp("run_split")
    files = {f"data/images/{n}.png": n for n in range(16)} | {f"data/labels/{n}.txt": NUT for n in range(16)}
    write_files(root, files | {"data/classes.txt": f"{NAMES}pin", "config.py": CONFIG.format(data_root=f"{root}/data")})
    seeds = [f"{name}_dataloader.dataset.split_seed=3" for name in ("train", "val")]
    assert main(["train", f"{root}/config.py", "--work-dir", f"{root}/run", "--cfg-options", *seeds]) == 0
    write_files(root, {"data/unlabeled/new.png": 99})
    return root


def read_run(path):
    return json.loads(path.read_bytes())["run"]


def run_test_command(root, checkpoint, work_dir, *options):
    arguments = [f"{root}/config.py", str(checkpoint), "--work-dir", str(work_dir)]
    assert main(["test", *arguments, *(["--cfg-options", *options] if options else [])]) == 0
    return read_run(work_dir / "test_metrics.json")


def test_testing_and_resuming_keep_the_split_after_the_data_grew(root, tmp_path):
    original = read_run(root / "run/metrics.json")
    tested = run_test_command(root, root / "run/iter_2.pth", tmp_path / "test")
    assert (tested["scored_fingerprint"], tested["trained_image_count"]) == (original["scored_fingerprint"], 0)
    arguments = ["--work-dir", str(tmp_path / "resumed"), "--resume", f"{root}/run/iter_1.pth"]
    assert main(["train", f"{root}/config.py", *arguments]) == 0
    resumed = read_run(tmp_path / "resumed/metrics.json")
    assert [resumed[key] == original[key] for key in ("label_fingerprint", "scored_fingerprint")] == [True, True]


def test_scoring_on_training_images_is_reported(root, tmp_path, capsys):
    run = run_test_command(root, root / "run/iter_2.pth", tmp_path, "test_dataloader.dataset.split=None")
    assert 8 < run["trained_image_count"] < 16
    assert f"the model was trained on {run['trained_image_count']} of the scored images" in capsys.readouterr().out


def test_a_checkpoint_whose_split_is_unknown_gives_a_warning(root, tmp_path, capsys):
    checkpoint = torch.load(root / "run/iter_2.pth")
    del checkpoint["meta"][CHECKPOINT_KEY]
    torch.save(checkpoint, tmp_path / "old.pth")
    assert run_test_command(root, tmp_path / "old.pth", tmp_path / "test")["trained_image_count"] is None
    assert "does not record its training images" in capsys.readouterr().out
