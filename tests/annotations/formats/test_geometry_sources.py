"""Boxes that come from rotations, outlines and masks, and boxes of resized images."""

import math

import numpy as np
import pytest
from pycocotools import mask as reference_mask

from mmpu.annotations.sources import open_data
from mmpu.errors import InputError

from ..exports import build_coco
from ..samples import format_voc_object, format_voc_xml, write_files

EXPECTED = [28, 8, 36, 40]
MASK = np.zeros((48, 64), np.uint8, order="F")
MASK[8:40, 28:36] = 1
RUNS = np.diff([0, *np.flatnonzero(np.diff(MASK.ravel("F"))) + 1, MASK.size]).tolist()
VERTICES = [(29, 9), (36, 9), (36, 40)]
POLYGON = "".join(f"<x{n}>{x}</x{n}><y{n}>{y}</y{n}>" for n, (x, y) in enumerate(VERTICES, 1))
ROTATION = "<attributes><attribute><name>rotation</name><value>{}</value></attribute></attributes>"


def read_coco_annotation(root, fields, stated_size=(64, 48), **options):
    content = build_coco("t.jpg")
    content["annotations"][0] |= fields
    content["images"][0] |= dict(zip(("width", "height"), stated_size, strict=True))
    return open_data(write_files(root, {"a.json": content, "t.jpg": None}), **options)


@pytest.mark.parametrize(
    "fields",
    [
        {"bbox": [16, 20, 32, 8], "attributes": {"occluded": False, "rotation": 90.0}},
        {"bbox": [16, 20, 32, 8], "attributes": {"rotation": "-90"}},
        {"bbox": [16, 20, 48, 28], "bbox_mode": 0, "rotation": 270},
        {"bbox": [0, 0, 0, 0], "segmentation": [[28, 8, 36, 8, 30, 20], [30, 30, 31, 40, 30, 31]]},
        {"bbox": [], "segmentation": [28, 8, 36, 8, 30, 40]},
        {"bbox": None, "segmentation": [[[28, 8], [36, 8], [30, 40]]], "attributes": {"rotation": 90}},
        {"bbox": None, "segmentation": {"size": [48, 64], "counts": RUNS}},
        {"bbox": [0] * 4, "segmentation": {"size": [48, 64], "counts": reference_mask.encode(MASK)["counts"].decode()}},
    ],
)
def test_coco_rotations_polygons_and_masks(tmp_path, fields):
    source = read_coco_annotation(tmp_path, fields)
    assert source.table.boxes.tolist() == [EXPECTED]
    assert sum(source.report.get_counts().values()) == 1


@pytest.mark.parametrize("counts", ["", "\x01é", "o" * 40, [5, 2**31], [48 * 64]])
def test_a_damaged_or_empty_coco_mask_is_reported(tmp_path, counts):
    source = read_coco_annotation(tmp_path, {"bbox": None, "segmentation": {"size": [48, 64], "counts": counts}})
    assert source.report.get_counts() == {"objects with no box, left out": 1}


@pytest.mark.parametrize(
    "element",
    [
        f"<object><name>nut</name><polygon>{POLYGON}</polygon></object>",
        f"<object><name>nut</name><bndbox>{POLYGON}</bndbox></object>",
        "<object><name>nut</name><polygon>{}</polygon></object>".format(
            "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in VERTICES)
        ),
        format_voc_object(corners=(0, 0, 0, 0), extra=f"<polygon>{POLYGON}</polygon>"),
        format_voc_object(corners=(17, 21, 48, 28), extra=ROTATION.format(90.0)),
        "<object><name>nut</name><robndbox><cx>32.5</cx><cy>24.5</cy><w>31</w><h>7</h>"
        f"<angle>{math.pi / 2}</angle></robndbox></object>",
    ],
    ids=range(6),
)
def test_voc_rotations_and_outlines(tmp_path, element):
    source = open_data(write_files(tmp_path, {"a.xml": format_voc_xml(element), "a.jpg": None}))
    assert source.table.boxes.tolist() == [EXPECTED]
    assert sum(source.report.get_counts().values()) == 1


def test_a_usable_box_is_preferred_to_an_outline_and_no_rotation_is_no_repair(tmp_path):
    element = format_voc_object(extra=f"<polygon>{POLYGON}</polygon>{ROTATION.format(0)}")
    source = open_data(write_files(tmp_path, {"a.xml": format_voc_xml(element), "a.jpg": None}))
    assert (source.table.boxes.tolist(), source.report.places) == ([[4, 5, 14, 25]], {})


@pytest.mark.parametrize(("x_scale", "y_scale"), [(2, 2), (0.5, 0.5), (2, 1), (1.25, 2.5)])
def test_a_resized_image_needs_the_size_mismatch_option(tmp_path, x_scale, y_scale):
    fields = {"bbox": [8 * x_scale, 6 * y_scale, 16 * x_scale, 12 * y_scale], "area": 100 * x_scale * y_scale}
    arguments = tmp_path, fields, (64 * x_scale, 48 * y_scale)
    with pytest.raises(InputError, match=r"t\.jpg \(64 x 48, stated .*--size-mismatch scale.*--size-mismatch keep"):
        read_coco_annotation(*arguments)
    table = read_coco_annotation(*arguments, size_mismatch="scale").table
    assert (*table.boxes[0], *table.areas) == pytest.approx((8, 6, 24, 18, 100))
    assert read_coco_annotation(*arguments, size_mismatch="keep").table.boxes[0, 0] == 8 * x_scale


def test_a_stated_size_that_the_boxes_exceed_is_merely_wrong(tmp_path):
    assert read_coco_annotation(tmp_path, {}, (20, 20)).table.boxes.tolist() == [[16, 12, 48, 36]]
