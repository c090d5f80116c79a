import csv
import json
import os
import shutil
from xml.etree import ElementTree

import pytest

from mmpu.annotations.sources import open_data
from mmpu.errors import InputError

from ..exports import BOX, EXPORTS, NAMES, NUT, build_coco, build_image_files, build_voc_files, build_yolo_files
from ..output_helpers import NEW_BOX, add_boxes, read_files, read_report, run_command
from ..samples import (
    build_coco_content,
    build_lvis_content,
    format_voc_object,
    format_voc_xml,
    get_boxes_by_stem,
    get_states_by_image,
    write_files,
    write_image,
)
from ..tool_samples import TOOL_EXPORTS

THREE_IMAGES = dict.fromkeys(["a.jpg", "b.jpg", "c.jpg"])


@pytest.mark.parametrize("name", EXPORTS | TOOL_EXPORTS)
def test_a_box_is_added_once_and_marked_in_every_layout(tmp_path, name):
    source = open_data(write_files(tmp_path / "in", (EXPORTS | TOOL_EXPORTS)[name]))
    original, additions = read_files(tmp_path / "in"), [(source.table.files[0], "bolt")] * 2
    for data, output_directory in [(tmp_path / "in", tmp_path / "once"), (tmp_path / "once", tmp_path / "twice")]:
        result = add_boxes(data, output_directory, *additions)
        expected = {"t": [(BOX, "nut", False), (NEW_BOX, "bolt", False)], "v": [(BOX, "bolt", False)]}
        assert get_boxes_by_stem(result.table) == expected
        assert result.table.model_proposed.tolist() == [False, True, False]
        assert (result.format, list(result.splits)) == (source.format, list(source.splits))
        assert result.table.image_root.is_relative_to(output_directory)
        written = read_files(output_directory)
        changed = [file for file, content in original.items() if written[file] != content]
        assert len([file for file in changed if not file.endswith(("train.txt", "val.txt", ".yaml"))]) == 1
        assert len(json.loads(written["model_proposed.json"])["decisions"]) == 1
    assert read_files(tmp_path / "in") == original


@pytest.mark.parametrize(
    "name",
    [
        "coco_cvat",
        "voc_devkit",
        "yolo_labelimg",
        "open_images_cvat",
        "cvat_task",
        "label_studio_splits",
        "labelme_beside_images",
    ],
)
def test_an_ignore_region_is_written_where_the_format_has_them(tmp_path, name):
    file = open_data(write_files(tmp_path / "in", (EXPORTS | TOOL_EXPORTS)[name])).table.files[0]
    table = add_boxes(tmp_path / "in", tmp_path / "out", (file, "bolt"), ignored=[True]).table
    if name.startswith("yolo"):
        assert table.num_boxes == 2
        assert "ignore regions, which this format cannot store, not added" in read_report(tmp_path / "out")
    else:
        assert get_boxes_by_stem(table)["t"] == [(BOX, "nut", False), (NEW_BOX, "bolt", True)]


@pytest.mark.parametrize("label_format", ["coco", "voc", "yolo", "cvat", "label-studio", "labelme"])
def test_added_boxes_keep_their_class_in_converted_data(tmp_path, label_format):
    """The classes are in neither alphabetical nor first-seen order, and one has no box."""
    content = build_coco_content()
    content["categories"] = [{"id": 1, "name": "washer"}, {"id": 4, "name": "screw"}, {"id": 9, "name": "nut"}]
    original = write_files(tmp_path / "original", THREE_IMAGES | {"labels.json": content})
    assert run_command("convert", original, tmp_path / "in", "--to", label_format) == 0
    names = ["nut", "washer", "screw"]
    additions = zip(sorted(open_data(tmp_path / "in").table.files.tolist()), names, strict=True)
    table = add_boxes(tmp_path / "in", tmp_path / "out", *additions).table
    assert [boxes[-1][:2] for _, boxes in sorted(get_boxes_by_stem(table).items())] == [(NEW_BOX, n) for n in names]


