import runpy
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from mmpu.cli import doctor, main
from mmpu.cli.common.tables import print_table

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("arguments", [["--help"], ["train", "-h"], ["zoo", "list"], ["zoo", "table", "voc-lite"]])
def test_commands_that_need_no_model_do_not_import_torch(arguments):
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "mmpu", *arguments], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "mmpu.cli" in imported
    assert not imported & {"torch", "mmengine"}


def test_a_missing_data_root_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MMPU_DATA", str(tmp_path / "nowhere"))
    assert main(["train", "faster-rcnn_lite_pu_voc-rho50.py", "--work-dir", str(tmp_path)]) == 2
    message = capsys.readouterr().err
    assert "nowhere" in message
    assert "MMPU_DATA" in message


def test_doctor_reports_the_environment(capsys):
    assert main(["doctor"]) == 0
    assert {"torch", "mmdet", "device", "precision", "ops"} <= set(capsys.readouterr().out.split())


def test_doctor_names_the_repair_for_two_mmcvs_and_a_wrong_version(monkeypatch, capsys):
    versions = {"mmcv": "2.1.0", "mmcv-lite": "2.1.0", "setuptools": "82.0", "mmpu": "0.1.0"}
    monkeypatch.setattr(doctor, "_get_version", versions.get)
    monkeypatch.setattr(metadata, "requires", lambda _: ["setuptools<82", "ruff; extra == 'dev'"])
    assert main(["doctor"]) == 1
    report = capsys.readouterr().out
    assert "pip uninstall -y mmcv mmcv-lite" in report
    assert "pip install 'setuptools<82'" in report
    assert "ruff" not in report


def test_doctor_names_the_repair_for_a_failing_import(monkeypatch, capsys):
    def fail(_):
        raise ImportError("libGL.so.1: cannot open shared object file")

    monkeypatch.setattr(doctor, "import_module", fail)
    assert main(["doctor"]) == 1
    assert "apt-get install libgl1" in capsys.readouterr().out


def test_doctor_reports_a_device_that_cannot_run_a_kernel(monkeypatch, capsys):
    def fail(*_args, **_kwargs):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr("torchvision.ops.nms", fail)
    assert main(["doctor"]) == 1
    assert "no kernel image" in capsys.readouterr().out


@pytest.mark.parametrize("script", sorted((ROOT / "tools").glob("*.py")), ids=lambda path: path.stem)
def test_a_spawned_worker_that_imports_a_tool_runs_no_command(script, monkeypatch):
    calls = []
    monkeypatch.setattr("mmpu.cli.main", calls.append)
    runpy.run_path(str(script), run_name="__mp_main__")
    assert not calls
    with pytest.raises(SystemExit):
        runpy.run_path(str(script), run_name="__main__")
    assert len(calls) == 1


def test_table_cells_are_printed_as_text(capsys):
    print_table([["[red]:cat:\x1b", "1"]], header=["class", "boxes"])
    assert capsys.readouterr().out.split() == ["class", "boxes", "[red]:cat:\\x1b", "1"]
