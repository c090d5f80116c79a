"""`mmpu test` and its report, and `mmpu predict`."""

import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from mmpu.apis.predict import predict_images
from mmpu.cli import main
from mmpu.datasets import GeneratedScenesDataset
from mmpu.errors import InputError
from mmpu.inference import Detector
from mmpu.scoring import Detections


@pytest.fixture(scope="module")
def scenes():
    dataset = GeneratedScenesDataset(num_images=3, seed=3)
    first, second, third = (dataset.get_data_info(index)["img"] for index in range(3))
    return [first, second[:60], third]


def test_predict_draws_with_the_threshold_that_test_stored(
    mmpu_command, trained, scenes, tmp_path, monkeypatch, capsys
):
    def read_perfect_detections(sample, *_):
        """Each object with score 0.8, and each again as a false positive of class 0 with score 0.4."""
        boxes, labels = ([instance[key] for instance in sample["instances"]] for key in ("bbox", "bbox_label"))
        zeros = [0] * len(boxes)
        return Detections(zeros * 2, boxes * 2, labels + zeros, np.repeat([0.8, 0.4], len(boxes)))

    monkeypatch.setattr("mmpu.evaluation.box_metric.read_detections", read_perfect_detections)
    checkpoint, image_path = shutil.copy(trained / "iter_6.pth", tmp_path), tmp_path / "scene.png"
    cv2.imwrite(str(image_path), scenes[0])
    assert mmpu_command("test", "quickstart_pu.py", checkpoint, work_dir=tmp_path) == 0

    report = json.loads((tmp_path / "test_report/report.json").read_text())
    dataset = GeneratedScenesDataset(num_images=3, seed=1)
    box_counts = dict(zip(dataset.metainfo["classes"], np.bincount(dataset.table.labels).tolist(), strict=True))
    perfect_scores = dict.fromkeys(("AP50", "AP", "precision", "recall"), 100)
    assert report["classes"] == {name: {"boxes": count, **perfect_scores} for name, count in box_counts.items()}
    assert report["confusion"] == [{"labelled": name, "detected": name, "count": n} for name, n in box_counts.items()]
    output = " ".join(capsys.readouterr().out.split())
    assert f"disc {box_counts['disc']} 100.0 100.0 100.0 100.0" in output
    assert "Suggested score threshold: 0.61. `mmpu predict` draws with it." in output
    for name in ("pr_curves.png", "confusion_matrix.png"):
        assert Image.open(tmp_path / "test_report" / name).format == "PNG"

    assert predict_images(checkpoint, image_path, tmp_path / "suggested").draw_thr == 0.61
    shutil.copy(trained / "iter_3.pth", checkpoint)
    assert predict_images(checkpoint, image_path, tmp_path / "stale").draw_thr == 0.3
    (tmp_path / "test_report/report.json").write_text("[]")
    with pytest.raises(InputError, match=r"report\.json is not a readable test report"):
        predict_images(checkpoint, image_path, tmp_path / "damaged")
    assert mmpu_command("test", "quickstart_pu.py", checkpoint, work_dir=tmp_path) == 2
    assert (tmp_path / "test_report/report.json").read_text() == "[]"


def test_predict_writes_coco_and_visualizations_and_overwrites_nothing(trained, scenes, tmp_path, capsys):
    checkpoint = trained / "iter_6.pth"
    names = ["a.bmp", "a.PNG", "deeper/a.png"]
    (tmp_path / "deeper").mkdir()
    for name, scene in zip(names, scenes, strict=True):
        cv2.imwrite(str(tmp_path / name), scene)
    (tmp_path / "._a.png").write_text("a thumbnail")
    command = ["predict", str(checkpoint), str(tmp_path), "--out"]
    assert main([*command, str(tmp_path / "out"), "--draw-thr", "0"]) == 0

    coco = COCO(tmp_path / "out/detections.json")
    (image,) = (image for image in coco.imgs.values() if image["file_name"] == "a.PNG")
    assert (image["width"], image["height"]) == (128, 60)
    expected = Detector(checkpoint)(scenes[1])
    best = coco.imgToAnns[image["id"]][0]
    x, y, width, height = best["bbox"]
    np.testing.assert_allclose([x, y, x + width, y + height], expected.boxes[0], atol=0.02)
    assert coco.cats[best["category_id"]]["name"] == ("disc", "square", "triangle")[expected.labels[0]]
    assert Image.open(tmp_path / "out/pictures/a.PNG.jpg").size == (4 * 128, 4 * 60)

    assert main([*command, str(tmp_path / "out")]) == 2
    assert "exists" in capsys.readouterr().err
    assert main([*command, str(tmp_path / "again"), "--no-pictures"]) == 0
    again = json.loads((tmp_path / "again/detections.json").read_text())
    assert sorted(image["file_name"] for image in again["images"]) == sorted(names)

    (tmp_path / "broken.jpg").write_text("no image")
    assert main([*command, str(tmp_path / "third")]) == 2
    assert "broken.jpg" in capsys.readouterr().err


def test_predict_searches_linked_directories(trained, scenes, tmp_path):
    for directory in ("images", "storage"):
        (tmp_path / directory).mkdir()
        cv2.imwrite(str(tmp_path / directory / "a.png"), scenes[0])
    (tmp_path / "images/linked").symlink_to(tmp_path / "storage")
    (tmp_path / "storage/cycle").symlink_to(tmp_path / "images")
    result = predict_images(trained, tmp_path / "images", tmp_path / "out", draw=False)
    assert result.image_paths == [tmp_path / "images/a.png", tmp_path / "images/linked/a.png"]
