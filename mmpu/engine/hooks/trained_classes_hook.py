"""Passing the model's class names to the metrics, for scored data that has other classes."""

from mmdet.registry import HOOKS
from mmengine.evaluator import Evaluator
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmpu.datasets.data_info import get_checkpoint_metainfo
from mmpu.engine.validation import get_class_names


@HOOKS.register_module()
class TrainedClassesHook(Hook):
    """Passes the training data's classes, or the checkpoint's, to each metric that has `use_trained_classes`."""

    _classes: tuple[str, ...] = ()

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        """Read the class names from the checkpoint."""
        self._classes = tuple(get_checkpoint_metainfo(checkpoint).get("classes", ()))

    def before_train(self, runner: Runner) -> None:
        """Pass the training classes to the validation metrics."""
        self._classes = get_class_names(runner.train_dataloader.dataset)
        if runner.val_loop is not None:
            self._update_metrics(runner.val_loop.evaluator)

    def before_test(self, runner: Runner) -> None:
        """Pass the checkpoint's classes to the test metrics."""
        self._update_metrics(runner.test_loop.evaluator)

    def _update_metrics(self, evaluator: Evaluator) -> None:
        for metric in evaluator.metrics:
            if self._classes and hasattr(metric, "use_trained_classes"):
                metric.use_trained_classes(self._classes)
