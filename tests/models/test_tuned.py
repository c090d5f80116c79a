"""The tuned path against MMDetection's own modules, with the same weights and random numbers."""

import copy

import pytest
import torch
from mmdet.registry import MODELS

from mmpu.errors import InputError
from mmpu.models.tuned.registry import is_optimized

from .model_pairs import (
    ARCHITECTURES,
    assert_equal_detections,
    assert_equal_steps,
    build_pair,
    compute_losses_and_gradients,
    detect_objects,
    load_model_config,
)


@pytest.mark.parametrize("box_counts", [(5, 0, 2), (0, 0)])
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_losses_and_gradients_equal_mmdetections(name, box_counts, make_batch):
    original, tuned = build_pair(name)
    assert is_optimized(tuned.backbone)
    assert tuned.stock_heads() == (["rpn_head"] if "unoptimised RPN" in name else [])
    assert_equal_steps(*(compute_losses_and_gradients(model, make_batch(box_counts)) for model in (tuned, original)))


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_detections_equal_mmdetections(name, make_batch):
    assert_equal_detections(*(detect_objects(model, make_batch()) for model in build_pair(name)))


@pytest.mark.parametrize("name", ["fpn", "retinanet", "fpn with an unoptimised RPN"])
def test_bf16_is_close_and_keeps_boxes_and_losses_in_fp32(name, make_batch):
    original, tuned = build_pair(name)
    tuned.precision = "bf16"
    (expected, _), (actual, _) = (compute_losses_and_gradients(model, make_batch()) for model in (original, tuned))
    assert {loss.dtype for loss in actual.values()} == {torch.float32}
    assert actual["loss"] != expected["loss"]
    assert actual["loss"].item() == pytest.approx(expected["loss"].item(), rel=0.1)
    detections = detect_objects(tuned, make_batch())[0]
    assert detections.bboxes.dtype == detections.scores.dtype == torch.float32
    assert not torch.equal(detections.bboxes, detections.bboxes.bfloat16().float())


@pytest.mark.parametrize("name", ["fpn", "retinanet"])
def test_an_enclosing_fp16_autocast_sets_the_precision(name, make_batch):
    _, model = build_pair(name)
    expected, _ = compute_losses_and_gradients(model, make_batch())
    dtypes = []
    model.neck.register_forward_hook(lambda _module, _inputs, outputs: dtypes.append(outputs[0].dtype))
    with torch.autocast("cpu", torch.float16):
        total, _ = model.parse_losses(model(**model.data_preprocessor(make_batch(), True), mode="loss"))
    assert dtypes == [torch.float16]
    assert total.dtype == torch.float32
    assert total.item() == pytest.approx(expected["loss"].item(), rel=0.1)


def test_fp16_training_without_loss_scaling_is_refused(make_batch):
    _, model = build_pair("fpn")
    model.precision = "fp16"
    with pytest.raises(InputError, match="AmpOptimWrapper"):
        compute_losses_and_gradients(model, make_batch())


@pytest.mark.parametrize("name", ["quickstart", "retinanet"])
def test_detections_are_empty_when_no_score_passes_the_threshold(name, make_batch):
    _, tuned = build_pair(name)
    (tuned.roi_head if name == "quickstart" else tuned.bbox_head).test_cfg.score_thr = 1.0
    assert [detections.bboxes.shape for detections in detect_objects(tuned, make_batch())] == [(0, 4)] * 3


def test_cached_weights_follow_changes_in_inference(make_batch):
    _, model = build_pair("quickstart")
    norm = model.eval().backbone.norm1

    def compute_scores(detector):
        with torch.no_grad():
            return detector.test_step(make_batch())[0].pred_instances.scores

    for change in (lambda: norm.running_mean.add_(1), lambda: (norm.weight.data.mul_(2), model.eval())):
        before = compute_scores(model)
        change()
        assert not torch.equal(compute_scores(model), before)
        assert torch.equal(compute_scores(model), compute_scores(copy.deepcopy(model)))


def test_cached_weights_of_frozen_layers_follow_changes_in_training(make_batch):
    original, tuned = build_pair("fpn")
    with torch.inference_mode():
        tuned.eval().test_step(make_batch())
    steps = []
    for model in (tuned, original):
        compute_losses_and_gradients(model, make_batch())
        model.backbone.norm1.running_mean.add_(1)
        model.backbone.requires_grad_(True)
        model.train = lambda model=model: model  # a change of mode would clear the cache
        steps.append(compute_losses_and_gradients(model, make_batch()))
    assert_equal_steps(*steps)


def test_the_backbone_receives_the_tensor_that_the_preprocessor_returned(make_batch):
    _, model = build_pair("lite pu")
    received = []
    model.backbone.register_forward_pre_hook(lambda _module, inputs: received.extend(inputs))
    inputs = model.data_preprocessor(make_batch(), True)["inputs"]
    model.extract_feat(inputs)
    assert received[0] is inputs


def test_tuned_false_keeps_mmdetections_modules():
    settings = load_model_config(*ARCHITECTURES["quickstart"])
    model = MODELS.build({**copy.deepcopy(settings), "tuned": False, "pu_plus": True})
    assert not any(is_optimized(module) for module in model.modules())
    assert model.get_compute_dtype(torch.device("cpu")) == torch.float32
    with pytest.raises(InputError, match="precision='int8'"):
        MODELS.build({**settings, "precision": "int8"})
