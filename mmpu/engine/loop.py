"""A training loop counted in steps, so that runs on more or fewer images compare at equal work."""

from collections.abc import Generator
from contextlib import closing
from typing import Any

from mmdet.registry import LOOPS
from mmengine.runner import IterBasedTrainLoop
from torch import nn

from mmpu.engine.batch_sampler import StepBatchSampler
from mmpu.engine.seeded_loader import iter_seeded_batches
from mmpu.engine.utils import iter_nested_datasets
from mmpu.errors import InputError


def _list_transforms(dataset: Any) -> list[Any]:
    pipelines = (getattr(inner, "pipeline", None) for inner in iter_nested_datasets(dataset))
    return [transform for pipeline in pipelines for transform in getattr(pipeline, "transforms", ())]


@LOOPS.register_module()
class StepTrainLoop(IterBasedTrainLoop):
    """`IterBasedTrainLoop` that resumes without reloading the batches it skips. It needs `StepBatchSampler`.

    Each step is seeded by its index, so a resumed run equals an uninterrupted one, with any number of workers.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # The base class has started workers, which this loop does not use.
        self.dataloader_iterator = self.dataloader._iterator = None

    def run(self) -> nn.Module:
        """Train up to `max_iters`, then validate."""
        runner, sampler = self.runner, self.dataloader.batch_sampler
        if not isinstance(sampler, StepBatchSampler):
            raise InputError("StepTrainLoop needs `batch_sampler=dict(type='StepBatchSampler')`.")
        runner.call_hook("before_train")
        runner.call_hook("before_train_epoch")
        runner.model.train()
        with closing(self._iter_batches(sampler)) as batches:
            while self._iter < self._max_iters and not self.stop_training:
                self.run_iter(next(batches))
                self._decide_current_val_interval()
                if self.val_begin <= self._iter < self._max_iters and self._iter % self.val_interval == 0:
                    self._validate()
        # Outside the loop, so that a run killed during its last validation is scored on resuming.
        self._validate()
        runner.call_hook("after_train_epoch")
        runner.call_hook("after_train")
        return runner.model

    def _iter_batches(self, sampler: StepBatchSampler) -> Generator[Any]:
        """Yield batches, restarting the workers when a hook changes a transform, since they hold a dataset copy."""
        while True:
            sampler.first_step, transforms = self._iter, _list_transforms(self.dataloader.dataset)
            with closing(iter_seeded_batches(self.dataloader, sampler, self.runner.seed, self.runner.rank)) as batches:
                while transforms == _list_transforms(self.dataloader.dataset):
                    yield next(batches)

    def _validate(self) -> None:
        if self.runner.val_loop is not None:
            self.runner.val_loop.run()
            self.runner.model.train()
