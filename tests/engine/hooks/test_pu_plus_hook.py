"""pu-plus in whole runs: the estimated rates must reach the heads under every runner, loop and dataset wrapper."""

import copy

import numpy as np
import pytest
import torch
from mmdet.registry import RUNNERS, TRANSFORMS
from mmdet.structures.bbox import HorizontalBoxes
from mmengine.config import Config
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmpu.datasets.transforms.missing_probability import MixMissingProbability
from mmpu.engine.hooks import pu_plus_hook
from mmpu.engine.hooks.holdout_inference import WeightAverage
from mmpu.engine.optimizer_setup import merge_groups_during_steps
from mmpu.errors import InputError
from mmpu.estimation.pu_plus_state import select_holdout_images
from mmpu.models import TunedFasterRCNN
from mmpu.scoring import Detections
from mmpu.structures.meta_keys import MISSING_PROBABILITIES_KEY
from mmpu.utils.paths import find_config

from ...models.mmdet_detectors import load_mmdet_config

IMAGE_COUNT, BATCH_SIZE, STEP_COUNT = 64, 8, 16
LOOPS = {
    "steps": {"train_cfg.max_iters": STEP_COUNT},
    "iterations": {
        "train_cfg": {"_delete_": True, "type": "IterBasedTrainLoop", "max_iters": STEP_COUNT},
        "train_dataloader.batch_sampler": None,
    },
    "epochs": {
        "train_cfg": {"_delete_": True, "type": "EpochBasedTrainLoop", "max_epochs": 2},
        "train_dataloader.batch_sampler": None,
    },
}


class SampleRecorderHook(Hook):
    def __init__(self):
        self.samples = []

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        self.samples += data_batch["data_samples"]


def create_oracle(label_offset=0):
    """Return a replacement for `run_holdout_inference` that detects every object, withheld or not."""

    def detect_objects(_model, dataset, images, *_):
        table = dataset.dataset.table
        image_indices = table.repeat_per_box(np.arange(table.num_images))
        rows = np.isin(image_indices, images)
        labels = (table.labels[rows] + label_offset) % 3
        return Detections(image_indices[rows], table.boxes[rows], labels, [0.99] * rows.sum())

    return detect_objects


@pytest.fixture
def cfg(tmp_path, request):
    cfg = Config.fromfile(find_config("quickstart_pn.py"))
    cfg.train_dataloader.dataset.dataset.num_images = IMAGE_COUNT
    cfg.train_dataloader.batch_size = BATCH_SIZE
    cfg.update(work_dir=str(tmp_path), experiment_name=request.node.name, param_scheduler=None)
    cfg.update(val_cfg=None, val_dataloader=None, val_evaluator=None, default_hooks={"checkpoint": None})
    return cfg


@pytest.fixture
def _skip_model_steps(monkeypatch):
    monkeypatch.setattr(TunedFasterRCNN, "train_step", lambda *_, **__: {"loss": torch.zeros(())})
    monkeypatch.setattr(pu_plus_hook, "run_holdout_inference", create_oracle())


def train_and_collect_samples(cfg):
    """Train, and return the runner and the samples of the first and of the second half of the run."""
    runner, recorder = RUNNERS.build(cfg) if "runner_type" in cfg else Runner.from_cfg(cfg), SampleRecorderHook()
    runner.register_hook(recorder)
    runner.train()
    half = len(recorder.samples) // 2
    return runner, recorder.samples[:half], recorder.samples[half:]


def get_holdout_ids(runner):
    table = runner.train_dataloader.dataset.table
    return {*table.image_ids[select_holdout_images(table)].tolist()}


@pytest.mark.usefixtures("_skip_model_steps")
@pytest.mark.parametrize("loop", LOOPS)
def test_the_rate_is_estimated_on_unseen_images_and_then_trained_with(loop, cfg):
    cfg.merge_from_dict({**copy.deepcopy(LOOPS[loop]), "model.pu_plus": {"probe": 0.5}})
    cfg.train_dataloader.update(num_workers=1, persistent_workers=True)
    runner, before, after = train_and_collect_samples(cfg)
    holdout_ids = get_holdout_ids(runner)
    assert all(len(sample.gt_instances) for sample in before + after)
    assert not any(sample.img_id in holdout_ids or sample.missing_probabilities.any() for sample in before)
    assert any(sample.img_id in holdout_ids for sample in after)
    assert np.array([sample.missing_probabilities for sample in after]) == pytest.approx(0.5, abs=0.2)


