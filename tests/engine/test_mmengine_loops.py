"""`PURunner` with MMEngine's own training loops and dataset wrappers."""

import copy
import json

import pytest
import torch
from mmdet.registry import DATASETS
from mmengine.config import Config
from mmengine.optim import AmpOptimWrapper

from mmpu.datasets import GeneratedScenesDataset
from mmpu.engine import PURunner
from mmpu.engine.hooks.run_record_hook import describe_machine
from mmpu.errors import InputError
from mmpu.utils.paths import find_config

EPOCH_LOOP = dict(type="EpochBasedTrainLoop", max_epochs=1)


@pytest.fixture
def cfg(tmp_path):
    cfg = Config.fromfile(find_config("quickstart_pn.py"))
    cfg.train_dataloader.update(batch_size=2, batch_sampler=None)
    cfg.train_dataloader.dataset.dataset.num_images = cfg.val_dataloader.dataset.num_images = 2
    cfg.update(work_dir=str(tmp_path), device="cpu", param_scheduler=None)
    cfg.train_cfg = EPOCH_LOOP
    cfg.default_hooks = dict(checkpoint=dict(type="CheckpointHook", interval=1))
    return cfg


@pytest.mark.parametrize("loop", [EPOCH_LOOP, dict(type="IterBasedTrainLoop", max_iters=1)], ids=["epochs", "steps"])
def test_resuming_from_the_last_step_writes_the_scores_again(loop, cfg, tmp_path):
    scores = []
    for resume in (False, True):
        cfg.train_cfg, cfg.resume = loop, resume
        PURunner.from_cfg(cfg).train()
        metrics = json.loads((tmp_path / "metrics.json").read_text())
        scores.append({key: value for key, value in metrics.items() if isinstance(value, float)})
    assert "AP50" in scores[0]
    assert scores[1] == scores[0]


def test_an_epoch_based_loop_refuses_the_infinite_batch_sampler(cfg, monkeypatch):
    monkeypatch.setattr("mmengine.runner.EpochBasedTrainLoop.run", lambda _: None)
    cfg.train_dataloader.batch_sampler = dict(type="StepBatchSampler")
    with pytest.raises(InputError, match=r"train_dataloader\.batch_sampler=None"):
        PURunner.from_cfg(cfg).train()


def test_concatenated_datasets_may_differ_in_metainfo_other_than_classes(cfg, tmp_path):
    first = cfg.train_dataloader.dataset
    second = copy.deepcopy(first)
    second.dataset.metainfo = dict(palette=[(0, 0, 0)] * 3)
    concatenated = dict(type="ConcatDataset", datasets=[first, second])
    cfg.train_dataloader.dataset = dict(type="MissingLabelDataset", dataset=concatenated, pipeline=first.pipeline)
    assert DATASETS.build(cfg.train_dataloader.dataset | {"_scope_": "mmdet"}).table.num_images == 4
    cfg.train_dataloader.dataset = concatenated
    PURunner.from_cfg(cfg).train()
    stored = torch.load(tmp_path / "epoch_1.pth")["meta"]["dataset_meta"]
    assert stored["classes"] == GeneratedScenesDataset.METAINFO["classes"]


def test_concatenated_datasets_with_different_classes_are_refused(cfg):
    datasets = [GeneratedScenesDataset(num_images=1) for _ in range(2)]
    datasets[1]._metainfo["classes"] = datasets[0].metainfo["classes"][::-1]
    runner = PURunner.from_cfg(cfg)
    runner._train_dataloader.dataset = DATASETS.build(dict(type="ConcatDataset", datasets=datasets))
    with pytest.raises(InputError, match=r"datasets\.1 has the classes"):
        runner.train()


@pytest.mark.parametrize(("dtype", "expected"), [(None, "fp16"), ("bfloat16", "bf16")])
def test_the_recorded_precision_is_that_of_an_amp_optim_wrapper(dtype, expected, cfg, monkeypatch):
    monkeypatch.setattr("mmengine.optim.optimizer.amp_optimizer_wrapper.is_cuda_available", lambda: True)
    cfg.model.precision = "fp32"
    runner = PURunner.from_cfg(cfg)
    optimizer = torch.optim.SGD(runner.model.parameters())
    runner.optim_wrapper = AmpOptimWrapper(dict(enabled=False), dtype, optimizer=optimizer)
    assert describe_machine(runner)["precision"] == expected