def test_a_box_is_added_to_voc_xml_with_an_undeclared_namespace_prefix(tmp_path):
    xml = format_voc_xml("<tool:note>x</tool:note>", format_voc_object("bolt"))
    table = add_boxes(
        write_files(tmp_path / "in", {"a.xml": xml, "a.jpg": None}), tmp_path / "out", ("a.jpg", "bolt")
    ).table
    assert table.boxes.tolist()[1:] == [NEW_BOX]
    assert "<tool:note>x</tool:note>" in (tmp_path / "out/a.xml").read_text()


def test_a_row_added_to_a_csv_is_quoted(tmp_path):
    stem, name = 'a,"b" <script>', '=1+"1",<script>'
    files = {
        "class-descriptions.csv": '/m/1,"=1+""1"",<script>"\n',
        "annotations-bbox.csv": "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\n"
        '"a,""b"" <script>",/m/1,.5,1,.5,1,0\n',
        f"{stem}.jpg": None,
    }
    table = add_boxes(write_files(tmp_path / "in", files), tmp_path / "out", (f"{stem}.jpg", name)).table
    _, old, new = csv.reader((tmp_path / "out/annotations-bbox.csv").read_text().splitlines())
    assert new[:2] == old[:2] == [stem, "/m/1"]
    assert (table.classes, table.boxes[1].tolist()) == ((name,), NEW_BOX)


def test_the_rest_of_a_coco_file_is_kept(tmp_path):
    content = build_coco_content() | {"info": {"by": "é"}}
    content["categories"].insert(0, {"id": 0, "name": "nut"})
    content["annotations"][0] |= {
        "id": "70",
        "segmentation": {"counts": "a1", "size": [48, 64]},
        "attributes": {"k": 1},
    }
    write_files(tmp_path, {"in/annotations/a.json": content} | {f"in/images/{name}": None for name in THREE_IMAGES})
    add_boxes(tmp_path / "in/annotations/a.json", tmp_path / "out", ("c.jpg", "nut"))
    edited = json.loads((tmp_path / "out/annotations/a.json").read_text())
    added = {"id": 71, "image_id": 3, "category_id": 9, "bbox": [8, 6, 16, 12], "area": 192, "iscrowd": 0}
    assert edited["annotations"].pop() == added | {"segmentation": [], "model_proposed": True}
    assert edited == content


def test_coco_annotations_keyed_by_id_gain_a_key(tmp_path):
    content = build_coco_content()
    content["annotations"] = {str(entry["id"]): entry for entry in content["annotations"]}
    add_boxes(write_files(tmp_path / "in", {"a.json": content} | THREE_IMAGES), tmp_path / "out", ("c.jpg", "nut"))
    assert list(json.loads((tmp_path / "out/a.json").read_text())["annotations"]) == ["1", "2", "3", "4"]


def test_the_rest_of_a_voc_file_is_kept(tmp_path):
    other_content = "<!-- é --><object><name>nut</name><part><name>tip</name></part></object>"
    text = f'<?xml version="1.0" encoding="latin-1"?><annotation id="7">{other_content}</annotation>'
    write_files(tmp_path / "in", build_voc_files(".") | build_image_files("."))
    (tmp_path / "in/t.xml").write_bytes(text.encode("latin-1"))
    add_boxes(tmp_path / "in", tmp_path / "out", ("t.jpg", "bolt"))
    assert f'<annotation id="7">{other_content}' in (tmp_path / "out/t.xml").read_text()
    assert ElementTree.parse(tmp_path / "out/t.xml").findtext("object[2]/model_proposed") == "1"


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("1 .5 .5 .5 .5 0.75", "0 0.25 0.25 0.25 0.25 0.9"),
        ("1 .5 .5 .5 .5 12", "0 0.25 0.25 0.25 0.25 -1"),
        ("1 .5 .5 .5 .5 0.75 12", "0 0.25 0.25 0.25 0.25 0.9 -1"),
        ("1,.5,.5,.5,.5", "0,0.25,0.25,0.25,0.25"),
        ("1 .1 .1 .2 .1 .2 .2", "0 0.125 0.125 0.375 0.125 0.375 0.375 0.125 0.375"),
    ],
)
def test_a_yolo_row_has_the_columns_of_the_other_rows(tmp_path, row, expected):
    write_files(tmp_path / "in", {"classes.txt": NAMES, "a.txt": row} | THREE_IMAGES)
    table = add_boxes(tmp_path / "in", tmp_path / "out", ("a.jpg", "bolt"), ("b.jpg", "bolt")).table
    assert (tmp_path / "out/a.txt").read_text().splitlines() == [row, expected]
    assert (tmp_path / "out/b.txt").read_text().splitlines() == [expected]
    assert table.boxes[1:].tolist() == [NEW_BOX] * 2


