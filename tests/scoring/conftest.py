import numpy as np
import pytest

from mmpu.scoring import Detections, GroundTruth


def _build_random_scene(seed, score_ties=True):
    """Shuffled rows on a coarse grid, so that IoUs tie and land exactly on thresholds.

    Of 12 images, 0 has no boxes, 1 no detections and 2 neither. Of 7 classes, 0 is only detected, 1 is never
    used, 2 is never detected and 3 has only ignored boxes.
    """
    rng = np.random.default_rng(seed)
    count = 150
    corners = rng.integers(0, 6, (count, 2))
    boxes = 8.0 * np.hstack([corners, corners + rng.integers(2, 16, (count, 2))])
    images = rng.choice([1, *range(3, 12)], count)
    labels = rng.integers(2, 7, count)
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1) * rng.choice([0.5, 1], count)
    ignored = (rng.random(count) < 0.15) | (labels == 3)
    ground_truth = GroundTruth(images, boxes, labels, ignored, crowd=rng.random(count) < 0.05, areas=areas)

    copied = rng.integers(0, count, 500)
    detection_images = np.where(images[copied] == 1, 0, images[copied])
    detection_labels = np.where(labels[copied] == 2, 0, labels[copied])
    detection_boxes = boxes[copied] + 4 * rng.integers(-1, 2, (len(copied), 4))
    scores = rng.integers(1, 10, len(copied)) if score_ties else rng.permutation(len(copied))
    return ground_truth, Detections(detection_images, detection_boxes, detection_labels, scores / len(copied))


@pytest.fixture
def random_scene():
    return _build_random_scene
