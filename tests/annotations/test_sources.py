import json

import pytest

from mmpu.annotations.sources import open_data
from mmpu.errors import InputError

from .exports import (
    BOX,
    EXPORTS,
    NAMES,
    NUT,
    SPLIT_EXPORTS,
    build_coco,
    build_image_files,
    build_voc_files,
    build_yolo_files,
)
from .samples import build_lvis_content, format_voc_xml, get_boxes_by_stem, get_states_by_image, write_files

ABC = dict.fromkeys(["val2017/a.jpg", "val2017/b.jpg", "val2017/c.jpg"])


@pytest.mark.parametrize("name", EXPORTS)
def test_every_tools_export_reads_alike(tmp_path, name):
    source = open_data(write_files(tmp_path / "train", EXPORTS[name]))
    assert name.startswith(source.format)
    assert source.classes == ("bolt", "nut")
    assert get_boxes_by_stem(source.table) == {"t": [(BOX, "nut", False)], "v": [(BOX, "bolt", False)]}
    expected = {"train": ["t"], "val": ["v"]} if name in SPLIT_EXPORTS else {"train": ["t", "v"]}
    assert {split: list(get_boxes_by_stem(table)) for split, table in source.splits.items()} == expected
    assert all((source.table.image_root / file).is_file() for file in source.table.files)
    assert len(set(source.table.image_ids)) == 2
    assert source.table.coverage is None


