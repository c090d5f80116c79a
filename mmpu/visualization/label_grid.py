"""A grid of training images with their kept labels, withheld labels and detections."""

from collections.abc import Iterable, Sequence

import torch
from mmengine.dataset import pseudo_collate
from mmengine.runner import Runner
from mmengine.structures import InstanceData
from PIL import Image, ImageDraw, ImageFont, ImageOps
from torchvision.transforms.functional import pil_to_tensor, to_pil_image
from torchvision.utils import draw_bounding_boxes, make_grid

from mmpu.datasets import MissingLabelDataset
from mmpu.visualization.boxes import FONT_PATH, convert_to_pil

_CELL_SIDE = 320
_CELL_PADDING = 6
_LEGEND_HEIGHT = 30
_BACKGROUND_LEVEL = 32
_LABELLED_COLOR, _WITHHELD_COLOR, _DETECTED_COLOR = "#35a7ff", "#ff9f1c", "#ffffff"


def can_detect(runner: Runner) -> bool:
    """Return whether the run withholds labels, and has a validation pipeline to load images with."""
    withholds_labels = isinstance(runner.train_dataloader.dataset, MissingLabelDataset)
    return withholds_labels and runner.val_loop is not None and hasattr(runner.val_dataloader.dataset, "pipeline")


@torch.no_grad()
def detect_training_images(runner: Runner, indices: Iterable[int], score_thr: float) -> list[InstanceData]:
    """Return the detections of at least `score_thr` in the training images `indices`, without augmentation."""
    dataset, pipeline = runner.train_dataloader.dataset, runner.val_dataloader.dataset.pipeline
    batch = pseudo_collate([pipeline(dataset.get_data_info(index)) for index in indices])
    model = getattr(runner.model, "module", runner.model)
    results = [sample.pred_instances.cpu() for sample in model.eval().test_step(batch)]
    model.train()
    return [detections[detections.scores >= score_thr] for detections in results]


def draw_tile(runner: Runner, index: int, detections: InstanceData) -> Image.Image:
    """Return a thumbnail of training image `index` with its kept labels, its withheld labels and `detections`."""
    dataset, load_image = runner.train_dataloader.dataset, runner.val_dataloader.dataset.pipeline.transforms[0]
    data_info = load_image(dataset.get_data_info(index))
    image = convert_to_pil(data_info["img"])
    thumbnail = ImageOps.contain(image, (_CELL_SIDE, _CELL_SIDE))
    canvas = pil_to_tensor(thumbnail)
    for boxes, color, width in (
        (_get_object_boxes(data_info["instances"]), _LABELLED_COLOR, 4),
        (_get_object_boxes(dataset.withheld_instances(index)), _WITHHELD_COLOR, 4),
        (detections.bboxes, _DETECTED_COLOR, 1),
    ):
        if len(boxes):  # lines grow outwards, so that a detection does not hide a label
            outlines = boxes * (thumbnail.width / image.width) + width * torch.tensor([-1, -1, 1, 1])
            canvas = draw_bounding_boxes(canvas, outlines, colors=color, width=width)
    return to_pil_image(canvas)


def draw_grid(thumbnails: Sequence[Image.Image], column_count: int, detection_caption: str) -> Image.Image:
    """Arrange the results of `draw_tile` under a legend, whose entry for the detections is `detection_caption`."""
    background = (_BACKGROUND_LEVEL,) * 3
    cells = [pil_to_tensor(ImageOps.pad(image, (_CELL_SIDE, _CELL_SIDE), color=background)) for image in thumbnails]
    grid = to_pil_image(make_grid(cells, column_count, _CELL_PADDING, pad_value=_BACKGROUND_LEVEL))
    missing_width = max(column_count * _CELL_SIDE - grid.width, 0)  # the legend needs the full width
    grid = ImageOps.expand(grid, (0, _LEGEND_HEIGHT, missing_width, 0), background)
    draw, font, left = ImageDraw.Draw(grid), ImageFont.truetype(FONT_PATH, 16), 10.0
    legend = {_LABELLED_COLOR: "kept label", _WITHHELD_COLOR: "withheld label", _DETECTED_COLOR: detection_caption}
    for color, text in legend.items():
        draw.rectangle((left, 9, left + 18, 27), outline=color, width=2)
        draw.text((left + 26, 18), text, color, font, anchor="lm")
        left += draw.textlength(text, font) + 56
    return grid


def _get_object_boxes(instances: Sequence[dict]) -> torch.Tensor:
    return torch.tensor([instance["bbox"] for instance in instances if not instance["ignore_flag"]])
