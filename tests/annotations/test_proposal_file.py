import pickle

import numpy as np
import pytest

from mmpu.annotations.proposal_file import read_proposals, write_proposals
from mmpu.errors import InputError


def test_numeric_arrays_are_read_back_and_object_arrays_are_refused(tmp_path):
    path, boxes = tmp_path / "proposals.pkl", np.float32([[1, 2, 3, 4]])
    write_proposals(path, {"images/a.jpg": {"bboxes": boxes, "scores": np.ones(1)}})
    actual = read_proposals(path)["images/a.jpg"]["bboxes"]
    assert (type(actual), actual.dtype, actual.tolist()) == (np.ndarray, np.float32, boxes.tolist())
    path.write_bytes(pickle.dumps({"images/a.jpg": {"bboxes": boxes, "scores": np.array([None])}}, protocol=4))
    with pytest.raises(InputError, match="cannot be read as saved proposals"):
        read_proposals(path)
