"""`mmpu apply`: decisions files, the rule of one box per object, and counts by split."""

import json

import numpy as np
import pytest
from PIL import Image

from mmpu.annotations.sources import open_data
from mmpu.apis import apply_decisions
from mmpu.cli import main
from mmpu.errors import InputError

LABEL = ("cat", [0, 0, 20, 20])


@pytest.fixture
def data(tmp_path):
    """A train and a test split, each with one 100 x 100 image that has `LABEL`."""
    for split in ("train", "test"):
        directory = tmp_path / "data" / split
        directory.mkdir(parents=True)
        Image.new("RGB", (100, 100), "red" if split == "train" else "blue").save(directory / f"{split}.png")
        content = {
            "images": [{"id": 1, "file_name": f"{split}.png", "width": 100, "height": 100}],
            "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
            "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": LABEL[1]}],
        }
        (directory / "labels.json").write_text(json.dumps(content))
    return tmp_path / "data"


def create_entry(category, bbox, score=0.5, split="train", **fields):
    entry = {"file_name": f"{split}/{split}.png", "bbox": bbox, "category": category, "score": score}
    return entry | {"decision": "accept"} | fields


def write_decisions(data, entries, format_version=2):
    path = data.parent / "decisions.json"
    path.write_text(json.dumps({"format_version": format_version, "decisions": entries}))
    return path


def read_boxes(directory, split="train"):
    content = json.loads((directory / split / "labels.json").read_text())
    return [(("cat", "dog")[entry["category_id"] - 1], entry["bbox"]) for entry in content["annotations"]]


def apply_entries(data, entries, name="out", **options):
    return apply_decisions(data, write_decisions(data, entries), data.parent / name, **options)


@pytest.mark.parametrize("format_version", [1, 2])
def test_accepted_boxes_are_added_and_counted_by_split(data, tmp_path, capsys, format_version):
    entries = [
        create_entry("dog", [40, 40, 10, 10]),
        create_entry("dog", [60, 60, 10, 10]),
        create_entry("cat", [80, 80, 10, 10], decision="reject"),
        create_entry("cat", [40, 40, 10, 10], split="test"),
    ]
    arguments = ["apply", str(data), str(write_decisions(data, entries, format_version)), "--out"]
    assert main([*arguments, str(tmp_path / "all")]) == 0
    output = capsys.readouterr().out
    assert "3 boxes added, marked as model-proposed: train 2, test 1" in output
    assert "--split train" in output
    assert read_boxes(tmp_path / "all", "test") == [LABEL, ("cat", [40, 40, 10, 10])]

    assert main([*arguments, str(tmp_path / "train"), "--split", "train"]) == 0
    assert "not added because of --split: test 1" in capsys.readouterr().out
    assert [len(read_boxes(tmp_path / "train", split)) for split in ("train", "test")] == [3, 1]


def test_an_unknown_split_is_refused(data):
    with pytest.raises(InputError, match=r"splits is \['val'\].*\['train', 'test'\]"):
        apply_entries(data, [create_entry("dog", [40, 40, 10, 10])], splits=["val"])


def test_a_file_of_rejections_adds_nothing(data):
    result = apply_entries(data, [create_entry("dog", [40, 40, 10, 10], decision="reject")])
    assert result.added_counts == {"train": 0, "test": 0}


def test_a_corrected_box_is_written_even_if_it_equals_a_rejected_candidate(data):
    bbox = [40, 40, 10, 10]
    corrected = create_entry("dog", bbox, original={"category": "cat", "bbox": [35, 35, 20, 20]})
    result = apply_entries(data, [corrected, create_entry("dog", bbox, decision="reject")])
    assert read_boxes(result.output_directory) == [LABEL, ("dog", bbox)]


