"""Every code block of `docs/own_data.md`, run in order with few images and steps and a tiny model."""

import itertools
import json
import re
import shlex
from pathlib import Path

from mmengine import Config

from mmpu.annotations.sources import open_data
from mmpu.cli import main

from .models.tiny_base import create_tiny_base_options

PAGE = Path(__file__).parents[1] / "docs/own_data.md"


def shrink_config(path, options):
    cfg = Config.fromfile(path)
    cfg.merge_from_dict(options | {"train_dataloader.batch_size": 2})
    Path(path).write_text(cfg.pretty_text)


def test_the_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MMPU_CACHE", str(tmp_path / "cache"))
    run_indices, namespace, tiny_options = itertools.count(), {}, create_tiny_base_options(tmp_path)
    page = PAGE.read_text().replace("num_images=200", "num_images=6").replace("--seeds 0 1", "--seeds 0")
    for language, block in re.findall(r"```(python|bash)\n(.+?)```", page, re.S):
        if language == "python":
            exec(block, namespace)
            continue
        for line in block.splitlines():
            _, command, *arguments = shlex.split(line, comments=True)
            if command == "export":  # tracing is slow, and tests/apis/test_export.py runs this command
                continue
            extra_arguments = {
                "init": ["--no-estimate", "--max-iters", "3"],
                # MMEngine shares its message hub between runs of one name.
                "train": ["--cfg-options", f"experiment_name=tutorial{next(run_indices)}"],
            }
            assert main([command, *arguments, *extra_arguments.get(command, [])]) == 0, line
            if command == "init":
                shrink_config(arguments[-1], tiny_options)
            if command == "audit":  # instead of the review page
                assert Path("audit/index.html").is_file()
                box = {"file_name": "0.png", "bbox": [1, 1, 5, 5], "category": open_data("my_data").classes[0]}
                decisions = [box | {"score": 0.9, "decision": "accept"}]
                Path("decisions.json").write_text(json.dumps({"format_version": 1, "decisions": decisions}))

    counts = [open_data(name).table.num_boxes for name in ("my_data", "reviewed", "my_coco", "merged")]
    assert [count - counts[0] for count in counts] == [0, 1, 0, 1]
    assert open_data("completed").table.num_boxes >= counts[0]
    assert len(list(Path("predictions/pictures").iterdir())) == 2
    assert namespace["detections"].boxes.shape == (len(namespace["detections"].scores), 4)
