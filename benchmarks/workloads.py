"""The models and images that `speed.py` times, as a config for each side."""

import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import mmdet
import numpy as np
import torch
from mmengine.config import Config

from mmpu.models.backbones.token_extractor import TokenExtractor
from mmpu.utils.paths import get_configs_directory

MMDET_CONFIGS = Path(mmdet.__file__).parent / ".mim" / "configs"
_IMAGENET_R50 = dict(type="Pretrained", checkpoint="hf://timm/resnet50.tv_in1k")
_IMAGENET_COLOURS = dict(mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375], bgr_to_rgb=True)
_IMAGE_COUNT = 64
_UNLIMITED_STEPS = 10**6


@dataclass(frozen=True)
class Model:
    """A detector to time: its config, overrides, image sizes and training batch size."""

    config: Path
    changes: dict
    sizes: tuple[tuple[int, int], tuple[int, int]]
    """Height and width of a small and of a large image."""
    training_batch: int
    classes: int = 80


MODELS = {
    "faster-rcnn-lite": Model(
        get_configs_directory() / "_base_/recipes/lite_voc.py",
        {"model.data_preprocessor.batch_augments": None},
        ((224, 288), (384, 512)),
        training_batch=8,
        classes=20,
    ),
    "faster-rcnn-base": Model(
        get_configs_directory() / "_base_/recipes/base_voc.py",
        {"model.data_preprocessor.batch_augments": None},
        ((224, 288), (384, 512)),
        training_batch=8,
        classes=20,
    ),
    "faster-rcnn-r50-fpn": Model(
        MMDET_CONFIGS / "faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py",
        {"model.backbone.init_cfg": _IMAGENET_R50},
        ((384, 512), (608, 800)),
        training_batch=2,
    ),
    # One image a step and 300 proposals at test time, as in the Faster R-CNN paper.
    "faster-rcnn-r50-c4": Model(
        MMDET_CONFIGS / "faster_rcnn/faster-rcnn_r50-caffe_c4-1x_coco.py",
        {
            "model.backbone.init_cfg": _IMAGENET_R50,
            "model.roi_head.shared_head.init_cfg": _IMAGENET_R50,
            "model.data_preprocessor": _IMAGENET_COLOURS,
            "model.test_cfg.rpn.max_per_img": 300,
        },
        ((384, 512), (608, 800)),
        training_batch=1,
    ),
    # A wider initialisation spreads the untrained scores, so that a threshold can pick a set number of them.
    "retinanet-r50-fpn": Model(
        MMDET_CONFIGS / "retinanet/retinanet_r50_fpn_1x_coco.py",
        {
            "model.backbone.init_cfg": _IMAGENET_R50,
            "model.bbox_head.init_cfg": dict(
                type="Normal",
                layer="Conv2d",
                std=0.025,
                override=dict(type="Normal", name="retina_cls", std=0.01, bias_prob=0.01),
            ),
        },
        ((384, 512), (608, 800)),
        training_batch=2,
    ),
}


@dataclass(frozen=True)
class Case:
    """One measurement: a task (`train` or `infer`), a model, an image size, boxes per image and a batch size."""

    task: str
    model: str
    size: tuple[int, int]
    boxes: int
    batch: int
    random_weights: bool = False

    @property
    def workload(self) -> str:
        """The name that `--only` matches."""
        return f"train/{self.model}" if self.task == "train" else f"infer-batch{self.batch}/{self.model}"


