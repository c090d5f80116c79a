"""The similarity of classes from the frozen ViT's tokens inside a few example boxes. It needs no trained detector."""

import mmcv
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mmpu.annotations.sampling.hashed_random import hash_boxes_to_uniform
from mmpu.annotations.table import AnnotationTable
from mmpu.datasets.transforms.image_decoding import estimate_value_range
from mmpu.datasets.transforms.loading import LoadImage
from mmpu.models.backbones.token_extractor import TokenExtractor
from mmpu.utils.progress import show_progress

EXAMPLES_PER_CLASS = 16

_IMAGE_SCALE = (320, 320)  # that of the base recipe, whose runs then share the token cache
_SAMPLING_SEED = 0x70CE25


def select_example_boxes(table: AnnotationTable, count: int = EXAMPLES_PER_CLASS) -> np.ndarray:
    """Return the sorted indices of up to `count` randomly sampled objects of each class."""
    objects = np.flatnonzero(~table.ignored)
    objects = objects[np.lexsort([hash_boxes_to_uniform(table, _SAMPLING_SEED)[objects], table.labels[objects]])]
    labels = table.labels[objects]
    return np.sort(objects[np.arange(len(objects)) - np.searchsorted(labels, labels) < count])


def pool_tokens(tokens: Tensor, boxes: Tensor) -> Tensor:
    """Average the tokens inside each box, each weighted by the area of its patch that the box covers.

    Args:
        tokens: (rows, columns, D).
        boxes: (N, 4) `xyxy`, as fractions of the image size.

    Returns:
        (N, D) vectors of length 1.
    """

    def compute_overlaps(starts: Tensor, ends: Tensor, patch_count: int) -> Tensor:
        edges = torch.linspace(0, 1, patch_count + 1)
        return (ends[:, None].minimum(edges[1:]) - starts[:, None].maximum(edges[:-1])).clamp(min=0)

    row_weights = compute_overlaps(boxes[:, 1], boxes[:, 3], tokens.size(0))
    column_weights = compute_overlaps(boxes[:, 0], boxes[:, 2], tokens.size(1))
    return F.normalize(torch.einsum("nr,nc,rcd->nd", row_weights, column_weights, tokens.float()))


def compute_token_similarity(table: AnnotationTable, device: str = "auto") -> np.ndarray:
    """Return the (C, C) cosine similarity of the classes' mean token vectors, rescaled to [0, 1].

    The mean over classes is subtracted first, which removes what all images of the data set have in common.

    Args:
        table: Every class must have an object.
        device: `auto` uses a GPU if there is one, and `cpu` never does.
    """
    extractor_device = torch.device("cuda" if device == "auto" and torch.cuda.is_available() else "cpu")
    extractor = TokenExtractor()
    extractor.init_weights()
    extractor.to(extractor_device).writes_cache = True
    examples, load_image = select_example_boxes(table), LoadImage(value_range=estimate_value_range(table))
    example_images = table.box_images[examples]
    sums = torch.zeros(len(table.classes), int(extractor.out_channels))
    for image in show_progress(np.unique(example_images).tolist(), "Extracting tokens"):
        pixels = load_image.transform({"img_path": str(table.image_root / table.files[image])})["img"]
        resized = torch.from_numpy(mmcv.imrescale(pixels, _IMAGE_SCALE)).permute(2, 0, 1).contiguous()
        (tokens,) = extractor([resized.to(extractor_device)])
        indices = examples[example_images == image]
        boxes = torch.from_numpy(table.boxes[indices] / np.tile(table.sizes[image], 2)).float()
        sums.index_add_(0, torch.from_numpy(table.labels[indices]).long(), pool_tokens(tokens.cpu(), boxes))
    means = F.normalize(sums)
    embeddings = F.normalize(means - means.mean(0))
    return ((1 + embeddings @ embeddings.T) / 2).clamp(0, 1).double().numpy()
