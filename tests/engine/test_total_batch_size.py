import json

import pytest
import torch
from mmengine.config import Config
from mmengine.model import BaseModel
from mmengine.runner import Runner

from mmpu.engine.total_batch_size import apply_total_batch_size, plan_batches
from mmpu.errors import InputError


@pytest.mark.parametrize(
    ("total", "limit", "world_size", "expected"),
    [
        (16, 2, 1, (2, 8, 1)),
        (16, 2, 8, (2, 1, 1)),
        (16, 2, 16, (1, 1, 1)),
        (16, 6, 1, (4, 4, 1)),
        (16, 64, 2, (8, 1, 1)),
        (1, 1, 8, (1, 1, 8)),
    ],
)
def test_the_total_batch_is_split_over_ranks_and_iterations(total, limit, world_size, expected):
    assert plan_batches(total, limit, world_size) == expected


@pytest.mark.parametrize(("total", "world_size"), [(16, 3), (0, 1), ("16", 1)])
def test_an_impossible_split_is_refused(total, world_size):
    with pytest.raises(InputError, match="total_batch_size="):
        plan_batches(total, 2, world_size)


class Regression(BaseModel):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))

    def forward(self, target, mode):
        return {"loss": (self.weight - target).square().mean()}


def build_runner(work_dir, batch_size, total_batch_size=4):
    return Runner(
        Regression(),
        str(work_dir),
        train_dataloader=dict(
            dataset=[{"target": torch.tensor(float(value))} for value in range(16)],
            batch_size=batch_size,
            sampler=dict(type="DefaultSampler", shuffle=False),
            collate_fn=dict(type="default_collate"),
        ),
        train_cfg=dict(by_epoch=False, max_iters=4),
        optim_wrapper=dict(optimizer=dict(type="SGD", lr=0.1, momentum=0.9)),
        param_scheduler=[dict(type="MultiStepLR", by_epoch=False, milestones=[2])],
        default_hooks=dict(checkpoint=None),
        experiment_name=f"total_batch_size_{work_dir.name}_{batch_size}",
        cfg=Config({"total_batch_size": total_batch_size}),
    )


def test_accumulation_gives_the_weights_of_the_whole_batch(tmp_path):
    expected = build_runner(tmp_path, 4).train().weight.item()
    runner = build_runner(tmp_path, 1)
    apply_total_batch_size(runner)
    assert runner.train().weight.item() == pytest.approx(expected)
    assert runner.iter == 16


def test_more_ranks_than_images_scale_the_learning_rate_and_the_schedule(tmp_path):
    runner = build_runner(tmp_path, 1, total_batch_size=1)
    runner._world_size = 2
    apply_total_batch_size(runner)
    assert runner.optim_wrapper["optimizer"]["lr"] == pytest.approx(0.2)
    assert (runner.max_iters, runner.param_schedulers[0]["milestones"]) == (2, [1])


def test_a_run_records_the_batch_size_that_it_used(mmpu_command, tmp_path):
    options = ["total_batch_size=4", "train_cfg.max_iters=3"]
    assert mmpu_command("train", "quickstart_pn.py", work_dir=tmp_path, options=options) == 0
    run = json.loads((tmp_path / "metrics.json").read_text())["run"]
    assert (run["batch_size"], run["steps"]) == (4, 6)
