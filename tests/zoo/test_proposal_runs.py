"""The proposals paper's configs, run for a step on tiny data sets in their published layouts."""

import csv
import itertools
import json
import runpy
from pathlib import Path

import pytest
from mmengine.config import Config

from mmpu.engine import PURunner
from mmpu.utils.checkpoint_paths import find_latest_checkpoint
from mmpu.zoo.catalogue import read_catalogue

ZOO = read_catalogue()
LAYOUTS = runpy.run_path(str(Path(__file__).parents[1] / "datasets/published_layouts.py"))
RUN_INDICES = itertools.count()
SMALL = {"scale": (64, 64), "num": 8, "max_per_img": 8, "batch_size": 2, "init_cfg": None}
SMALL |= {"fc_out_channels": 16, "images": 2, "boxes": 2, "source_images": 20}
GROUPS = {"Vehicle": ["Airplane", "Helicopter", "Bus"], "Animal": ["Dog"], "Clothing": ["Hat"], "Food": ["Egg"]}


def write_voc(root):
    LAYOUTS["write_voc2007"](root)
    lists = root / "VOCdevkit/VOC2007/ImageSets/Main"
    (lists / "test.txt").write_text((lists / "trainval.txt").read_text())


def write_coco(root):
    """Its validation images get target classes: sheep, which VOC has too, and toothbrush."""
    LAYOUTS["write_coco2017"](root)
    path = root / "coco/annotations/instances_val2017.json"
    content = json.loads(path.read_text())
    for annotation, category in zip(content["annotations"], (20, 90, 1, 1), strict=True):
        annotation["category_id"] = category
    content["annotations"].pop()
    path.write_text(json.dumps(content))


def write_open_images(root):
    """Seven leaves in two images each; of them the seed holds out Bowl. One more image has an inner node."""
    directory = root / "OpenImages"
    directory.mkdir()
    leaves = ["Bowl", *itertools.chain(*GROUPS.values())]
    nodes = [
        {"LabelName": f"/m/{top}", "Subcategory": [{"LabelName": f"/m/{n}"} for n in GROUPS[top]]} for top in GROUPS
    ]
    tree = {"LabelName": "/m/root", "Subcategory": [{"LabelName": "/m/Bowl"}, *nodes]}
    (directory / "bbox_labels_600_hierarchy.json").write_text(json.dumps(tree))
    (directory / "class-descriptions-boxable.csv").write_text("".join(f"/m/{n},{n}\n" for n in [*leaves, *GROUPS]))
    for split in ("train", "validation", "test"):
        rows = [LAYOUTS["OPEN_IMAGES_COLUMNS"]]
        for image, name in enumerate([*leaves, *leaves, "Animal"]):
            LAYOUTS["_write_image"](directory / split / f"{image:016x}.jpg")
            rows.append([f"{image:016x}", "xclick", f"/m/{name}", 1, 0.125, 0.5, 0.125, 0.625, 0, 0, 0, 0, 0])
        with (directory / f"{split}-annotations-bbox.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)


def shrink_settings(settings, class_counts):
    for key, value in list(settings.items() if isinstance(settings, dict) else enumerate(settings)):
        if key in SMALL:
            settings[key] = SMALL[key]
        elif key in ("num_classes", "target") and isinstance(value, int):
            settings[key] = class_counts.get(value, value)
        elif isinstance(value, dict | list):
            if key == "backbone" and value["depth"] == 50:
                value["base_channels"] = 4
                settings["neck"]["in_channels"] = [16, 32, 64, 128]
            shrink_settings(value, class_counts)


def run_experiment(name, root, class_counts):
    """Run a config after all that it needs, as `mmpu zoo run` does. Returns its work dir."""
    experiment, work_dir = ZOO.experiments[name], root / name / "seed0"
    if work_dir.exists():
        return work_dir
    for input_name in experiment.input_experiments:
        run_experiment(input_name, root, class_counts)
    cfg = Config.fromfile(experiment.path)
    for section in (cfg.model, cfg.train_dataloader, cfg.val_dataloader, cfg.test_dataloader):
        shrink_settings(section, class_counts)
    cfg.update(work_dir=str(work_dir), experiment_name=f"proposals{next(RUN_INDICES)}", param_scheduler=None)
    cfg.merge_from_dict({"train_cfg.max_iters": 1, "optim_wrapper.optimizer.lr": 1e-9, "log_level": "WARNING"})
    cfg.default_hooks.checkpoint.save_optimizer = False
    if experiment.checkpoint_from:
        cfg.load_from = str(find_latest_checkpoint(run_experiment(experiment.checkpoint_from, root, class_counts)))
        PURunner.from_cfg(cfg).test()
    else:
        runner = PURunner.from_cfg(cfg)
        assert not runner.train().stock_heads()
    return work_dir


@pytest.mark.parametrize(
    ("write", "class_counts", "names"),
    [
        (write_voc, {}, ["retinanet_lite_fusion_voc-source", "faster-rcnn_lite_fusion_voc-source-l1"]),
        (write_voc, {}, ["faster-rcnn_lite_fusion-plus_voc-source", "faster-rcnn_lite_fusion-agnostic_voc-source"]),
        (write_coco, {}, ["faster-rcnn_r50-fpn_fusion-plus_coco-voc"]),
        (write_voc, {}, ["weak_lite_rpn_voc-source", "faster-rcnn_lite_fusion_voc-visual5"]),
        (write_coco, {}, ["faster-rcnn_r50-fpn_fusion-nms90_coco-source", "retinanet_r50-fpn_fusion_coco-all"]),
        (
            write_open_images,
            {432: 6, 482: 7, 50: 1, 100: 2},
            [
                "faster-rcnn_r50-fpn_fusion_open-images-source-no-vehicle_groups",
                "faster-rcnn_r50-fpn_fusion_open-images-semantic100",
                "weak_r50-fpn_fusion_open-images-all",
            ],
        ),
    ],
)
def test_each_model_trains_a_step_and_reports_its_tables_metrics(write, class_counts, names, tmp_path, monkeypatch):
    write(tmp_path)
    monkeypatch.setenv("MMPU_DATA", tmp_path.as_posix())
    monkeypatch.setenv("MMPU_ZOO", (tmp_path / "runs").as_posix())
    for name in names:
        run_experiment(name, tmp_path / "runs", class_counts)
    for table in ZOO.tables:
        for path in (tmp_path / "runs" / row.experiment.name / "seed0/metrics.json" for row in table.rows):
            if path.exists():
                # Necessity is a share of recall, which an untrained model may lack.
                expected = {metric for metric in table.metrics if not metric.startswith("necessity")}
                assert expected <= set(json.loads(path.read_text())), (table.name, path)