@pytest.mark.parametrize(
    "files",
    [
        build_voc_files(".") | build_image_files(".") | {"c.jpg": None},
        build_voc_files("Annotations") | build_image_files("images") | {"images/later/c.jpg": None},
        build_yolo_files("labels") | build_image_files("images") | {"classes.txt": NAMES, "unlabelled/c.jpg": None},
        {"classes.txt": NAMES, "a.txt": NUT, "b.txt": ""} | THREE_IMAGES,
        {"a.json": build_coco("a.jpg")} | THREE_IMAGES,
        {"a.json": build_lvis_content()} | THREE_IMAGES,
        TOOL_EXPORTS["cvat_project"] | {"images/Train/c.jpg": None},
        TOOL_EXPORTS["label_studio_uploads"] | {"images/c.jpg": None},
        TOOL_EXPORTS["labelme_output_directory"] | {"photos/c.jpg": None},
    ],
)
def test_an_added_box_does_not_make_an_image_count_as_labelled(tmp_path, files):
    before = open_data(write_files(tmp_path / "in", files)).table
    (file,) = (file for file in before.files if file.endswith("c.jpg"))
    after = add_boxes(tmp_path / "in", tmp_path / "out", (file, "nut")).table
    assert get_states_by_image(after) == get_states_by_image(before)
    assert get_states_by_image(after)["c"] == "uu"
    assert get_boxes_by_stem(after) == get_boxes_by_stem(before) | {"c": [(NEW_BOX, "nut", False)]}


@pytest.mark.parametrize("data_name", ["original", "copy"])
def test_a_yolo_output_does_not_refer_to_the_original(tmp_path, data_name):
    root = tmp_path / "original"
    text = f"path: {root}  # mine\ntrain:\n  - {root}/images/train\nval: val.txt\nnames: [bolt, no]\n"
    files = {"data.yaml": text, "val.txt": f"{root}/images/val/v.jpg"} | build_yolo_files("labels/train", "labels/val")
    shutil.copytree(write_files(root, files | build_image_files("images/train", "images/val")), tmp_path / "copy")
    table = add_boxes(tmp_path / data_name, tmp_path / "out", ("train/t.jpg", "bolt")).table
    assert table.image_root == tmp_path / "out/images"
    expected = 'path: ""  # mine\ntrain: "images/train"\nval: "val.txt"\nnames: [bolt, no]\n'
    assert (tmp_path / "out/data.yaml").read_text() == expected
    assert (tmp_path / "out/val.txt").read_text() == "./images/val/v.jpg\n"


@pytest.mark.parametrize("data_name", ["original", "copy"])
def test_a_coco_output_does_not_refer_to_the_original(tmp_path, data_name):
    root = tmp_path / "original"
    write_files(
        root, {"a.json": build_coco(f"{root}/images/t.jpg", f"{root}/images/v.jpg")} | build_image_files("images")
    )
    shutil.copytree(root, tmp_path / "copy")
    add_boxes(tmp_path / data_name, tmp_path / "out")
    assert str(root) not in (tmp_path / "out/a.json").read_text()
    shutil.rmtree(root)
    assert get_boxes_by_stem(open_data(tmp_path / "out").table) == {
        "t": [(BOX, "nut", False)],
        "v": [(BOX, "bolt", False)],
    }


