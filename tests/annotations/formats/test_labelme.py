import json
import shutil

import pytest

from mmpu.annotations.sources import open_data
from mmpu.errors import InputError

from ..exports import BOX
from ..output_helpers import NEW_BOX, add_boxes
from ..samples import get_boxes_by_stem, get_states_by_image, write_files
from ..tool_samples import build_labelme, build_shape

TRIANGLE = [[4, 5], [14, 5], [9, 25]]
LABELLED_IMAGE = {"a.json": build_labelme("a.jpg", build_shape("nut")), "a.jpg": None}
LEGACY_XML = (
    "<annotation><filename>a.jpg</filename><imagesize><nrows>48</nrows><ncols>64</ncols></imagesize><object>"
    "<name>nut</name><deleted>1</deleted><polygon><pt><x>4</x><y>5</y></pt></polygon></object></annotation>"
)


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ([build_shape("nut", [[48, 12], [16, 36]])], [BOX]),
        ([build_shape("nut", [[16, 12], [48, 12], [48, 36], [16, 36]], "Rectangle")], [BOX]),
        ([build_shape("nut", [[30, 20], [33, 24]], "circle")], [[25, 15, 35, 25]]),
        ([build_shape("nut", [[3, 4], [5, 5]], "mask")], [[3, 4, 6, 6]]),
        ([build_shape("nut", [[9, 1], [17, 9], [9, 17], [1, 9]], "oriented_rectangle")], [[1, 1, 17, 17]]),
        ([{"label": "nut", "points": TRIANGLE}], [[4, 5, 14, 25]]),
        ([build_shape("nut", points, "polygon", group_id=0) for points in (TRIANGLE, [[40, 9]] * 3)], [[4, 5, 40, 25]]),
        ([build_shape("nut"), build_shape("wire", TRIANGLE, "linestrip"), build_shape("__ignore__")], [BOX]),
    ],
)
def test_each_shape_is_read_as_its_enclosing_box(tmp_path, shapes, expected):
    source = open_data(write_files(tmp_path, {"a.json": build_labelme("a.jpg", *shapes), "a.jpg": None}))
    assert (source.classes, source.table.boxes.tolist()) == (("nut",), expected)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (LABELLED_IMAGE | {"b.json": "", "b.jpg": None}, "b.json"),
        (LABELLED_IMAGE | {"b.json": build_labelme("b.jpg", imageData="AAAA")}, "imageData is not read"),
        (LABELLED_IMAGE | {"copy.json": LABELLED_IMAGE["a.json"]}, "both label the image a.jpg"),
        ({"a.json": build_labelme("a.jpg", build_shape("nut", TRIANGLE)), "a.jpg": None}, "3 points; expected 2"),
        ({"a.xml": LEGACY_XML, "a.jpg": None}, "LabelMe"),
    ],
)
def test_a_malformed_file_is_refused_with_its_cause(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        open_data(write_files(tmp_path, files))


def test_appending_keeps_the_rest_of_the_file(tmp_path):
    content = build_labelme("a.jpg", build_shape("螺母", TRIANGLE, "polygon", by="me"), imageData="AAAA", camera=3)
    write_files(tmp_path / "in", {"a.json": content, "a.jpg": None, "b.jpg": None, "settings.json": {"zoom": 2}})
    table = add_boxes(tmp_path / "in", tmp_path / "out", ("a.jpg", "螺母"), ("b.jpg", "螺母")).table
    assert (get_boxes_by_stem(table)["b"], get_states_by_image(table)) == (
        [(NEW_BOX, "螺母", False)],
        {"a": "a", "b": "u"},
    )
    edited = json.loads((tmp_path / "out/a.json").read_bytes())
    assert edited["shapes"].pop()["flags"] == {"model_proposed": True}
    assert edited == content


def test_an_absolute_image_path_does_not_lead_a_copy_to_the_original(tmp_path):
    content = build_labelme(str(tmp_path / "original/photos/a.jpg"), build_shape("nut"))
    shutil.copytree(write_files(tmp_path / "original", {"json/a.json": content, "photos/a.jpg": None}), tmp_path / "in")
    assert open_data(tmp_path / "in").table.image_root == tmp_path / "in/photos"
    add_boxes(tmp_path / "in", tmp_path / "out")
    assert json.loads((tmp_path / "out/json/a.json").read_bytes())["imagePath"] == "../photos/a.jpg"
