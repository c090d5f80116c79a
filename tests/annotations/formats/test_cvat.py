from xml.etree import ElementTree

import pytest

from mmpu.annotations.sources import open_data
from mmpu.errors import InputError

from ..exports import BOX
from ..output_helpers import NEW_BOX, add_boxes
from ..samples import get_boxes_by_stem, get_states_by_image, write_files
from ..tool_samples import build_cvat, build_cvat_box, build_cvat_image, build_cvat_meta

TRIANGLE = '<polygon label="nut" points="4,5;14,5;9.5,25" {}/>'
CUBOID_VERTICES = zip(("tl1", "bl1", "tr1", "br1", "tl2", "bl2", "tr2", "br2"), range(8), strict=True)
CUBOID = '<cuboid label="nut" {}/>'.format(" ".join(f'x{v}="{n + 2}" y{v}="{20 - n}"' for v, n in CUBOID_VERTICES))


def read_shapes(tmp_path, *shapes, meta=""):
    text = build_cvat(build_cvat_image("a.jpg", *shapes), meta=meta)
    return open_data(write_files(tmp_path, {"annotations.xml": text, "images/a.jpg": None}))


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ([build_cvat_box("nut", [16, 20, 48, 28], 'rotation="90.00"')], [[28, 8, 36, 40]]),
        ([build_cvat_box("nut", ["1.6e1", "12,0", " 48", "+36."]).replace("xtl", "XTL")], [BOX]),
        (['<ellipse label="nut" cx="30" cy="20" rx="10" ry="4" rotation="270"/>'], [[26, 10, 34, 30]]),
        (['<mask label="nut" rle="0, 6" left="3" top="4" width="3" height="2"/>'], [[3, 4, 6, 6]]),
        ([TRIANGLE.format("")], [[4, 5, 14, 25]]),
        ([CUBOID], [[2, 13, 9, 20]]),
        ([TRIANGLE.format('group_id="1"'), TRIANGLE.format('group_id="1"').replace("14,", "40,")], [[4, 5, 40, 25]]),
        ([TRIANGLE.format('group_id="1"'), build_cvat_box("nut", extra='group_id="1"')], [BOX]),
        ([TRIANGLE.format('group_id="0"')] * 2, [[4, 5, 14, 25]] * 2),
    ],
)
def test_each_shape_is_read_as_its_enclosing_box(tmp_path, shapes, expected):
    assert read_shapes(tmp_path, *shapes).table.boxes.tolist() == expected


def test_classes_follow_meta_and_shapes_without_a_box_are_reported(tmp_path):
    labels = [("nut", "rectangle"), ("night", "tag"), ("wire", "any"), ("bolt", "any")]
    shapes = ['<tag label="night"/>', '<polyline label="wire" points="1,1;9,9"/>', build_cvat_box("pin")]
    source = read_shapes(tmp_path, *shapes, meta=build_cvat_meta(*labels, extra="<subset>Test</subset>"))
    assert (source.classes, list(source.splits)) == (("nut", "bolt", "pin"), ["test"])
    (location,) = source.report.places["points, lines and other shapes with no box, left out"]
    assert location.endswith("annotations.xml, image a.jpg, <polyline> 2")


def test_attributes_set_the_flags(tmp_path):
    attributes = [("difficult", "true"), ("difficult", "false"), ("is_crowd", "True"), ("model_proposed", "true")]
    shapes = [build_cvat_box("nut", content='<attribute name="{}">{}</attribute>'.format(*item)) for item in attributes]
    table = read_shapes(tmp_path, *shapes).table
    assert (table.flags.tolist(), table.model_proposed.tolist()) == ([1, 0, 2, 0], [False, False, False, True])


def test_subsets_may_reuse_an_image_name(tmp_path):
    images = [build_cvat_image("0.jpg", build_cvat_box(name), extra=f'subset="{name}"') for name in ("train", "val")]
    files = {"annotations.xml": build_cvat(*images), "images/train/0.jpg": None, "images/val/0.jpg": None}
    write_files(tmp_path / "in", files)
    splits = add_boxes(tmp_path / "in", tmp_path / "out", ("val/0.jpg", "train")).splits
    assert get_boxes_by_stem(splits["train"]) == {"0": [(BOX, "train", False)]}
    assert get_boxes_by_stem(splits["val"]) == {"0": [(BOX, "val", False), (NEW_BOX, "train", False)]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (build_cvat('<track id="0" label="nut"/>'), "CVAT for video"),
        (build_cvat(), "no <image> element"),
        (build_cvat(build_cvat_image("a.jpg", build_cvat_box("nut", [1, 2, "wide", 4]))), "<box> 1: xbr is 'wide'"),
        (build_cvat(build_cvat_image("a.jpg", '<polygon label="nut" points="1,5,2,5;3,4"/>')), "expected x,y"),
        (build_cvat(build_cvat_image("a.jpg", build_cvat_box(""))), "label is missing"),
        (build_cvat(build_cvat_image("a.jpg"))[:-5], "cannot be read as XML"),
    ],
)
def test_a_malformed_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        open_data(write_files(tmp_path, {"annotations.xml": text, "a.jpg": None}) / "annotations.xml")


def test_appending_keeps_the_rest_of_the_file_and_declares_the_mark(tmp_path):
    other_content = TRIANGLE.format('z_order="2"').replace(
        "/>", '><attribute name="by">é</attribute></polygon><!-- note -->'
    )
    meta = build_cvat_meta(("Nut", "any"), extra="<owner>me</owner>")
    text = build_cvat(build_cvat_image("a.jpg", other_content), meta=meta).replace("utf-8", "latin-1")
    write_files(tmp_path / "in", {"a.jpg": None, "b.jpg": None})
    (tmp_path / "in/annotations.xml").write_bytes(text.encode("latin-1"))
    additions = ("a.jpg", "nut"), ("b.jpg", "pin")
    table = add_boxes(tmp_path / "in", tmp_path / "out", *additions, classes=["nut", "pin"]).table
    assert get_states_by_image(table) == {"a": "aa", "b": "uu"}
    text = (tmp_path / "out/annotations.xml").read_text()
    assert other_content in text and "<owner>me</owner>" in text
    root = ElementTree.fromstring(text)
    assert [(box.get("label"), box.get("source")) for box in root.iter("box")] == [("Nut", "auto"), ("pin", "auto")]
    declared = {label.findtext("name"): label.findtext("attributes/attribute/name") for label in root.iter("label")}
    assert declared == {"Nut": "model_proposed", "pin": "model_proposed"}


@pytest.mark.parametrize(
    ("subsets", "expected"), [(("fish_train", "fish_val"), ["train", "val"]), (("pipes", "test_tubes"), ["train"])]
)
def test_subset_names_give_splits_as_directory_names_do(tmp_path, subsets, expected):
    images = [build_cvat_image("a.jpg", build_cvat_box("nut"), extra=f'subset="{subset}"') for subset in subsets]
    write_files(tmp_path, {"annotations.xml": build_cvat(*images)} | {f"images/{name}/a.jpg": None for name in subsets})
    assert list(open_data(tmp_path).splits) == expected
