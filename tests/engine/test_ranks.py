"""Two processes on the loopback interface."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from mmpu.zoo.results import write_result

from .test_runs import read_metrics, read_weights

REPORTING = ["custom_imports.imports=[mmpu.modules,subprocess_helpers]", "default_hooks.report.type=RankReportHook"]
# Five images do not divide between two ranks.
FIVE_IMAGES = [
    f"{role}_dataloader.{setting}" for role in ("val", "test") for setting in ("dataset.num_images=5", "batch_size=1")
]
# What each launcher sets for the whole group, and where it puts the rank.
LAUNCHERS = {
    "pytorch": ({"WORLD_SIZE": "2"}, ("RANK", "LOCAL_RANK")),
    "slurm": ({"SLURM_NTASKS": "2", "SLURM_NODELIST": "localhost"}, ("SLURM_PROCID", "SLURM_LOCALID")),
}


def create_loopback_environment():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    return {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]}


def read_equal_reports(work_dir):
    first, second = (torch.load(work_dir / f"rank{rank}.pt") for rank in (0, 1))
    torch.testing.assert_close(first["state"], second["state"], rtol=0, atol=0)
    assert first["curves"] == second["curves"]
    assert first["missing_rate"] == second["missing_rate"] == read_metrics(work_dir).get("missing_rate")
    return first, second


@pytest.fixture(scope="module")
def launched(short_run_options, tmp_path_factory):
    """The work dir of a run that mim started, with so many labels withheld that batches are often empty."""
    directory, address = tmp_path_factory.mktemp("ranks"), create_loopback_environment()
    paths = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
    launch = ["--launcher", "pytorch", "--gpus", "2", "--port", address["MASTER_PORT"], "--work-dir", directory]
    options = ["--cfg-options", *short_run_options, *FIVE_IMAGES, *REPORTING, "train_dataloader.dataset.rho=0.9"]
    command = [sys.executable, "-m", "mim", "train", "mmpu", "quickstart_pu.py", *launch, *options]
    env = os.environ | address | {"PYTHONPATH": os.pathsep.join(paths)}
    subprocess.run(command, env=env, cwd=directory, timeout=600, check=True)
    return directory


@pytest.fixture
def on_two_ranks(start_training):
    def run(*arguments, launcher="pytorch", **settings):
        group, ranks = LAUNCHERS[launcher]
        address = create_loopback_environment()
        environments = [address | group | dict.fromkeys(ranks, rank) for rank in "01"]
        started = [
            start_training(*arguments, "--launcher", launcher, environment=environment, **settings)
            for environment in environments
        ]
        return [wait() for wait in started]

    return run


def test_the_ranks_agree_on_weights_and_prior_though_one_has_no_boxes(launched):
    first, second = read_equal_reports(launched)
    assert any((one == 0) != (other == 0) for one, other in zip(first["boxes"], second["boxes"], strict=True))
    assert first["state"]["rpn_head.loss_cls.estimate.prior"] > 0
    assert read_metrics(launched)["run"].items() >= {"ranks": 2, "steps": 6}.items()


def test_the_scores_are_those_of_one_rank_also_under_slurm(launched, mmpu_command, on_two_ranks, tmp_path):
    checkpoint, alone, slurm = launched / "iter_6.pth", tmp_path / "alone", tmp_path / "slurm"
    assert mmpu_command("test", "quickstart_pu.py", checkpoint, work_dir=alone, options=FIVE_IMAGES) == 0
    for status, output in on_two_ranks(checkpoint, verb="test", launcher="slurm", work_dir=slurm, options=FIVE_IMAGES):
        assert status == 0, output
    one, *others = (
        {k: v for k, v in read_metrics(directory).items() if isinstance(v, float)}
        for directory in (alone, launched, slurm)
    )
    assert others == [one, one]
    assert read_metrics(slurm)["run"]["ranks"] == 2
    assert 0 < one["rpn/recall50@100"] < 100


def test_the_ranks_agree_on_the_missing_rate_and_resume_exactly_with_workers(on_two_ranks, tmp_path):
    uninterrupted, resumed = tmp_path / "whole", tmp_path / "resumed"
    saving = ["default_hooks.checkpoint.interval=2", "default_hooks.checkpoint.max_keep_ckpts=-1"]
    options = ["model.pu_plus=True", "train_dataloader.dataset.dataset.num_images=200", *saving, *REPORTING]
    ends = on_two_ranks(work_dir=uninterrupted, options=options, fault_injector="use_oracle_detections")
    options.append("train_dataloader.num_workers=1")
    ends += on_two_ranks(
        "--resume",
        uninterrupted / "iter_2.pth",
        work_dir=resumed,
        options=options,
        fault_injector="use_oracle_detections",
    )
    for status, output in ends:
        assert status == 0, output
    first, _ = read_equal_reports(uninterrupted)
    again, _ = read_equal_reports(resumed)
    assert 0 < first["missing_rate"] == again["missing_rate"] < 1
    write_result(result := tmp_path / "result.json", resumed / "metrics.json", "settings")
    assert json.loads(result.read_bytes())["metrics"]["missing_rate"] == pytest.approx(first["missing_rate"], abs=1e-3)
    assert again["curves"] == first["curves"]
    torch.testing.assert_close(read_weights(resumed), read_weights(uninterrupted), rtol=0, atol=0)


def test_one_ranks_divergence_stops_both_before_a_checkpoint(on_two_ranks, tmp_path):
    options = ["default_hooks.checkpoint.interval=1"]
    for status, output in on_two_ranks(work_dir=tmp_path, options=options, fault_injector="inject_nan_on_second_rank"):
        assert status == 2 and "At step 4 these are not finite: loss." in output
    assert max(tmp_path.glob("*.pth")).name == "iter_3.pth"
