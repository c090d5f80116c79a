"""Reading another detector's results, and refusing those that do not fit the labels."""

import json

import numpy as np
import pytest
from PIL import Image

from mmpu.annotations import Report
from mmpu.annotations.sources import open_data
from mmpu.audit.results_matching import read_results
from mmpu.errors import InputError

IMAGE_COUNT = 12
FILES = [f"{index + 1:04}.png" for index in range(IMAGE_COUNT)]  # their ids are 5 to 16
ROWS = [(0, 0, 10, 10, 30, 30, 0.9), (1, 1, 150, 40, 80, 20, 0.8)]


def read_rows(path, data, report=None, splits=()):
    source = open_data(data)
    detections = read_results(path, source, report or Report(), splits)
    columns = source.table.files[detections.images], np.array(source.classes)[detections.labels]
    return [*zip(*columns, detections.boxes.round(2).tolist(), strict=True)]


def write_json(path, content):
    path.write_text(json.dumps(content))
    return path


@pytest.fixture
def scene(make_data):
    """Data with three boxes per image, a perfect results list, and the rows that reading it must give."""
    rng = np.random.default_rng(0)
    boxes = [
        (image, int(rng.integers(2)), 60 * column + int(rng.integers(10, 40)), int(rng.integers(10, 70)), 20, 24)
        for image in range(IMAGE_COUNT)
        for column in range(3)
    ]
    results = [{"image_id": 5 + i, "category_id": 30 - label, "bbox": bbox, "score": 0.9} for i, label, *bbox in boxes]
    expected = [(FILES[i], ("cat", "dog")[label], [x, y, x + w, y + h]) for i, label, x, y, w, h in boxes]
    return make_data(FILES, boxes=boxes), results, expected


def change_box(convert):
    return lambda row: {"bbox": convert(*row["bbox"])}


@pytest.mark.parametrize(
    "change",
    [
        lambda row: {},
        lambda row: {"category_id": {30: "Cat", 29: "dog"}[row["category_id"]]},
        lambda row: {"image_id": FILES[row["image_id"] - 5]},
        lambda row: {"image_id": row["image_id"] - 4},  # Ultralytics: the numeric stem, which is another image's id
        lambda row: {"image_id": row["image_id"] - 4, "file_name": FILES[row["image_id"] - 5]},
    ],
    ids=["ids", "class names", "file names", "numeric stems", "file_name key"],
)
def test_supported_spellings_give_the_same_detections(scene, tmp_path, change):
    data, results, expected = scene
    assert read_rows(write_json(tmp_path / "preds.txt", [row | change(row) for row in results]), data) == expected


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (change_box(lambda x, y, w, h: [x, y, x + w, y + h]), "x1, y1, x2, y2. in pixels"),
        (change_box(lambda x, y, w, h: [x + w / 2, y + h / 2, w, h]), "centre x.* in pixels"),
        (change_box(lambda x, y, w, h: [x / 200, y / 100, w / 200, h / 100]), "in fractions"),
        (change_box(lambda *bbox: [3.2 * value for value in bbox]), "resized images"),
        (lambda row: {"image_id": row["image_id"] - 1}, "1 lower"),
        (lambda row: {"image_id": row["image_id"] + 1}, "1 higher"),
        (lambda row: {"category_id": 30 - row["category_id"]}, "category ids"),
    ],
)
def test_results_that_do_not_fit_are_refused_with_their_cause(scene, tmp_path, change, cause):
    data, results, _ = scene
    with pytest.raises(InputError, match=cause):
        read_rows(write_json(tmp_path / "results.json", [row | change(row) for row in results]), data)


def test_class_indices_that_skip_a_parent_category_are_refused(scene, tmp_path):
    data, results, _ = scene
    content = json.loads((data / "labels.json").read_text())
    content["categories"] = [{"id": index, "name": name} for index, name in enumerate(["pets", "cat", "dog"])]
    content["annotations"] = [row | {"category_id": 31 - row["category_id"]} for row in content["annotations"]]
    write_json(data / "labels.json", content)
    from_zero = [row | {"category_id": 30 - row["category_id"]} for row in results]
    with pytest.raises(InputError, match="count cat; dog from 0"):
        read_rows(write_json(tmp_path / "results.json", from_zero), data)


def test_a_save_txt_directory_is_read_and_needs_scores(scene, tmp_path):
    data, _, expected = scene
    (tmp_path / "predict/labels").mkdir(parents=True)
    for file, name, (x1, y1, x2, y2) in expected:
        with (tmp_path / "predict/labels" / file).with_suffix(".txt").open("a") as text:
            print(
                int(name == "cat"), (x1 + x2) / 400, (y1 + y2) / 200, (x2 - x1) / 200, (y2 - y1) / 100, 0.9, file=text
            )
    assert read_rows(tmp_path / "predict", data) == read_rows(tmp_path / "predict/labels", data) == expected
    (tmp_path / "predict/labels/0002.txt").write_text("0 0.5 0.5 0.1 0.1\n")
    with pytest.raises(InputError, match=r"0002.txt, line 1.*save_conf=True"):
        read_rows(tmp_path / "predict", data)


