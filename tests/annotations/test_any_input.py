"""Whatever a file holds, reading it gives a sound table or an InputError."""

import contextlib
import json

import cv2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from mmpu.annotations import read_coco, read_voc
from mmpu.annotations.parsing.image_header import read_oriented_size
from mmpu.annotations.sources import open_data
from mmpu.errors import InputError

from .samples import (
    build_coco_content,
    build_lvis_content,
    format_voc_object,
    format_voc_xml,
    write_coco,
    write_files,
    write_voc,
)

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text("019.,-eanjpg/\\ é\0", max_size=6)
values = scalars | st.lists(scalars | st.lists(scalars, max_size=6), max_size=5)
coordinates = st.integers(-20, 90) | st.floats(-20, 90)
YAML = "path: ..\ntrain: [images]\nnames:\n  0: bolt\n  1: nut\n"
ROWS = "0 0.5 0.5 0.25 0.25\n1 0.1 0.1 0.4 0.1 0.3 0.6\n"
COCO_FIELDS = [
    (section, index, field)
    for section, rows in build_coco_content().items()
    for index, row in enumerate(rows)
    for field in [*row, "segmentation"]
]


@pytest.fixture(scope="module")
def coco_path(tmp_path_factory):
    return write_coco(tmp_path_factory.mktemp("coco"))


@pytest.fixture(scope="module")
def voc_path(tmp_path_factory):
    return write_voc(tmp_path_factory.mktemp("voc"), {"a": ""}) / "Annotations/a.xml"


@pytest.fixture(scope="module")
def yolo_root(tmp_path_factory):
    return write_files(
        tmp_path_factory.mktemp("yolo"), {"set/data.yaml": YAML, "labels/a.txt": ROWS, "images/a.jpg": None}
    )


def assert_valid_or_refused(path, content):
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        table = read_coco(path) if path.suffix == ".json" else open_data(path.parent.parent).table
        starts, ends = table.boxes[:, :2], table.boxes[:, 2:]
        assert ((starts >= 0) & (starts < ends) & (ends <= table.repeat_per_box(table.sizes))).all()
        assert set(table.labels) <= set(range(len(table.classes)))
        assert len(set(table.image_ids)) == len(set(table.files)) == len(table.offsets) - 1
        if table.coverage:
            assert all(
                table.coverage.get_image_states(row, len(table.classes)).max(initial=0) <= 2
                for row in range(table.num_images)
            )


@seeded
@given(st.dictionaries(st.sampled_from(COCO_FIELDS), values, min_size=1, max_size=2))
def test_coco_with_any_values(coco_path, edits):
    content = build_coco_content()
    for (section, index, field), value in edits.items():
        content[section][index][field] = value
    assert_valid_or_refused(coco_path, json.dumps(content).encode())


@seeded
@given(scalars, st.tuples(*[coordinates | scalars] * 4), scalars, st.tuples(scalars, scalars))
def test_voc_with_any_values(voc_path, name, corners, filename, size):
    xml = format_voc_xml(format_voc_object(name, corners), filename=filename, size=size)
    assert_valid_or_refused(voc_path, xml.encode())


@seeded
@given(st.floats(0, 1), st.integers(0, 8), st.binary(max_size=4))
def test_damaged_bytes(coco_path, voc_path, where, removed, inserted):
    for path, text in (coco_path, json.dumps(build_coco_content())), (voc_path, format_voc_xml(format_voc_object())):
        start = int(where * len(text))
        assert_valid_or_refused(path, text[:start].encode() + inserted + text[start + removed :].encode())


@seeded
@given(st.lists(st.tuples(*[coordinates] * 4), max_size=6))
def test_every_box_is_read_or_reported(voc_path, boxes):
    voc_path.write_text(format_voc_xml(format_voc_object(), *(format_voc_object(corners=box) for box in boxes)))
    table = read_voc(voc_path.parent.parent)
    left_out = sum(
        count for description, count in table.report.get_counts().items() if description.endswith("left out")
    )
    assert table.num_boxes + left_out == len(boxes) + 1


