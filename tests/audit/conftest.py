import json

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def make_data(tmp_path):
    """Return a function that writes COCO data of gray 200 x 100 images. `boxes` holds (image, label, x, y, w, h)."""

    def write_data(files=("a.png", "b.png"), classes=("cat", "dog"), boxes=((0, 0, 10, 10, 30, 30),), directory="data"):
        root = tmp_path / directory
        root.mkdir(parents=True, exist_ok=True)
        for file in files:
            Image.fromarray(np.full((100, 200, 3), 90, np.uint8)).save(root / file)
        content = {
            "images": [
                {"id": 5 + row, "file_name": file, "width": 200, "height": 100} for row, file in enumerate(files)
            ],
            "categories": [{"id": 30 - label, "name": name} for label, name in enumerate(classes)],
            "annotations": [
                {"id": index, "image_id": 5 + row, "category_id": 30 - label, "bbox": bbox, "area": bbox[2] * bbox[3]}
                for index, (row, label, *bbox) in enumerate(boxes)
            ],
        }
        (root / "labels.json").write_text(json.dumps(content))
        return root

    return write_data


@pytest.fixture
def make_results(tmp_path):
    """Return a function that writes results for `make_data`, from rows of (image, label, x, y, w, h, score)."""

    def write_results(rows, name="results.json"):
        content = [
            {"image_id": 5 + row, "category_id": 30 - label, "bbox": bbox, "score": score}
            for row, label, *bbox, score in rows
        ]
        (tmp_path / name).write_text(json.dumps(content))
        return tmp_path / name

    return write_results
