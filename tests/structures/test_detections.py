import numpy as np
import pytest

from mmpu.errors import InputError
from mmpu.scoring import Detections, GroundTruth

BOX = [0, 0, 4, 5]


def test_concatenating_indexes_images_by_position_and_keeps_every_column():
    crowd = GroundTruth([0], [BOX], [3], crowd=[True], areas=[7])
    concatenated = GroundTruth.from_images([crowd, GroundTruth([], [], []), GroundTruth([0], [BOX], [1])])
    assert concatenated.images.tolist() == [0, 2]
    assert concatenated.labels.tolist() == [3, 1]
    assert concatenated.ignored.tolist() == concatenated.crowd.tolist() == [True, False]
    assert concatenated.areas.tolist() == [7, 20]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"boxes": [[*BOX, 0.9]]}, r"`boxes` has shape \(1, 5\)"),
        ({"scores": []}, "`scores` has shape"),
        ({"scores": [np.nan]}, "`scores` holds NaN"),
        ({"boxes": [[0, 0, np.inf, 1]]}, "`boxes` holds NaN or infinity"),
        ({"labels": [-1]}, "must not be negative"),
    ],
)
def test_a_wrong_column_is_named(wrong, message):
    with pytest.raises(InputError, match=message):
        Detections(**{"images": [0], "boxes": [BOX], "labels": [0], "scores": [1]} | wrong)
