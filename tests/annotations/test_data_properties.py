"""Seeded properties of reading a data set, in each format."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from mmpu.annotations.sampling.validation_split import make_training_splits
from mmpu.annotations.sources import open_data

from .samples import format_voc_object, format_voc_xml, write_files
from .tool_samples import (
    build_cvat,
    build_cvat_box,
    build_cvat_image,
    build_labelme,
    build_rectangle,
    build_shape,
    build_task,
)

CLASSES = ("bolt", "nut", "pin")
FORMATS = ("coco", "voc", "yolo", "yolo_yaml", "cvat", "label-studio", "labelme")


def create_rectangle(box):
    label, x1, y1, x2, y2 = box
    return build_rectangle(CLASSES[label], x=x1 / 0.64, y=y1 / 0.48, width=(x2 - x1) / 0.64, height=(y2 - y1) / 0.48)


def create_labels(label_format, stem_boxes):
    """Return the label files for `images/STEM.png`, where a box is (class index, x1, y1, x2, y2)."""
    if label_format == "coco":
        images = [{"id": n, "file_name": f"{stem}.png", "width": 64, "height": 48} for n, stem in enumerate(stem_boxes)]
        annotations = [
            {"image_id": n, "category_id": label, "bbox": [x1, y1, x2 - x1, y2 - y1]}
            for n, boxes in enumerate(stem_boxes.values())
            for label, x1, y1, x2, y2 in boxes
        ]
        categories = [{"id": n, "name": name} for n, name in enumerate(CLASSES)]
        return {"annotations/all.json": {"images": images, "annotations": annotations, "categories": categories}}
    if label_format == "voc":
        return {
            f"Annotations/{stem}.xml": format_voc_xml(
                *(format_voc_object(CLASSES[label], (x1 + 1, y1 + 1, x2, y2)) for label, x1, y1, x2, y2 in boxes),
                filename="",
            )
            for stem, boxes in stem_boxes.items()
        }
    if label_format == "cvat":
        images = [
            build_cvat_image(f"{stem}.png", *(build_cvat_box(CLASSES[label], box) for label, *box in boxes))
            for stem, boxes in stem_boxes.items()
        ]
        return {"annotations.xml": build_cvat(*images)}
    if label_format == "label-studio":
        tasks = [
            build_task(f"/data/local-files/?d=images/{stem}.png", *map(create_rectangle, boxes), id=n)
            for n, (stem, boxes) in enumerate(stem_boxes.items())
        ]
        return {"export.json": tasks}
    if label_format == "labelme":
        return {
            f"images/{stem}.json": build_labelme(
                f"{stem}.png", *(build_shape(CLASSES[label], [box[:2], box[2:]]) for label, *box in boxes)
            )
            for stem, boxes in stem_boxes.items()
        }
    files = {
        f"labels/{stem}.txt": "".join(
            f"{label} {(x1 + x2) / 128} {(y1 + y2) / 96} {(x2 - x1) / 64} {(y2 - y1) / 48}\n"
            for label, x1, y1, x2, y2 in boxes
        )
        for stem, boxes in stem_boxes.items()
    }
    has_class_list = label_format == "yolo"
    return files | (
        {"classes.txt": "\n".join(CLASSES)}
        if has_class_list
        else {"data.yaml": f"train: images\nnames: {list(CLASSES)}"}
    )


def draw_boxes(rng, stems):
    return {
        stem: [(int(rng.integers(3)), *rng.integers(20, size=2).tolist(), *rng.integers(25, 48, size=2).tolist())]
        for stem in stems
    }


def read_by_content(root):
    """Return the split and the boxes of each labelled image, by the bytes of its file."""
    return {
        (table.image_root / file).read_bytes(): (split, [table.classes[label] for label in table.labels[rows]], boxes)
        for split, table in make_training_splits(open_data(root)).items()
        for image, file in enumerate(table.files)
        if (boxes := table.boxes[rows := table.box_slice(image)].round(3).tolist())
    }


@pytest.mark.parametrize("label_format", FORMATS)
@pytest.mark.parametrize("seed", range(2))
def test_unrelated_files_never_change_a_split_class_or_box(tmp_path, label_format, seed):
    rng = np.random.default_rng(seed)
    boxes = draw_boxes(rng, map(str, range(30)))
    images = {f"images/{stem}.png": 1000 * seed + int(stem) for stem in boxes}
    root = write_files(tmp_path / "a/b/data", images | create_labels(label_format, boxes))
    expected = read_by_content(root)
    assert {split for split, _, _ in expected.values()} == {"train", "val"}

    directories = [".", "images", "images/new", "unlabeled", "docs", "test_tubes", "masks/val", "..", "../.."]
    contents = {
        "photo{}.png": lambda: int(rng.integers(10**4, 10**6)),
        "broken{}.jpg": lambda: "no image",
        "loss{}.txt": lambda: "1 0.5 0.4 0.3 0.2\n",
        "notes{}.txt": lambda: "",
        "settings{}.json": lambda: {"images": 3},
        "results{}.json": lambda: [{"image_id": 0, "bbox": [1, 2, 3, 4]}],
        "hyp{}.yaml": lambda: "lr: 0.1\nnc: 80",
        "page{}.xml": lambda: "<html/>",
        "backup{}.zip": lambda: "PK",
    }
    write_files(tmp_path, {"a/classes.txt": "cat\ndog\nemu", "a/b/obj.names": "cat\ndog\nemu"})
    added_paths = []
    for iteration in range(6):
        for path in added_paths[:2]:  # move and rename
            target = root / rng.choice(directories) / f"moved{iteration}{path.name}"
            target.parent.mkdir(parents=True, exist_ok=True)
            added_paths.append(path.rename(target))
        del added_paths[:2]
        for pattern in rng.choice(list(contents), 6, replace=False).tolist():
            name = f"{rng.choice(directories)}/{pattern.format(iteration)}"
            added_paths.insert(0, write_files(root, {name: contents[pattern]()}) / name)
        if iteration % 3 == 0:  # other labelled images
            boxes |= draw_boxes(rng, [f"new{iteration}"])
            write_files(root, {f"images/new{iteration}.png": 500 + iteration} | create_labels(label_format, boxes))
        assert expected.items() <= read_by_content(root).items()

    renamed = {f"x{stem}": value for stem, value in reversed(boxes.items())}
    copy = write_files(tmp_path / "test/copy", create_labels(label_format, renamed))
    (copy / "images").mkdir(exist_ok=True)
    for stem in boxes:
        shutil.copyfile(root / f"images/{stem}.png", copy / f"images/x{stem}.png")
    assert read_by_content(copy) == read_by_content(root)


@pytest.mark.parametrize("label_format", FORMATS)
@pytest.mark.parametrize("seed", range(5))
def test_every_box_is_in_the_table_or_in_the_report(tmp_path, label_format, seed):
    rng = np.random.default_rng(seed)
    coordinates = [-8, -4, 0, 10, 30, 48, 60]
    boxes = {
        f"{index}": [(int(rng.integers(3)), *rng.choice(coordinates, 4).tolist()) for _ in range(rng.integers(1, 6))]
        for index in range(12)
    }
    boxes["0"] += [(0, 5, 5, 20, 20)] * 2
    labels, images = create_labels(label_format, boxes), {f"images/{stem}.png": None for stem in boxes}
    # The labels of image 11 have no image, or no list includes it.
    if label_format == "coco":
        labels["annotations/all.json"]["images"].pop()
    elif label_format == "voc":
        labels["ImageSets/Main/train.txt"] = "\n".join(list(boxes)[:-1])
    elif label_format.startswith("yolo"):  # the other formats refuse labels without an image
        del images["images/11.png"]
    source = open_data(write_files(tmp_path, labels | images), CLASSES[:2], skip_unlisted=True)

    reported = [item for reason, items in source.report.places.items() if "left out" in reason for item in items]
    box_locations = [
        item for item in reported if re.search(r", (line |object |<box> |(annotations|result|shapes)\[)", item)
    ]
    unread_stems = [Path(item.rstrip(")")).stem for item in reported if item.rstrip(")").endswith((".txt", ".xml"))]
    assert len(set(box_locations)) == len(box_locations) > 0
    unread_count = sum(len(boxes[stem]) for stem in unread_stems)
    assert source.table.num_boxes + len(box_locations) + unread_count == sum(map(len, boxes.values()))
