"""Inference on held-out training images during a run, with averaged weights."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from mmengine.dataset import Compose, pseudo_collate
from mmengine.dist import all_gather_object, get_rank, get_world_size
from mmengine.runner import Runner
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel
from torch.utils.data import DataLoader, Dataset

from mmpu.errors import InputError
from mmpu.models.inference_settings import override_test_cfg
from mmpu.scoring import Detections
from mmpu.utils.progress import show_progress

_BATCH_SIZE = 8
_MIN_SCORE = 0.05  # only confident detections inform the rate, and the low-scoring tail is slow to compute


class WeightAverage:
    """The mean of snapshots of a model's trainable parameters. It holds no copy until the first snapshot."""

    def __init__(self, model: nn.Module) -> None:
        self._parameters = nn.ParameterList(parameter for parameter in model.parameters() if parameter.requires_grad)
        self._average: AveragedModel | None = None

    def add_snapshot(self) -> None:
        """Add the current parameters to the mean."""
        self._average = self._average or AveragedModel(self._parameters)
        self._average.update_parameters(self._parameters)

    def state_dict(self) -> dict[str, Any]:
        """Return the entries `means` and `count` of a checkpoint."""
        if self._average is None:
            return {"means": [], "count": 0}
        return {"means": [mean.detach() for mean in self._average.parameters()], "count": int(self._average.n_averaged)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Restore the result of `state_dict`."""
        self._average = AveragedModel(self._parameters) if state["count"] else None
        if self._average is not None:
            _copy_parameters(self._average, state["means"])
            self._average.n_averaged.fill_(state["count"])

    @contextmanager
    def load_into_model(self) -> Iterator[None]:
        """Load the mean into the model. On exit, restore the original parameters and reset the mean."""
        originals = [parameter.detach().clone() for parameter in self._parameters]
        try:
            _copy_parameters(self._parameters, self.state_dict()["means"] or originals)
            yield
        finally:
            _copy_parameters(self._parameters, originals)
            self._average = None


@torch.no_grad()
def _copy_parameters(module: nn.Module, values: Sequence[Tensor]) -> None:
    for parameter, value in zip(module.parameters(), values, strict=True):
        parameter.copy_(value)


def get_holdout_pipeline(runner: Runner) -> Sequence[Any]:
    """Return the pipeline config of the validation data, or else of the test data.

    Raises:
        InputError: The config has neither.
    """
    dataset = runner.cfg.get("val_dataloader") or runner.cfg.get("test_dataloader")
    while isinstance(dataset, dict) and not dataset.get("pipeline"):
        dataset = dataset.get("dataset") or next(iter(dataset.get("datasets") or ()), None)
    if not isinstance(dataset, dict):
        raise InputError(
            "val_dataloader.dataset.pipeline is not set; expected a test pipeline there or in test_dataloader, "
            "through which the held-out training images are read."
        )
    return dataset["pipeline"]


class _TestView(Dataset):
    """The images of a training dataset, read through a test pipeline."""

    def __init__(self, dataset: Any, pipeline: Sequence[Any]) -> None:
        self.dataset = dataset
        self.pipeline = Compose(copy.deepcopy(pipeline))

    def __getitem__(self, index: int) -> dict:
        return self.pipeline(self.dataset.get_data_info(index))


@contextmanager
def _enter_inference_mode(model: Any) -> Iterator[None]:
    """Put `model` in evaluation mode with `score_thr` set to `_MIN_SCORE`, and return it to training mode on exit."""
    model.eval()
    try:
        with override_test_cfg(model, score_thr=_MIN_SCORE):
            yield
    finally:
        model.train()


@torch.no_grad()
def run_holdout_inference(
    model: Any, dataset: Any, images: np.ndarray, pipeline: Sequence[Any], num_workers: int
) -> Detections:
    """Return the detections in some images of a training dataset. The ranks share the work, and all get the result.

    Args:
        model: A detector in training mode, without its distributed wrapper.
        dataset: The dataset.
        images: The indices of the images in `dataset`.
        pipeline: The config of a test pipeline.
        num_workers: The number of loader processes.
    """
    batch_size = 1 if getattr(model, "tiling", None) else _BATCH_SIZE  # a tiled model batches the tiles of one image
    batches = [images[start : start + batch_size].tolist() for start in range(0, len(images), batch_size)]
    batches = batches[get_rank() :: get_world_size()]
    loader = DataLoader(
        _TestView(dataset, pipeline), batch_sampler=batches, num_workers=num_workers, collate_fn=pseudo_collate
    )
    chunks = [np.empty((0, 7))]
    with _enter_inference_mode(model):
        for batch, data in zip(show_progress(batches, "Estimating the missing rate"), loader, strict=True):
            predictions = [sample.pred_instances for sample in model.test_step(data)]
            columns = torch.cat([torch.column_stack([each.bboxes, each.labels, each.scores]) for each in predictions])
            image_column = np.repeat(batch, [len(each) for each in predictions])
            chunks.append(np.column_stack([image_column, columns.cpu().double().numpy()]))
    rows = np.concatenate(all_gather_object(np.concatenate(chunks)))
    rows = rows[rows[:, 6] >= _MIN_SCORE]  # the DETR family has no score threshold
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    return Detections(rows[:, 0], rows[:, 1:5], rows[:, 5], rows[:, 6])
