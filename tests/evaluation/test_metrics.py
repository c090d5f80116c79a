import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import mmpu.compat
import mmpu.evaluation  # noqa: F401
from mmpu.errors import InputError

# isort: split
from mmdet.registry import METRICS
from mmdet.structures import DetDataSample
from mmengine.evaluator import Evaluator
from mmengine.structures import InstanceData

SMALL, LARGE, ELSEWHERE = [0, 0, 10, 10], [0, 0, 100, 100], [200, 200, 210, 210]
METRIC_TYPES = ["VOCAPMetric", "CocoAPMetric", "ProposalRecallMetric"]


def build_instance(bbox, label=0, **extra):
    return {"bbox": bbox, "bbox_label": label, "ignore_flag": 0} | extra


def build_predictions(boxes, labels=None, dtype=torch.float32):
    predictions = InstanceData(bboxes=torch.tensor(boxes, dtype=dtype).reshape(-1, 4))
    predictions.scores = 1 / torch.arange(1, len(boxes) + 1, dtype=dtype)
    if labels is not None:
        predictions.labels = torch.tensor(labels, dtype=torch.long)
    return predictions


def build_sample(instances, predictions, **fields):
    return DetDataSample(metainfo={"instances": instances}, pred_instances=predictions, **fields)


def build_three_images():
    """A cat found at IoU 0.72, a dog found exactly, a dog missed, and an empty image."""
    return [
        build_sample(
            [build_instance(SMALL, 0), build_instance(LARGE, 2)], build_predictions([[0, 0, 10, 7.2], LARGE], [0, 2])
        ),
        build_sample([build_instance(LARGE, 2)], build_predictions([], [])),
        build_sample([], build_predictions([], [])),
    ]


def run_metric(metric_type, samples, classes=("cat", "cow", "dog"), size=None, **options):
    evaluator = Evaluator(METRICS.build({"type": metric_type, **options}))
    evaluator.dataset_meta = {"classes": classes}
    evaluator.process(samples)
    return evaluator.evaluate(size or len(samples))


def test_voc_keys_and_values():
    scores = run_metric("VOCAPMetric", build_three_images(), iou_thrs=(0.5, 0.75), weighted=True, classwise=True)
    assert scores == pytest.approx(
        {"AP50": 75, "AP50/cat": 100, "AP50/dog": 50, "AP50/weighted": 200 / 3}
        | {"AP75": 25, "AP75/cat": 0, "AP75/dog": 50, "AP75/weighted": 100 / 3}
    )


def test_voc_eleven_points():
    scores = run_metric("VOCAPMetric", build_three_images(), mode="11points")
    assert scores == pytest.approx({"AP50": (100 + 600 / 11) / 2})


def test_coco_keys_and_values_leave_out_a_size_with_no_boxes():
    dog = 100 * 51 / 101
    assert run_metric("CocoAPMetric", build_three_images(), classwise=True) == pytest.approx(
        {"AP": (50 + dog) / 2, "AP50": (100 + dog) / 2, "AP75": dog / 2, "APs": 50, "APl": dog}
        | {"AP/cat": 50, "AP/dog": dog}
    )


def test_coco_reports_each_requested_threshold_and_goes_by_the_given_area():
    samples = [build_sample([build_instance(LARGE, area=2000)], build_predictions([[0, 0, 100, 40]], [0]))]
    scores = run_metric("CocoAPMetric", samples, iou_thrs=(0.25, 0.625))
    assert scores == pytest.approx({"AP": 50, "AP25": 100, "AP62.5": 0, "APm": 50})


@pytest.mark.parametrize(("extra", "expected"), [({}, 100), ({"iscrowd": 1}, 100), ({"iscrowd": 0}, 50)])
def test_an_ignored_box_is_a_crowd_unless_it_says_otherwise(extra, expected):
    instances = [build_instance(ELSEWHERE), build_instance(LARGE, ignore_flag=1, **extra)]
    scores = run_metric("CocoAPMetric", [build_sample(instances, build_predictions([SMALL, ELSEWHERE], [0, 0]))])
    assert scores["AP50"] == pytest.approx(expected)


def test_recall_keys_and_values():
    scores = run_metric("ProposalRecallMetric", build_three_images(), budgets=(100, 1), iou_thrs=(0.5, 0.73))
    assert scores == pytest.approx(
        {"AR@100": 50, "recall50@100": 200 / 3, "recall73@100": 100 / 3}
        | {"AR@1": 50 / 3, "recall50@1": 100 / 3, "recall73@1": 0}
    )


def test_recall_ranks_equal_scores_by_label_as_pycocotools_does():
    tied = build_predictions([ELSEWHERE, SMALL], [2, 1])
    tied.scores = torch.ones(2)
    assert run_metric("ProposalRecallMetric", [build_sample([build_instance(SMALL)], tied)], budgets=1)["AR@1"] == 100


