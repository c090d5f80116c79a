"""The committed zoo: its configs, their coverage of the paper, and the results that describe them."""

import copy
import functools
import itertools
import json
import runpy
from pathlib import Path

import pytest
from mmdet.registry import DATA_SAMPLERS, DATASETS, HOOKS, LOOPS, METRICS, MODELS, TASK_UTILS, TRANSFORMS
from mmengine.config import Config
from mmengine.registry import OPTIM_WRAPPERS, OPTIMIZERS, PARAM_SCHEDULERS
from modelindex import load as load_model_index

import mmpu.audit.completed_dataset  # noqa: F401  # some configs register it through custom_imports
from mmpu.cli import main
from mmpu.engine import PURunner
from mmpu.utils.paths import get_configs_directory, get_published_results_directory
from mmpu.zoo.catalogue import read_catalogue
from mmpu.zoo.results import read_results
from mmpu.zoo.settings import compute_fingerprint, read_settings

ZOO = read_catalogue()
LAYOUTS = runpy.run_path(str(Path(__file__).parents[1] / "datasets/published_layouts.py"))
CLASS_COUNTS = ("model.roi_head.bbox_head.num_classes", "model.bbox_head.num_classes")
RUN_FILES = (
    *(f"{use}_dataloader.dataset.proposal_file" for use in ("train", "val", "test")),
    "test_evaluator.1.out_file",
)
SWEPT_KEYS = {
    "method": (
        "model.rpn_head.type",
        "model.rpn_head.loss_cls",
        "model.pu_plus",
        "model.type",
        "default_hooks.prior",
        "train_dataloader.dataset.protocol",
        "train_dataloader.dataset.keep_empty",
    ),
    "rho": ("train_dataloader.dataset.rho",),
    "protocol": ("train_dataloader.dataset.protocol", "train_dataloader.dataset.rho"),
    "prior": ("model.rpn_head.type", "model.rpn_head.loss_cls", "default_hooks.prior"),
    "threshold": ("model.type", "model.score_thr"),
    "backbone": (
        *("model.data_preprocessor", "model.backbone", "model.neck", "default_hooks"),
        *("optim_wrapper", "param_scheduler", "custom_hooks"),
    ),
    "precision": ("model.precision",),
    "detector": ("model", "optim_wrapper.optimizer.lr", "val_evaluator.2", "test_evaluator.2"),
    "classes": (*CLASS_COUNTS, "train_dataloader.dataset.part", "train_dataloader.dataset.dataset.part", *RUN_FILES),
    "regression": ("model.roi_head.bbox_head.reg_class_agnostic",),
    "NMS": ("model.roi_head.fusion.iou_threshold",),
    "recipe": ("model.roi_head", "model.train_cfg.rcnn.sampler.pos_fraction"),
    "head": ("model.roi_head", "model.train_cfg.rcnn.sampler.pos_fraction"),
    "labels": (*CLASS_COUNTS, "train_dataloader.dataset.level", *RUN_FILES),
    "level": (*CLASS_COUNTS, "train_dataloader.dataset.level", *RUN_FILES),
    "dropped": ("train_dataloader.dataset.drop",),
    "selector": ("train_dataloader.dataset.selector", "train_dataloader.dataset.classes"),
    "P": (*CLASS_COUNTS, "train_dataloader.dataset.num_classes"),
    "proposals": RUN_FILES,
    "saved": ("model.roi_head.source", *RUN_FILES),
}


