"""The schedule of pu-plus: train normally, estimate the missing rate on held-out images, then train with that rate."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from mmdet.datasets import MultiImageMixDataset
from mmdet.datasets.transforms import CachedMixUp, MixUp, Mosaic, PackDetInputs
from mmdet.registry import HOOKS, MODELS
from mmengine.config import Config
from mmengine.dataset import BaseDataset
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmpu.datasets.transforms.missing_probability import AddMissingProbability, MixMissingProbability
from mmpu.datasets.wrappers.base import get_table
from mmpu.engine.hooks.holdout_inference import WeightAverage, get_holdout_pipeline, run_holdout_inference
from mmpu.engine.utils import get_model, iter_nested_datasets
from mmpu.engine.validation import check_class_count
from mmpu.errors import InputError
from mmpu.estimation.accuracy_check import MIN_ACCURACY, compute_label_accuracy
from mmpu.estimation.pu_plus_state import (
    MissingLabelState,
    create_baseline_state,
    create_initial_state,
    estimate_from_holdout,
    select_holdout_images,
)
from mmpu.models.detectors.tuned import TunedDetector
from mmpu.models.pu_plus.adapters import add_pu_plus
from mmpu.models.pu_plus.config import PUPlusConfig, parse_pu_plus_config
from mmpu.structures.meta_keys import MISSING_PROBABILITIES_KEY

_SNAPSHOT_COUNT = 16
_SNAPSHOT_INTERVAL = 0.005  # as a fraction of the schedule


def move_pu_plus_to_hook(cfg: Config | dict) -> Config | dict:
    """Return `cfg` with `model.pu_plus` replaced by `default_hooks.pu_plus` if the detector has no such argument."""
    model = cfg.get("model")
    if not isinstance(model, dict) or "pu_plus" not in model:
        return cfg
    model_class = MODELS.get(model["type"]) if isinstance(model["type"], str) else model["type"]
    if isinstance(model_class, type) and issubclass(model_class, TunedDetector):
        return cfg
    cfg = copy.deepcopy(cfg)
    if config := parse_pu_plus_config(cfg["model"].pop("pu_plus")):
        hooks = cfg.get("default_hooks") or {}
        cfg["default_hooks"] = {"pu_plus": {"type": "PUPlusHook", "probe": config.probe}, **hooks}
    return cfg


def _iter_source_datasets(dataset: Any, key: str) -> Iterator[tuple[str, BaseDataset]]:
    """Yield the config key and the object of each outermost dataset that runs a pipeline on its own annotations."""
    if isinstance(dataset, BaseDataset):
        yield key, dataset
    elif hasattr(dataset, "datasets"):
        for index, inner in enumerate(dataset.datasets):
            yield from _iter_source_datasets(inner, f"{key}.datasets.{index}")
    elif hasattr(dataset, "dataset"):
        yield from _iter_source_datasets(dataset.dataset, f"{key}.dataset")
    else:
        raise InputError(
            f"pu-plus does not support {key}.type={type(dataset).__name__!r}; expected a subclass of MMEngine's "
            "BaseDataset, or a wrapper around one."
        )


def _forward_missing_probabilities(transforms: list[Any]) -> None:
    """Make the mixing and packing steps of `transforms` pass the missing probabilities on, in place."""
    for index, transform in enumerate(transforms):
        if isinstance(transform, Mosaic | MixUp | CachedMixUp):
            transforms[index] = MixMissingProbability(transform)
        elif isinstance(transform, PackDetInputs) and MISSING_PROBABILITIES_KEY not in transform.meta_keys:
            transform.meta_keys = (*transform.meta_keys, MISSING_PROBABILITIES_KEY)


def _restart_workers(runner: Runner) -> None:
    """Discard the loader's workers, which hold a copy of the old pipeline. `StepTrainLoop` restarts its own."""
    loader = runner.train_dataloader
    loader._iterator = None
    if loader.num_workers and (infinite_iterator := getattr(runner.train_loop, "dataloader_iterator", None)):
        infinite_iterator._iterator = iter(loader)


