"""`mmpu export`, checked with ONNX's reference implementation."""

import json
import re
import runpy
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
import torch
from mmdet.registry import MODELS
from mmengine.config import Config
from mmengine.registry import init_default_scope
from onnx.reference import ReferenceEvaluator

from mmpu.apis.export import export_onnx
from mmpu.cli import main
from mmpu.datasets import GeneratedScenesDataset
from mmpu.errors import InputError
from mmpu.inference import Detector
from mmpu.inference.onnx_graph import FasterRCNNGraph
from mmpu.utils.paths import find_config

CLASSES = ["disc", 'a "square"', "三角"]
ROOT = Path(__file__).parents[2]


def save_tiny_checkpoint(path, uses_tokens=False, options=()):
    """Save a randomly initialized Faster R-CNN that the reference implementation can run in a second."""
    cfg = Config.fromfile(find_config("quickstart_pn.py" if uses_tokens else "quickstart_pu.py"))
    cfg.merge_from_dict(
        {
            "model.precision": "fp32",
            "model.pu_plus": uses_tokens,
            "model.backbone": {"base_channels": 2, "stem_channels": 2},
            "model.neck": {"in_channels": [4, 8], "out_channels": 4},
            "model.rpn_head": {"in_channels": 4, "feat_channels": 4},
            "model.roi_head.bbox_roi_extractor": {"out_channels": 4, "featmap_strides": [8, 16], "finest_scale": 12},
            "model.roi_head.bbox_roi_extractor.roi_layer.output_size": 2,
            "model.roi_head.bbox_head": {"in_channels": 4, "roi_feat_size": 2, "reg_class_agnostic": uses_tokens},
            "model.test_cfg.rpn": {"nms_pre": 30, "max_per_img": 50},
            "model.test_cfg.rcnn": {"max_per_img": 25, "score_thr": 0.2},
            "test_dataloader.dataset.pipeline.1.scale": (64, 64),
            **dict(options),
        }
    )
    if uses_tokens:
        extractor = {"vit": "test_vit", "blocks": (0,), "image_size": 48}
        cfg.model.backbone = {"type": "FrozenViTBackbone", "cnn": cfg.model.backbone, "extractor": extractor}
        cfg.model.data_preprocessor.type, cfg.model.neck.type = "SourceImagePreprocessor", "TokenFusionFPN"
        cfg.model.roi_head.type = "RefiningRoIHead"
    init_default_scope("mmdet")
    model = MODELS.build(cfg.model)
    for layer in model.modules():  # the default initialization gives nearly equal scores
        if isinstance(layer, torch.nn.Linear):
            torch.nn.init.xavier_normal_(layer.weight, gain=1.5)
    meta = {"cfg": cfg.pretty_text, "dataset_meta": {"classes": CLASSES}}
    torch.save({"state_dict": model.state_dict(), "meta": meta}, path)
    return path


def load_documented_resize_function():
    namespace = {"cv2": cv2}
    exec(re.search(r"^def resize_image.+?\n\n", (ROOT / "docs/deployment.md").read_text(), re.S | re.M)[0], namespace)
    return namespace["resize_image"]


def assert_equals_detector(run_graph, checkpoint):
    detector, scene = Detector(checkpoint, device="cpu"), GeneratedScenesDataset(num_images=1).get_data_info(0)["img"]
    for image in (scene[:, :90], scene[:45]):  # the second has fewer anchors on a level than nms_pre
        resized, factors = load_documented_resize_function()(image, [64, 64])
        boxes, scores, labels = map(np.asarray, run_graph(resized))
        expected = detector(image)
        assert len(expected) > 10
        np.testing.assert_allclose(scores, expected.scores, atol=1e-3)
        np.testing.assert_allclose(boxes / factors, expected.boxes, atol=0.05)
        assert labels.tolist() == expected.labels.tolist()


def test_the_exported_base_detector_equals_detector_at_two_image_sizes(tmp_path):
    checkpoint, path = save_tiny_checkpoint(tmp_path / "tiny.pth", uses_tokens=True), tmp_path / "tiny.onnx"
    assert main(["export", str(checkpoint), "--out", str(path)]) == 0
    model = onnx.load(path)
    onnx.checker.check_model(model)
    assert str(ROOT).encode() not in path.read_bytes()
    metadata = {item.key: json.loads(item.value) for item in model.metadata_props}
    assert (metadata["classes"], metadata["scale"], metadata["tiling"]) == (CLASSES, [64, 64], None)
    evaluator = ReferenceEvaluator(model)
    assert_equals_detector(lambda image: evaluator.run(None, {"image": image}), checkpoint)


def test_the_untraced_graph_equals_detector_without_tokens_and_with_a_box_per_class(tmp_path):
    checkpoint = save_tiny_checkpoint(tmp_path / "tiny.pth")
    graph = FasterRCNNGraph(Detector(checkpoint, device="cpu").model).requires_grad_(False)
    assert_equals_detector(lambda image: graph(torch.from_numpy(image)), checkpoint)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model.roi_head.type": "ProposalFusionHead"}, "roi_head.type is ProposalFusionHead; expected Standard"),
        ({"model.test_cfg.rcnn.nms.type": "soft_nms"}, r"test_cfg\.rcnn\.nms is .*soft_nms"),
        ({"test_dataloader.dataset.pipeline.1.keep_ratio": False}, "keep_ratio=True"),
    ],
)
def test_an_unsupported_setting_is_named(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        export_onnx(save_tiny_checkpoint(tmp_path / "tiny.pth", options=options), tmp_path / "tiny.onnx")


def test_an_existing_file_is_not_overwritten(tmp_path):
    (path := tmp_path / "model.pth").write_text("weights")
    with pytest.raises(InputError, match="exists"):
        export_onnx(path, path)
    assert path.read_text() == "weights"


def test_the_documented_agreement_is_the_result_files():
    results = json.loads((ROOT / "benchmarks/results/onnx_export.json").read_text())
    table = runpy.run_path(str(ROOT / "benchmarks/onnx_export.py"))["format_table"](results)
    assert table in (ROOT / "docs/deployment.md").read_text(encoding="utf-8")