def flatten_settings(value, path=""):
    if not isinstance(value, dict | list):
        return {path[1:]: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {name: leaf for key, item in items for name, leaf in flatten_settings(item, f"{path}.{key}").items()}


@functools.cache
def load_settings(name):
    return read_settings(ZOO.experiments[name].path)


@functools.cache
def load_flat_settings(name):
    return flatten_settings(load_settings(name))


def test_generated_files_are_up_to_date():
    assert main(["zoo", "build", "--check"]) == 0


@pytest.mark.parametrize(
    ("paper", "figures", "tables"), [("pu", "4 5 6 7 8 9", "1 2"), ("proposals", "3a 3b 4 5 6a 6b 7a 7b", "1 2 3")]
)
def test_every_experiment_of_a_paper_has_configs_at_the_papers_scale(paper, figures, tables):
    paper_tables = [table for study in ZOO.studies if study.paper == ZOO.shared.paper[paper] for table in study.tables]
    covered = {exhibit for table in paper_tables if "320" not in table.dataset for exhibit in table.covers}
    assert covered == {*(f"Fig. {n}" for n in figures.split()), *(f"Table {n}" for n in tables.split())}


def test_mim_can_find_every_config_by_its_name():
    names = [path.name for path in get_configs_directory().rglob("*.py")]
    assert len(names) == len(set(names))
    assert all(name == name.lower() and name.count(".") == 1 for name in names)
    assert {model.name for model in load_model_index(str(ZOO.root / "model-index.yml")).models} == set(ZOO.experiments)


@pytest.mark.parametrize("study", ZOO.studies, ids=lambda study: study.directory.name)
def test_rows_differ_only_in_their_swept_keys(study):
    for one, other in (pair for table in study.tables for pair in itertools.combinations(table.rows, 2)):
        first, second = load_flat_settings(one.experiment.name), load_flat_settings(other.experiment.name)
        differing_keys = {key for key in first | second if first.get(key) != second.get(key)}
        assert differing_keys
        if study.directory.name in ZOO.shared.studies:
            axes = [axis for axis in one.labels if one.labels[axis] != other.labels[axis]]
            swept_keys = tuple(key for axis in axes for key in SWEPT_KEYS[axis])
            assert all(key.startswith(swept_keys) for key in differing_keys), (one.experiment.name, differing_keys)


@pytest.mark.parametrize(
    ("pattern", "total_batch_size", "lr", "max_iters"),
    [
        ("r101-c4_*_voc", 1, 0.001, 70_000),
        ("r101-c4_*_coco", 1, 0.001, 490_000),
        ("r101-c4_*_visual-genome", 1, 0.001, 490_000),
        ("r101-c4_*_open-images", 1, 0.001, 490_000),
        ("vgg16", 2, 0.001, 67_500),
        ("faster-rcnn_r50-fpn_*_coco", 16, 0.02, 90_000),
        ("retinanet_r50-fpn", 16, 0.01, 90_000),
        ("faster-rcnn_r50-fpn_*_open-images", 16, 0.01, 800_000),
        ("weak_r50-fpn", 16, 0.01, 90_000),
    ],
)
def test_paper_scale_configs_state_their_total_batch_size(pattern, total_batch_size, lr, max_iters):
    for experiment in ZOO.find_experiments(pattern):
        settings = load_flat_settings(experiment.name)
        actual = [settings[key] for key in ("total_batch_size", "optim_wrapper.optimizer.lr", "train_cfg.max_iters")]
        assert actual == [total_batch_size, lr, max_iters]
        assert settings["train_dataloader.batch_size"] <= 2


def test_every_config_names_registered_types_and_is_scored_on_its_test_split():
    registries = (
        MODELS,
        TASK_UTILS,
        DATASETS,
        TRANSFORMS,
        DATA_SAMPLERS,
        METRICS,
        HOOKS,
        LOOPS,
        OPTIMIZERS,
        OPTIM_WRAPPERS,
        PARAM_SCHEDULERS,
    )
    not_modules = ("visualizer", "log_processor", "norm_cfg", "init_cfg", "nms", "roi_layer")
    type_names = set()
    for name in ZOO.experiments:
        settings = load_flat_settings(name)
        for key, value in settings.items():
            if key.endswith(".type") and not set(key.split(".")) & set(not_modules):
                type_names.add(value)
            # A config that only scores a checkpoint never reads its val_dataloader.
            if key.startswith("val_dataloader") and not ZOO.experiments[name].checkpoint_from:
                assert value == settings[key.replace("val", "test", 1)], (name, key)
    assert not [name for name in type_names if not any(registry.get(name) for registry in registries)]


def test_published_results_match_the_current_configs():
    results = read_results(get_published_results_directory())
    assert results
    for name, runs in results.items():
        assert {run["settings_fingerprint"] for run in runs} == {compute_fingerprint(load_settings(name))}, name


def shrink_settings(settings):
    """Small images, few RoIs, the shallowest backbone of its kind, and no download."""
    for key, value in list(settings.items() if isinstance(settings, dict) else enumerate(settings)):
        small = {"scale": (64, 64), "num": 8, "max_per_img": 8, "batch_size": 2, "init_cfg": None}
        if key in small:
            settings[key] = small[key]
        elif key in ("depth", "fc_out_channels"):
            settings[key] = min(value, 50)
        elif isinstance(value, dict | list):
            shrink_settings(value)


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("faster-rcnn_lite_pu_voc-rho50", "voc2007"),
        ("faster-rcnn_lite_pu-plus_voc-rho30", "voc2007"),
        ("retinanet_lite_pu-plus_voc-rho50", "voc2007"),
        ("atss_lite_pu-plus_voc-rho50", "voc2007"),
        ("faster-rcnn_r50-fpn_co-mining_coco-hard", "coco2017"),
        ("faster-rcnn_r101-c4_pn_voc-rho10_forgetting", "voc2007"),
        ("faster-rcnn_r101-c4_full-pn_coco-rho30", "coco2017"),
        ("faster-rcnn_r101-c4_pu_visual-genome", "visual_genome"),
        ("faster-rcnn_r101-c4_pu_open-images-top50", "open_images"),
        ("faster-rcnn_vgg16_pu_deeplesion", "deeplesion"),
    ],
)
def test_each_recipe_trains_a_step_and_reports_its_tables_metrics(name, layout, tmp_path, monkeypatch):
    overrides = LAYOUTS[f"write_{layout}"](tmp_path)
    monkeypatch.setenv("MMPU_DATA", tmp_path.as_posix())
    cfg = Config.fromfile(ZOO.experiments[name].path)
    cfg.merge_from_dict(overrides)
    cfg.val_dataloader = copy.deepcopy(cfg.test_dataloader)
    for section in (cfg.model, cfg.train_dataloader, cfg.val_dataloader):
        shrink_settings(section)
    cfg.update(work_dir=str(tmp_path / "run"), experiment_name=name, param_scheduler=None)
    cfg.merge_from_dict(
        {"train_cfg.max_iters": 1, "default_hooks.checkpoint": None, "optim_wrapper.optimizer.lr": 1e-9}
    )
    monkeypatch.setattr(
        "mmpu.engine.hooks.pu_plus_hook.MIN_ACCURACY", 0
    )  # or one step would be too few to report a rate
    PURunner.from_cfg(cfg).train()
    scores = json.loads((tmp_path / "run/metrics.json").read_text())
    for table in (table for table in ZOO.tables if name in (row.experiment.name for row in table.rows)):
        plotted = {metric for figure in table.figures for metric in figure.points or ()}
        assert {*table.metrics, *plotted} <= set(scores)


def test_the_tokens_row_trains_on_the_prototypes_that_its_benchmark_selected():
    clusters = json.loads((ZOO.root / "benchmarks/results/proposal_prototypes.json").read_text())["clusters"]
    classes = load_settings("faster-rcnn_lite_fusion_voc-tokens5")["train_dataloader"]["dataset"]["classes"]
    assert classes == [cluster[0] for cluster in clusters]
