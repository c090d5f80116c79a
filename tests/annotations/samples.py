"""Small annotation files and images, written on demand."""

import json
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from mmpu.annotations import AnnotationTable
from mmpu.annotations.coverage_file import get_coverage

CLASSES = ("bolt", "nut")


def write_image(path, size=(64, 48), orientation=None):
    """A picture whose top left quarter is red, so that every turn and mirror of it differs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.new("RGB", size, (0, 0, 90))
    image.paste((250, 0, 0), (0, 0, size[0] // 2, size[1] // 2))
    exif = Image.Exif()
    if orientation:
        exif[ExifTags.Base.Orientation] = orientation
    image.save(path, exif=exif.tobytes())
    return path


def create_random_image(seed, size=(64, 48)):
    """A smooth image that is unlike that of any other seed."""
    pixels = np.random.default_rng(seed).integers(256, size=(6, 8, 3), dtype=np.uint8)
    return Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC)


def build_coco_content():
    return {
        "images": [
            {"id": 1, "file_name": "a.jpg", "width": 64, "height": 48},
            {"id": 2, "file_name": "b.jpg", "width": 64, "height": 48},
            {"id": 3, "file_name": "c.jpg", "width": 64, "height": 48},
        ],
        "annotations": [
            {"id": 1, "image_id": 1, "category_id": 9, "bbox": [4, 5, 10, 20], "area": 150, "iscrowd": 0},
            {"id": 2, "image_id": 2, "category_id": 4, "bbox": [1.5, 2, 30, 8], "area": 240, "iscrowd": 0},
            {"id": 3, "image_id": 1, "category_id": 4, "bbox": [30, 10, 20, 30], "area": 99, "iscrowd": 1},
        ],
        "categories": [{"id": 4, "name": "bolt"}, {"id": 9, "name": "nut"}],
    }


COCO_BOXES = [
    [([4, 5, 14, 25], "nut", False), ([30, 10, 50, 40], "bolt", True)],
    [([1.5, 2, 31.5, 10], "bolt", False)],
    [],
]


def write_coco(directory, content=None):
    for name in ("a.jpg", "b.jpg", "c.jpg"):
        if not (directory / name).exists():
            write_image(directory / name)
    path = directory / "labels.json"
    path.write_text(json.dumps(build_coco_content() if content is None else content))
    return path


def format_voc_object(name="nut", corners=(5, 6, 14, 25), extra=""):
    box = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>".format(*corners)
    return f"<object><name>{name}</name>{extra}<bndbox>{box}</bndbox></object>"


def format_voc_xml(*objects, filename="a.jpg", size=(64, 48)):
    stated = "<size><width>{}</width><height>{}</height></size>".format(*size)
    return f"<annotation><filename>{filename}</filename>{stated}{''.join(objects)}</annotation>"


def write_voc(root, xml_by_id, images=None):
    for directory in ("Annotations", "ImageSets/Main"):
        (root / directory).mkdir(parents=True, exist_ok=True)
    for image_id, xml in xml_by_id.items():
        (root / "Annotations" / f"{image_id}.xml").write_bytes(xml if isinstance(xml, bytes) else xml.encode())
    for name in [f"{image_id}.jpg" for image_id in xml_by_id] if images is None else images:
        write_image(root / "JPEGImages" / name)
    (root / "ImageSets/Main/trainval.txt").write_text("\n".join(xml_by_id))
    return root


def get_boxes_by_image(table):
    names = [table.classes[label] for label in table.labels]
    rows = list(zip(table.boxes.tolist(), names, table.ignored.tolist(), strict=True))
    return [rows[table.box_slice(image)] for image in range(table.num_images)]


def create_counted_table(counts, image_ids=None, flags=0):
    """A table with `counts[i]` boxes in image i. Box b starts at x = b, which tells it from the others."""
    x = np.arange(sum(counts))
    return AnnotationTable.from_rows(
        classes=CLASSES,
        image_ids=range(len(counts)) if image_ids is None else image_ids,
        files=[f"{row}.jpg" for row in range(len(counts))],
        sizes=[(64, 48)] * len(counts),
        box_images=np.repeat(range(len(counts)), counts),
        boxes=np.column_stack([x, x * 0, x + 1, x * 0 + 1]),
        labels=x % 2,
        flags=flags,
    )


def build_lvis_content():
    """In a.jpg the nuts are exhaustive and the bolts not; b.jpg has no nut; nobody looked at c.jpg."""
    content = build_coco_content()
    content["annotations"][2]["iscrowd"] = 0
    for image, absent, partial in zip(content["images"], ([], [9], []), ([4], [], []), strict=True):
        address = f"http://images.example/val2017/{image.pop('file_name')}"
        image |= {"coco_url": address, "neg_category_ids": absent, "not_exhaustive_category_ids": partial}
    return content


def write_files(root, contents):
    """None stands for the image of `write_image`, an integer for a random image, and a dict or list for JSON."""
    for name, content in contents.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            write_image(path)
        elif isinstance(content, int):
            create_random_image(content).save(path)
        else:
            path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return root


def get_states_by_image(table):
    """For each picture's stem, a letter a class: complete, assumed or unlabelled."""
    coverage = get_coverage(table)
    return {
        Path(file).stem: "".join("cau"[state] for state in coverage.get_image_states(row, len(table.classes)))
        for row, file in enumerate(table.files)
    }


def get_boxes_by_stem(table):
    return dict(zip((Path(file).stem for file in table.files), get_boxes_by_image(table), strict=True))
