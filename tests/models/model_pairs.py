"""Small detectors on the tuned path, each beside MMDetection's own with the same weights."""

import copy
import functools
from pathlib import Path

import mmdet
import torch
from mmdet.registry import MODELS
from mmengine.config import Config

from mmpu.utils.paths import find_config

MMDET_CONFIGS = Path(mmdet.__file__).parent / ".mim/configs"
NARROW_R50 = {"backbone.base_channels": 4, "neck.in_channels": [16, 32, 64, 128], "neck.out_channels": 16}
NARROW_FPN = {
    **NARROW_R50,
    "rpn_head.in_channels": 16,
    "rpn_head.feat_channels": 16,
    "roi_head.bbox_roi_extractor.out_channels": 16,
    "roi_head.bbox_roi_extractor.finest_scale": 16,
    "roi_head.bbox_head.in_channels": 16,
    "roi_head.bbox_head.num_classes": 3,
    "roi_head.bbox_head.fc_out_channels": 32,
    "train_cfg.rpn_proposal.nms_pre": 200,
    "train_cfg.rcnn.sampler.num": 64,
    "test_cfg.rpn.nms_pre": 200,
    "test_cfg.rpn.max_per_img": 100,
}
NARROW_C4 = {
    "backbone.base_channels": 16,
    "rpn_head.in_channels": 256,
    "roi_head.shared_head.stage": 1,
    "roi_head.bbox_roi_extractor.out_channels": 256,
    "roi_head.bbox_head.in_channels": 512,
    "train_cfg.rcnn.sampler.num": 8,
    "test_cfg.rpn.max_per_img": 4,
    "roi_head.bbox_head.num_classes": 3,
    "rpn_head.feat_channels": 16,
    "data_preprocessor.std": [58.0] * 3,
}
NARROW_DENSE = {**NARROW_R50, "bbox_head.in_channels": 16, "bbox_head.num_classes": 3, "bbox_head.stacked_convs": 1}
GIOU = {"roi_head.bbox_head.reg_decoded_bbox": True, "roi_head.bbox_head.loss_bbox": dict(type="GIoULoss")}
REFINING = {"roi_head.type": "RefiningRoIHead", "roi_head.bbox_head.reg_class_agnostic": True}
PU_LOSS = dict(type="PULoss", prior=0.05)
FPN_CONFIG = MMDET_CONFIGS / "_base_/models/faster-rcnn_r50_fpn.py"
C4_CONFIG = MMDET_CONFIGS / "_base_/models/faster-rcnn_r50-caffe-c4.py"
ARCHITECTURES = {
    "fpn": (FPN_CONFIG, NARROW_FPN),
    "fpn with GIoU": (FPN_CONFIG, {**NARROW_FPN, **GIOU, "train_cfg.rpn.allowed_border": 8}),
    "fpn with an unoptimised RPN": (FPN_CONFIG, {**NARROW_FPN, "rpn_head.num_convs": 2}),
    "fpn with a PU RPN": (FPN_CONFIG, {**NARROW_FPN, "rpn_head.type": "PURPNHead", "rpn_head.loss_cls": PU_LOSS}),
    "fpn with refinement": (FPN_CONFIG, {**NARROW_FPN, **REFINING, "roi_head.bbox_head.fc_out_channels": 24}),
    "c4": (C4_CONFIG, NARROW_C4),
    "c4 with the stride in 3x3": (C4_CONFIG, {**NARROW_C4, "roi_head.shared_head.style": "pytorch"}),
    "retinanet": (
        MMDET_CONFIGS / "_base_/models/retinanet_r50_fpn.py",
        {**NARROW_DENSE, "bbox_head.feat_channels": 16},
    ),
    "atss": (MMDET_CONFIGS / "atss/atss_r50_fpn_1x_coco.py", {**NARROW_DENSE, "bbox_head.feat_channels": 256}),
    "lite pu": (find_config("faster-rcnn_lite_pu_voc-rho50.py"), {"rpn_head.loss_cls.prior": 0.05}),
    "quickstart": (find_config("quickstart_pn.py"), {}),
}


@functools.cache
def _read_model_config(path):
    return Config.fromfile(path).model


def load_model_config(path, changes=()):
    cfg = Config({"model": copy.deepcopy(_read_model_config(path))})
    cfg.merge_from_dict({f"model.{key}": value for key, value in dict(changes).items()})
    return cfg.model


@functools.cache
def _build_pair(name):
    torch.manual_seed(0)
    cfg = load_model_config(*ARCHITECTURES[name])
    settings = {key: value for key, value in cfg.items() if key not in ("type", "tuned", "precision")}
    original_type = cfg.type.removeprefix("Tuned")
    original = MODELS.build({"type": original_type, **copy.deepcopy(settings)})
    tuned = MODELS.build({"type": f"Tuned{original_type}", "precision": "fp32", **settings})
    for module in original.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            for values in (module.weight, module.running_var):
                values.data.uniform_(0.7, 1.3)
            for values in (module.bias, module.running_mean):
                values.data.normal_(0, 0.1)
        elif isinstance(module, torch.nn.Conv2d | torch.nn.Linear):
            # Scores must differ by more than rounding and must not saturate, or their order is arbitrary.
            module.weight.data.normal_(0, module.weight[0].numel() ** -0.5)
    if name == "quickstart":
        # torch's BatchNorm rounds a batch's statistics more coarsely in channels-last.
        original.backbone.norm1.register_forward_pre_hook(
            lambda _, x: x[0].contiguous(memory_format=torch.channels_last)
        )
    tuned.load_state_dict(original.state_dict(), strict=True)
    return original, tuned


def build_pair(name):
    return copy.deepcopy(_build_pair(name))


def compute_losses_and_gradients(model, batch):
    torch.manual_seed(2)
    model.zero_grad()
    total, losses = model.train().parse_losses(model(**model.data_preprocessor(batch, True), mode="loss"))
    total.backward()
    gradients = {
        name: p.grad if p.grad is None else p.grad.cpu() for name, p in model.named_parameters() if p.requires_grad
    }
    return {name: loss.detach().cpu() for name, loss in losses.items()}, gradients


def assert_equal_steps(actual, expected, gradient_tolerance=2e-3):
    torch.testing.assert_close(actual[0], expected[0], rtol=1e-4, atol=1e-6)
    for name, gradient in expected[1].items():
        # A norm tolerates the occasional ReLU whose input rounds to the other side of zero.
        error = (actual[1][name] - gradient).norm()
        assert error <= gradient_tolerance * gradient.norm() + 1e-9, (name, error / gradient.norm())


def detect_objects(model, batch):
    with torch.no_grad():
        return [sample.pred_instances.cpu() for sample in model.eval().test_step(batch)]


def assert_equal_detections(actual, expected):
    for pair in zip(actual, expected, strict=True):
        assert len(pair[0]) == len(pair[1]) > 0
        rows = [torch.column_stack([each.bboxes, 1000 * each.scores, each.labels]) for each in pair]
        # Rounding may reorder scores that are almost tied.
        assert torch.cdist(*rows, p=float("inf")).amin(0).quantile(0.95) < 0.02
