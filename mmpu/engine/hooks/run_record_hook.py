"""The result files of a run: `metrics.json`, `test_metrics.json` and `labels.json`."""

import math
import shutil
import time
from numbers import Real
from pathlib import Path
from typing import Any

import torch
from mmdet.registry import HOOKS
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.optim import AmpOptimWrapper
from mmengine.runner import Runner

from mmpu.compat.mmengine_checkpoints import load_from_file
from mmpu.engine.hooks.run_split_hook import TRAINED_IMAGE_COUNT_KEY
from mmpu.engine.utils import get_curves, get_model, get_split_name
from mmpu.engine.work_dir import LABELS_FILE, METRICS_FILE, TEST_METRICS_FILE, contains_training_run
from mmpu.utils.checkpoint_paths import find_best_checkpoint, find_latest_checkpoint
from mmpu.utils.environment import get_processor_name, get_source_commit
from mmpu.utils.file_io import write_atomically, write_json
from mmpu.utils.format_version import FORMAT_VERSION
from mmpu.version import __version__

# Their sums are stored in the message hub, so that they survive resuming.
_CLOCKS = {"train_seconds": time.perf_counter, "train_cpu_seconds": time.process_time}
_PRECISION_NAMES = {torch.float32: "fp32", torch.bfloat16: "bf16", torch.float16: "fp16"}
_CHECKPOINT_SCORES_KEY = "validation_scores"


def describe_machine(runner: Runner) -> dict[str, Any]:
    """Return the hardware, precision and versions of a run."""
    model = get_model(runner)
    device = next(model.parameters()).device
    dtype = model.get_compute_dtype(device) if hasattr(model, "get_compute_dtype") else torch.float32
    if isinstance(runner.optim_wrapper, AmpOptimWrapper):
        dtype = runner.optim_wrapper.cast_dtype or torch.float16
    return {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else get_processor_name(),
        "device_type": device.type,
        "ranks": runner.world_size,
        "threads": torch.get_num_threads(),
        "tuned": getattr(model, "tuned", False),
        "precision": _PRECISION_NAMES[dtype],
        "torch": str(torch.__version__),
        "mmpu": __version__,
    }


