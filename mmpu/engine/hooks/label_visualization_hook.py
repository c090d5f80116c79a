"""An image grid that compares detections with the kept and the withheld labels."""

from pathlib import Path

from mmdet.registry import HOOKS
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmpu.visualization.label_grid import can_detect, detect_training_images, draw_grid, draw_tile

_COLUMNS = 4


@HOOKS.register_module()
class LabelPictureHook(Hook):
    """After training on a `MissingLabelDataset`, draws kept, withheld and detected boxes to `labels.png`."""

    priority = "LOWEST"  # the scores are written first

    def __init__(self, num_images: int = 8, score_thr: float = 0.3) -> None:
        self.num_images = num_images
        self.score_thr = score_thr

    @master_only
    def after_train(self, runner: Runner) -> None:
        """Draw `labels.png`."""
        if can_detect(runner):
            indices = range(min(self.num_images, len(runner.train_dataloader.dataset)))
            tiles = [
                draw_tile(runner, index, *detect_training_images(runner, [index], self.score_thr)) for index in indices
            ]
            path = Path(runner.work_dir, "labels.png")
            draw_grid(tiles, _COLUMNS, f"detected, score {self.score_thr} or more").save(path)
            runner.logger.info(f"Kept, withheld and detected boxes of {len(tiles)} training images: {path}")
