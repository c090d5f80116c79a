"""Which files under DATA are read as labels, images, splits and class names, and what is said about the others."""

import json
import os
import shutil
from pathlib import Path

import pytest

from mmpu.annotations.sources import open_data
from mmpu.cli import main
from mmpu.errors import InputError

from ..exports import BOLT, BOX, NAMES, NUT, build_coco, build_image_files, build_voc_files, build_yolo_files
from ..samples import format_voc_object, format_voc_xml, get_boxes_by_stem, get_states_by_image, write_files

YOLO = {"classes.txt": NAMES} | build_yolo_files("labels") | build_image_files("images")
PREDICTIONS = {"format_version": 1, "info": {"description": "Predicted by the model a.pth"}} | build_coco("n.jpg")


def get_stems_by_split(source):
    return {split: sorted(Path(file).stem for file in table.files) for split, table in source.splits.items()}


def find_reasons(source, file_name):
    return [reason for reason, locations in source.report.places.items() if any(file_name in x for x in locations)]


@pytest.mark.parametrize("target_format", ["coco", "voc", "yolo"])
@pytest.mark.parametrize("has_marker", [True, False])
def test_a_conversion_inside_data_is_named_and_not_read(tmp_path, target_format, has_marker):
    data = write_files(tmp_path / "data", {"ann.json": build_coco("t.jpg", "v.jpg")} | build_image_files("images"))
    assert main(["convert", str(data / "ann.json"), str(tmp_path / "clean"), "--to", target_format]) == 0
    if not has_marker:  # as mmpu 0.1 wrote it
        for name in "mmpu_output.json", "mmpu_report.json":
            (tmp_path / "clean" / name).unlink(missing_ok=True)
    (tmp_path / "clean").rename(data / "clean")
    source = open_data(data)
    assert source.table.files.tolist() == ["t.jpg", "v.jpg"]
    assert source.report.places["outputs of earlier commands, not read"] == [str(data / "clean")]
    assert open_data(data / "clean").table.num_boxes == 2


@pytest.mark.parametrize(
    "output",
    [
        {"out/detections.json": PREDICTIONS, "out/pictures/n.jpg.jpg": None},
        {"images/out/mmpu_output.json": {}, "images/out/n.jpg": None},
        {"out/audit.json": {}, "out/missing.json": [], "out/images/n.jpg": None},
        {"out/last_checkpoint": "", "out/images/n.jpg": None},
        {"runs/detect/out/labels/n.txt": NUT, "runs/detect/out/n.jpg": None},
        {"work_dirs/out/images/n.jpg": None},
    ],
    ids=lambda output: next(iter(output)),
)
@pytest.mark.parametrize("data_yaml", [{}, {"data.yaml": "train: images\nnames: [bolt, nut]"}])
def test_other_outputs_inside_data_are_named_and_not_read(tmp_path, output, data_yaml):
    source = open_data(write_files(tmp_path, YOLO | data_yaml | output))
    assert get_stems_by_split(source) == {"train": ["t", "v"]}
    assert "outputs of earlier commands, not read" in source.report.places


def test_an_output_is_read_if_data_has_no_other_labels_unless_it_holds_predictions(tmp_path):
    output = {f"{name}/{file}": content for name in "a" for file, content in (YOLO | {"mmpu_output.json": {}}).items()}
    assert open_data(write_files(tmp_path / "one", output)).table.num_boxes == 2
    shutil.copytree(tmp_path / "one/a", tmp_path / "one/b")
    with pytest.raises(InputError, match=r"read only when given as DATA themselves: .*/a; .*/b"):
        open_data(tmp_path / "one")
    data = write_files(tmp_path / "two", {"detections.json": PREDICTIONS, "n.jpg": None})
    with pytest.raises(InputError, match=r"given as DATA themselves: .*detections\.json"):
        open_data(data)
    assert open_data(data / "detections.json").table.num_boxes == 1