class _Source:
    """One training dataset. Each dataset of a `ConcatDataset` has its own holdout and its own missing rates."""

    def __init__(self, key: str, dataset: BaseDataset) -> None:
        self.key, self.dataset, self.table = key, dataset, get_table(dataset)
        widths, heights = self.table.sizes.T
        self.aspect_order = np.argsort(widths / heights.clip(min=1), kind="stable")
        self.state = create_initial_state(self.table)
        if not self.state.in_use.any():
            raise InputError(f"pu-plus needs a training image with a label, and {key} has none.")

    def is_installed(self) -> bool:
        first_transform = next(iter(self.dataset.pipeline.transforms), None)
        return isinstance(first_transform, AddMissingProbability) and first_transform.state is self.state

    def install_transforms(self, has_workers: bool) -> None:
        transforms = list(self.dataset.pipeline.transforms)
        if transforms and isinstance(transforms[0], AddMissingProbability):
            # An epoch-based loop keeps its workers until the end of the epoch, which may be the end of training.
            transforms.pop(0).update_worker_copies(self.state)
        _forward_missing_probabilities(transforms)
        first_transform = AddMissingProbability(self.dataset, self.aspect_order, self.state, has_workers)
        self.dataset.pipeline.transforms = [first_transform, *transforms]

    def estimate_rates(self, runner: Runner, log_prefix: str) -> float | None:
        """Update `state` from the holdout. Return the overall missing rate, or None if the model is too inaccurate."""
        images = self.aspect_order[select_holdout_images(self.table)[self.aspect_order]]
        detections = run_holdout_inference(
            get_model(runner), self.dataset, images, get_holdout_pipeline(runner), runner.train_dataloader.num_workers
        )
        accuracy = compute_label_accuracy(self.table, detections)
        status = f"{log_prefix}: holdout accuracy is {accuracy:.2f} at iteration {runner.iter + 1}"
        if accuracy < MIN_ACCURACY:
            self.state = create_baseline_state(self.table)
            runner.logger.warning(
                f"{status}, below the minimum {MIN_ACCURACY}; using missing_rate=0. Lengthen the schedule, or increase "
                "`probe`, as in model.pu_plus=dict(probe=0.5)."
            )
            return None
        overall_rate, class_rates, self.state = estimate_from_holdout(self.table, detections)
        by_class = ", ".join(f"{name} {rate:.2f}" for name, rate in zip(self.table.classes, class_rates, strict=True))
        runner.logger.info(status)
        runner.logger.info(f"{log_prefix}: missing_rate {overall_rate:.2f}; by class: {by_class}")
        return overall_rate