def test_splits_that_reuse_file_names_have_separate_images(tmp_path):
    files = {f"annotations/{split}.json": build_coco("t.jpg") for split in ("train", "val")}
    source = open_data(write_files(tmp_path, files | {"images/train/t.jpg": None, "images/val/t.jpg": None}))
    assert source.table.files.tolist() == ["train/t.jpg", "val/t.jpg"]
    assert open_data(tmp_path / "annotations/val.json").table.image_root == tmp_path / "images/val"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (build_image_files("."), "found no labels"),
        (
            build_voc_files("a") | build_yolo_files("b") | build_image_files("images"),
            "several formats.*VOC in .*YOLO in",
        ),
        (
            {"old.json": build_coco("t.jpg"), "new.json": build_coco("t.jpg")} | build_image_files("."),
            "both label t.jpg",
        ),
        ({"train.json": build_coco("t.jpg"), "val.json": ""} | build_image_files("."), "val.json: cannot be read"),
        (
            {"train.json": build_coco("t.jpg"), "val.json": f"// v2\n{json.dumps(build_coco('v.jpg'))}"}
            | build_image_files("."),
            "val.json, line 1",
        ),
        ({"t.xml": "<annotation><object><polygon><pt/></polygon></object></annotation>", "t.jpg": None}, "LabelMe"),
        ({"data.yaml": ""} | build_yolo_files(".") | build_image_files("."), "data.yaml: not a YOLO data file"),
        ({"annotations.xml": "<annotations><image/></annotations>"}, "annotations.xml, <image> 1: name is missing"),
        (
            {
                "train.json": build_coco("t.jpg"),
                "val.json": build_coco("t.jpg"),
                "images/t.jpg": 1,
                "val_images/t.jpg": 2,
            },
            "val_images, where t.jpg is another image",
        ),
        ({"a.json": build_coco("t.jpg")}, "found none of its images, such as t.jpg"),
        ({"a.json": build_coco("t.jpg")} | build_image_files("x") | build_image_files("y"), "could be those in"),
        ({"data.yaml": "train: images\nval: gone\nnames: [a, b]"} | build_image_files("images"), "`val` leads to"),
        (
            {"data.yaml": "train: images\nnames: {0: a, 2: b}"} | build_image_files("images"),
            "name of class 1 is missing",
        ),
        ({"t.txt": NUT, "t.jpg": None, "t.png": None}, "could"),
        ({"t.txt": NUT + "2 .5 .5 .1 .1", "t.jpg": None, "classes.txt": NAMES}, "t.txt, line 2: the class id is 2"),
        ({"t.txt": "0 32 24 10 10", "t.jpg": None}, "t.txt, line 1: holds 32; this format takes fractions"),
        ({"t.txt": NUT + "\n0 .5 .5 .1", "t.jpg": None}, "t.txt, line 3: has 4 values"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        open_data(write_files(tmp_path, files))


def test_voc_coverage(tmp_path):
    files = {"e.xml": format_voc_xml(filename="e.jpg"), "k.xml": '<annotation verified="yes"/>'}
    source = open_data(
        write_files(
            tmp_path, build_voc_files(".") | build_image_files(".") | files | dict.fromkeys(["e.jpg", "k.jpg", "x.png"])
        )
    )
    assert get_states_by_image(source.table) == {"t": "aa", "v": "aa", "e": "aa", "k": "cc", "x": "uu"}


def test_images_that_a_coco_file_omits_are_unlabelled_if_the_directory_is_given(tmp_path):
    write_files(tmp_path, {"labels.json": build_coco("t.jpg")} | build_image_files("images"))
    assert get_states_by_image(open_data(tmp_path).table) == {"t": "aa", "v": "uu"}
    assert get_states_by_image(open_data(tmp_path / "labels.json").table) == {"t": "aa"}


def test_lvis_follows_the_federated_rule(tmp_path):
    write_files(tmp_path, {"annotations/lvis_v1_val.json": build_lvis_content()} | ABC)
    source = open_data(tmp_path)
    assert source.format == "lvis"
    assert get_states_by_image(source.table) == {"a": "uc", "b": "cc", "c": "uu"}
    assert get_states_by_image(open_data(tmp_path, ["NUT", "pin"], skip_unlisted=True).table) == {
        "a": "cu",
        "b": "cu",
        "c": "uu",
    }


def test_a_neighbouring_data_set_lends_no_images(tmp_path):
    write_files(tmp_path, {"test_a/val.json": build_coco("t.jpg"), "test_b/t.jpg": None, "val_b/images/t.jpg": None})
    with pytest.raises(InputError, match="found none of its images"):
        open_data(tmp_path / "test_a")


@pytest.mark.parametrize(
    ("other_files", "element"), [({"pascal_label_map.pbtxt": ""}, ""), ({}, "<folder>Annotation</folder>")]
)
def test_a_vott_export_has_lists_per_class_and_verifies_nothing(tmp_path, other_files, element):
    files = {
        name: text.replace("<annotation>", f'<annotation verified="yes">{element}')
        for name, text in build_voc_files("Annotations").items()
    }
    lists = {"bolt_train": "t.jpg -1", "nut_train": "t.jpg  1", "bolt_val": "# held out\nv.jpg 1"}
    files |= {f"ImageSets/Main/{name}.txt": text for name, text in lists.items()}
    source = open_data(write_files(tmp_path, other_files | files | build_image_files("JPEGImages")))
    assert {split: get_states_by_image(table) for split, table in source.splits.items()} == {
        "train": {"t": "aa"},
        "val": {"v": "aa"},
    }


def test_voc_lists_may_hold_comments_and_image_paths(tmp_path):
    lists = {
        "ImageSets/Main/train.txt": "# first lot\n/old/JPEGImages/t.jpg",
        "ImageSets/Main/val.txt": "JPEGImages\\v.jpg",
    }
    source = open_data(write_files(tmp_path, build_voc_files("Annotations") | build_image_files("JPEGImages") | lists))
    assert [table.files.tolist() for table in source.splits.values()] == [["t.jpg"], ["v.jpg"]]


def test_coco_sections_may_be_objects_by_id(tmp_path):
    content = {key: {str(entry["id"]): entry for entry in entries} for key, entries in build_coco("t.jpg").items()}
    source = open_data(write_files(tmp_path, {"a.json": content, "t.jpg": None}))
    assert get_boxes_by_stem(source.table) == {"t": [(BOX, "nut", False)]}
