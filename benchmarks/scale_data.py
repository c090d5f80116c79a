"""Generated annotations in the published formats, of any size, for `scale.py`."""

import io
import json
import os
from pathlib import Path

import numpy as np
from PIL import Image

BOXES_PER_IMAGE = 8 / 1.2
LABELS_PER_IMAGE = 5
NUM_CLASSES, NUM_PARENTS = 600, 60
BOX_FILE, CLASS_FILE = "train-annotations-bbox.csv", "class-descriptions-boxable.csv"
LABEL_FILE, HIERARCHY_FILE = "train-annotations-human-imagelabels-boxable.csv", "bbox_labels_600_hierarchy.json"

_BOX_HEADER = (
    "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsOccluded,IsTruncated,IsGroupOf,IsDepiction,IsInside"
)
_DISTINCT_IMAGES = 1000
_ROWS_PER_CHUNK = 1 << 19


def draw_zipf_labels(generator: np.random.Generator, count: int, num_classes: int) -> np.ndarray:
    """Return `count` labels whose frequency is inversely proportional to their rank."""
    weights = 1 / np.arange(1, num_classes + 1)
    return generator.choice(num_classes, count, p=weights / weights.sum())


def draw_random_boxes(generator: np.random.Generator, count: int) -> np.ndarray:
    """Return (count, 4) xyxy boxes within the unit square."""
    starts = generator.uniform(0, 0.6, (count, 2))
    return np.hstack([starts, starts + generator.uniform(0.02, 0.39, (count, 2))])


def write_open_images(directory: Path, num_images: int) -> None:
    """Write boxes, verified labels, classes, a two-level hierarchy, and hard links to 1,000 small JPEG files."""
    generator = np.random.default_rng(0)
    (directory / "train").mkdir(parents=True)
    keys = np.array([f"/m/{index:05x}" for index in range(NUM_CLASSES)], "S")
    names = [f"{key.decode()},Thing {index}\n" for index, key in enumerate(keys)]
    (directory / CLASS_FILE).write_text("".join(names))
    leaves, parents = keys[:-NUM_PARENTS], keys[-NUM_PARENTS:]
    subtrees = [
        {"LabelName": parent.decode(), "Subcategory": [{"LabelName": key.decode()} for key in leaves[n::NUM_PARENTS]]}
        for n, parent in enumerate(parents)
    ]
    (directory / HIERARCHY_FILE).write_text(json.dumps({"LabelName": "/m/0bl9f", "Subcategory": subtrees}))

    ids = np.array([f"{index:016x}" for index in np.sort(generator.choice(2**62, num_images, replace=False))], "S")
    extra = generator.integers(num_images, size=round(num_images * BOXES_PER_IMAGE) - num_images)
    images = np.sort(np.concatenate([np.arange(num_images), extra]))
    # An image's boxes are of its first two verified labels. The other three are verified absent.
    verified = draw_zipf_labels(generator, num_images * LABELS_PER_IMAGE, len(leaves)).reshape(num_images, -1)
    with (directory / BOX_FILE).open("wb") as file:
        file.write(_BOX_HEADER.encode() + b"\n")
        for rows in np.array_split(images, len(images) // _ROWS_PER_CHUNK + 1):
            labels = verified[rows, generator.integers(2, size=len(rows))]
            corners = _format_decimals(draw_random_boxes(generator, len(rows))[:, [0, 2, 1, 3]])
            groups = np.where(generator.random(len(rows)) < 0.05, b"1", b"0")
            file.write(_join_columns(ids[rows], b",xclick,", keys[labels], b",1", corners, b",0,0,", groups, b",0,0\n"))
    with (directory / LABEL_FILE).open("wb") as file:
        file.write(b"ImageID,Source,LabelName,Confidence\n")
        confidences = np.resize(np.array([b"1", b"1", b"0", b"0", b"0"]), verified.size)
        file.write(
            _join_columns(
                ids.repeat(LABELS_PER_IMAGE), b",verification,", keys[verified.ravel()], b",", confidences, b"\n"
            )
        )

    paths = [f"{directory}/train/{image_id.decode()}.jpg" for image_id in ids.tolist()]
    for index, path in enumerate(paths):
        if index < _DISTINCT_IMAGES:
            content = io.BytesIO()
            Image.new("RGB", (128, 64 + index % 128), "gray").save(content, "JPEG")
            Path(path).write_bytes(content.getvalue())
        else:
            os.link(paths[index % _DISTINCT_IMAGES], path)


def _format_decimals(fractions: np.ndarray) -> np.ndarray:
    """Return a string such as ",0.123456,0.500000" for each row."""
    spellings = np.array([f",0.{index:03d}" for index in range(1000)], "S")
    first, last = np.divmod((fractions * 1e6).astype(np.int64), 1000)
    digits = spellings.view(np.uint8).reshape(1000, -1)
    return np.concatenate([digits[first], digits[last, 3:]], axis=2).reshape(len(fractions), -1)


def _join_columns(first: np.ndarray, *others: np.ndarray | bytes) -> bytes:
    """Concatenate fixed-width columns, which is much faster than a CSV writer."""
    columns = [np.full(len(first), column) if isinstance(column, bytes) else column for column in (first, *others)]
    return np.hstack([column.view(np.uint8).reshape(len(first), -1) for column in columns]).tobytes()
