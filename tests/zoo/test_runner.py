import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mmpu.apis.zoo import build_zoo, format_table, run_experiments
from mmpu.cli import main
from mmpu.errors import InputError
from mmpu.utils.file_io import acquire_lock
from mmpu.utils.paths import find_config
from mmpu.zoo.settings import compute_fingerprint, matches_fingerprint, read_settings


def test_prerequisites_run_first_and_nothing_runs_twice(study, short_run_options, monkeypatch):
    actions = []

    def run_in_process(command, **_options):
        actions.append(command[3])
        status = main([*command[3:], *short_run_options, f"experiment_name=zoo{len(actions)}"])
        return subprocess.CompletedProcess(command, status)

    monkeypatch.setattr("mmpu.zoo.runner.subprocess", type("Stub", (), {"run": staticmethod(run_in_process)}))
    names = ("tiny_pu_rescored", "tiny_pu_rho50", "tiny_pu_rescored")
    _, (trained,), (rescored,) = (run_experiments(name, [3], study=study).runs[name] for name in names)
    assert actions == ["train", "test"]
    assert trained["metrics"] == rescored["metrics"]
    assert trained["seed"] == json.loads((study / "work_dirs/tiny_pu_rho50/seed3/labels.json").read_text())["seed"] == 3


def test_a_prerequisite_that_another_process_is_training_is_waited_for(study, launched_commands, monkeypatch):
    run_experiments("tiny_pu_rho50", study=study)
    work_dir = study / "work_dirs/tiny_pu_rho50/seed0"
    metrics = (work_dir / "metrics.json").rename(study / "pending.json")
    is_waiting = threading.Event()
    monkeypatch.setattr("builtins.print", lambda text, **_: text.startswith("Waiting") and is_waiting.set())
    with ThreadPoolExecutor() as pool:
        with acquire_lock(work_dir / ".zoo.lock", 0):
            future = pool.submit(run_experiments, "tiny_pu_rescored", study=study)
            assert is_waiting.wait(60)
            metrics.rename(work_dir / "metrics.json")
        future.result()
    assert [command[3] for command in launched_commands] == ["train", "test"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["--launcher none --device auto"]),
        ({"gpus": 0}, ["--launcher none --device cpu"]),
        ({"gpus": 4}, ["distributed.run --standalone --nproc-per-node=4", "--launcher pytorch", "total_batch_size=8"]),
        ({"gpus": 8, "launcher": "slurm"}, ["srun --ntasks=8", "--launcher slurm", "total_batch_size=8"]),
    ],
)
def test_gpus_and_launcher_select_the_command(study, launched_commands, options, expected):
    run_experiments("tiny_pu_rho00", study=study, **options)
    assert all(fragment in " ".join(launched_commands[0]) for fragment in expected)


@pytest.mark.parametrize("options", [{"gpus": 2, "launcher": "none"}, {"gpus": -1}, {"seeds": [-1]}, {"launcher": "x"}])
def test_invalid_options_are_refused_before_anything_is_written(study, options):
    with pytest.raises(InputError, match=f"{next(iter(options))}="):
        run_experiments("tiny_pu_rho00", study=study, **options)
    assert [path.name for path in study.iterdir()] == ["zoo.toml"]


@pytest.mark.usefixtures("launched_commands")
def test_a_changed_evaluator_makes_the_result_and_the_work_dir_stale(study):
    run_experiments("tiny_pu_rho00", study=study)
    manifest = study / "zoo.toml"
    setting = 'set.val_evaluator = [{ type = "CocoAPMetric" }]\nfigure ='
    manifest.write_text(manifest.read_text().replace("figure =", setting))
    for call in (
        lambda: run_experiments("tiny_pu_rho00", study=study),
        lambda: run_experiments("tiny_pu_rho00", study=study, results=study / "other"),
        lambda: format_table("sweep", study=study),
        lambda: build_zoo(study=study),
    ):
        with pytest.raises(InputError, match="changed after"):
            call()


def test_the_fingerprint_covers_every_setting_that_can_change_a_score():
    settings = read_settings(find_config("quickstart_pu.py"))
    fingerprint, hooks = compute_fingerprint(settings), settings["default_hooks"]
    for key in ("val_dataloader", "val_evaluator", "test_evaluator", "total_batch_size", "custom_hooks", "load_from"):
        assert not matches_fingerprint(settings | {key: "other"}, fingerprint), key
    assert not matches_fingerprint(settings | {"default_hooks": hooks | {"forgetting": {}}}, fingerprint)
    assert matches_fingerprint(settings | {"log_level": "ERROR", "default_hooks": hooks | {"logger": {}}}, fingerprint)
    assert matches_fingerprint(settings, "50395c945dd45470")  # as release 0.1 stored it
