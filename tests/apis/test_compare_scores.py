from dataclasses import replace

import pytest
from mmengine.config import Config

from mmpu.annotations import DIFFICULT, AnnotationTable
from mmpu.annotations.coverage import ASSUMED, UNLABELLED, Coverage
from mmpu.apis.compare import build_method_config, check_comparable
from mmpu.apis.compare_scores import score_run
from mmpu.cli.compare import format_summary_rows
from mmpu.errors import InputError
from mmpu.scoring import Detections
from mmpu.utils.paths import find_config


def test_scores_match_a_hand_calculation():
    boxes = [[x, 0, x + 10, 10] for x in range(0, 120, 20)]
    table = AnnotationTable.from_rows(
        classes=("a",),
        image_ids=[0, 1],
        files=["0", "1"],
        sizes=[(200, 20)] * 2,
        box_images=[0, 0, 0],
        boxes=boxes[:3],
        labels=[0, 0, 0],
        flags=[0, 0, DIFFICULT],
    )
    # A match, the ignored box, three false positives in image 1, and a match just beyond the limit of four.
    detections = Detections(
        [0, 0, 1, 1, 1, 0], [boxes[i] for i in (0, 2, 3, 4, 5, 1)], [0] * 6, [0.9, 0.8, 0.7, 0.6, 0.5, 0.4]
    )
    scores = score_run(table, detections, [{"type": "VOCAPMetric"}])
    assert (scores["AP50"], scores["recall"], scores["max recall"]) == (70, 50, 100)
    assert set(score_run(replace(table, coverage=Coverage.from_rows([ASSUMED, UNLABELLED])), detections).values()) == {
        100
    }


@pytest.mark.parametrize(
    ("evaluator", "expected"),
    [
        (None, 100),
        ({"type": "CoveredAPMetric", "max_dets": 300}, 100),
        ({"type": "CocoAPMetric", "max_dets": 100}, 100 * 51 / 101),
    ],
)
def test_ap_on_a_crowded_image_follows_the_configs_max_dets(evaluator, expected):
    boxes = [[x, 0, x + 10, 10] for x in range(0, 4000, 20)]
    zeros = [0] * len(boxes)
    table = AnnotationTable.from_rows(
        classes=("a",), image_ids=[0], files=["0"], sizes=[(4000, 20)], box_images=zeros, boxes=boxes, labels=zeros
    )
    scores = score_run(table, Detections(zeros, boxes, zeros, [0.9] * len(boxes)), evaluator)
    assert [scores["AP50"], scores["AP"]] == pytest.approx([expected] * 2, abs=1e-3)


def test_the_difference_is_taken_seed_by_seed():
    baseline, _, difference = format_summary_rows([{"AP": 10}, {"AP": 20}], [{"AP": 12}, {"AP": 22}])
    assert baseline == ["ordinary", "15.0 ± 7.1"]
    assert difference == ["difference", "+2.0 ± 0.0"]


def test_only_the_method_and_the_empty_images_differ():
    cfg = Config.fromfile(find_config("quickstart_pn.py"), import_custom_modules=False)
    baseline, pu_plus = (build_method_config(cfg, method, 7) for method in ("ordinary", "mmpu"))
    assert (baseline.model.pop("pu_plus"), pu_plus.model.pop("pu_plus")) == (False, True)
    assert baseline.train_dataloader.dataset.pop("keep_empty") is False
    assert baseline.train_dataloader.dataset.dataset.pop("filter_cfg") == {"filter_empty_gt": True}
    assert baseline.to_dict() == pu_plus.to_dict()
    assert pu_plus.randomness.seed == 7


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model.type": "CoMiningFasterRCNN"}, "model.type"),
        ({"custom_hooks": [{"type": "PUPlusHook"}]}, "custom_hooks"),
        ({"model.rpn_head.type": "PURPNHead"}, "PURPNHead"),
        ({"train_cfg": {"_delete_": True, "max_epochs": 3}}, "equal steps"),
    ],
)
def test_an_unfair_comparison_is_refused(change, cause):
    cfg = Config.fromfile(find_config("quickstart_pn.py"), import_custom_modules=False)
    cfg.merge_from_dict(change)
    with pytest.raises(InputError, match=cause):
        check_comparable(cfg)