def test_a_whole_coco_file_is_matched_by_names(make_data, tmp_path):
    content = {
        "images": [{"id": row, "file_name": name} for row, name in enumerate(["C:\\shots\\A.png", "b.png", "z.png"])],
        "categories": [{"id": 5, "name": "Dog"}, {"id": 6, "name": "cat"}, {"id": 7, "name": "cow"}],
        "annotations": [
            {"image_id": row, "category_id": 6 - label, "bbox": bbox, "score": score}
            for row, label, *bbox, score in [*ROWS, (2, 0, 1, 1, 9, 9, 0.9), (0, -1, 1, 1, 9, 9, 0.9)]
        ],
    }
    report = Report()
    rows = read_rows(write_json(tmp_path / "whole.json", content), make_data(), report)
    assert rows == [("a.png", "cat", [10, 10, 40, 40]), ("b.png", "dog", [150, 40, 200, 60])]
    assert {"cow", "z.png"} <= set(" ".join(report.format_lines()).split())


@pytest.mark.parametrize("first_id", [0, 1])
def test_class_indices_of_yolo_data_are_resolved_by_its_labels(tmp_path, first_id):
    for name in ("images", "labels"):
        (tmp_path / "data" / name).mkdir(parents=True)
    Image.new("RGB", (100, 100)).save(tmp_path / "data/images/0007.png")
    (tmp_path / "data/labels/0007.txt").write_text("1 0.2 0.2 0.2 0.2\n")
    (tmp_path / "data/classes.txt").write_text("cat\ndog\ncow\n")
    rows = [{"image_id": 7, "category_id": first_id + 1, "bbox": [x, 10, 20, 20], "score": 0.9} for x in (10, 60)]
    assert [row[1] for row in read_rows(write_json(tmp_path / "all.json", rows), tmp_path / "data")] == ["dog", "dog"]
    with pytest.raises(InputError, match="several ways"):
        read_rows(write_json(tmp_path / "unmatched.json", rows[1:]), tmp_path / "data")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "no detections"),
        ([(0, 0, 1, 1, 9, 9, 0.5), (0, 0, 1, 1, 9, 9, 87)], "detection 2"),
        ([(9, 0, 1, 1, 9, 9, 0.5)], "none of its images"),
        ([(0, 9, 1, 1, 9, 9, 0.5)], "category ids"),
        ([(0, 0, 1, 1, 9, 0.5)], "bbox"),
    ],
)
def test_malformed_results_are_refused(make_data, make_results, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_rows(make_results(rows), make_data())


def test_ids_that_splits_share_need_the_split(make_data, make_results, tmp_path):
    for split in ("train", "valid"):
        make_data(directory=f"data/{split}")
    with pytest.raises(InputError, match="several images"):
        read_rows(make_results(ROWS), tmp_path / "data")
    rows = read_rows(make_results(ROWS), tmp_path / "data", splits=["val"])
    assert [row[0] for row in rows] == ["valid/a.png", "valid/b.png"]


def test_a_file_of_another_directory_does_not_match_an_image_of_the_same_name(make_data, tmp_path):
    data, report = make_data(directory="data/train"), Report()
    rows = [
        {"image_id": 0, "file_name": name, "category_id": "cat", "bbox": [x, 10, 30, 30], "score": 0.9}
        for name, x in [("train/a.png", 10), ("valid/a.png", 60), ("valid/b.png", 110)]
    ]
    assert read_rows(write_json(tmp_path / "all.json", rows), data, report) == [("a.png", "cat", [10, 10, 40, 40])]
    assert "valid/a.png; valid/b.png" in " ".join(report.format_lines())
    rows[0]["file_name"] = "test/a.png"
    with pytest.raises(InputError, match=r"'test/a.png' and 'valid/a.png'"):
        read_rows(write_json(tmp_path / "others.json", rows), data)


def test_an_id_that_the_data_lacks_is_not_read_as_a_stem(scene, tmp_path):
    data, results, expected = scene
    other_image = {"image_id": 2, "category_id": 30, "bbox": [1, 1, 9, 9], "score": 0.9}
    assert read_rows(write_json(tmp_path / "results.json", [*results, other_image]), data) == expected


@pytest.mark.parametrize("classes", [["cat", "sea cow", "dog"], ["sea cow", "cat"]])
def test_yolo_class_ids_do_not_depend_on_the_given_class_list(tmp_path, classes):
    for name in ("data/images", "data/labels", "predict"):
        (tmp_path / name).mkdir(parents=True)
    Image.new("RGB", (100, 100)).save(tmp_path / "data/images/a.png")
    (tmp_path / "data/classes.txt").write_text("cat\ndog\nsea_cow\n")
    (tmp_path / "data/labels/a.txt").write_text("0 0.2 0.2 0.2 0.2\n")
    (tmp_path / "predict/a.txt").write_text("0 0.2 0.2 0.2 0.2 0.9\n2 0.7 0.7 0.2 0.2 0.8\n")
    source = open_data(tmp_path / "data", classes, skip_unlisted=True)
    labels = read_results(tmp_path / "predict", source, Report()).labels
    assert [source.classes[label] for label in labels] == ["cat", "sea cow"]


def test_an_image_that_no_label_file_lists_has_no_id(make_data, make_results):
    data = make_data()
    Image.new("RGB", (200, 100)).save(data / "unlisted.png")
    assert open_data(data).table.image_ids.tolist() == [5, 6, 7]
    rows = read_rows(make_results([*ROWS, (2, 0, 1, 1, 9, 9, 0.9)]), data)
    assert [row[0] for row in rows] == ["a.png", "b.png"]


def test_numeric_stems_that_equal_the_ids_also_match_an_unlisted_image(make_data, make_results):
    data = make_data(["5.png", "6.png"])
    Image.new("RGB", (200, 100)).save(data / "9.png")
    rows = read_rows(make_results([*ROWS, (4, 0, 1, 1, 9, 9, 0.9)]), data)
    assert [row[0] for row in rows] == ["5.png", "6.png", "9.png"]
