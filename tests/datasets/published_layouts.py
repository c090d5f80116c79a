"""Tiny generated data sets in the layouts that their publishers ship.

Each function writes its data set's usual folder under `root`, with the real number of classes, and returns
the dotted overrides that its base config needs on so few images.
"""

import csv
import json

import numpy as np
from PIL import Image

WIDTH, HEIGHT = 96, 64
BOXES = ((12, 8, 48, 40), (60, 16, 84, 56))  # 0-based xyxy, the same in every picture
VOC_CLASSES = (
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow", "diningtable"),
    *("dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"),
)
DEEPLESION_COLUMNS = (
    *("File_name", "Patient_index", "Study_index", "Series_ID", "Key_slice_index", "Measurement_coordinates"),
    *("Bounding_boxes", "Lesion_diameters_Pixel_", "Normalized_lesion_location", "Coarse_lesion_type"),
    *("Possibly_noisy", "Slice_range", "Spacing_mm_px_", "Image_size", "DICOM_windows", "Patient_gender"),
    *("Patient_age", "Train_Val_Test"),
)
OPEN_IMAGES_COLUMNS = (
    *("ImageID", "Source", "LabelName", "Confidence", "XMin", "XMax", "YMin", "YMax"),
    *("IsOccluded", "IsTruncated", "IsGroupOf", "IsDepiction", "IsInside"),
)


def write_visual_genome(root):
    """Images 1 to 4 train, 5 and 6 validate, 7 and 8 test. Each has a third object outside the vocabulary."""
    directory = root / "visual_genome"
    fillers = [f"thing {serial}" for serial in range(1597)]
    _write_lines(directory / "objects_vocab.txt", ["tree", "trees", "television,tv", *fillers])
    _write_lines(directory / "object_alias.txt", ["tree,trees", "tv,tvs", "gnu,gnus"])
    files = {serial: f"{'VG_100K_2' if serial % 2 else 'VG_100K'}/{serial}.jpg" for serial in range(1, 9)}
    for split, serials in {"train": (1, 2, 3, 4), "val": (5, 6), "test": (7, 8)}.items():
        _write_lines(directory / f"{split}.txt", [f"{files[serial]} xml/{serial}.xml" for serial in serials])
    scenes, images = [], []
    for serial, file in files.items():
        _write_image(directory / file)
        objects = [
            dict(zip("xywh", _convert_to_xywh(box), strict=True), names=[name], synsets=[], object_id=10 * serial + i)
            for i, (name, box) in enumerate([("trees", BOXES[0]), ("tvs", BOXES[1]), ("gnu", BOXES[0])])
        ]
        scenes.append({"image_id": serial, "objects": objects})
        images.append({"image_id": serial, "width": WIDTH, "height": HEIGHT, "coco_id": None})
    (directory / "objects.json").write_text(json.dumps(scenes))
    (directory / "image_data.json").write_text(json.dumps(images))
    return {}


def write_deeplesion(root):
    """Patients 1 to 4 train, 5 and 6 validate, 7 and 8 test. Slices 9 to 11 lie 5 mm apart around the key."""
    directory = root / "DeepLesion"
    rows = []
    for patient, split in enumerate((1, 1, 1, 1, 2, 2, 3, 3), 1):
        series = f"{patient:06d}_01_01"
        for serial, lesion_hu in {9: 500, 10: 1000, 11: 0}.items():
            pixels = _paint_boxes(32768 - 1024, 32768 + lesion_hu, np.uint16)
            _write_image(directory / "Images_png" / series / f"{serial:03d}.png", pixels)
        for x1, y1, x2, y2 in BOXES:
            diameters = f"{x1 + 6}, {y1 + 6}, {x2 - 5}, {y2 - 5}, {x1 + 6}, {y2 - 5}, {x2 - 5}, {y1 + 6}"
            lesion = [diameters, f"{x1 + 1}, {y1 + 1}, {x2}, {y2}", "30, 30", "0.5, 0.5, 0.5", -1, 0]
            scan = ["9, 11", "0.8, 0.8, 5", f"{WIDTH}, {HEIGHT}", "-175, 275", "F", 60, split]
            rows.append([f"{series}_010.png", patient, 1, 1, 10, *lesion, *scan])
    _write_csv(directory / "DL_info.csv", [DEEPLESION_COLUMNS, *rows])
    return {}