@HOOKS.register_module()
class RunRecordHook(Hook):
    """Writes each result file to the work dir, and to the run's log directory, where no later run replaces it."""

    priority = "LOW"  # before `CheckpointHook`, so that a best checkpoint holds its scores

    def __init__(self) -> None:
        self._commit = get_source_commit()
        self._scores: dict[str, float] = {}
        self._scored_step: int | None = None
        self._first_step = 0
        self._clock_values = _read_clocks()

    def _write_file(self, runner: Runner, name: str, content: dict[str, Any], indent: int | None = 2) -> None:
        log_copy = Path(runner.log_dir, name)
        write_json(log_copy, content, indent)
        with write_atomically(Path(runner.work_dir, name)) as temporary_path:
            shutil.copyfile(log_copy, temporary_path)

    def _build_metrics(self, runner: Runner, scores: dict[str, Any], dataset: Any, **details: Any) -> dict[str, Any]:
        run = {
            "config": Path(runner.cfg.filename).name if runner.cfg.filename else None,
            "seed": runner.seed,
            **details,
            "scored_split": get_split_name(dataset),
            "scored_fingerprint": getattr(dataset, "fingerprint", None),
            "trained_image_count": runner.message_hub.get_info(TRAINED_IMAGE_COUNT_KEY),
            **describe_machine(runner),
            "commit": self._commit,
        }
        return {"format_version": FORMAT_VERSION, **scores, "run": run, "curves": get_curves(runner)}

    def before_train(self, runner: Runner) -> None:
        """Write `labels.json` if the training data has a manifest."""
        dataset = runner.train_dataloader.dataset
        while not hasattr(dataset, "manifest") and hasattr(dataset, "dataset"):
            dataset = dataset.dataset
        if hasattr(dataset, "manifest") and runner.rank == 0:
            self._write_file(runner, LABELS_FILE, dataset.manifest(), indent=None)
        self._first_step = runner.iter
        self._clock_values = _read_clocks()

    def after_train_iter(self, runner: Runner, *_args: Any, **_kwargs: Any) -> None:
        """Add the step's duration to the training time."""
        previous, self._clock_values = self._clock_values, _read_clocks()
        for name, value in self._clock_values.items():
            runner.message_hub.update_info(name, runner.message_hub.get_info(name, 0) + value - previous[name])

    def after_val_epoch(self, runner: Runner, metrics: dict[str, float] | None = None) -> None:
        """Store the scores, and exclude the validation from the training time."""
        self._scores, self._scored_step = _to_finite_floats(metrics), runner.iter
        self._clock_values = _read_clocks()

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        """Add the validation scores to a checkpoint of the step that was just validated."""
        if checkpoint["meta"].get("iter") == self._scored_step:
            checkpoint["meta"][_CHECKPOINT_SCORES_KEY] = self._scores

    def _select_checkpoint(self, runner: Runner) -> tuple[dict[str, Any], str | None, int | None]:
        """Return the scores, file name and step of the checkpoint that the work dir resolves to."""
        work_dir = Path(runner.work_dir)
        if best := find_best_checkpoint(work_dir):
            meta = load_from_file(str(best), "cpu")["meta"]
            if _CHECKPOINT_SCORES_KEY in meta:
                return meta[_CHECKPOINT_SCORES_KEY] | {"last_scores": self._scores}, best.name, meta["iter"]
        latest = find_latest_checkpoint(work_dir)
        is_final = latest is not None and latest.stem in (f"iter_{runner.iter}", f"epoch_{runner.epoch}")
        return self._scores, latest.name if latest and is_final else None, runner.iter

    def after_train(self, runner: Runner) -> None:
        """Write `metrics.json`, with the scores of the best checkpoint if there is one, and else of the last step."""
        # MMEngine's loops do not validate a run that is resumed from its last step.
        if runner.val_loop is not None and self._scored_step is None and runner.iter == self._first_step:
            runner.val_loop.run()
        self._write_training_metrics(runner)

    @master_only
    def _write_training_metrics(self, runner: Runner) -> None:
        scores, checkpoint, checkpoint_step = self._select_checkpoint(runner)
        loader = runner.train_dataloader
        accumulated_steps = getattr(runner.optim_wrapper, "_accumulative_counts", 1)
        metrics = self._build_metrics(
            runner,
            scores | _to_finite_floats({"missing_rate": runner.message_hub.get_info("missing_rate")}),  # of pu-plus
            runner.val_loop and runner.val_dataloader.dataset,
            kind="train",
            checkpoint=checkpoint,
            checkpoint_step=checkpoint_step,
            steps=runner.iter,
            batch_size=getattr(loader.batch_sampler, "batch_size", 1) * runner.world_size * accumulated_steps,
            **{name: round(runner.message_hub.get_info(name, 0), 1) for name in _CLOCKS},
            label_fingerprint=getattr(loader.dataset, "fingerprint", None),
        )
        self._write_file(runner, METRICS_FILE, metrics)

    @master_only
    def after_test_epoch(self, runner: Runner, metrics: dict[str, float] | None = None) -> None:
        """Write `test_metrics.json`, and the same as `metrics.json` unless that name belongs to a training run."""
        checkpoint = Path(runner.cfg.get("load_from") or "").name
        dataset = runner.test_dataloader.dataset
        content = self._build_metrics(runner, _to_finite_floats(metrics), dataset, kind="test", checkpoint=checkpoint)
        self._write_file(runner, TEST_METRICS_FILE, content)
        if not contains_training_run(Path(runner.work_dir)):
            self._write_file(runner, METRICS_FILE, content)


def _read_clocks() -> dict[str, float]:
    return {name: clock() for name, clock in _CLOCKS.items()}


def _to_finite_floats(metrics: dict[str, Any] | None) -> dict[str, float]:
    """Return the finite numbers in `metrics`, with MMDetection's AP50 also under the key `AP50`, in percent."""
    scores = {
        key: float(value) for key, value in (metrics or {}).items() if isinstance(value, Real) and math.isfinite(value)
    }
    for mmdet_key in ("coco/bbox_mAP_50", "pascal_voc/AP50"):
        if mmdet_key in scores:
            scores.setdefault("AP50", 100 * scores[mmdet_key])
    return scores