def write_images(case: Case, directory: Path) -> None:
    """Write JPEGs of coloured boxes on a blurred background, and their labels in COCO format, to `directory`."""
    rng = np.random.default_rng(0)
    height, width = case.size
    classes = MODELS[case.model].classes
    images: list[dict] = []
    annotations: list[dict] = []
    for image_id in range(1, _IMAGE_COUNT + 1):
        background = rng.integers(0, 256, (height // 8, width // 8, 3), dtype=np.uint8)
        pixels = cv2.resize(background, (width, height))
        for _ in range(case.boxes):
            w, h = (np.exp(rng.uniform(-2.8, -0.5) + rng.uniform(-0.3, 0.3, 2)) * height).astype(int).tolist()
            x, y = rng.integers(0, [width - w, height - h]).tolist()
            pixels[y : y + h, x : x + w] = pixels[y : y + h, x : x + w] // 2 + rng.integers(0, 128, 3)
            label = dict(image_id=image_id, category_id=int(rng.integers(classes)), iscrowd=0)
            annotations.append(dict(id=len(annotations) + 1, bbox=[x, y, w, h], area=w * h, **label))
        cv2.imwrite(str(directory / f"{image_id}.jpg"), pixels)
        images.append(dict(id=image_id, file_name=f"{image_id}.jpg", width=width, height=height))
    categories = [dict(id=index, name=f"class{index}") for index in range(classes)]
    (directory / "labels.json").write_text(
        json.dumps(dict(images=images, annotations=annotations, categories=categories))
    )


def _build_loader_config(case: Case, directory: Path, is_original: bool) -> dict:
    pipeline = [
        dict(type="LoadImageFromFile" if is_original else "LoadImage"),
        dict(type="LoadAnnotations"),
        dict(type="Resize", scale=case.size[::-1], keep_ratio=True),
        dict(type="RandomFlip", prob=0.5 if case.task == "train" else 0.0),
        dict(type="PackDetInputs"),
    ]
    dataset = dict(
        type="CocoDataset" if is_original else "CocoTableDataset",
        data_root=str(directory),
        ann_file="labels.json",
        data_prefix=dict(img=""),
        metainfo=dict(classes=[f"class{index}" for index in range(MODELS[case.model].classes)]),
        pipeline=pipeline,
    )
    loader = dict(batch_size=case.batch, sampler=dict(type="DefaultSampler"), dataset=dataset)
    if is_original:
        return dict(loader, num_workers=2, persistent_workers=True, batch_sampler=dict(type="AspectRatioBatchSampler"))
    return dict(loader, batch_sampler=dict(type="StepBatchSampler"))


def remove_pretrained_weights(settings: dict, directory: Path) -> None:
    """Make the model config `settings` start from random weights. A ViT's are saved in `directory`."""
    if isinstance(settings.get("init_cfg"), dict) and settings["init_cfg"].get("type") == "Pretrained":
        settings["init_cfg"] = None
    for value in settings.values():
        if isinstance(value, dict):
            remove_pretrained_weights(value, directory)
    if "extractor" in settings:
        torch.save(TokenExtractor(**settings["extractor"]).vit.state_dict(), directory / "vit.pth")
        settings["extractor"]["init_cfg"] = dict(checkpoint=str(directory / "vit.pth"))


def build_side_config(case: Case, side: str, directory: Path) -> Config:
    """Return the config of `side`: `stock`, `stock-amp`, `mmpu`, `mmpu-fp32` or `mmpu-pu`."""
    is_original = side.startswith("stock")
    source = Config.fromfile(MODELS[case.model].config, import_custom_modules=False)
    source.merge_from_dict(MODELS[case.model].changes)
    if case.random_weights:
        (directory / side).mkdir()
        remove_pretrained_weights(source.model, directory / side)
    runtime = (
        MMDET_CONFIGS / "_base_/default_runtime.py" if is_original else get_configs_directory() / "_base_/runtime.py"
    )
    cfg = Config.fromfile(runtime)
    cfg.update(
        model=source.model,
        # A tiny rate keeps the proposals, and so the work, alike on every side.
        optim_wrapper=dict(type="OptimWrapper", optimizer=dict(source.optim_wrapper.optimizer, lr=1e-7)),
        train_dataloader=_build_loader_config(case, directory, is_original),
        val_cfg=None,
        test_cfg=None,
        randomness=dict(seed=0),
        work_dir=str(directory / side),
        log_level="ERROR",
    )
    cfg.default_hooks.checkpoint.interval = _UNLIMITED_STEPS
    original_type = cfg.model.type.removeprefix("Tuned")
    if is_original:
        cfg.train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=_UNLIMITED_STEPS)
        cfg.model.type = original_type
        for option in ("tuned", "precision"):
            cfg.model.pop(option, None)
        for stage in cfg.model.train_cfg.values():
            if isinstance(stage, dict) and "assigner" in stage:
                stage["assigner"]["type"] = "MaxIoUAssigner"
    else:
        cfg.train_cfg = dict(type="StepTrainLoop", max_iters=_UNLIMITED_STEPS)
        cfg.model.update(type=f"Tuned{original_type}", precision="fp32" if side == "mmpu-fp32" else "auto")
    if side == "stock-amp":
        cfg.optim_wrapper.update(type="AmpOptimWrapper", loss_scale="dynamic")
    if side == "mmpu-pu":
        cfg.model.rpn_head.update(type="PURPNHead", loss_cls=dict(type="PULoss"))
        cfg.default_hooks.prior = dict(type="PriorEMAHook")
    return cfg