@HOOKS.register_module()
class PUPlusHook(Hook):
    """Trains a detector with pu-plus, under any runner. `PURunner` adds it for a model that has `pu_plus` set.

    Args:
        probe: The fraction of the schedule after which the missing rate is estimated. It defaults to the value in
            `model.pu_plus`, or else 0.25.
        enabled: False leaves training unchanged.
    """

    priority = "BELOW_NORMAL"  # after the hooks that replace a pipeline, and before `CheckpointHook`

    def __init__(self, probe: float | None = None, enabled: bool = True) -> None:
        self.enabled = enabled
        self._config = None if probe is None else parse_pu_plus_config({"probe": probe}, "PUPlusHook")
        self._sources: list[_Source] = []
        self._stored_state: dict | None = None

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        """Keep the checkpoint's `pu_plus` entry for `before_train`."""
        self._stored_state = checkpoint.get("pu_plus") if isinstance(checkpoint, dict) else None

    def before_train(self, runner: Runner) -> None:
        """Adapt the heads and the pipelines, and restore the state of a resumed run."""
        if runner.iter and self.enabled != bool(self._stored_state):
            stored, current = ("off", "on") if self.enabled else ("on", "off")
            raise InputError(f"Cannot resume: pu_plus is {stored} in the checkpoint's run and {current} in this one.")
        if not self.enabled:
            return
        if sum(isinstance(hook, PUPlusHook) and hook.enabled for hook in runner.hooks) > 1:
            raise InputError("pu-plus is enabled twice; expected one PUPlusHook in default_hooks and custom_hooks.")
        model, dataset = get_model(runner), runner.train_dataloader.dataset
        add_pu_plus(model)
        get_holdout_pipeline(runner)  # raises now instead of at the estimate
        config = self._config or getattr(model, "pu_plus", None) or PUPlusConfig()
        self._estimate_step = max(round(config.probe * runner.max_iters), 1)
        self._average = WeightAverage(model)
        self._sources = [_Source(*entry) for entry in _iter_source_datasets(dataset, "train_dataloader.dataset")]
        for source in self._sources:
            check_class_count(model, source.dataset, "training")
            if unused_count := int((~source.state.in_use & ~select_holdout_images(source.table)).sum()):
                image_count = source.table.num_images
                runner.logger.info(f"pu-plus: {unused_count} of {image_count} images have no label and are left out")
        if runner.iter and self._stored_state:
            self._load_state(self._stored_state)
        self._stored_state = None
        for wrapper in iter_nested_datasets(dataset):
            if isinstance(wrapper, MultiImageMixDataset):
                _forward_missing_probabilities(wrapper.pipeline)
        self._update_pipelines(runner)

    def _update_pipelines(self, runner: Runner) -> None:
        if stale_sources := [source for source in self._sources if not source.is_installed()]:
            for source in stale_sources:
                source.install_transforms(runner.train_dataloader.num_workers > 0)
            _restart_workers(runner)

    def before_train_epoch(self, runner: Runner) -> None:
        """Adapt a pipeline that another hook, such as `PipelineSwitchHook`, has replaced."""
        self._update_pipelines(runner)

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        """Raise `InputError` if the pipeline dropped the missing probabilities, since training would be ordinary."""
        if self._sources and not all(MISSING_PROBABILITIES_KEY in sample for sample in data_batch["data_samples"]):
            raise InputError(
                f"The training samples lack the meta key {MISSING_PROBABILITIES_KEY!r}; expected the training pipeline "
                "to keep that key and to end with PackDetInputs."
            )

    def after_train_iter(self, runner: Runner, *_args: Any, **_kwargs: Any) -> None:
        """Average the weights over the steps before the estimate, and make the estimate when it is due."""
        if not self._sources:
            return
        interval = max(round(_SNAPSHOT_INTERVAL * runner.max_iters), 1)
        remaining_steps = self._estimate_step - runner.iter - 1
        if remaining_steps in range(0, _SNAPSHOT_COUNT * interval, interval):
            self._average.add_snapshot()
        if remaining_steps == 0:
            self._estimate_rates(runner)

    def _estimate_rates(self, runner: Runner) -> None:
        rates, box_counts = [], []
        with self._average.load_into_model():
            for source in self._sources:
                log_prefix = f"pu-plus ({source.key})" if len(self._sources) > 1 else "pu-plus"
                if (rate := source.estimate_rates(runner, log_prefix)) is not None:
                    rates.append(rate)
                    box_counts.append(max(source.table.num_boxes, 1))
        self._update_pipelines(runner)
        if rates:
            object_counts = np.divide(box_counts, np.maximum(1 - np.array(rates), 0.01))
            runner.message_hub.update_info("missing_rate", float(np.dot(rates, object_counts / object_counts.sum())))

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        """Store the state as `pu_plus`. The arrays of several datasets are concatenated."""
        if self._sources:
            in_use = np.concatenate([source.state.in_use for source in self._sources])
            rates = np.concatenate([source.state.rates for source in self._sources])
            arrays = {"in_use": torch.from_numpy(in_use), "rates": torch.from_numpy(rates)}
            checkpoint["pu_plus"] = {"findings": arrays, **self._average.state_dict()}

    def _load_state(self, stored: dict) -> None:
        in_use, rates = (stored["findings"][key].cpu().numpy() for key in ("in_use", "rates"))
        ends = np.cumsum([source.table.num_images for source in self._sources])
        if len(in_use) != ends[-1]:
            raise InputError(f"Cannot resume: the checkpoint's run had {len(in_use)} images, expected {ends[-1]}.")
        for source, *arrays in zip(self._sources, np.split(in_use, ends[:-1]), np.split(rates, len(ends)), strict=True):
            source.state = MissingLabelState(*arrays)
        self._average.load_state_dict(stored)