def test_recall_of_unlabelled_bfloat16_proposals_in_another_field():
    samples = [
        build_sample(
            [build_instance(SMALL, 2)],
            build_predictions([]),
            rpn_proposals=build_predictions([SMALL], dtype=torch.bfloat16),
        )
    ]
    scores = run_metric("ProposalRecallMetric", samples, source="rpn_proposals", prefix="rpn")
    assert scores == {"rpn/AR@100": 100, "rpn/recall50@100": 100}


@pytest.mark.parametrize(
    ("classes", "names"),
    [
        (None, ["class_0", "class_2"]),
        (("cat",), ["cat", "class_2"]),
        (("bat", "cow", "bat"), ["bat_0", "bat_2"]),
    ],
)
def test_classes_without_a_unique_name_get_distinct_keys(classes, names):
    scores = run_metric("VOCAPMetric", build_three_images(), classes, classwise=True)
    assert list(scores) == ["AP50", *(f"AP50/{name}" for name in names)]


@pytest.mark.parametrize("metric_type", METRIC_TYPES)
def test_no_detections_score_a_float_zero(metric_type):
    scores = run_metric(metric_type, [build_sample([build_instance(SMALL)], build_predictions([], []))])
    assert {(type(value), value) for value in scores.values()} == {(float, 0)}


@pytest.mark.parametrize("metric_type", METRIC_TYPES)
def test_nothing_to_find_gives_no_keys(metric_type):
    samples = [
        build_sample([], build_predictions([SMALL], [0])),
        build_sample([build_instance(SMALL, ignore_flag=1)], build_predictions([], [])),
    ]
    assert run_metric(metric_type, samples) == {}


def score_as_rank(rank, directory):
    torch.distributed.init_process_group("gloo", f"file://{directory}/store", rank=rank, world_size=2)
    images = build_three_images()
    shard = [*images, images[0]][rank::2]  # padded with the first image, as DefaultSampler does
    scores = [run_metric(name, shard, size=3, collect_dir=str(directory / name)) for name in METRIC_TYPES]
    (directory / f"{rank}.json").write_text(json.dumps(scores))
    torch.distributed.destroy_process_group()


def test_two_ranks_with_an_odd_number_of_images_score_as_one(tmp_path):
    subprocess_code = "import pathlib, runpy, sys; runpy.run_path(sys.argv[1])['score_as_rank']"
    command = [
        sys.executable,
        "-c",
        f"{subprocess_code}(int(sys.argv[2]), pathlib.Path(sys.argv[3]))",
        __file__,
    ]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}

    def launch(rank):
        subprocess.run([*command, str(rank), tmp_path], env=environment, check=True, timeout=180)
        return json.loads((tmp_path / f"{rank}.json").read_text())

    with ThreadPoolExecutor(2) as pool:
        by_rank = list(pool.map(launch, range(2)))
    assert by_rank == [[run_metric(name, build_three_images()) for name in METRIC_TYPES]] * 2


@pytest.mark.parametrize(
    ("metric_type", "data_sample", "options", "message"),
    [
        ("VOCAPMetric", DetDataSample(pred_instances=build_predictions([], [])), {}, "meta_keys of PackDetInputs"),
        ("VOCAPMetric", build_sample([], build_predictions([SMALL])), {}, r"`pred_instances\.labels`"),
        (
            "ProposalRecallMetric",
            build_sample([], build_predictions([])),
            {"source": "rpn_proposals"},
            "`rpn_proposals`",
        ),
    ],
)
def test_a_missing_field_is_named(metric_type, data_sample, options, message):
    with pytest.raises(InputError, match=message):
        run_metric(metric_type, [data_sample], **options)


@pytest.mark.parametrize(
    ("metric_type", "option", "value"),
    [
        ("VOCAPMetric", "iou_thrs", (50,)),
        ("VOCAPMetric", "iou_thrs", "0.5"),
        ("VOCAPMetric", "mode", "101points"),
        ("CocoAPMetric", "iou_thrs", ()),
        ("CocoAPMetric", "max_dets", (1, 10, 100)),
        ("ProposalRecallMetric", "budgets", (100, 0)),
        ("ProposalRecallMetric", "budgets", 0.5),
    ],
)
def test_a_wrong_option_is_refused_when_the_metric_is_built(metric_type, option, value):
    with pytest.raises(InputError, match=option):
        METRICS.build({"type": metric_type, option: value})


def test_froc_counts_images_with_no_boxes():
    samples = [
        build_sample([build_instance(SMALL)], build_predictions([ELSEWHERE, SMALL], [0, 0])),
        build_sample([], build_predictions([], [])),
    ]
    scores = run_metric("FROCMetric", samples, allowances=(0.25, 0.5))
    assert scores == {"FROC50": 50, "sensitivity50@0.25": 0, "sensitivity50@0.5": 100}