@seeded
@given(
    st.dictionaries(st.sampled_from(["neg_category_ids", "not_exhaustive_category_ids", "coco_url"]), values),
    st.dictionaries(st.sampled_from(["default", "files", "complete"]), values | st.just(["nut", "a.jpg"]), max_size=1),
)
def test_lvis_and_stored_coverage_with_any_values(coco_path, image, group):
    content = build_lvis_content()
    content["images"][0] |= image
    content["mmpu"] = {"format_version": 1, "classes": [], "coverage": [{"default": "assumed", "files": []} | group]}
    assert_valid_or_refused(coco_path, json.dumps(content).encode())


@seeded
@given(st.lists(st.lists(st.integers(0, 1) | st.floats(-0.2, 1.2) | scalars, min_size=4, max_size=8), max_size=3))
def test_yolo_with_any_values(yolo_root, rows):
    (yolo_root / "set/data.yaml").write_text(YAML)
    text = "\n".join(" ".join(map(str, ["1", *row])) for row in rows)
    assert_valid_or_refused(yolo_root / "labels/a.txt", text.encode())


@seeded
@given(
    st.floats(0, 1),
    st.integers(0, 8),
    st.binary(max_size=3) | st.text('[]{}:,&*!|-#?"\\0 \n', max_size=4).map(str.encode),
)
def test_damaged_yolo_files(yolo_root, where, removed, inserted):
    for name, text in ("set/data.yaml", YAML), ("labels/a.txt", ROWS):
        start = int(where * len(text))
        if name.endswith("yaml") and start < len("path: .."):  # another path could lead out of the test's folder
            continue
        assert_valid_or_refused(yolo_root / name, text[:start].encode() + inserted + text[start + removed :].encode())
        (yolo_root / name).write_text(text)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("data.yaml", "a: &a [x, x]\nb: &b [*a, *a]\nnames: *b", "line 2: aliases are not expanded"),
        ("data.yaml", "names: " + "[" * 65 + "]" * 65, "limited to 64 levels"),
        ("data.yaml", "names: !!python/object/apply:os.getcwd [[]]", "not a YOLO data file"),
        ("data.yaml", "names: [a]\n" + "#" * 2**20, "limit of 1 MiB"),
        ("a.json", '{"images": [], "categories": [], "x": ' + "[" * 100_000, "cannot be read"),
        ("a.xml", "<annotation>" + "<a>" * 64 + "</a>" * 64 + "</annotation>", "limit of 64 levels"),
        ("a.xml", "<annotation>" + "<a>" * 1_500_000, "limit of 1,500,000 tags"),
        ("a.xml", '<!DOCTYPE a [<!ATTLIST a b CDATA "c">]><annotation/>', "defaults are not expanded"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY e "c">]><annotation>&e;</annotation>', "entities are not expanded"),
        ("a.txt", "0 0.5 0.5 0.1 0.1\n" * 10**6, "limit of 16 MiB"),
        ("a.txt", "1000000000 0.5 0.5 0.1 0.1", "from 0 to 99999"),
    ],
    ids=lambda value: value[:24],
)
def test_limits(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        open_data(write_files(tmp_path, {name: content, "a.jpg": None}))


@seeded
@given(
    st.sampled_from(["L", "RGB", "CMYK"]),
    st.booleans(),
    st.integers(0, 9000),
    st.integers(1, 300),
    st.sampled_from([1, 6]),
)
def test_a_jpegs_size_is_that_of_its_decoded_pixels(coco_path, mode, progressive, profile, width, orientation):
    path, exif = coco_path.with_name("any.jpg"), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    options = {"exif": exif} if orientation > 1 else {}
    Image.new(mode, (width, 7)).save(path, progressive=progressive, icc_profile=b"\xff\xc0" * (profile // 2), **options)
    assert read_oriented_size(path)[::-1] == cv2.imread(str(path)).shape[:2]


def test_an_error_deep_in_a_coco_file_has_its_index(coco_path):
    for edit in {"bbox": {}}, {"bbox": [1]}, {"iscrowd": "x"}:
        content = build_coco_content()
        content["annotations"] = [*content["annotations"] * 2000, content["annotations"][0] | edit]
        coco_path.write_text(json.dumps(content))
        with pytest.raises(InputError, match=r"annotations\[6000\]"):
            read_coco(coco_path)
