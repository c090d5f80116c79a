import json
import shutil

import pytest
import torch
from mmdet.registry import METRICS
from mmengine.config import DictAction
from mmengine.evaluator import BaseMetric
from mmengine.logging import MessageHub

from mmpu.apis import load_config, train_detector
from mmpu.engine import PURunner
from mmpu.errors import InputError
from mmpu.utils.checkpoint_paths import find_latest_checkpoint, resolve_checkpoint


@METRICS.register_module(force=True)
class ScriptedMetric(BaseMetric):
    """Reports the score that `scores_by_step` gives for the current step."""

    def __init__(self, scores_by_step):
        super().__init__()
        self.scores_by_step = scores_by_step

    def process(self, data_batch, data_samples):
        self.results.extend([None] * len(data_samples))

    def compute_metrics(self, results):
        return {"AP50": self.scores_by_step[MessageHub.get_current_instance().get_info("iter") + 1]}


@pytest.fixture
def cfg_options(short_run_options):
    pairs = (option.split("=") for option in short_run_options)
    return {key: DictAction._parse_iterable(value) for key, value in pairs}


@pytest.fixture
def save_best_options(cfg_options):
    return cfg_options | {
        "val_evaluator": {"_delete_": True, "type": "ScriptedMetric", "scores_by_step": {2: 10.0, 4: 30.0, 6: 20.0}},
        "train_cfg.val_interval": 2,
        "default_hooks.checkpoint.save_best": "auto",
        "default_hooks.picture": None,
    }


def test_a_work_dir_resolves_to_its_best_checkpoint_and_resumes_from_its_latest(save_best_options, tmp_path):
    result = train_detector("quickstart_pn.py", work_dir=tmp_path / "run", cfg_options=save_best_options)
    assert (result.checkpoint, result.scores) == (tmp_path / "run/best_AP50_iter_4.pth", {"AP50": 30})
    assert (result.run["checkpoint"], result.run["checkpoint_step"]) == ("best_AP50_iter_4.pth", 4)
    assert json.loads(result.metrics_file.read_bytes())["last_scores"] == {"AP50": 20}

    moved = (tmp_path / "run").rename(tmp_path / "moved")
    assert [path.name for path in moved.glob("best_*.pth")] == ["best_AP50_iter_4.pth"]
    assert resolve_checkpoint(str(moved)) == str(moved / "best_AP50_iter_4.pth")
    assert find_latest_checkpoint(moved) == moved / "iter_6.pth"
    for name in ("iter_6.pth", "metrics.json"):  # as after a kill in step 5
        (moved / name).unlink()
    resumed = train_detector("quickstart_pn.py", work_dir=moved, resume=True, cfg_options=save_best_options)
    assert (resumed.checkpoint, resumed.scores) == (moved / "best_AP50_iter_4.pth", {"AP50": 30})


def test_a_new_best_score_after_resuming_is_stored_in_the_latest_checkpoint(trained, save_best_options, tmp_path):
    shutil.copy(trained / "iter_3.pth", tmp_path)
    train_detector("quickstart_pu.py", work_dir=tmp_path, resume=True, cfg_options=save_best_options)
    assert torch.load(tmp_path / "iter_4.pth")["message_hub"]["runtime_info"]["best_score"] == 30


def test_an_unknown_save_best_key_is_named(save_best_options, tmp_path):
    options = save_best_options | {"default_hooks.checkpoint.save_best": "AP75"}
    with pytest.raises(InputError, match=r"save_best='AP75'.* one of AP50"):
        train_detector("quickstart_pn.py", work_dir=tmp_path, cfg_options=options)


def test_device_cpu_overrides_the_accelerator_that_mmengine_found(trained, cfg_options, tmp_path, monkeypatch):
    monkeypatch.setattr("mmengine.device.utils.DEVICE", "mps")
    options = cfg_options | {"default_hooks.picture": None}
    result = train_detector(
        "quickstart_pu.py", work_dir=tmp_path, resume=trained / "iter_3.pth", cfg_options=options, device="cpu"
    )
    assert (result.run["device_type"], result.checkpoint) == ("cpu", tmp_path / "iter_6.pth")


def test_runs_that_start_in_the_same_second_share_no_state(cfg_options, tmp_path, monkeypatch):
    monkeypatch.setattr("time.strftime", lambda *_: "20270101_000000")
    configs = (load_config("quickstart_pn.py", work_dir=tmp_path / name, cfg_options=cfg_options) for name in "ab")
    first, second = map(PURunner.from_cfg, configs)
    for name in ("logger", "message_hub", "visualizer"):
        assert getattr(first, name) is not getattr(second, name)


def test_a_config_object_is_copied():
    cfg = load_config("quickstart_pn.py")
    assert load_config(cfg, cfg_options={"train_cfg.max_iters": 1}).train_cfg.max_iters == 1
    assert cfg.train_cfg.max_iters == 1000
