import importlib
import multiprocessing
from pathlib import Path

import pytest


@pytest.fixture
def start_training(short_run_options, tmp_path, monkeypatch):
    """Starts `mmpu train` or `test` in another process, and gives a function that waits for its status and output.

    Each process is a fork of a server that has imported everything and started no thread.
    """
    monkeypatch.syspath_prepend(Path(__file__).parent)
    target = importlib.import_module("subprocess_helpers").run
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["mmpu.modules", "torch._dynamo"])
    processes = []

    def start(*arguments, work_dir, verb="train", options=(), environment=None, fault_injector=None):
        output = tmp_path / f"output{len(processes)}"
        command = [
            verb,
            "quickstart_pu.py",
            *arguments,
            "--work-dir",
            work_dir,
            "--cfg-options",
            *short_run_options,
            *options,
        ]
        process = context.Process(target=target, args=([*map(str, command)], output, environment or {}, fault_injector))
        processes.append(process)
        process.start()
        return lambda: process.join(600) or (process.exitcode, output.read_text())

    yield start
    for process in processes:
        process.kill()
