"""Drawing detections on an image."""

import colorsys
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
import torch
from PIL import Image
from torchvision.transforms.functional import pil_to_tensor, to_pil_image
from torchvision.utils import draw_bounding_boxes

from mmpu.structures.boxes import compute_areas
from mmpu.structures.detections import Detections

FONT_PATH = str(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"))

_HUE_STEP = 0.618034  # the golden ratio separates any number of hues
_MAX_ENLARGED_SIDE = 512  # a smaller image is enlarged by an integer factor, so that captions do not hide its objects


def convert_to_pil(pixels: np.ndarray) -> Image.Image:
    """Return BGR or grayscale `pixels`, with values from 0 to 255, as an RGB image."""
    return Image.fromarray((pixels[..., ::-1] if pixels.ndim == 3 else pixels).astype(np.uint8)).convert("RGB")


def draw_detections(
    pixels: np.ndarray, detections: Detections, classes: Sequence[str], score_thr: float
) -> Image.Image:
    """Draw boxes with their class and score. Higher scores are drawn on top.

    Args:
        pixels: A BGR or grayscale image.
        detections: The detections of that image.
        classes: The class names that `detections.labels` index.
        score_thr: The minimum score to draw.
    """
    image = convert_to_pil(pixels)
    zoom = max(1, _MAX_ENLARGED_SIDE // max(image.size))
    image = image.resize((image.width * zoom, image.height * zoom))
    detections = detections[np.argsort(detections.scores)[np.sort(detections.scores) >= score_thr]]
    if not len(detections):
        return image
    boxes, labels = detections.boxes * zoom, detections.labels.tolist()
    # Lines and captions grow with the image, but not beyond what small boxes leave room for.
    width = max(1, round(min(max(image.size) / 400, np.median(compute_areas(boxes)) ** 0.5 / 24)))
    font_size = 6 + 4 * width
    colors: list = [_get_color(label) for label in labels]
    captions = [
        f"{' '.join(classes[label].split())} {score:.2f}"
        for label, score in zip(labels, detections.scores, strict=True)
    ]
    canvas = draw_bounding_boxes(pil_to_tensor(image), torch.from_numpy(boxes), colors=colors, width=width)
    # torchvision writes a caption inside its box, so each caption gets an empty box above the detection.
    caption_boxes = torch.from_numpy((boxes[:, :2] - [0, font_size + 3]).clip(min=0)).repeat(1, 2)
    canvas = draw_bounding_boxes(
        canvas, caption_boxes, captions, colors, width=0, font=FONT_PATH, font_size=font_size, fill_labels=True
    )
    return to_pil_image(canvas)


def _get_color(label: int) -> tuple[int, ...]:
    return tuple(round(255 * channel) for channel in colorsys.hsv_to_rgb((0.1 + label * _HUE_STEP) % 1, 0.6, 1))