def test_scored_detections_in_coco_form_are_named(tmp_path):
    content = build_coco("t.jpg")
    content["annotations"][0]["score"] = 0.03
    source = open_data(write_files(tmp_path, {"a.json": content, "t.jpg": None}))
    assert find_reasons(source, "a.json") == ["files of scored detections, read as labels"]


@pytest.mark.parametrize("data_name", ["", "data.yaml"])
@pytest.mark.parametrize("layout", ["{split}/{kind}", "{kind}/{split}"])
def test_a_labelled_split_that_data_yaml_omits_is_read(tmp_path, layout, data_name):
    files = {"data.yaml": f"train: {layout.format(split='train', kind='images')}\nnames: [bolt, nut]"}
    for split in "train", "valid", "test", "extra":
        files[f"{layout.format(split=split, kind='images')}/{split}.jpg"] = None
        files[f"{layout.format(split=split, kind='labels')}/{split}.txt"] = NUT
    source = open_data(write_files(tmp_path, files) / data_name)
    assert get_stems_by_split(source) == {"train": ["train"], "val": ["valid"], "test": ["test"]}
    assert source.table.num_boxes == 3
    if not data_name:
        assert find_reasons(source, "extra.jpg") == ["labelled images that no split includes, left out"]


def test_a_validation_directory_is_read_if_data_yaml_validates_on_the_training_images(tmp_path):
    files = {"data.yaml": "train: train\nval: train\nnames: [bolt, nut]"} | build_yolo_files("train", "valid")
    source = open_data(write_files(tmp_path, files | build_image_files("train", "valid")))
    assert get_stems_by_split(source) == {"train": ["t"], "val": ["v"]}


@pytest.mark.parametrize(
    "files",
    [
        build_voc_files("Annotations") | build_image_files("JPEGImages") | {"ImageSets/Main/train.txt": "t"},
        build_yolo_files("obj") | build_image_files("obj") | {"obj.names": NAMES, "train.txt": "obj/t.jpg"},
        build_yolo_files("labels")
        | build_image_files("images")
        | {"data.yaml": "train: [images/t.jpg]\nnames: [bolt, nut]"},
    ],
)
def test_a_labelled_image_that_no_list_includes_is_named_as_labelled(tmp_path, files):
    source = open_data(write_files(tmp_path, files))
    assert find_reasons(source, "/v.jpg") == ["labelled images that no split includes, left out"]


def test_each_unused_file_is_named_with_its_reason(tmp_path):
    expected = {
        "labels/gone.txt": "label files with no image, left out",
        "masks/t.png": "images that no label mentions, left out: they are outside the image directories",
        "images/new.jpg": "images with no label file, kept as unlabelled",
        "images/broken.jpg": "unreadable images with no label, left out",
        "unlabeled/more.jpg": "images that no label mentions, kept as unlabelled",
        "logs/loss.txt": "label files with no image, left out",
        "notes.csv": "files not read as yolo labels",
        "more.zip": "archives, not unpacked",
        "images/clip.mp4": "videos and images in an unsupported format, left out",
    }
    files = {name: None if name.endswith((".jpg", ".png")) else BOLT for name in expected} | {"images/broken.jpg": ""}
    source = open_data(write_files(tmp_path, YOLO | files))
    for name, reason in expected.items():
        assert [text[: len(reason)] for text in find_reasons(source, name)] == [reason]
    assert sum(source.report.get_counts().values()) == len(expected)


def test_the_summary_names_the_file_behind_each_decision(tmp_path, capsys):
    files = {"data.yaml": "train: images/a\nval: images/b\nnames: [bolt, nut]", "labels/a/e.txt": ""}
    data = write_files(
        tmp_path / "data", files | build_yolo_files("labels/a", "labels/b") | build_image_files("images/a", "images/b")
    )
    write_files(data, {"images/a/e.jpg": None})
    assert main(["convert", str(data), str(tmp_path / "out"), "--to", "coco"]) == 0
    lines = [line.strip() for line in capsys.readouterr().out.splitlines()]
    assert lines[1:4] == [
        "class names: data.yaml",
        "train (listed by data.yaml): labels in labels/a, images in images/a",
        "val (listed by data.yaml): labels in labels/b, images in images/b",
    ]
    assert "--empty-labels background" in lines[4] and lines[4].endswith(": 1")


