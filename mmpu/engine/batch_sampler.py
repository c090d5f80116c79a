"""An infinite sequence of batches that can start at any step."""

import itertools
from collections.abc import Iterator

import numpy as np
from mmdet.registry import DATA_SAMPLERS
from mmengine.dataset import DefaultSampler

from mmpu.errors import InputError

_POOL_STEPS = 32


@DATA_SAMPLERS.register_module()
class StepBatchSampler:
    """Batches of images of similar shape, as a function of the seed, the step and the rank alone.

    Each epoch is shuffled and cut into pools. A pool is sorted by aspect ratio, so that little is padded,
    and its batches are shuffled again. Images that do not fill an epoch's last step are skipped in it.
    `sampler` provides only the dataset, the seed and the rank.
    """

    def __init__(self, sampler: DefaultSampler, batch_size: int) -> None:
        if not len(sampler.dataset):
            raise InputError("The training set has no images.")
        self.sampler = sampler
        self.batch_size = batch_size
        self.first_step = 0

    def __len__(self) -> int:
        """Return the number of steps per epoch."""
        return max(len(self.sampler.dataset) // (self.batch_size * self.sampler.world_size), 1)

    def __iter__(self) -> Iterator[list[int]]:
        first_epoch, skipped = divmod(self.first_step, len(self))
        for epoch in itertools.count(first_epoch):
            order = np.random.default_rng([self.sampler.seed, epoch]).permutation(len(self.sampler.dataset))
            steps = np.resize(order, (len(self), self.sampler.world_size * self.batch_size))
            for start in range(skipped - skipped % _POOL_STEPS, len(self), _POOL_STEPS):
                batches = self._split_pool(steps[start : start + _POOL_STEPS].flatten(), [epoch, start])
                yield from batches[max(skipped - start, 0) :]
            skipped = 0

    def _split_pool(self, pool: np.ndarray, key: list[int]) -> list[list[int]]:
        data_infos = map(self.sampler.dataset.get_data_info, pool.tolist())
        ratios = [data_info["width"] / data_info["height"] for data_info in data_infos]
        batches = pool[np.argsort(ratios, kind="stable")].reshape(-1, self.sampler.world_size, self.batch_size)
        shuffled = np.random.default_rng([self.sampler.seed, *key, 1]).permutation(batches)
        return shuffled[:, self.sampler.rank].tolist()
