"""`mmpu audit` and `mmpu complete` on a results file."""

import json
import subprocess
import sys

import pytest
from mmdet.datasets import CocoDataset, XMLDataset
from PIL import Image
from pycocotools.coco import COCO

from mmpu.annotations.sources import open_data
from mmpu.apis import audit_labels, complete_labels
from mmpu.cli import main
from mmpu.errors import InputError

ROWS = [(0, 0, 10, 10, 30, 30, 0.9), (1, 1, 150, 40, 80, 20, 0.95), (0, 0, 60, 10, 20, 20, 0.8)]
EXPECTED = [("b.png", [150, 40, 50, 20], "dog"), ("a.png", [60, 10, 20, 20], "cat")]


def run_command(command, data, results, output_directory, *options):
    return main([command, str(data), "--results", str(results), "--out", str(output_directory), *options])


def read_json(path):
    return json.loads(path.read_text())


def read_candidates(directory):
    return [(item["file_name"], item["bbox"], item["category"]) for item in read_json(directory / "missing.json")]


@pytest.fixture
def split_data(make_data, tmp_path):
    """A train and a test split with the same labels, and results for both."""
    results = []
    for split, files in (("train", ("a.png", "b.png")), ("test", ("c.png", "d.png"))):
        make_data(files, directory=f"data/{split}")
        results += [
            {"image_id": files[row], "category_id": 30 - label, "bbox": bbox, "score": score}
            for row, label, *bbox, score in ROWS
        ]
    (tmp_path / "results.json").write_text(json.dumps(results))
    return tmp_path / "data", tmp_path / "results.json"


def test_results_are_audited_and_completed_without_torch(make_data, make_results, tmp_path):
    arguments = [str(make_data()), "--results", str(make_results(ROWS)), "--out"]
    commands = [["audit", *arguments, "audit"], ["complete", *arguments, "complete"]]
    script = (
        f"import sys, mmpu.cli; print([*map(mmpu.cli.main, {commands})], {{'torch', 'mmengine'}} & {{*sys.modules}})"
    )
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path)
    assert process.stdout.endswith("[0, 0] set()\n"), process.stderr[-500:]
    assert read_candidates(tmp_path / "audit") == EXPECTED


def test_images_without_results_are_reported(make_data, make_results, tmp_path, capsys):
    data, results = str(make_data()), str(make_results(ROWS[:1]))
    assert main(["audit", data, "--checkpoint", results, "--out", str(tmp_path / "out")]) == 0
    assert "images with no detection in the results (1): b.png" in capsys.readouterr().out


def test_rates_are_by_split_and_splits_can_be_selected(split_data, tmp_path):
    assert run_command("audit", *split_data, tmp_path / "all", "--held-out", "test") == 0
    groups = {(item["split"], item["held_out"]) for item in read_json(tmp_path / "all/audit.json")["rates"]}
    assert groups == {("train", False), ("test", True)}
    result = audit_labels(split_data[0], tmp_path / "test", results=split_data[1], splits=["test"], export="coco")
    assert [item[0] for item in read_candidates(tmp_path / "test")] == ["test/d.png", "test/c.png"]
    assert {item.split for item in result.rates} == {"test"}
    assert any(result.export_directory.rglob("*.json"))
    with pytest.raises(InputError, match="no val split"):
        audit_labels(split_data[0], tmp_path / "val", results=split_data[1], splits=["val"])


def test_only_an_audit_of_the_same_images_is_replaced(make_data, make_results, tmp_path, capsys):
    data, results, output = make_data(), make_results(ROWS), tmp_path / "out"
    assert run_command("audit", data, results, output) == 0
    first = read_json(output / "audit.json")
    (output / "decisions.json").write_text("user file")
    assert run_command("audit", make_data(directory="copy"), results, output, "--top", "1", "--held-out") == 0
    second = read_json(output / "audit.json")
    assert (second["id"], second["rates"][0]["held_out"], first["rates"][0]["held_out"]) == (first["id"], True, False)
    assert (output / "decisions.json").read_text() == "user file"
    assert read_candidates(output) == EXPECTED[:1]

    (tmp_path / "index.html").write_text("user file")
    other = make_data(files=("x.png", "y.png"), directory="other")
    for source, target, cause in (
        (other, output, "other images"),
        (data, tmp_path, "exists"),
        (data, data / "a", "inside"),
        (data, results, "cannot be written"),
    ):
        assert run_command("audit", source, results, target) == 2
        assert cause in capsys.readouterr().err
    assert (tmp_path / "index.html").read_text() == "user file"