def test_every_file_but_hidden_ones_is_copied(tmp_path):
    files = EXPORTS["yolo_labelimg"] | {"work_dirs/run/log.txt": "loss", ".git/HEAD": "ref"}
    (write_files(tmp_path / "in", files) / "work_dirs/loop").symlink_to(tmp_path / "in")
    add_boxes(tmp_path / "in", tmp_path / "out")
    copied = {file for file in read_files(tmp_path / "out") if not file.startswith("mmpu_")}
    assert copied == {os.path.normpath(file) for file in files} - {".git/HEAD"}


def write_converted_data(tmp_path, label_format, coverage=()):
    """Convert a.jpg and b.jpg with boxes, and c.jpg with none, and return DATA and its files by stem."""
    content = build_coco_content() | {"mmpu": {"format_version": 1, "classes": ["bolt", "nut"], "coverage": coverage}}
    original = write_files(tmp_path / "original", THREE_IMAGES | {"labels.json": content})
    assert run_command("convert", original, tmp_path / "in", "--to", label_format) == 0
    return tmp_path / "in", {file[-5]: file for file in open_data(tmp_path / "in").table.files.tolist()}


@pytest.mark.parametrize("label_format", ["coco", "voc", "cvat", "label-studio", "labelme"])
@pytest.mark.parametrize(("size_mismatch", "stem"), [("scale", "a"), ("keep", "a"), ("refuse", "c")])
def test_a_box_added_to_a_resized_image_keeps_its_position(tmp_path, label_format, size_mismatch, stem):
    data, files = write_converted_data(tmp_path, label_format)
    write_image(open_data(data).table.image_root / files[stem], (128, 48))
    before = get_boxes_by_stem(open_data(data, size_mismatch=size_mismatch).table)
    table = add_boxes(data, tmp_path / "out", (files[stem], "bolt"), size_mismatch=size_mismatch).table
    assert get_boxes_by_stem(table) == before | {stem: [*before[stem], (NEW_BOX, "bolt", False)]}


@pytest.mark.parametrize("other_file", ["a.jpg", "c.jpg"])
def test_a_coco_file_without_annotations_remains_unlabelled(tmp_path, other_file):
    write_files(tmp_path / "in", {"a.json": build_coco("a.jpg", "b.jpg") | {"annotations": []}} | THREE_IMAGES)
    table = add_boxes(tmp_path / "in", tmp_path / "out", (other_file, "nut")).table
    assert get_states_by_image(table) == dict.fromkeys("abc", "uu")


@pytest.mark.parametrize("label_format", ["coco", "voc"])
@pytest.mark.parametrize(("empty_labels", "expected"), [("unlabelled", "uu"), ("background", "ca")])
def test_an_empty_image_keeps_its_coverage_when_it_gains_a_box(tmp_path, label_format, empty_labels, expected):
    data, files = write_converted_data(tmp_path, label_format)
    table = add_boxes(data, tmp_path / "out", (files["c"], "nut"), empty_labels=empty_labels).table
    assert get_states_by_image(table) == {"a": "aa", "b": "aa", "c": expected}


def test_voc_images_that_are_verified_after_convert_or_apply_become_complete(tmp_path):
    data, files = write_converted_data(
        tmp_path, "voc", [{"default": "assumed", "unlabelled": ["nut"], "files": ["c.jpg"]}]
    )
    add_boxes(data, tmp_path / "out", (files["a"], "bolt"))
    for directory in data, tmp_path / "out":
        assert get_states_by_image(open_data(directory).table) == {"a": "aa", "b": "aa", "c": "au"}
        for path in directory.glob("Annotations/*.xml"):
            path.write_text(path.read_text().replace("<annotation>", '<annotation verified="yes">'))
        assert get_states_by_image(open_data(directory).table) == {"a": "cc", "b": "cc", "c": "au"}


