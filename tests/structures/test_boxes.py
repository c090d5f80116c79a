import numpy as np

from mmpu.structures.boxes import (
    compute_iof,
    compute_iou,
    convert_xywh_to_xyxy,
    convert_xyxy_to_xywh,
    find_duplicate_boxes,
)


def test_iou_and_iof_equal_counts_of_pixels():
    xywh = np.random.default_rng(0).integers(0, 7, (40, 4))  # some have no area
    boxes = convert_xywh_to_xyxy(xywh)
    pixels = [{(x + i, y + j) for i in range(width) for j in range(height)} for x, y, width, height in xywh]
    expected_iou = [[len(first & second) / max(len(first | second), 1) for second in pixels] for first in pixels]
    expected_iof = [[len(first & second) / max(len(first), 1) for second in pixels] for first in pixels]
    np.testing.assert_allclose(compute_iou(boxes[:, None], boxes), expected_iou)
    np.testing.assert_allclose(compute_iof(boxes[:, None], boxes), expected_iof)
    np.testing.assert_array_equal(convert_xyxy_to_xywh(boxes), xywh)


def test_a_duplicate_is_a_new_box_on_an_earlier_one_of_its_image_and_label():
    boxes = np.array([[0, 0, 10, height] for height in (10, 10, 9, 7, 10, 10)], float)
    images, labels = np.array([0, 0, 0, 0, 1, 0]), np.array([0, 0, 0, 0, 0, 1])
    is_duplicate = find_duplicate_boxes(images, labels, boxes, is_new=np.arange(6) >= 2)
    assert np.flatnonzero(is_duplicate).tolist() == [2]