def test_complete_adds_boxes_and_ignore_regions_to_the_training_split_only(split_data, tmp_path, capsys):
    data, results = split_data
    probabilities = audit_labels(data, tmp_path / "audit", results=results, splits=["train"]).candidates.scores
    assert run_command("complete", data, results, tmp_path / "out", "--min-precision", str(probabilities.mean())) == 0
    assert "1 boxes added" in capsys.readouterr().out
    annotations = COCO(tmp_path / "out/train/labels.json").dataset["annotations"]
    assert sorted((item["image_id"], item["bbox"], item["iscrowd"]) for item in annotations[1:]) == [
        (5, [60, 10, 20, 20], 1),
        (6, [150, 40, 50, 20], 0),
    ]
    assert (tmp_path / "out/test/labels.json").read_bytes() == (data / "test/labels.json").read_bytes()
    assert open_data(tmp_path / "out").table.model_proposed.sum() == 2
    summary = read_json(tmp_path / "out/mmpu_completion.json")
    assert summary["expected_precision"] == pytest.approx(probabilities[0], abs=1e-3)
    assert [(row["boxes"], row["added"], row["ignore_regions"]) for row in summary["classes"]] == [(0, 1, 0), (1, 0, 1)]

    # The ignore region remains a candidate for review, and the added box does not.
    audit_labels(tmp_path / "out", tmp_path / "review", results=results, splits=["train"])
    assert [item[1] for item in read_candidates(tmp_path / "review")] == [[60, 10, 20, 20]]
    both = complete_labels(data, tmp_path / "both", results=results, splits=["train", "test"], min_precision=0.1)
    assert both.added.images.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("label_format", ["coco", "voc"])
def test_mmdetections_own_datasets_read_the_completed_labels(make_data, make_results, tmp_path, label_format):
    data, output = make_data(("a.jpg", "b.jpg")), tmp_path / "out"
    results = make_results(ROWS)
    min_precision = audit_labels(data, tmp_path / "audit", results=results).candidates.scores.mean()
    if label_format == "voc":
        assert main(["convert", str(data), str(tmp_path / "voc"), "--to", "voc"]) == 0
        data = tmp_path / "voc"
        named = [
            {"image_id": "ab"[row], "category_id": ("cat", "dog")[label], "bbox": bbox, "score": score}
            for row, label, *bbox, score in ROWS
        ]
        results.write_text(json.dumps(named))
    complete_labels(data, output, results=results, min_precision=min_precision)
    options = {"data_root": str(output), "metainfo": {"classes": ("cat", "dog")}}
    if label_format == "voc":
        dataset = XMLDataset(ann_file="ImageSets/Main/train.txt", data_prefix={"sub_data_root": ""}, **options)
    else:
        dataset = CocoDataset(ann_file="labels.json", data_prefix={"img": ""}, **options)
    instances = [dataset.get_data_info(index)["instances"] for index in range(len(dataset))]
    assert [[(item["bbox"][:2], item["ignore_flag"]) for item in image] for image in instances] == [
        [([10, 10], 0), ([60, 10], 1)],
        [([150, 40], 0)],
    ]
    assert instances[0][0]["bbox_label"] == instances[0][1]["bbox_label"] != instances[1][0]["bbox_label"]


def test_complete_appends_to_yolo_labels(tmp_path):
    for name in ("data/images", "data/labels", "predict"):
        (tmp_path / name).mkdir(parents=True)
    Image.new("RGB", (100, 100)).save(tmp_path / "data/images/a.png")
    (tmp_path / "data/labels/a.txt").write_text("0 0.2 0.2 0.2 0.2\n")
    (tmp_path / "data/classes.txt").write_text("cat\n")
    (tmp_path / "predict/a.txt").write_text("0 0.2 0.2 0.2 0.2 0.9\n0 0.7 0.7 0.2 0.4 0.97\n0 0.2 0.7 0.2 0.2 0.6\n")
    complete_labels(tmp_path / "data", tmp_path / "out", results=tmp_path / "predict", min_precision=0.7)
    rows = [[*map(float, line.split())] for line in (tmp_path / "out/labels/a.txt").read_text().splitlines()]
    assert rows == [[0, 0.2, 0.2, 0.2, 0.2], [0, 0.7, 0.7, 0.2, 0.4]]


@pytest.mark.parametrize(
    ("output", "options", "cause"),
    [
        ("data", {}, "already exists"),
        ("data/out", {}, "inside"),
        ("out", {"min_precision": 80}, "min_precision is 80"),
        ("out", {"splits": ["test"]}, "no test split"),
        ("out", {"work_dir": "out/work"}, "work_dir"),
    ],
)
def test_complete_refuses_bad_arguments_before_training(make_data, tmp_path, monkeypatch, output, options, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=cause):
        complete_labels(make_data(), output, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
