"""A generated COCO data set of any size, with detections, review decisions and a config, for `scale_commands.py`."""

import json
from pathlib import Path

import numpy as np
from PIL import Image
from scale_data import draw_random_boxes

lazy from mmpu.utils.paths import find_config

BOXES_PER_IMAGE = 3
IMAGE_SIDE = 32
IMAGES_PER_MISSING_BOX = 50
_TINY_CONFIG = """
_base_ = {base_path!r}
for name, resize_index in (("train", 2), ("val", 1), ("test", 1)):
    _base_[f"{{name}}_dataloader"].dataset.data_root = {data_root!r}
    _base_[f"{{name}}_dataloader"].dataset.pipeline[resize_index].scale = ({image_side}, {image_side})
model = dict(
    backbone=dict(base_channels=4, stem_channels=4, init_cfg=None),
    neck=dict(in_channels=[8, 16, 32], out_channels=8),
    rpn_head=dict(in_channels=8, feat_channels=8),
    roi_head=dict(
        bbox_roi_extractor=dict(out_channels=8),
        bbox_head=dict(in_channels=8, fc_out_channels=16, num_classes={class_count}),
    ),
    test_cfg=dict(rpn=dict(max_per_img={box_count}), rcnn=dict(score_thr=0, max_per_img={box_count})),
)
train_cfg = dict(max_iters=20)
param_scheduler = []
"""


def write_images(directory: Path, image_count: int) -> None:
    """Write distinct JPEG files of random pixels, so that the commands' own work is measured, not decoding."""
    generator = np.random.default_rng(0)
    directory.mkdir(parents=True)
    for index in range(image_count):
        pixels = generator.integers(256, size=(IMAGE_SIDE, IMAGE_SIDE, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(directory / f"{index}.jpg")


def write_labels(directory: Path, images: Path, image_indices: range, class_names: list[str]) -> None:
    """Write `data/labels.json` with a link to `images`, and `results.json` and `decisions.json` beside `data`.

    The detections are the true boxes. One box per IMAGES_PER_MISSING_BOX images is left out of the labels, and the
    decisions accept those.
    """
    generator = np.random.default_rng(1)
    image_ids = np.repeat(image_indices, BOXES_PER_IMAGE).tolist()
    boxes = (draw_random_boxes(generator, len(image_ids)) * IMAGE_SIDE).round(2)
    boxes[:, 2:] = (boxes[:, 2:] - boxes[:, :2]).round(2)
    labels = generator.integers(len(class_names), size=len(image_ids)).tolist()
    scores = generator.uniform(0.5, 1, len(image_ids)).round(3).tolist()
    results = [
        {"id": index, "image_id": image_id, "category_id": label + 1, "bbox": bbox, "score": score}
        for index, (image_id, label, bbox, score) in enumerate(
            zip(image_ids, labels, boxes.tolist(), scores, strict=True)
        )
    ]
    step = IMAGES_PER_MISSING_BOX * BOXES_PER_IMAGE
    contents = {
        "data/labels.json": {
            "images": [
                {"id": index, "file_name": f"{index}.jpg", "width": IMAGE_SIDE, "height": IMAGE_SIDE}
                for index in image_indices
            ],
            "categories": [{"id": index, "name": name} for index, name in enumerate(class_names, 1)],
            "annotations": [
                {key: value for key, value in result.items() if key != "score"}
                for index, result in enumerate(results)
                if index % step
            ],
        },
        "results.json": results,
        "decisions.json": [
            {"file_name": f"{image_id}.jpg", "bbox": bbox, "category": class_names[label], "decision": "accept"}
            for image_id, label, bbox in zip(image_ids[::step], labels[::step], boxes[::step].tolist(), strict=True)
        ],
    }
    (directory / "data").mkdir(parents=True)
    (directory / "data/images").symlink_to(images)
    for name, content in contents.items():
        (directory / name).write_text(json.dumps(content))


def write_tiny_config(directory: Path, class_count: int) -> None:
    """Write `tiny.py`, which trains a very small detector on `data` for 20 steps, so that the model costs little."""
    text = _TINY_CONFIG.format(
        base_path=str(find_config("own_data")),
        data_root=str(directory / "data"),
        image_side=IMAGE_SIDE,
        class_count=class_count,
        box_count=BOXES_PER_IMAGE,
    )
    (directory / "tiny.py").write_text(text)
