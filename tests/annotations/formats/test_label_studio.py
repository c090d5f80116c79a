import base64
import json

import pytest

from mmpu.annotations.formats.label_studio.schema import decode_image_url
from mmpu.annotations.sources import open_data
from mmpu.errors import InputError

from ..exports import BOX
from ..output_helpers import NEW_BOX, add_boxes
from ..samples import get_boxes_by_stem, get_states_by_image, write_files, write_image
from ..tool_samples import build_rectangle, build_result, build_task

GEOMETRY = {"x": 25, "y": 25, "width": 50, "height": 50}
POLYGON = build_result("polygonlabels", "nut", points=[[25, 25], [75, 25], [50, 75]])
RECTANGLE_WITH_LABELS = [
    build_result("rectangle", region_id="r", **GEOMETRY),
    build_result("labels", "nut", region_id="r", **GEOMETRY),
    build_result("choices", "rusty", region_id="r", **GEOMETRY),
]
# label_studio_sdk's mask2rle for a mask of 64 x 48 pixels in which [12:15, 16:48] is set.
BRUSH_RLE = list(bytes.fromhex("00003000391bff0c3f00cffff9fc033fffe7f00cffffc84fc000"))


def read_tasks(tmp_path, *tasks):
    return open_data(write_files(tmp_path, {"tasks.json": list(tasks), "a.jpg": None, "b.jpg": None}))


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([build_rectangle("nut", x="25", y="2.5e1")], [BOX]),
        ([build_rectangle("nut", x=50, y=0, rotation=90)], [[8, 0, 32, 32]]),
        ([POLYGON], [BOX]),
        ([build_result("ellipselabels", "nut", x=50, y=50, radiusX=25, radiusY=25, rotation=90)], [[20, 8, 44, 40]]),
        ([build_result("brushlabels", "nut", format="rle", rle=BRUSH_RLE)], [[16, 12, 48, 15]]),
        (RECTANGLE_WITH_LABELS, [BOX]),
        ([build_rectangle("nut", region_id="r", x=x) for x in (0, 25)], [[0, 12, 32, 36], BOX]),
        ([build_result("keypointlabels", "tip", x=5, y=5, width=1), build_result("choices", "day"), POLYGON], [BOX]),
    ],
)
def test_each_region_is_read_as_its_enclosing_box(tmp_path, results, expected):
    source = read_tasks(tmp_path, build_task("a.jpg", *results))
    assert (source.classes, source.table.boxes.tolist()) == (("nut",), expected)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("/data/local-files/?d=a%20b%5Cc.jpg", "a b/c.jpg"),
        ("https://host.example/x/a%2Bb.jpg?signature=1", "x/a+b.jpg"),
        (f"/tasks/3/resolve/?fileuri={base64.urlsafe_b64encode(b'gs://bucket/x/a.jpg').decode()}", "x/a.jpg"),
        ("images\\100%25 #1.jpg", "images/100%25 #1.jpg"),
    ],
)
def test_image_urls_are_decoded(url, expected):
    assert decode_image_url(url) == expected


def test_only_one_submitted_annotation_is_read(tmp_path):
    annotations = [
        {"result": [build_rectangle("latest")], "updated_at": "2026-02-01"},
        {"result": [build_rectangle("older")], "updated_at": "2026-01-01"},
        {"result": [build_rectangle("skipped")], "updated_at": "2026-03-01", "was_cancelled": True},
    ]
    predicted = build_task("b.jpg", annotations=[], predictions=[{"result": [build_rectangle("predicted")]}])
    source = read_tasks(tmp_path, build_task("a.jpg", annotations=annotations), predicted)
    assert (source.classes, get_states_by_image(source.table)) == (("latest",), {"a": "a", "b": "u"})
    assert "tasks with several annotations, read from the ground truth or else the latest" in source.report.places
    annotations[1]["ground_truth"] = True
    assert read_tasks(tmp_path, build_task("a.jpg", annotations=annotations)).classes == ("older",)


def test_percentages_follow_a_resized_image_but_not_a_rotated_one(tmp_path):
    write_files(tmp_path, {"tasks.json": [build_task("a.jpg", build_rectangle("nut", width=70))]})
    write_image(tmp_path / "a.jpg", (32, 24))
    assert open_data(tmp_path).table.boxes.tolist() == [[8, 6, 30.4, 18]]
    write_image(tmp_path / "a.jpg", orientation=6)
    with pytest.raises(InputError, match="rotation by 90 degrees"):
        open_data(tmp_path)


def test_percentages_are_never_read_as_pixels_of_another_size(tmp_path):
    """The box would fit the rotated image."""
    write_files(tmp_path, {"tasks.json": [build_task("a.jpg", build_rectangle("nut"))]})
    write_image(tmp_path / "a.jpg", orientation=6)
    with pytest.raises(InputError, match="rotation by 90 degrees"):
        open_data(tmp_path)
    assert open_data(tmp_path, size_mismatch="keep").table.boxes.tolist() == [[12, 16, 36, 48]]


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"image": "a.jpg", "label": [GEOMETRY | {"rectanglelabels": ["nut"]}]}, "JSON-MIN"),
        (build_task("", POLYGON, data={"left": "a.jpg", "right": "b.jpg"}), "2 image paths"),
        (build_task("a.jpg", build_rectangle("nut", y=None)), r"task 1 \(a.jpg\), result\[0\]: value.y is missing"),
        (build_task("a.jpg", build_result("polygonlabels", "nut", points=[1, 2])), "value.points cannot be read"),
        (build_task("a.jpg", build_result("brushlabels", "nut", rle=BRUSH_RLE[:12])), "truncated"),
    ],
)
def test_a_malformed_task_is_refused_with_its_cause(tmp_path, task, message):
    with pytest.raises(InputError, match=message):
        read_tasks(tmp_path, task)


@pytest.mark.parametrize(
    ("results", "expected_types"), [([POLYGON], ["polygonlabels"]), (RECTANGLE_WITH_LABELS, ["rectangle", "labels"])]
)
def test_appending_keeps_the_rest_of_the_file_and_uses_its_controls(tmp_path, results, expected_types):
    tasks = [build_task("a.jpg", *results, meta={"by": "é"}), build_task("b.jpg", annotations=[])]
    write_files(tmp_path / "in", {"tasks.json": tasks, "a.jpg": None, "b.jpg": None})
    table = add_boxes(tmp_path / "in", tmp_path / "out", ("a.jpg", "nut"), ("b.jpg", "nut")).table
    assert get_boxes_by_stem(table) == {
        "a": [(BOX, "nut", False), (NEW_BOX, "nut", False)],
        "b": [(NEW_BOX, "nut", False)],
    }
    assert get_states_by_image(table) == {"a": "a", "b": "u"}
    content = json.loads((tmp_path / "out/tasks.json").read_bytes())
    added = content[1]["annotations"].pop()["result"]
    assert [(result["from_name"], result["to_name"]) for result in added] == [(name, "img") for name in expected_types]
    del content[0]["annotations"][0]["result"][len(results) :]
    assert content == tasks
