"""The hook that lets a run fill the token cache, where its pipelines give the same pixels every epoch."""

import copy
from typing import Any

import numpy as np
from mmdet.registry import HOOKS
from mmengine.dataset import Compose
from mmengine.hooks import Hook
from mmengine.runner import Runner
from torch import Tensor

from mmpu.datasets.transforms import RandomTile
from mmpu.models.backbones.token_extractor import TokenExtractor
from mmpu.utils.token_cache import GIGABYTE, LIMIT_VARIABLE, TokenCache

_SAMPLED_IMAGES = 3
_SAMPLES_PER_IMAGE = 12
_MAX_VIEWS = 4  # horizontal and vertical flips
_FP16_BYTES = 2
_PROGRESS_INTERVAL = 50

# ruff: noqa: NPY002  # MMDetection's transforms draw from NumPy's global generator


def _sample_views(dataset: Any, index: int) -> tuple[list[Tensor], int]:
    """Return repeated outputs of the pipeline for one image, or for one of its tiles, and the number of its tiles."""
    transforms = getattr(getattr(dataset, "pipeline", None), "transforms", [])
    for end, transform in enumerate(transforms, 1):
        if isinstance(transform, RandomTile):
            data_info = dataset.get_data_info(index)
            tile_count = len(transform.grid.compute_tiles(data_info["width"], data_info["height"]))
            tile, pipeline = Compose(transforms[:end])(data_info), Compose(transforms[end:])
            return [pipeline(copy.deepcopy(tile))["inputs"] for _ in range(_SAMPLES_PER_IMAGE)], tile_count
    return [dataset[index]["inputs"] for _ in range(_SAMPLES_PER_IMAGE)], 1


def estimate_cache_entries(dataset: Any, extractor: TokenExtractor) -> tuple[int, int] | None:
    """Estimate what `dataset` needs in the cache, by running its pipeline repeatedly on a few images.

    Returns:
        The number of entries and their size in bytes, or None if the pipeline keeps producing new pixels.
    """
    view_count, token_counts, tile_counts = 1, [], []
    random_state = np.random.get_state()
    np.random.seed(0)
    try:
        for index in np.linspace(0, len(dataset) - 1, _SAMPLED_IMAGES, dtype=int).tolist():
            images, tile_count = _sample_views(dataset, index)
            tile_counts.append(tile_count)
            view_count = max(view_count, len({image.numpy().tobytes() for image in images}))
            if view_count > _MAX_VIEWS:
                return None
            token_counts.append(np.prod(extractor.compute_grid_size(*images[0].shape[1:])))
    finally:
        np.random.set_state(random_state)
    entry_count = round(view_count * np.mean(tile_counts) * len(dataset))
    return entry_count, int(entry_count * np.mean(token_counts) * extractor.out_channels * _FP16_BYTES)


@HOOKS.register_module()
class TokenCacheHook(Hook):
    """Stores the tokens that a `FrozenViTBackbone` computes on a CPU, and logs the cache's size and progress.

    Training tokens are stored only if the pipeline yields at most four views of an image or tile, as resizing and
    flipping do. On a GPU the hook does nothing.
    """

    priority = "HIGH"  # before PUPlusHook changes the pipeline

    def __init__(self) -> None:
        self._extractor: TokenExtractor | None = None
        self._caches_training = False
        self._logged_write_count = 0
        self._has_warned = False

    def before_run(self, runner: Runner) -> None:
        """Find the model's extractor."""
        extractors = (module for module in runner.model.modules() if isinstance(module, TokenExtractor))
        self._extractor = next((module for module in extractors if module.mean.is_cpu), None)

    def before_train(self, runner: Runner) -> None:
        """Decide whether training tokens are stored, and state their size."""
        if self._extractor is None:
            return
        estimate = estimate_cache_entries(runner.train_dataloader.dataset, self._extractor)
        self._caches_training = self._extractor.writes_cache = estimate is not None
        if estimate is None:
            runner.logger.info("Token cache: the training pipeline is random, so tokens are computed at every step.")
            return
        cache = TokenCache(b"")
        runner.logger.info(
            f"Token cache: training needs about {estimate[0]:,} views and {estimate[1] / GIGABYTE:.1f} GB in "
            f"{cache.directory}, where {cache.measure_available_bytes() / GIGABYTE:.1f} GB more may be written. "
            "Steps are slower until each view is stored."
        )

    def after_train_iter(self, runner: Runner, *_args: Any, **_kwargs: Any) -> None:
        """Log the progress while the cache fills."""
        cache = self._extractor.cache if self._extractor else None
        if cache is None or not self.every_n_train_iters(runner, _PROGRESS_INTERVAL):
            return
        if cache.write_count > self._logged_write_count:
            self._logged_write_count = cache.write_count
            runner.logger.info(f"Token cache: {cache.write_count:,} views stored, {cache.hit_count:,} reused")
        if cache.is_full and not self._has_warned:
            self._has_warned = True
            runner.logger.warning(
                f"Token cache: {cache.directory} is full or not writable, so other tokens are computed at every "
                f"step. Run `mmpu cache clear`, or increase {LIMIT_VARIABLE}."
            )

    def before_val(self, runner: Runner) -> None:
        """Store the tokens of scored images."""
        if self._extractor:
            self._extractor.writes_cache = True

    before_test = before_val

    def after_val(self, runner: Runner) -> None:
        """Return to the training setting."""
        if self._extractor:
            self._extractor.writes_cache = self._caches_training
