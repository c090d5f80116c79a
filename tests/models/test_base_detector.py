"""The frozen ViT backbone, its neck and the token cache hook."""

import math

import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F
from mmdet.registry import DATASETS, MODELS
from mmdet.structures import DetDataSample
from mmengine import Config, ConfigDict, init_default_scope
from mmengine.structures import InstanceData
from safetensors.torch import load_file

from mmpu.engine import PURunner
from mmpu.engine.hooks.token_cache_hook import estimate_cache_entries
from mmpu.errors import InputError
from mmpu.inference import Detector
from mmpu.models.backbones.frozen_vit import TokenBatch
from mmpu.models.backbones.token_extractor import TokenExtractor
from mmpu.models.necks.token_fusion import resample_tokens
from mmpu.utils.paths import find_config

from .tiny_base import TINY_VIT, create_tiny_base_options

WEIGHTS_KEY = "model.backbone.extractor.init_cfg.checkpoint"


@pytest.fixture(autouse=True)
def token_directory(tmp_path, monkeypatch):
    init_default_scope("mmdet")
    monkeypatch.setenv("MMPU_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/tokens"


@pytest.fixture(scope="module")
def tiny_options(tmp_path_factory):
    return create_tiny_base_options(tmp_path_factory.mktemp("weights"))


@pytest.fixture
def extractor(tiny_options):
    extractor = TokenExtractor(TINY_VIT, (2, -1), 64, {"checkpoint": tiny_options[WEIGHTS_KEY]})
    extractor.init_weights()
    return extractor


@pytest.fixture
def cfg(tiny_options):
    """The base recipe on four generated scenes."""
    cfg, scenes = Config.fromfile(find_config("base_voc")), Config.fromfile(find_config("quickstart_pu"))
    for key in ("train_dataloader", "val_dataloader", "test_dataloader"):
        cfg[key] = scenes[key]
    sizes = {"train_dataloader.dataset.dataset.num_images": 4, "val_dataloader.dataset.num_images": 2}
    schedule = {"train_cfg.max_iters": 4, "train_dataloader.batch_size": 2, "default_hooks.picture": None}
    cfg.merge_from_dict(tiny_options | sizes | schedule | {"model.roi_head.bbox_head.num_classes": 3})
    return cfg


def create_image(height, width):
    return torch.randint(256, (3, height, width), dtype=torch.uint8)


def create_batch(images):
    samples = []
    for image in images:
        shape = tuple(image.shape[1:])
        sample = DetDataSample(metainfo={"img_shape": shape, "ori_shape": shape, "scale_factor": (1.0, 1.0)})
        sample.gt_instances = InstanceData(bboxes=torch.tensor([[4.0, 4, 40, 40]]), labels=torch.tensor([0]))
        sample.ignored_instances = sample.gt_instances[:0]
        samples.append(sample)
    return {"inputs": images, "data_samples": samples}


def test_tokens_equal_timms_own_block_outputs(extractor, tiny_options):
    vit = timm.create_model(TINY_VIT, num_classes=0, dynamic_img_size=True).eval()
    vit.load_state_dict(load_file(tiny_options[WEIGHTS_KEY]))
    image, outputs = create_image(48, 64), []
    for index in (2, 5):
        vit.blocks[index].register_forward_hook(lambda _module, _inputs, output: outputs.append(output[0, 1:]))
    mean, std = (torch.tensor(vit.pretrained_cfg[name]).view(3, 1, 1) for name in ("mean", "std"))
    vit(((image[[2, 1, 0]] / 255 - mean) / std)[None])
    expected = torch.cat([F.layer_norm(output, [64]) for output in outputs], 1).view(3, 4, 128)
    torch.testing.assert_close(extractor([image])[0].float(), expected, atol=3e-3, rtol=1e-3)


def test_cached_tokens_equal_computed_ones(extractor, token_directory):
    images = [create_image(48, 64), create_image(90, 60), create_image(50, 66)]
    images.append(images[0].flip(2))
    expected = [extractor([image])[0] for image in images]
    assert not token_directory.exists()
    extractor.writes_cache = True
    extractor(images)
    extractor.vit.forward_intermediates = None
    torch.testing.assert_close(extractor(images), expected, atol=2e-3, rtol=1e-3)
    assert len(list(token_directory.iterdir())) == 4


@pytest.mark.parametrize("change", ["pixel", "weights", "image_size", "blocks"])
def test_the_cache_is_never_stale(extractor, change):
    image, extractor.writes_cache = create_image(48, 64), True
    before = extractor([image])[0]
    if change == "pixel":
        image[:, 0, 0] ^= 128
    elif change == "weights":
        extractor.load_state_dict({name: value * 1.5 for name, value in extractor.state_dict().items()})
    else:
        setattr(extractor, change, {"image_size": 96, "blocks": [1, 5]}[change])
    after = extractor([image])[0]
    assert torch.equal(after, extractor.compute_tokens([image])[0])
    assert not torch.equal(after, before)


@pytest.mark.cuda
def test_a_gpu_computes_the_same_tokens_and_stores_none(extractor, token_directory):
    image = create_image(48, 64)
    expected, extractor.writes_cache = extractor([image])[0], True
    torch.testing.assert_close(extractor.cuda()([image.cuda()])[0].cpu(), expected, atol=2e-2, rtol=1e-2)
    assert not token_directory.exists()


def test_missing_weights_are_named_with_the_remedy(tmp_path):
    extractor = TokenExtractor(TINY_VIT, init_cfg={"checkpoint": str(tmp_path / "absent.safetensors")})
    with pytest.raises(InputError, match=r"absent\.safetensors.*model\.safetensors.*init_cfg\.checkpoint=FILE"):
        extractor.init_weights()


@pytest.mark.parametrize("size", [(12, 16), (3, 4), (7, 5)])
def test_resampling_equals_antialiased_interpolation_of_the_unpadded_grid(size):
    values = torch.randn(1, 8, 11, 2)
    tokens = TokenBatch(values, torch.tensor([[6.0, 9.0]]), torch.tensor([[0.5, 1 / 3]]))
    expected = F.interpolate(values[:, :6, :9].permute(0, 3, 1, 2), size, mode="bilinear", antialias=True)
    actual = resample_tokens(tokens, 2 * size[0], 3 * size[1])
    torch.testing.assert_close(actual[..., : size[0], : size[1]], expected, atol=1e-5, rtol=1e-4)


def test_the_optimized_model_equals_the_original_modules(cfg):
    images, features = [create_image(60, 90), create_image(96, 70)], []
    optimized, original = (MODELS.build({**cfg.model, "tuned": tuned, "precision": "fp32"}) for tuned in (True, False))
    original.load_state_dict(optimized.state_dict())
    for model in (optimized, original):
        features.append(model.eval().extract_feat(model.data_preprocessor(create_batch(images))["inputs"]))
    torch.testing.assert_close(*features, atol=1e-4, rtol=1e-3)


def test_an_mmdet_single_stage_detector_trains_the_projection_and_not_the_vit(cfg):
    model = Config.fromfile(find_config("lite_retinanet_voc")).model
    settings = {key: model[key] for key in ("bbox_head", "train_cfg")}
    settings |= {key: cfg.model[key] for key in ("data_preprocessor", "backbone", "neck")}
    model = MODELS.build(ConfigDict(type="RetinaNet", **settings)).train()
    batch = model.data_preprocessor(create_batch([create_image(96, 128)]), training=True)
    model.parse_losses(model(**batch, mode="loss"))[0].backward()
    assert model.backbone.projection.weight.grad.any()
    assert all(parameter.grad is None for parameter in model.backbone.extractor.parameters())


def test_only_repeatable_pipelines_are_cached(cfg, extractor):
    dataset = cfg.train_dataloader.dataset
    dataset.pipeline = [
        dataset.pipeline[0],
        dataset.pipeline[1],
        {"type": "RandomFlip", "prob": 0.5},
        dataset.pipeline[-1],
    ]
    assert estimate_cache_entries(DATASETS.build(dataset), extractor) == (4 * 2, 4 * 2 * (4 * 4) * 128 * 2)
    dataset.pipeline.insert(1, {"type": "RandomTile", "tile_size": 64, "overlap": 0.25})
    side = DATASETS.build(dataset).get_data_info(0)["width"]
    assert estimate_cache_entries(DATASETS.build(dataset), extractor)[0] == 4 * 2 * math.ceil((side - 16) / 48) ** 2 > 8
    dataset.pipeline.insert(3, {"type": "PhotoMetricDistortion"})
    assert estimate_cache_entries(DATASETS.build(dataset), extractor) is None


def test_training_is_the_same_with_the_cache_and_the_checkpoint_stands_alone(
    cfg, tmp_path, token_directory, monkeypatch
):
    weights = {}
    for limit in ("0", "1"):
        monkeypatch.setenv("MMPU_TOKEN_CACHE_GB", limit)
        cfg.work_dir, cfg.experiment_name = str(tmp_path / limit), f"base{limit}"
        weights[limit] = PURunner.from_cfg(cfg).train().state_dict()
        assert any(token_directory.iterdir()) == (limit == "1")
    torch.testing.assert_close(weights["0"], weights["1"], atol=2e-4, rtol=1e-3)

    monkeypatch.setattr("mmengine.runner.CheckpointLoader.load_checkpoint", None)
    detector = Detector(tmp_path / "1")
    torch.testing.assert_close(detector.model.state_dict(), weights["1"], check_device=False)
    assert len(detector(np.zeros((90, 120, 3), np.uint8))) > 0