def write_open_images(root):
    """26 images with objects of the 50 commonest classes; the last two also have a group and a rarer class."""
    directory = root / "OpenImages"
    _write_csv(directory / "class-descriptions-boxable.csv", [(f"/m/{n:04x}", f"Thing {n:02d}") for n in range(52)])
    boxes = [(image, (2 * image + i) % 50, BOXES[i], 0) for image in range(26) for i in (0, 1)]
    boxes += [(24, 0, BOXES[1], 1), (25, 50, BOXES[0], 0)]
    rows = []
    for image, label, (x1, y1, x2, y2), is_group in sorted(boxes):
        fractions = x1 / WIDTH, x2 / WIDTH, y1 / HEIGHT, y2 / HEIGHT
        rows.append([f"{image:016x}", "xclick", f"/m/{label:04x}", 1, *fractions, 0, 0, is_group, 0, 0])
    for image in range(26):
        _write_image(directory / "train" / f"{image:016x}.jpg")
    _write_csv(directory / "train-annotations-bbox.csv", [OPEN_IMAGES_COLUMNS, *rows])
    datasets = "train_dataloader.dataset.dataset", "val_dataloader.dataset", "test_dataloader.dataset"
    sizes = {"train": 4, "val": 2, "test": 2}
    return {f"{dataset}.subset.{split}": size for dataset in datasets for split, size in sizes.items()}


def write_voc2007(root):
    """Ten trainval images that hold all 20 classes, and two test images."""
    directory = root / "VOCdevkit" / "VOC2007"
    image_ids = [f"{serial:06d}" for serial in range(1, 13)]
    _write_lines(directory / "ImageSets/Main/trainval.txt", image_ids[:10])
    _write_lines(directory / "ImageSets/Main/test.txt", image_ids[10:])
    for row, image_id in enumerate(image_ids):
        _write_image(directory / "JPEGImages" / f"{image_id}.jpg")
        objects = [
            f"<object><name>{VOC_CLASSES[(2 * row + i) % 20]}</name><difficult>0</difficult><bndbox>"
            f"<xmin>{x1 + 1}</xmin><ymin>{y1 + 1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
            for i, (x1, y1, x2, y2) in enumerate(BOXES)
        ]
        size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height><depth>3</depth></size>"
        lines = ["<annotation>", f"<filename>{image_id}.jpg</filename>", size, *objects, "</annotation>"]
        _write_lines(directory / "Annotations" / f"{image_id}.xml", lines)
    return {}


def write_coco2017(root):
    """Eight training and two validation images, with COCO's 80 names and its gaps in their ids."""
    from mmdet.datasets import CocoDataset

    directory = root / "coco"
    ids = sorted(set(range(1, 91)) - {12, 26, 29, 30, 45, 66, 68, 69, 71, 83})
    names = CocoDataset.METAINFO["classes"]
    categories = [{"id": i, "name": name, "supercategory": "thing"} for i, name in zip(ids, names, strict=True)]
    for split, serials in {"train2017": range(1, 9), "val2017": range(9, 11)}.items():
        images, annotations = [], []
        for serial in serials:
            images.append({"id": serial, "file_name": f"{serial:012d}.jpg", "width": WIDTH, "height": HEIGHT})
            _write_image(directory / split / images[-1]["file_name"])
            for index, box in enumerate(map(_convert_to_xywh, BOXES), 2 * serial):
                link = {"id": index, "image_id": serial, "category_id": ids[index]}
                annotations.append(link | {"bbox": box, "area": box[2] * box[3], "iscrowd": 0})
        content = {"images": images, "annotations": annotations, "categories": categories}
        _write_lines(directory / "annotations" / f"instances_{split}.json", [json.dumps(content)])
    return {}


def _convert_to_xywh(box):
    x1, y1, x2, y2 = box
    return x1, y1, x2 - x1, y2 - y1


def _paint_boxes(ground, figure, dtype):
    pixels = np.full((HEIGHT, WIDTH), ground, dtype)
    for x1, y1, x2, y2 in BOXES:
        pixels[y1:y2, x1:x2] = figure
    return pixels


def _write_image(path, pixels=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.dstack([_paint_boxes(30, 220, np.uint8)] * 3) if pixels is None else pixels).save(path)


def _write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def _write_csv(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
