import pytest
import torch

import mmpu.modules  # noqa: F401
from mmpu.cli import main


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(autouse=True)
def _seed_torch():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def _skip_config_formatting(monkeypatch):
    """MMEngine has yapf lay out the config several times a run, which would be most of a short run's time."""
    monkeypatch.setattr("mmengine.config.config.FormatCode", lambda text, **_: (f"{text}\n", False))


@pytest.fixture(scope="session")
def short_run_options():
    """Options that cut the quickstart down to a second."""
    return [
        "train_cfg.max_iters=6",
        "default_hooks.checkpoint.interval=3",
        "train_dataloader.batch_size=2",
        "train_dataloader.dataset.dataset.num_images=8",
        "val_dataloader.dataset.num_images=3",
        "test_dataloader.dataset.num_images=3",
        "param_scheduler.0.end=2",
        "param_scheduler.1.begin=2",
    ]


@pytest.fixture(scope="session")
def mmpu_command(short_run_options):
    """Run `mmpu train` or `mmpu test` in this process."""

    def run(*arguments, work_dir, options=()):
        return main([*map(str, arguments), "--work-dir", str(work_dir), "--cfg-options", *short_run_options, *options])

    return run


@pytest.fixture(scope="session")
def trained(mmpu_command, tmp_path_factory):
    """The work dir of a finished PU run. Tests must not change it."""
    work_dir = tmp_path_factory.mktemp("trained")
    assert mmpu_command("train", "quickstart_pu.py", work_dir=work_dir) == 0
    return work_dir