@pytest.mark.parametrize("name", ["classes.txt", "coco.names", "data.yaml"])
def test_a_class_list_above_data_belongs_to_it_only_within_a_layout(tmp_path, name):
    files = {name: "names: [bolt, nut]" if name == "data.yaml" else NAMES}
    for directory in "projects/pets", "pets", ".", "train":
        files |= build_yolo_files(f"{directory}/labels") | build_image_files(f"{directory}/images")
    write_files(tmp_path, files)
    for directory in "projects/pets", "pets", "pets/labels":
        assert open_data(tmp_path / directory).classes == ("0", "1")
        assert open_data(tmp_path / directory, ["cat", "dog"]).table.labels.tolist() == [1, 0]
    for directory in "labels", "train", "train/labels":
        assert open_data(tmp_path / directory).format_summary()[0] == f"class names: {tmp_path / name} (outside DATA)"


def test_the_given_class_list_wins(tmp_path):
    source = open_data(write_files(tmp_path, YOLO), ["cat", "dog"])
    assert get_boxes_by_stem(source.table) == {"t": [(BOX, "dog", False)], "v": [(BOX, "cat", False)]}
    assert find_reasons(source, "bolt as cat") == ["class lists replaced by the given one"]
    with pytest.raises(InputError, match="Not listed: nut"):
        open_data(tmp_path, ["cat", "bolt"])
    write_files(tmp_path, {"obj.names": "nut\nbolt"})
    with pytest.raises(InputError, match=r"classes\.txt and .*obj\.names list different classes; .*--classes"):
        open_data(tmp_path)
    assert get_boxes_by_stem(open_data(tmp_path, ["nut", "bolt"]).table)["t"] == [(BOX, "bolt", False)]


@pytest.mark.parametrize(("text", "line"), [("bolt\n\nnut\n", 2), ("\r\nbolt\r\nnut", 1), ("bolt\n \t\nnut", 2)])
def test_a_blank_line_inside_a_class_list_is_refused(tmp_path, text, line):
    with pytest.raises(InputError, match=rf"classes\.txt, line {line}: is blank"):
        open_data(write_files(tmp_path, YOLO | {"classes.txt": text}))
    assert open_data(write_files(tmp_path, {"classes.txt": "bolt\nnut\n\n\n"})).classes == ("bolt", "nut")


@pytest.mark.parametrize(
    "create_files",
    [
        lambda root: {"data.yaml": f"path: {root}\ntrain: images\nnames: [bolt, nut]"} | build_yolo_files("labels"),
        lambda root: {"data.yaml": f"train: {root}/images\nnames: [bolt, nut]"} | build_yolo_files("labels"),
        lambda root: {"cfg/data.yaml": f"path: {root}\ntrain: images\nnames: [bolt, nut]"} | build_yolo_files("labels"),
        lambda root: {"data.yaml": f"path: {root}\ntrain: .\nnames: [bolt, nut]"} | build_yolo_files("labels"),
        lambda root: {"data.yaml": "path: ../original\ntrain: images\nnames: [bolt, nut]"} | build_yolo_files("labels"),
        lambda root: (
            {"data.yaml": "train: a.txt\nnames: [a, b]", "a.txt": f"{root}/images/t.jpg"} | build_yolo_files("labels")
        ),
        lambda root: {"train.txt": f"{root}/images/t.jpg", "obj.names": NAMES} | build_yolo_files("labels"),
        lambda root: {"annotations/a.json": build_coco(f"{root}/images/t.jpg")},
        lambda root: {"a.json": build_coco("../original/images/t.jpg")},
    ],
)
def test_a_copy_is_not_read_from_the_original(tmp_path, create_files):
    write_files(tmp_path / "original", create_files(tmp_path / "original") | {"images/t.jpg": None})
    copy = shutil.copytree(tmp_path / "original", tmp_path / "copy")
    source = open_data(copy)
    assert source.table.num_boxes == 1
    assert os.path.normpath(source.table.image_root / source.table.files[0]) == str(copy / "images/t.jpg")
    assert source.shards[0].labels.is_relative_to(copy)


