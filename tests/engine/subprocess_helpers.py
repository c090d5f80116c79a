"""What the tests' child processes run. They import this file by its own name."""

import os
import signal
import sys
from pathlib import Path
from unittest.mock import patch

import torch
from mmdet.registry import HOOKS
from mmengine.fileio import LocalBackend
from mmengine.hooks import Hook, RuntimeInfoHook
from mmengine.structures import InstanceData

from mmpu.cli import main
from mmpu.compat.runner import PatchedRunner
from mmpu.engine.hooks import pu_plus_hook
from mmpu.engine.utils import get_curves


def run(arguments, output, environment, fault_injector):
    with open(output, "w") as file:  # noqa: PTH123
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    os.environ.update(environment)
    os.chdir(Path(output).parent)
    torch.set_num_threads(1)
    if fault_injector:
        globals()[fault_injector]()
    sys.exit(main(arguments))


def kill_process():
    os.kill(os.getpid(), signal.SIGKILL)


def kill_in_third_step():
    RuntimeInfoHook.after_train_iter = lambda _, runner, **__: runner.iter == 2 and kill_process()


def kill_during_checkpoint_write():
    LocalBackend.put = lambda _, content, path: (Path(path).write_bytes(content[: len(content) // 2]), kill_process())


def kill_with_empty_pointer():
    save = PatchedRunner.save_checkpoint

    def save_and_die(runner, *args, **kwargs):
        save(runner, *args, **kwargs)
        Path(runner.work_dir, "last_checkpoint").write_text("")
        kill_process()

    PatchedRunner.save_checkpoint = save_and_die


def kill_in_last_validation():
    RuntimeInfoHook.before_val = lambda *_: kill_process()


def inject_nan_on_second_rank():
    def inject_nan(_, runner, outputs, **__):
        if runner.rank == 1 and runner.iter == 3:
            outputs["loss"] = torch.tensor(torch.nan)

    RuntimeInfoHook.after_train_iter = inject_nan


def use_oracle_detections():
    """Six steps train nothing, so replace the detections of each rank by the ground truth of its images."""
    original = pu_plus_hook.run_holdout_inference

    def detect_all(model, dataset, *args):
        ground_truth = dataset.dataset.table

        def test_step(data):
            for sample in data["data_samples"]:
                rows = ground_truth.box_slice(ground_truth.image_ids.tolist().index(sample.img_id))
                boxes, labels = torch.tensor(ground_truth.boxes[rows]), torch.tensor(ground_truth.labels[rows])
                sample.pred_instances = InstanceData(bboxes=boxes, labels=labels, scores=torch.full([len(boxes)], 0.9))
            return data["data_samples"]

        with patch.object(model, "test_step", test_step):
            return original(model, dataset, *args)

    pu_plus_hook.run_holdout_inference = detect_all


@HOOKS.register_module(force=True)
class RankReportHook(Hook):
    """Saves what a rank saw and learnt."""

    priority = "LOWEST"

    def before_train(self, runner):
        self.boxes = []

    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
        self.boxes.append(sum(len(sample.gt_instances) for sample in data_batch["data_samples"]))

    def after_train(self, runner):
        report = {"boxes": self.boxes, "state": runner.model.module.state_dict(), "curves": get_curves(runner)}
        report["missing_rate"] = runner.message_hub.get_info("missing_rate")
        torch.save(report, f"{runner.work_dir}/rank{runner.rank}.pt")
