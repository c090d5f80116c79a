import json
import subprocess
from pathlib import Path

import pytest

MANIFEST = """
title = "Study"
verdict = 'The loss is {{ score("tiny_pu_rho00", "AP50") - score("tiny_pu_rho50", "AP50") }}.'

[[table]]
name = "sweep"
config = "tiny_{method}_rho{rho}"
base = "quickstart"
axes = { method = ["pu"], rho = ["00", "30", "50"] }
metrics = ["AP50"]
figure = [{ name = "sweep", title = "Sweep", x = "rho", y = "AP50" }]

[[table]]
name = "rescored"
config = "tiny_{method}_rescored"
base = "quickstart"
checkpoint_from = "tiny_{method}_rho50"
axes = { method = ["pu"] }
metrics = ["AP50"]
"""


@pytest.fixture
def study(tmp_path):
    """A user's study directory."""
    directory = tmp_path / "my study"
    directory.mkdir()
    (directory / "zoo.toml").write_text(MANIFEST)
    return directory


@pytest.fixture
def make_runs():
    def make(*scores, **overrides):
        common = {"config": "c.py", "scored_fingerprint": "data", "ranks": 1, "device": "EPYC", "precision": "bf16"}
        common |= {"train_seconds": 90, "train_cpu_seconds": 180, "curves": {}}
        return [{**common, "seed": seed, "metrics": {"AP50": score}, **overrides} for seed, score in enumerate(scores)]

    return make


@pytest.fixture
def launched_commands(monkeypatch, make_runs):
    """Replace the training subprocess with a stub that writes its outputs, and return the list of its commands."""
    commands = []

    def run_stub(command, **_options):
        commands.append(command)
        work_dir = Path(command[command.index("--work-dir") + 1])
        run = make_runs(0, config=f"{work_dir.parent.name}.py", seed=int(work_dir.name.removeprefix("seed")))[0]
        (work_dir / "iter_1.pth").touch()
        (work_dir / "metrics.json").write_text(json.dumps({"AP50": 10.0 * len(commands), "run": run, "curves": {}}))
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr("mmpu.zoo.runner.subprocess", type("Stub", (), {"run": staticmethod(run_stub)}))
    return commands
