"""Files that release 0.1.0 wrote, from `generate_fixtures.py`, must open and give the results that they gave."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.config import Config

from mmpu.annotations import compute_fingerprint
from mmpu.annotations.classes.similarity_file import read_similarity
from mmpu.annotations.proposal_file import read_proposals
from mmpu.annotations.sources import open_data
from mmpu.apis import load_config, train_detector
from mmpu.apis.run_config import read_run_result
from mmpu.cli import main
from mmpu.engine.train_or_resume import train_or_resume
from mmpu.inference import Detector
from mmpu.zoo.results import read_results

CHECKPOINT = "run/iter_198.pth"


def read_json(path):
    return json.loads(Path(path).read_bytes())


@pytest.fixture(autouse=True)
def expected(tmp_path, monkeypatch):
    """Unpack the files into the current directory, and return the outputs of the release."""
    shutil.unpack_archive(Path(__file__).with_name("files_0_1_0.tar.xz"), tmp_path)
    monkeypatch.chdir(tmp_path)
    return read_json("expected.json")


@pytest.fixture
def cfg(expected):
    """The config that `mmpu init` wrote, with the overrides that shrink its model."""
    return load_config("init_config.py", cfg_options=expected["cfg_options"], device="cpu")


def test_the_init_config_resolves_to_the_same_model_data_and_schedule(cfg):
    actual, stored = cfg.to_dict(), Config.fromfile("resolved_config.py").to_dict()
    for key in ("model", "train_dataloader", "test_dataloader", "test_evaluator", "optim_wrapper", "param_scheduler"):
        assert actual[key] == stored[key]


def test_a_checkpoint_resumes_to_the_same_weights(cfg, expected):
    stored, initial_weights = read_run_result(Path("run/metrics.json"), None), torch.load(CHECKPOINT)["state_dict"]
    Path("run/metrics.json").unlink()
    checkpoint = train_or_resume(cfg, Path("run"), read_json("run/settings.json")["labels"])
    weights = torch.load(checkpoint)["state_dict"]
    for name, values in expected["final_weights"].items():
        expected_update = (torch.tensor(values) - initial_weights[name]).double()
        actual_update = (weights[name] - initial_weights[name]).double()
        # The tolerance is for other processors' rounding. Training without the stored rates exceeds it.
        assert (actual_update - expected_update).norm() <= 0.01 * expected_update.norm() + 1e-6, name
    result = read_run_result(Path("run/metrics.json"), checkpoint)
    assert result.run["label_fingerprint"] == stored.run["label_fingerprint"]
    assert result.scores["missing_rate"] == stored.scores["missing_rate"] > 0
    assert result.scores["AP50"] == pytest.approx(stored.scores["AP50"], abs=0.5)


def test_a_checkpoint_with_averaged_weights_resumes(cfg):
    assert torch.load("averaging.pth")["pu_plus"]["count"] > 0
    result = train_detector(cfg, work_dir="resumed", resume="averaging.pth", device="cpu")
    assert result.run["steps"] == 200
    assert result.scores["AP50"] == pytest.approx(read_json("run/metrics.json")["AP50"], abs=2)


def test_a_work_dir_gives_the_same_test_scores(cfg):
    stored = read_run_result(Path("tested/metrics.json"), None).scores
    assert main(["test", "resolved_config.py", "run", "--work-dir", "tested"]) == 0
    actual = read_run_result(Path("tested/metrics.json"), None).scores
    assert stored["AP50"] > 10
    assert {key: actual[key] for key in stored} == pytest.approx(stored, abs=0.5)


def test_a_checkpoint_gives_the_same_detections(expected):
    detector = Detector(CHECKPOINT, device="cpu")
    detections = detector("data/data0.png")
    assert detector.classes == ("red", "blue")
    assert detector.model.stock_heads() == []
    for name, values in expected["detections"].items():
        np.testing.assert_allclose(getattr(detections, name)[:3], values, atol=1e-3)


def test_predict_writes_the_same_keys():
    stored = read_json("predicted/detections.json")
    assert main(f"predict {CHECKPOINT} data/data0.png --out output --no-pictures --score-thr 0".split()) == 0
    assert stored.keys() <= read_json("output/detections.json").keys()


def test_an_audit_directory_keeps_its_id_and_keys():
    summary, candidates = read_json("audit/audit.json"), read_json("audit/missing.json")
    assert main(["audit", "data", "--checkpoint", CHECKPOINT, "--out", "audit", "--top", "2"]) == 0
    assert read_json("audit/audit.json")["id"] == summary["id"]
    assert summary["rates"][0].keys() <= read_json("audit/audit.json")["rates"][0].keys()
    assert candidates[0].keys() <= read_json("audit/missing.json")[0].keys()


@pytest.mark.parametrize("name", ["applied", "merged_coco", "merged_voc", "merged_yolo"])
def test_written_data_has_the_same_boxes_and_coverage(name, expected):
    assert compute_fingerprint(open_data(name).table) == expected["fingerprints"][name]


def test_decisions_are_applied_once(expected):
    for source in ("data", "applied"):
        assert main(["apply", source, "decisions.json", "--out", f"{source}_output"]) == 0
        assert compute_fingerprint(open_data(f"{source}_output").table) == expected["fingerprints"]["applied"]
        assert len(read_json(f"{source}_output/model_proposed.json")["decisions"]) == 1


def test_similarities_proposals_and_zoo_results_open():
    assert read_similarity("similarity.json", ["blue", "red"]).tolist() == [[1, 0.25], [0.25, 1]]
    assert read_proposals("proposals.pkl")["data/data0.png"]["bboxes"].tolist() == [[1, 2, 3, 4]]
    ((run,),) = read_results(Path("results")).values()
    assert run["metrics"] == read_json(next(Path("results").iterdir()))["metrics"]