@pytest.mark.usefixtures("_skip_model_steps")
def test_an_inaccurate_model_leaves_the_rate_at_zero(cfg, monkeypatch):
    monkeypatch.setattr(pu_plus_hook, "run_holdout_inference", create_oracle(label_offset=1))
    cfg.merge_from_dict({**copy.deepcopy(LOOPS["steps"]), "model.pu_plus": {"probe": 0.5}})
    runner, _, after = train_and_collect_samples(cfg)
    assert runner.message_hub.get_info("missing_rate") is None
    assert any(sample.img_id in get_holdout_ids(runner) for sample in after)
    assert not any(sample.missing_probabilities.any() for sample in after)


@pytest.mark.usefixtures("_skip_model_steps")
def test_each_concatenated_dataset_gets_its_own_rate_and_keeps_it_on_resuming(cfg):
    half_labelled = cfg.train_dataloader.dataset
    complete = copy.deepcopy(half_labelled) | {"rho": 0.0}
    complete["pipeline"][-1]["meta_keys"] = ("img_shape", "flip")  # the key `flip` identifies its samples
    cfg.train_dataloader.dataset = dict(type="ConcatDataset", datasets=[half_labelled, complete])
    cfg.merge_from_dict({**copy.deepcopy(LOOPS["steps"]), "model.pu_plus": {"probe": 0.25}})
    cfg.default_hooks.checkpoint = dict(type="CheckpointHook", by_epoch=False, interval=8)
    first_runner, _, after = train_and_collect_samples(cfg)
    cfg.update(resume=True, load_from=f"{cfg.work_dir}/iter_8.pth", work_dir=f"{cfg.work_dir}/resumed")
    cfg.experiment_name += "-resumed"
    _, *resumed = train_and_collect_samples(cfg)
    for samples in (after, resumed[0] + resumed[1]):
        for is_complete, expected in ((False, 0.5), (True, 0)):
            rates = [sample.missing_probabilities for sample in samples if ("flip" in sample) == is_complete]
            assert np.mean(rates) == pytest.approx(expected, abs=0.2)
    assert first_runner.message_hub.get_info("missing_rate") == pytest.approx(0.25, abs=0.15)


@pytest.mark.usefixtures("_skip_model_steps")
def test_a_pipeline_that_another_hook_installs_gets_the_rates(cfg):
    cfg.merge_from_dict({**copy.deepcopy(LOOPS["epochs"]), "model.pu_plus": {"probe": 0.5}})
    pipeline = copy.deepcopy(cfg.train_dataloader.dataset.pipeline)
    cfg.custom_hooks = [dict(type="PipelineSwitchHook", switch_epoch=1, switch_pipeline=pipeline)]
    _, _, after = train_and_collect_samples(cfg)
    assert np.array([sample.missing_probabilities for sample in after]) == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize(
    ("name", "runner_type"), [("YOLOX", None), ("Cascade R-CNN", None), ("DINO", "PURunner"), ("FCOS", "PURunner")]
)
def test_mmdetections_own_detector_types_train_with_mosaics_under_either_runner(name, runner_type, cfg, monkeypatch):
    run_holdout_inference = pu_plus_hook.run_holdout_inference

    def run_model_then_oracle(*args):
        assert set(run_holdout_inference(*args).images) <= set(args[2])
        return create_oracle()(*args)

    monkeypatch.setattr(pu_plus_hook, "run_holdout_inference", run_model_then_oracle)
    cfg.model = load_mmdet_config(name)
    if runner_type:
        cfg.model.pu_plus = {"probe": 0.5}
    else:
        cfg.pop("runner_type")
        cfg.default_hooks.pu_plus = dict(type="PUPlusHook", probe=0.5)
    dataset = cfg.train_dataloader.dataset
    dataset.dataset.num_images = 24
    *dataset.pipeline, pack = dataset.pipeline
    mixing = [dict(type="Mosaic", img_scale=(32, 32)), dict(type="MixUp", img_scale=(64, 64)), pack]
    cfg.train_dataloader.update(batch_size=2, batch_sampler=None)
    cfg.train_dataloader.dataset = dict(type="MultiImageMixDataset", dataset=dataset, pipeline=mixing)
    cfg.train_cfg = dict(type="IterBasedTrainLoop", max_iters=2)
    runner, before, after = train_and_collect_samples(cfg)
    assert not any(sample.missing_probabilities.any() for sample in before)
    assert all(sample.missing_probabilities.any() for sample in after)
    assert (getattr(runner.model, "roi_head", None) or runner.model.bbox_head).has_pu_plus_adapter


