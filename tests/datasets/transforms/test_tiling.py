from collections import Counter

import numpy as np
import pytest

from mmpu.datasets import RandomTile
from mmpu.errors import InputError


def sample_tiles(boxes, count):
    """Yield the left edge and the instances of `count` random tiles of a 240x60 image, whose pixels are their x."""
    np.random.seed(0)  # noqa: NPY002
    image = np.broadcast_to(np.arange(240, dtype=np.uint8)[:, None], (60, 240, 3))
    instances = [{"bbox": box, "bbox_label": label, "ignore_flag": 0} for label, box in enumerate(boxes)]
    for _ in range(count):
        tile = RandomTile(100)({"img": image, "instances": instances})
        assert tile["img"].shape[:2] == tile["img_shape"] == (60, 100)
        yield int(tile["img"][0, 0, 0]), [(*item["bbox"], item["ignore_flag"]) for item in tile["instances"]]


def test_boxes_follow_the_tile_and_a_small_fragment_is_ignored():
    assert dict(sample_tiles([[10, 5, 20, 15], [95, 0, 155, 30]], 30)) == {
        0: [(10, 5, 20, 15, 0), (95, 0, 100, 30, 1)],
        70: [(25, 0, 85, 30, 0)],
        140: [(0, 0, 15, 30, 0)],
    }


@pytest.mark.parametrize(("boxes", "expected"), [([], 1 / 3), ([[10, 5, 20, 15]], 1 / 2 + 1 / 6)])
def test_half_of_the_samples_are_drawn_from_tiles_with_an_object(boxes, expected):
    counts = Counter(left for left, _ in sample_tiles(boxes, 400))
    assert counts[0] / 400 == pytest.approx(expected, abs=0.06)


def test_a_misplaced_transform_is_refused():
    with pytest.raises(InputError, match="directly after the image loader"):
        RandomTile(100)({"img": np.zeros((9, 9, 3)), "gt_bboxes": []})
