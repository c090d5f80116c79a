"""Transforms that give each training sample of pu-plus the probability that an object of each class has no label."""

from typing import Any

import numpy as np
import torch

from mmpu.annotations.coverage import ASSUMED
from mmpu.datasets.data_info import DataInfo
from mmpu.estimation.pu_plus_state import MissingLabelState, compute_missing_probabilities
from mmpu.structures.meta_keys import MISSING_PROBABILITIES_KEY

_SUBSTITUTE_RADIUS = 64  # images on each side, in order of aspect ratio


class AddMissingProbability:
    """The first transform of a pipeline. It also replaces an image that is not in use by one of similar aspect ratio.

    Args:
        dataset: The dataset that runs the pipeline.
        aspect_order: Its image indices, sorted by aspect ratio.
        state: The images in use and the missing rates.
        has_workers: Whether loader workers run copies of this transform. Its arrays are then in shared memory.
    """

    def __init__(self, dataset: Any, aspect_order: np.ndarray, state: MissingLabelState, has_workers: bool) -> None:
        self.dataset = dataset
        self.state = state
        self._in_use, self._rates = torch.tensor(state.in_use), torch.tensor(state.rates)
        if has_workers:
            self._in_use.share_memory_()
            self._rates.share_memory_()
        in_use = state.in_use[aspect_order]
        self._substitutes = aspect_order[in_use]
        self._substitute_ranks = np.empty(len(aspect_order), np.int64)
        self._substitute_ranks[aspect_order] = np.cumsum(in_use) - in_use

    def update_worker_copies(self, state: MissingLabelState) -> None:
        """Apply `state` in the workers that are already running. Their substitute images stay the same."""
        self._in_use.copy_(torch.tensor(state.in_use))
        self._rates.copy_(torch.tensor(state.rates))

    def __call__(self, data_info: DataInfo) -> DataInfo:
        """Return `data_info` or its substitute, with the missing probabilities."""
        if not self._in_use[data_info["sample_idx"]]:
            rank = self._substitute_ranks[data_info["sample_idx"]]
            substitutes = self._substitutes[max(rank - _SUBSTITUTE_RADIUS, 0) : rank + _SUBSTITUTE_RADIUS]
            data_info = self.dataset.get_data_info(int(np.random.choice(substitutes)))  # noqa: NPY002  # seeded
        probabilities = compute_missing_probabilities(data_info.get("coverage", ASSUMED), self._rates.numpy())
        data_info[MISSING_PROBABILITIES_KEY] = probabilities
        return data_info


class MixMissingProbability:
    """Runs a Mosaic or MixUp `transform`, and averages the missing probabilities of the images that it combined.

    An object in the result may come from any of them. Their maximum would mark nearly every class as unlabelled in a
    mosaic of merged data sets, and leave no background to train on.
    """

    def __init__(self, transform: Any) -> None:
        self.transform = transform
        # Images that were cached before pu-plus was installed have no missing probabilities, and may be held out.
        getattr(transform, "results_cache", []).clear()

    def get_indexes(self, dataset: Any) -> Any:
        """Return the indices of the images to mix in. `MultiImageMixDataset` calls it."""
        return self.transform.get_indexes(dataset)

    def __call__(self, results: dict) -> dict | None:
        """Return the result of the transform."""
        image, others = results["img"], list(results.get("mix_results", ()))
        select_indices = self.transform.get_indexes

        def capture_selection(cache: list[dict]) -> Any:
            indices = select_indices(cache)
            others[:] = [cache[index] for index in np.atleast_1d(indices)]
            return indices

        # CachedMosaic and CachedMixUp select the other images themselves, and do not report which.
        self.transform.get_indexes = capture_selection
        try:
            output = self.transform(results)
        finally:
            del self.transform.get_indexes
        if output is not None and output["img"] is not image:
            sources = (results, *others)
            output[MISSING_PROBABILITIES_KEY] = np.mean([source[MISSING_PROBABILITIES_KEY] for source in sources], 0)
        return output