@pytest.mark.parametrize("prob", [0.0, 1.0])
@pytest.mark.parametrize("name", ["Mosaic", "MixUp", "CachedMosaic", "CachedMixUp"])
def test_mixed_images_get_the_mean_of_their_missing_probabilities(name, prob):
    def create_results(probability):
        annotations = dict(gt_bboxes_labels=np.zeros(1, int), gt_ignore_flags=np.zeros(1, bool))
        results = dict(img=np.zeros((32, 32, 3), "u1"), gt_bboxes=HorizontalBoxes([[4.0, 4, 28, 28]]), **annotations)
        return results | {MISSING_PROBABILITIES_KEY: np.array([probability, 0.5])}

    options = {} if name == "MixUp" else {"prob": prob}
    transform = MixMissingProbability(TRANSFORMS.build(dict(type=f"mmdet.{name}", img_scale=(32, 32), **options)))
    other_count = 3 if "Mosaic" in name else 1
    results = create_results(1)
    if "Cached" in name:
        transform.transform.results_cache = [create_results(0) for _ in range(5)]
        overrides = {"get_indexes": lambda *_: [0, 1, 2] if "Mosaic" in name else 0}
        transform.transform.__class__ = type(name, (type(transform.transform),), overrides)
    else:
        results["mix_results"] = [create_results(0) for _ in range(other_count)]
    expected = 1 / (1 + other_count) if options.get("prob", 1) else 1
    assert transform(results)[MISSING_PROBABILITIES_KEY].tolist() == [expected, 0.5]


def test_model_pu_plus_under_mmengines_runner_is_refused_without_the_hook(cfg):
    cfg.pop("runner_type")
    cfg.merge_from_dict({**copy.deepcopy(LOOPS["iterations"]), "model.pu_plus": True})
    with pytest.raises(InputError, match="PUPlusHook"):
        train_and_collect_samples(cfg)


def test_the_weight_average_survives_a_checkpoint_and_restores_the_model_after_an_error():
    model = torch.nn.Linear(1, 1, bias=False)
    average = WeightAverage(model)
    for value in (1, 2, 6):
        torch.nn.init.constant_(model.weight, value)
        average.add_snapshot()
        stored, average = average.state_dict(), WeightAverage(model)
        average.load_state_dict(stored)
    assert (stored["count"], stored["means"]) == (3, [3])
    with pytest.raises(ZeroDivisionError), average.load_into_model():
        _ = 1 / (model.weight.item() - 3)
    assert model.weight.item() == 6
    assert average.state_dict() == {"means": [], "count": 0}


def test_merged_parameter_groups_give_the_same_update():
    models = [model := torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 1)), copy.deepcopy(model)]
    for model in models:
        groups = [{"params": [p], "lr": 0.1 if index else 0.01} for index, p in enumerate(model.parameters())]
        optimizer = torch.optim.AdamW(groups, fused=True)
        if model is models[0]:
            merge_groups_during_steps(optimizer)
        for _ in range(2):
            model(torch.ones(2)).backward()
            optimizer.step()
            optimizer.param_groups[2]["lr"] = 0.5
        assert len(optimizer.param_groups) == 4
    torch.testing.assert_close(*(model.state_dict() for model in models))


@pytest.mark.usefixtures("_skip_model_steps")
def test_workers_receive_the_rate_within_the_epoch_of_the_estimate(cfg):
    cfg.merge_from_dict({**copy.deepcopy(LOOPS["epochs"]), "model.pu_plus": True, "train_cfg.max_epochs": 1})
    cfg.train_dataloader.update(num_workers=1, batch_size=4)
    runner, _, after = train_and_collect_samples(cfg)
    assert any(sample.img_id in get_holdout_ids(runner) for sample in after)
    assert np.array([sample.missing_probabilities for sample in after]) == pytest.approx(0.5, abs=0.2)


@pytest.mark.usefixtures("_skip_model_steps")
def test_a_mosaic_cache_that_was_filled_before_training_is_not_mixed_in(cfg):
    class PipelineProbeHook(Hook):  # as `TokenCacheHook` does
        def before_train(self, runner):
            for _ in range(8):
                runner.train_dataloader.dataset[0]

    cfg.merge_from_dict({**copy.deepcopy(LOOPS["steps"]), "model.pu_plus": True, "train_cfg.max_iters": 2})
    cfg.train_dataloader.dataset.pipeline.insert(-1, dict(type="CachedMosaic", img_scale=(32, 32)))
    cfg.custom_hooks = [dict(type=PipelineProbeHook)]
    _, before, _ = train_and_collect_samples(cfg)
    assert not any(sample.missing_probabilities.any() for sample in before)