def test_the_copy_of_a_vott_exports_label_directory_remains_unverified(tmp_path):
    files = {
        name: text.replace("<annotation>", '<annotation verified="yes">')
        for name, text in build_voc_files("Annotations").items()
    }
    data = write_files(tmp_path / "in", files | build_image_files("JPEGImages") | {"pascal_label_map.pbtxt": ""})
    table = add_boxes(data / "Annotations", tmp_path / "out", ("t.jpg", "bolt")).table
    assert get_states_by_image(table) == {"t": "aa", "v": "aa"}


def test_an_empty_label_file_that_is_stored_as_unlabelled_remains_so(tmp_path):
    coverage = {"format_version": 1, "classes": [], "coverage": [{"default": "unlabelled", "files": ["b.jpg"]}]}
    files = {"classes.txt": NAMES, "a.txt": NUT, "b.txt": "", "mmpu_coverage.json": coverage} | THREE_IMAGES
    table = add_boxes(write_files(tmp_path / "in", files), tmp_path / "out", ("a.jpg", "bolt")).table
    assert get_states_by_image(table) == {"a": "aa", "b": "uu", "c": "uu"}


@pytest.mark.parametrize("label_format", ["coco", "voc", "yolo"])
def test_skipped_classes_keep_their_coverage(tmp_path, label_format):
    groups = [{"default": "assumed", "unlabelled": ["nut"], "files": ["b.jpg"]}]
    groups.append({"default": "complete", "unlabelled": ["nut"], "files": ["c.jpg"]})
    data, files = write_converted_data(tmp_path, label_format, groups)
    before = get_states_by_image(open_data(data).table)
    add_boxes(data, tmp_path / "out", (files["c"], "bolt"), classes=["bolt"], skip_unlisted=True)
    assert get_states_by_image(open_data(tmp_path / "out").table) == before | {"b": "au", "c": "au"}


def test_voc_images_can_be_verified_after_apply_with_skipped_classes(tmp_path):
    groups = [{"default": "assumed", "unlabelled": ["nut"], "files": ["b.jpg"]}]
    data, files = write_converted_data(tmp_path, "voc", groups)
    add_boxes(data, tmp_path / "out", (files["a"], "bolt"), classes=["bolt"], skip_unlisted=True)
    for path in tmp_path.glob("out/Annotations/*.xml"):
        path.write_text(path.read_text().replace("<annotation>", '<annotation verified="yes">'))
    assert get_states_by_image(open_data(tmp_path / "out").table) == {"a": "cc", "b": "au", "c": "cc"}


def test_an_image_without_a_label_file_keeps_the_coverage_of_a_skipped_class(tmp_path):
    groups = [{"default": "unlabelled", "complete": ["nut"], "files": ["b.jpg"]}]
    coverage = {"format_version": 1, "classes": [], "coverage": groups}
    files = {"classes.txt": NAMES, "a.txt": NUT, "mmpu_coverage.json": coverage} | THREE_IMAGES
    data = write_files(tmp_path / "in", files)
    assert run_command("convert", data, tmp_path / "voc", "--to", "voc") == 0
    (tmp_path / "voc/Annotations/b.xml").unlink()
    file = open_data(tmp_path / "voc").table.files[0]
    add_boxes(tmp_path / "voc", tmp_path / "out", (file, "bolt"), classes=["bolt"], skip_unlisted=True)
    assert get_states_by_image(open_data(tmp_path / "out").table) == {"a": "aa", "b": "uc", "c": "uu"}


