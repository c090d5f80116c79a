import runpy
from pathlib import Path

import numpy as np
import pytest
from mmdet.registry import DATASETS

from mmpu.annotations.classes.similarity_file import read_similarity
from mmpu.cli import main
from mmpu.scoring import Detections

LAYOUTS = runpy.run_path(str(Path(__file__).parents[1] / "datasets/published_layouts.py"))


@pytest.fixture(autouse=True)
def _use_directory_with_counts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("counts.csv").write_text("class,count\ncar,1500\nbus,300\ncat,150\ndog,50\nunknown,0\n")


def test_counts_and_a_hierarchy_give_a_list_that_configs_take(capsys):
    assert main(["prototypes", "counts.csv", "--counts", "-p", "2", "--hierarchy", "voc"]) == 0
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("2 of 4 classes, with 82%", "1,500  car, for bus", "150  cat, for dog"))
    LAYOUTS["write_voc2007"](Path())
    voc = {"type": "VOCTableDataset", "data_root": ".", "split": "trainval"}
    dataset = DATASETS.build({"type": "PrototypeSubsetDataset", "classes": "prototypes2.txt", "dataset": voc})
    assert dataset.metainfo["classes"] == ("car", "cat")
    assert [instance["bbox_label"] for instance in dataset.get_data_info(0)["instances"]] == [0, 1]


def test_a_checkpoint_clusters_classes_whose_detections_find_each_other(monkeypatch, capsys):
    class Detector:
        """It finds the first ten images' objects, and takes the first image's aeroplane for a bird too."""

        classes, model = LAYOUTS["VOC_CLASSES"][::-1], type("Model", (), {"modules": tuple})

        def __call__(self, paths):
            assert [path.stem for path in paths[:2]] == ["000001", "000002"]
            labels = 19 - np.array([*range(20), 2])
            boxes = [*LAYOUTS["BOXES"] * 10, LAYOUTS["BOXES"][0]]
            return Detections([*np.arange(20) // 2, 0], boxes, labels, np.ones(21))

    LAYOUTS["write_voc2007"](Path())
    monkeypatch.setattr("mmpu.apis.prototypes.Detector", lambda *_, **__: Detector())
    arguments = ["prototypes", "VOCdevkit", "-p", "19", "--similarity", "similarity.json"]
    assert main([*arguments, "--checkpoint", "model.pth"]) == 0
    assert "aeroplane, for bird\n" in capsys.readouterr().out
    assert read_similarity("similarity.json", ["bird"], ["aeroplane", "cat"]).tolist() == [[0.5, 0]]
    assert main([*arguments, "--out", "again.txt"]) == 0
    assert Path("again.txt").read_text() == Path("prototypes19.txt").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-p 5", "4 classes have objects"),
        ("-p 0", "cannot choose 0"),
        ("-p 2 --out counts.csv", "already exists"),
        ("-p 2 --out counts.csv/list.txt", "cannot be written"),
        ("-p 2 --hierarchy counts.csv", "lacks 'car'"),
        ("-p 2 --checkpoint model.pth", "labelled images"),
        ("-p 2 --tokens", "labelled images"),
        ("-p 2 --hierarchy voc --similarity similarity.json", "either"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_nothing(arguments, message, capsys):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(["prototypes", "counts.csv", "--counts", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
