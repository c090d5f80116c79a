"""Appendix A of Yang et al. (2020): detection rates before and after the training step on an image."""

from pathlib import Path
from typing import Any

import torch
from mmdet.registry import HOOKS
from mmengine.dist import all_reduce
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmengine.structures import InstanceData
from torch import Tensor
from torchvision.ops import box_iou

from mmpu.engine.utils import add_curve_point
from mmpu.errors import InputError
from mmpu.visualization.label_grid import can_detect, detect_training_images, draw_grid, draw_tile

_GROUPS = ("labelled", "withheld")
_COUNTS_KEY = "forgetting_counts"


def compute_detected_mask(instances: list[dict], detections: InstanceData, iou_thr: float) -> Tensor:
    """Return, for each instance that is not ignored, whether a detection of its class has IoU >= `iou_thr`."""
    objects = [item for item in instances if not item["ignore_flag"]]
    boxes = torch.tensor([item["bbox"] for item in objects], dtype=torch.float32).view(-1, 4)
    labels = torch.tensor([item["bbox_label"] for item in objects])
    return ((box_iou(boxes, detections.bboxes) >= iou_thr) & (labels[:, None] == detections.labels)).any(1)


@HOOKS.register_module()
class ForgettingHook(Hook):
    """Detection rates, by epoch, of labelled and withheld objects just before and just after their image's step.

    The rates go to `curves` in metrics.json (Fig. 8). Each epoch's first images to lose a withheld object go to
    `forgetting/`, before on the left and after on the right (Fig. 7). Training itself is unchanged.

    Args:
        iou_thr: The minimum IoU of a detection with its object.
        score_thr: The minimum score of a detection.
        interval: The number of steps between measurements. Each costs two forward passes.
        pictures_per_epoch: The maximum number of example images per epoch.
    """

    def __init__(
        self, iou_thr: float = 0.5, score_thr: float = 0.8, interval: int = 1, pictures_per_epoch: int = 2
    ) -> None:
        self.iou_thr = iou_thr
        self.score_thr = score_thr
        self.interval = interval
        self.pictures_per_epoch = pictures_per_epoch
        self._index_by_image_id: dict[Any, int] = {}
        self._before: list[tuple[int, InstanceData]] = []
        self._saved_image_count = 0

    def before_train(self, runner: Runner) -> None:
        """Index the training images by id."""
        dataset = runner.train_dataloader.dataset
        if not can_detect(runner):
            raise InputError("ForgettingHook needs a MissingLabelDataset to train on, and a val_dataloader's pipeline.")
        self._index_by_image_id = {dataset.get_data_info(index)["img_id"]: index for index in range(len(dataset))}

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        """Run inference on the batch before the step."""
        if runner.iter % self.interval == 0:
            indices = [self._index_by_image_id[sample.img_id] for sample in data_batch["data_samples"]]
            self._before = list(zip(indices, detect_training_images(runner, indices, self.score_thr), strict=True))

    def after_train_iter(self, runner: Runner, *_args: Any, **_kwargs: Any) -> None:
        """Run inference on the batch again, and write the rates at the end of an epoch."""
        epoch, step = divmod(runner.iter, len(runner.train_dataloader))
        # For each group: its objects, those detected before, and those detected after.
        counts = runner.message_hub.get_info(_COUNTS_KEY, torch.zeros(len(_GROUPS), 3)).cpu()
        if self._before:
            step_counts = self._count_detections(runner, epoch + 1)
            all_reduce(step_counts)
            counts, self._before = counts + step_counts, []
        if step + 1 == len(runner.train_dataloader) or self.is_last_train_iter(runner):
            for group, (objects, *detected) in zip(_GROUPS, counts.tolist(), strict=True):
                for moment, count in zip(("before", "after"), detected, strict=True):
                    if objects:
                        add_curve_point(runner, f"{group}, {moment}", epoch + 1, 100 * count / objects)
            counts, self._saved_image_count = torch.zeros_like(counts), 0
        runner.message_hub.update_info(_COUNTS_KEY, counts)

    def _count_detections(self, runner: Runner, epoch: int) -> Tensor:
        dataset = runner.train_dataloader.dataset
        counts = torch.zeros(len(_GROUPS), 3)
        detections_after = detect_training_images(runner, [index for index, _ in self._before], self.score_thr)
        for (index, before), after in zip(self._before, detections_after, strict=True):
            groups = (dataset.get_data_info(index)["instances"], dataset.withheld_instances(index))
            masks = [
                [compute_detected_mask(objects, detections, self.iou_thr) for detections in (before, after)]
                for objects in groups
            ]
            counts += torch.tensor([[len(first), first.sum(), second.sum()] for first, second in masks])
            mask_before, mask_after = masks[1]
            is_forgotten = (mask_before & ~mask_after).any()
            if is_forgotten and self._saved_image_count < self.pictures_per_epoch and runner.rank == 0:
                self._saved_image_count += 1
                path = Path(runner.work_dir, "forgetting", f"epoch{epoch}_image{index}.png")
                path.parent.mkdir(exist_ok=True)
                tiles = [draw_tile(runner, index, detections) for detections in (before, after)]
                draw_grid(tiles, 2, "detected, before and after").save(path)
        return counts