@pytest.mark.parametrize(
    ("second", "expected_indices"),
    [
        (create_entry("cat", [40, 40, 20, 14], 0.4), [0]),  # IoU 0.7
        (create_entry("cat", [40, 40, 20, 10], 0.6), [1]),  # IoU 0.5, and a higher score
        (create_entry("cat", [40, 40, 20, 9], 0.4), [0, 1]),
        (create_entry("dog", [40, 40, 20, 20], 0.4), [0]),
        (create_entry("dog", [40, 40, 20, 13], 0.4), [0, 1]),  # IoU 0.65 with another class
        (create_entry("dog", [40, 40, 20, 20], None, drawn=True), [1]),
        (create_entry("dog", [40, 40, 20, 20], 0.4, original={"category": "dog", "bbox": [1, 1, 2, 2]}), [1]),
        (create_entry("dog", [40, 40, 20, 20], 0.6, distinct=True), [1, 0]),
        (create_entry("cat", [40, 40, 20, 20], 0.4, distinct=True), [0]),
        (create_entry("cat", [0, 0, 20, 12], 0.9), [0]),  # on the label
        (create_entry("dog", [0, 0, 20, 20], 0.9), [0]),
    ],
)
def test_an_object_gets_one_box(data, second, expected_indices):
    entries = [create_entry("cat", [40, 40, 20, 20]), second]
    result = apply_entries(data, entries)
    expected = [(entries[index]["category"], entries[index]["bbox"]) for index in expected_indices]
    assert read_boxes(result.output_directory) == [LABEL, *expected]
    assert sum(result.report.get_counts().values()) == 2 - len(expected)


def test_keep_overlaps_adds_both_boxes(data):
    entries = [create_entry(category, [40, 40, 20, 20]) for category in ("cat", "dog")]
    assert apply_entries(data, entries, keep_overlaps=True).added_counts == {"train": 2, "test": 0}


def test_random_boxes_match_a_pixel_counting_reference(data):
    generator = np.random.default_rng(0)
    bboxes = np.hstack([generator.integers(0, 40, (150, 2)), generator.integers(15, 30, (150, 2))]).tolist()
    boxes = [(("cat", "dog")[index % 2], bbox) for index, bbox in enumerate(bboxes)]

    def is_same_object(first, second):
        first_pixels, second_pixels = masks = np.zeros((2, 100, 100), bool)
        for mask, (_, (x, y, width, height)) in zip(masks, (first, second), strict=True):
            mask[y : y + height, x : x + width] = True
        iou = (first_pixels & second_pixels).sum() / (first_pixels | second_pixels).sum()
        return iou >= (0.5 if first[0] == second[0] else 0.7)

    expected = [LABEL]
    for box in boxes:
        if not any(is_same_object(box, other) for other in expected):
            expected.append(box)
    entries = [create_entry(*box, score=1 - index / 1000) for index, box in enumerate(boxes)]
    assert 20 < len(expected) < 100
    assert read_boxes(apply_entries(data, entries[::-1]).output_directory) == expected


@pytest.mark.parametrize("edited_bbox", [[50, 50, 20, 20], None], ids=["tightened", "deleted"])
def test_an_applied_box_is_not_added_again_after_an_edit_by_hand(data, edited_bbox):
    loose_entry = create_entry("dog", [40, 40, 50, 50])
    second = apply_entries(data, [loose_entry], "second").output_directory
    content = json.loads((second / "train/labels.json").read_text())
    annotation = content["annotations"].pop()
    content["annotations"] += [annotation | {"bbox": edited_bbox}] if edited_bbox else []
    (second / "train/labels.json").write_text(json.dumps(content))

    result = apply_entries(second, [loose_entry, create_entry("cat", [0, 70, 10, 10])], "third")
    assert result.added_counts == {"train": 1, "test": 0}
    assert result.report.get_counts() == {"accepted boxes that were applied before, not added again": 1}
    assert open_data(result.output_directory).splits["train"].num_boxes == len(content["annotations"]) + 1


ENTRY = create_entry("cat", [40, 40, 5, 5])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([ENTRY | {"decision": None}], "holds no decisions"),
        ({"format_version": 3, "decisions": []}, "format_version"),
        ([ENTRY | {"decision": "maybe"}], "[0].decision"),
        ([ENTRY, ENTRY | {"decision": "reject"}], "both accepted and rejected"),
        ([ENTRY | {"file_name": "../t.jpg"}], "images that the data lacks: ../t.jpg"),
        ([ENTRY | {"category": "pin"}], "classes that the data lacks: pin"),
        ([ENTRY | {"bbox": [170, 1, 5, 5]}], "no area inside train/train.png"),
    ],
)
def test_invalid_decisions_are_refused(data, tmp_path, capsys, content, message):
    (tmp_path / "decisions.json").write_text(json.dumps(content))
    assert main(["apply", str(data), str(tmp_path / "decisions.json"), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