def test_an_absolute_path_leads_outside_data_if_there_is_no_copy(tmp_path):
    write_files(tmp_path / "store", build_yolo_files("train/labels") | build_image_files("train/images"))
    files = {"data.yaml": f"train: {tmp_path}/store/train/images\nnames: [bolt, nut]", "images/logo.png": None}
    source = open_data(write_files(tmp_path / "project", files))
    assert source.table.num_boxes == 2
    assert "(outside DATA)" in source.format_summary()[1]


def test_class_name_variants_are_named_and_a_class_list_merges_them(tmp_path):
    names = ["Car", "car", "cars", "traffic light", "traffic_light", "-1", "1"]
    write_files(tmp_path, {"a.xml": format_voc_xml(*map(format_voc_object, names)), "a.jpg": None})
    source = open_data(tmp_path)
    assert sorted(source.classes) == sorted(names)
    variants = source.report.places["similar class names, kept as different classes"]
    assert variants == ["Car / car / cars", "traffic light / traffic_light"]
    table = open_data(tmp_path, ["CAR", "cars", "Traffic-Light", "-1", "1"]).table
    assert table.labels.tolist() == [0, 0, 1, 2, 2, 3, 4]


def test_splits_that_spell_a_class_differently_share_it(tmp_path):
    files = {
        "train/a.xml": format_voc_xml(format_voc_object("Traffic light")),
        "val/a.xml": format_voc_xml(format_voc_object("traffic_light")),
    }
    source = open_data(write_files(tmp_path, files | {"train/a.jpg": None, "val/a.jpg": None}))
    assert (source.classes, source.table.labels.tolist()) == (("Traffic light",), [0, 0])


def test_a_class_directory_is_not_a_split(tmp_path):
    source = open_data(
        write_files(tmp_path, build_voc_files("beakers", "test_tubes") | build_image_files("beakers", "test_tubes"))
    )
    assert get_stems_by_split(source) == {"train": ["t", "v"]}
    assert find_reasons(source, "test_tubes") == ["names that only contain `val` or `test`, not taken for a split"]


@pytest.mark.parametrize(("empty_labels", "expected"), [("assumed", "aa"), ("background", "cc"), ("unlabelled", "uu")])
@pytest.mark.parametrize("other_files", [{}, {"images/x.jpg": None}, {"images/x.jpg": None, "obj.data": ""}])
@pytest.mark.parametrize(
    "labels",
    [
        {"classes.txt": NAMES, "labels/e.txt": ""} | build_yolo_files("labels"),
        {"labels/e.xml": format_voc_xml(filename="e.jpg")} | build_voc_files("labels"),
        {"a.json": build_coco("t.jpg", "v.jpg") | {"images": build_coco("t.jpg", "v.jpg", "e.jpg")["images"]}},
    ],
    ids=["yolo", "voc", "coco"],
)
def test_only_the_option_decides_what_an_empty_label_means(tmp_path, labels, other_files, empty_labels, expected):
    write_files(tmp_path, labels | other_files | build_image_files("images") | {"images/e.jpg": None})
    source = open_data(tmp_path, empty_labels=empty_labels)
    assert get_states_by_image(source.table) == {"t": "aa", "v": "aa", "e": expected} | (
        {"x": "uu"} if other_files else {}
    )
    assert source.options == ({} if empty_labels == "assumed" else {"empty_labels": empty_labels})


def test_a_split_of_only_empty_label_files_is_labelled(tmp_path):
    files = {"labels/train/t.txt": NUT, "labels/val/v.txt": ""} | build_image_files("images/train", "images/val")
    assert get_states_by_image(open_data(write_files(tmp_path, files)).splits["val"]) == {"v": "aa"}


