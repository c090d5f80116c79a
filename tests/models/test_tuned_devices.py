"""The GPU code path against the CPU's, on a simulated device and, where there is one, on CUDA."""

import copy
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from mmengine.optim import AmpOptimWrapper, OptimWrapper

from mmpu.models.pu_plus.adapters import add_pu_plus
from mmpu.structures.meta_keys import MISSING_PROBABILITIES_KEY

from .model_pairs import (
    assert_equal_detections,
    assert_equal_steps,
    build_pair,
    compute_losses_and_gradients,
    detect_objects,
)
from .simulated_device import SIMULATED_DEVICE, simulate_device

DEVICE_TYPES = ["simulated", pytest.param("cuda", marks=pytest.mark.cuda)]


@contextmanager
def use_device(device_type):
    if device_type == "simulated":
        with simulate_device():
            yield SIMULATED_DEVICE
    else:
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            yield torch.device("cuda")


def add_missing_probabilities(batch):
    for sample, probabilities in zip(batch["data_samples"], [[0.5, 1, 0], [1, 1, 1], [0.3] * 3], strict=False):
        sample.set_metainfo({MISSING_PROBABILITIES_KEY: np.array(probabilities, float)})
    return batch


@pytest.mark.parametrize("device_type", DEVICE_TYPES)
@pytest.mark.parametrize("name", ["fpn with GIoU", "fpn with refinement", "c4", "retinanet", "atss", "lite pu"])
def test_a_step_and_detections_equal_the_cpus(name, device_type, make_batch):
    _, model = build_pair(name)
    batch = make_batch() if name == "lite pu" else add_missing_probabilities(make_batch())
    add_pu_plus(model)
    device_model = copy.deepcopy(model)
    with use_device(device_type) as device:
        device_model.to(device)
        step, detections = compute_losses_and_gradients(device_model, batch), detect_objects(device_model, batch)
    assert_equal_steps(step, compute_losses_and_gradients(model, batch), gradient_tolerance=1e-2)
    assert_equal_detections(detections, detect_objects(model, batch))


def test_an_image_that_needs_more_candidates_than_batched_nms_reads_is_completed(make_batch, monkeypatch):
    _, model = build_pair("fpn")
    model.roi_head.test_cfg.max_per_img = 20
    expected = detect_objects(model, make_batch())
    monkeypatch.setattr("mmpu.models.tuned.roi_detections._CANDIDATES_PER_DETECTION", 1)
    with simulate_device() as counters:
        assert_equal_detections(detect_objects(model.to(SIMULATED_DEVICE), make_batch()), expected)
    assert counters.synchronisations["nms"]


@pytest.mark.parametrize(("name", "max_count"), [("fpn with GIoU", 4), ("retinanet", 2)])
def test_synchronisations_and_uploads_do_not_grow_with_the_batch(name, max_count, make_batch, monkeypatch):
    monkeypatch.setattr("mmpu.ops.nms.MAX_MATRIX_NMS_BOXES", 1)  # one chunk per set, as with large images
    _, model = build_pair(name)
    batch, counts = add_missing_probabilities(make_batch()), []
    with simulate_device() as counters:
        wrapper = OptimWrapper(torch.optim.SGD(model.to(SIMULATED_DEVICE).train().parameters(), lr=0, foreach=False))
        for repeats in (1, 1, 3):  # the first step fills the caches
            for counter in (counters.synchronisations, counters.uploads):
                counter.clear()
            model.train_step({key: values * repeats for key, values in batch.items()}, wrapper)
            counts.append((counters.synchronisations.total(), counters.uploads.total()))
    assert counts[1] == counts[2]
    assert 0 < counts[1][0] <= max_count


@pytest.mark.cuda
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize("name", ["fpn with GIoU", "retinanet"])
def test_mixed_precision_training_on_cuda_is_close_to_fp32(name, precision, make_batch):
    if precision == "bf16" and not torch.cuda.is_bf16_supported():
        pytest.skip("needs bf16")
    _, model = build_pair(name)
    batch = add_missing_probabilities(make_batch())
    expected, _ = compute_losses_and_gradients(model, batch)
    model.cuda().zero_grad()
    model.precision = precision
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=1e-6, fused=True)
    wrapper = OptimWrapper(optimizer)
    if precision == "fp16":
        wrapper = AmpOptimWrapper(loss_scale=dict(init_scale=16.0), dtype="float16", optimizer=optimizer)
    before = model.neck.fpn_convs[0].conv.weight.clone()
    assert model.train_step(batch, wrapper)["loss"].item() == pytest.approx(expected["loss"].item(), rel=0.1)
    assert 0 < (model.neck.fpn_convs[0].conv.weight - before).abs().max() < 1e-4
    assert detect_objects(model, batch)[0].bboxes.dtype == torch.float32
