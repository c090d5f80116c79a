"""An estimate of a config's training time, from a few steps timed on this machine with random weights."""

import copy
import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmdet.registry import DATASETS, MODELS
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.device import get_device
from mmengine.optim import OptimWrapper
from mmengine.registry import DefaultScope

import mmpu.modules  # noqa: F401
from mmpu.utils.token_cache import TokenCache

_SAMPLED_IMAGE_COUNT = 5
_VIEWS_PER_IMAGE = 2


@dataclass(frozen=True)
class TimeEstimate:
    """The expected cost of a run.

    Attributes:
        training_seconds: Of all steps and validations, when the token cache is full.
        extraction_seconds: Added by computing tokens, when the token cache is empty.
        cache_bytes: The size of the run's tokens on disk.
    """

    training_seconds: float
    extraction_seconds: float = 0.0
    cache_bytes: int = 0


@contextmanager
def _suppress_logging() -> Iterator[None]:
    """Hide what building the dataset logs, which `init` has printed already."""
    previous_level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(previous_level)


def measure_seconds(function: Callable[[], Any], repeat_count: int) -> float:
    """Return the shortest wall time of `repeat_count` calls, which leaves out the warm-up."""
    durations = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        function()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        durations.append(time.perf_counter() - start)
    return min(durations)


def estimate_training_time(config_path: Path, val_image_count: int, tiles_per_image: float = 1) -> TimeEstimate:
    """Time data loading, token extraction, a training step and a validation step, and scale them to the schedule.

    Args:
        config_path: A config that `mmpu init` wrote.
        val_image_count: The number of images in each validation.
        tiles_per_image: The mean number of tiles of an image, if the config has tiling.
    """
    cfg = Config.fromfile(config_path)
    cfg.model.pop("tiling", None)  # a training sample is one tile
    cfg.model.pu_plus = False  # it needs a runner, and adds little to a step
    rescale = cfg.model.data_preprocessor.batch_augments[0]
    rescale.ratio_range = (np.mean(rescale.ratio_range).item(),) * 2
    loader, max_iters = cfg.train_dataloader, cfg.train_cfg.max_iters
    with DefaultScope.overwrite_default_scope("mmdet"), _suppress_logging():
        dataset, model = DATASETS.build(loader.dataset), MODELS.build(cfg.model).to(get_device())
    indices, samples = np.linspace(0, len(dataset) - 1, _SAMPLED_IMAGE_COUNT, dtype=int).tolist(), list[dict]()
    load_seconds = measure_seconds(lambda: samples.extend(dataset[index] for index in indices), 1) / len(indices)
    sample = sorted(samples, key=lambda item: item["inputs"].numel())[len(samples) // 2]
    sample["data_samples"].set_metainfo({"scale_factor": (1.0, 1.0)})

    def build_batch() -> dict:
        return pseudo_collate([copy.deepcopy(sample) for _ in range(loader.batch_size)])

    device = next(model.parameters()).device
    repeat_count = 2 if device.type == "cpu" else 10
    view_seconds, view_bytes = 0.0, 0
    if device.type == "cpu" and (extractor := getattr(model.backbone, "extractor", None)):
        tokens = []
        view_seconds = measure_seconds(
            lambda: tokens.extend(extractor.compute_tokens([sample["inputs"]], model.get_compute_dtype(device))), 2
        )
        view_bytes = tokens[0].nbytes
        extractor.forward = lambda images, _: tokens[:1] * len(images)  # as with a full cache

    optimizer = OptimWrapper(torch.optim.AdamW(model.parameters(), lr=0.0, fused=True))
    step_seconds = measure_seconds(lambda: model.train().train_step(build_batch(), optimizer), repeat_count)
    with torch.no_grad():
        val_seconds = measure_seconds(lambda: model.eval().val_step(build_batch()), repeat_count // 2)
    batch_load_seconds, worker_count = loader.batch_size * load_seconds, loader.get("num_workers", 0)

    def add_loading(seconds: float) -> float:
        return max(seconds, batch_load_seconds / worker_count) if worker_count else seconds + batch_load_seconds

    train_count, val_count = len(dataset) * tiles_per_image, val_image_count * tiles_per_image
    val_view_count = math.ceil(max_iters / cfg.train_cfg.val_interval) * val_count
    seconds = max_iters * add_loading(step_seconds) + val_view_count / loader.batch_size * add_loading(val_seconds)
    if not view_bytes:
        return TimeEstimate(seconds)
    # Each epoch draws one of an image's two views. Views beyond the cache's capacity are computed at every use.
    epoch_count = max_iters * loader.batch_size / train_count
    sampled_fraction = (
        1 - (1 - 1 / _VIEWS_PER_IMAGE) ** epoch_count if epoch_count > 1 else epoch_count / _VIEWS_PER_IMAGE
    )
    view_count = _VIEWS_PER_IMAGE * train_count * sampled_fraction + val_count
    cached_fraction = min(TokenCache(b"").measure_available_bytes() / (view_count * view_bytes), 1)
    use_count = max_iters * loader.batch_size + val_view_count
    extraction_count = cached_fraction * view_count + (1 - cached_fraction) * use_count
    return TimeEstimate(seconds, extraction_count * view_seconds, int(cached_fraction * view_count * view_bytes))