@pytest.mark.parametrize("annotations", [{}, {"annotations": None}, {"annotations": []}])
def test_a_coco_file_without_annotations_is_unlabelled(tmp_path, annotations):
    content = {key: value for key, value in build_coco("v.jpg").items() if key != "annotations"} | annotations
    write_files(tmp_path, {"train.json": build_coco("t.jpg"), "extra.json": content} | build_image_files("."))
    assert get_states_by_image(open_data(tmp_path).table) == {"t": "aa", "v": "uu"}


def test_a_coco_file_beside_an_instances_file_is_read_unless_it_is_for_another_task(tmp_path):
    files = {
        "instances_train.json": build_coco("t.jpg"),
        "captions_train.json": build_coco("t.jpg"),
        "val.json": build_coco("v.jpg"),
    }
    source = open_data(write_files(tmp_path, files | build_image_files(".")))
    assert get_stems_by_split(source) == {"train": ["t"], "val": ["v"]}
    assert find_reasons(source, "captions_train") == ["files not read as coco labels"]


def test_the_format_option_chooses_between_formats(tmp_path):
    write_files(tmp_path, YOLO | build_voc_files("Annotations"))
    with pytest.raises(InputError, match=r"VOC in .*Annotations \(--format voc\); YOLO in .*labels \(--format yolo\)"):
        open_data(tmp_path)
    assert [open_data(tmp_path, label_format=name).format for name in ("voc", "yolo")] == ["voc", "yolo"]
    with pytest.raises(InputError, match="'pascal'; expected one of"):
        open_data(tmp_path, label_format="pascal")


@pytest.mark.parametrize(("name", "message"), [("export.zip", "Unpack it"), ("", r"Unpack .*: export\.zip")])
def test_an_archive_must_be_unpacked(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        open_data(write_files(tmp_path, {"export.zip": "PK"}) / name)


def test_two_data_files_with_different_splits_are_refused(tmp_path):
    files = {f"fold{index}.yaml": "train: images\nnames: [bolt, nut]" for index in (1, 2)}
    with pytest.raises(InputError, match=r"fold1\.yaml and .*fold2\.yaml both define splits"):
        open_data(write_files(tmp_path, YOLO | files))
    assert open_data(tmp_path / "fold2.yaml").table.num_boxes == 2


def test_model_proposed_boxes_are_marked_in_every_format(tmp_path):
    content = build_coco("t.jpg", "v.jpg")
    content["annotations"][1]["model_proposed"] = True
    marked_xml = format_voc_xml(format_voc_object(extra="<model_proposed>1</model_proposed>"), filename="v.jpg")
    entries = [
        {"file_name": name, "bbox": [17, 12, 30, 24], "category": "bolt", "decision": "accept"}
        for name in ("t.jpg", "v.jpg", "gone.jpg")
    ]
    proposed = {"model_proposed.json": json.dumps({"format_version": 1, "decisions": entries})}
    for index, labels in enumerate(
        [{"a.json": content}, build_voc_files("labels") | {"labels/v.xml": marked_xml}, YOLO | proposed]
    ):
        table = open_data(write_files(tmp_path / str(index), labels | build_image_files("images"))).table
        assert (table.model_proposed.tolist(), table.ignored.any()) == ([False, True], False)


def test_the_directory_scans_grow_linearly_with_the_label_directories(tmp_path, monkeypatch):
    files = {"classes.txt": NAMES}
    for index in range(60):
        files |= {f"labels/clip{index}/image.txt": NUT, f"images/clip{index}/image.jpg": None}
    write_files(tmp_path, files)
    scandir, entry_counts = os.scandir, []
    monkeypatch.setattr(os, "scandir", lambda path: entry_counts.append(len(list(scandir(path)))) or scandir(path))
    assert open_data(tmp_path).table.num_boxes == 60
    assert sum(entry_counts) < 60 * 15
