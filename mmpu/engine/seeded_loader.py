"""Batches whose augmentation depends on the seed, the rank and the step alone, whichever process loads them."""

import random
from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

from mmpu.engine.batch_sampler import StepBatchSampler

_WORKER_OPTIONS = ("num_workers", "pin_memory", "timeout", "worker_init_fn", "multiprocessing_context")

# ruff: noqa: NPY002  # MMDetection's transforms draw from numpy's global generator


class _RandomState:
    """The state of a process's random generators."""

    def __init__(self) -> None:
        self._states = random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()

    def restore(self) -> None:
        random.setstate(self._states[0])
        np.random.set_state(self._states[1])
        torch.set_rng_state(torch.from_numpy(self._states[2]))


class _BatchDataset:
    """A dataset of collated batches. A key is a step and the indices of its images."""

    def __init__(self, loader: DataLoader, seed: int, rank: int) -> None:
        self._dataset, self._collate = loader.dataset, loader.collate_fn
        self._key = seed, rank
        self._is_in_worker = loader.num_workers > 0

    def __getitem__(self, key: tuple[int, list[int]]) -> tuple[Any, int, _RandomState | None]:
        step, indices = key
        seed = int(np.random.SeedSequence([*self._key, step]).generate_state(1)[0])
        random.seed(seed)
        np.random.seed(seed)
        torch.default_generator.manual_seed(seed)
        batch = self._collate([self._dataset[index] for index in indices])
        return batch, seed, _RandomState() if self._is_in_worker else None


def _skip_collation(item: Any) -> Any:
    return item


def iter_seeded_batches(loader: DataLoader, sampler: StepBatchSampler, seed: int, rank: int) -> Generator[Any]:
    """Yield the batches from `sampler.first_step`, each with the random state in which its loading ended."""
    batch_loader: DataLoader = DataLoader(
        _BatchDataset(loader, seed, rank),  # type: ignore[arg-type]
        batch_size=None,
        sampler=enumerate(sampler, sampler.first_step),
        collate_fn=_skip_collation,
        prefetch_factor=loader.prefetch_factor,
        **{name: getattr(loader, name) for name in _WORKER_OPTIONS},
    )
    for batch, step_seed, random_state in batch_loader:
        if random_state:
            random_state.restore()
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed(step_seed)
        yield batch