def test_one_output_per_split_keeps_its_coverage_and_marks(tmp_path):
    for split, labelled_stem, unlabelled_stem in ("train", "a", "b"), ("val", "c", "d"):
        files = {"classes.txt": NAMES, f"{labelled_stem}.txt": NUT, f"{labelled_stem}.jpg": None}
        write_files(tmp_path / split, files | {f"{unlabelled_stem}.jpg": None})
        add_boxes(tmp_path / split, tmp_path / "in" / split, (f"{unlabelled_stem}.jpg", "nut"))
    table = open_data(tmp_path / "in").table
    assert get_states_by_image(table) == {"a": "aa", "b": "uu", "c": "aa", "d": "uu"}
    assert table.model_proposed.tolist() == [False, True, False, True]
    table = add_boxes(tmp_path / "in", tmp_path / "out", ("train/a.jpg", "bolt")).table
    assert get_states_by_image(table) == {"a": "aa", "b": "uu", "c": "aa", "d": "uu"}
    assert table.model_proposed.tolist() == [False, True, True, False, True]


def test_one_split_of_a_yolo_output_keeps_its_marks(tmp_path):
    files = {"classes.txt": NAMES} | build_yolo_files("train", "val") | build_image_files("train", "val")
    add_boxes(write_files(tmp_path / "in", files), tmp_path / "out", ("train/t.jpg", "bolt"))
    assert open_data(tmp_path / "out/train").table.model_proposed.tolist() == [False, True]


def test_a_new_labelme_file_refers_to_the_copied_image(tmp_path):
    write_files(tmp_path / "in", TOOL_EXPORTS["labelme_output_directory"] | {"photos/c.jpg": None})
    add_boxes(tmp_path / "in", tmp_path / "out", ("c.jpg", "nut"))
    assert json.loads((tmp_path / "out/labels/train/c.json").read_text())["imagePath"] == "../../photos/c.jpg"


def test_a_yolo_row_has_keypoint_columns_in_a_directory_without_rows(tmp_path):
    files = {"data.yaml": "names: [bolt]\nkpt_shape: [1, 3]", "labels/a.txt": "0 .5 .5 .5 .5 .5 .5 2"}
    write_files(tmp_path / "in", files | {"images/a.jpg": None, "images/later/b.jpg": None})
    add_boxes(tmp_path / "in", tmp_path / "out", ("later/b.jpg", "bolt"))
    assert (tmp_path / "out/labels/later/b.txt").read_text() == "0 0.25 0.25 0.25 0.25 0 0 0\n"


@pytest.mark.parametrize("name", ["coco_roboflow", "label_studio_uploads", "labelme_beside_images"])
def test_an_unread_json_field_that_is_not_utf8_is_refused(tmp_path, name):
    for path in write_files(tmp_path / "in", (EXPORTS | TOOL_EXPORTS)[name]).rglob("*.json"):
        path.write_bytes(path.read_bytes().replace(b"{", '{"by": "René", '.encode("cp1252"), 1))
    with pytest.raises(InputError, match="UTF-8"):
        add_boxes(tmp_path / "in", tmp_path / "out", (open_data(tmp_path / "in").table.files[0], "bolt"))


def test_an_unlabelled_yolo_split_gets_labels_that_ultralytics_reads(tmp_path):
    files = {"data.yaml": "train: train/images\nval: valid/images\nnames: [bolt]\nkpt_shape: [1, 3]"}
    files |= {"train/labels/t.txt": "0 .5 .5 .5 .5 .5 .5 2"} | build_image_files("train/images", "valid/images")
    table = add_boxes(write_files(tmp_path / "in", files), tmp_path / "out", ("valid/images/v.jpg", "bolt")).table
    assert (tmp_path / "out/valid/labels/v.txt").read_text() == "0 0.25 0.25 0.25 0.25 0 0 0\n"
    assert table.boxes.tolist() == [BOX, NEW_BOX]


@pytest.mark.parametrize("labels", [build_voc_files("."), build_yolo_files(".") | {"classes.txt": NAMES}])
def test_a_box_is_added_to_one_of_two_images_with_one_stem(tmp_path, labels):
    write_files(tmp_path / "in", labels | build_image_files(".") | {"c.jpg": None, "c.png": None})
    for file in "c.jpg", "c.png":
        table = add_boxes(tmp_path / "in", tmp_path / f"out_{file}", (file, "nut")).table
        assert sorted(table.files[table.box_images]) == [file, "t.jpg", "v.jpg"]
