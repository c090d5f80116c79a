"""The cases of `scale.py`. Each function runs in its own process and returns its measurements. Linux only."""

import contextlib
import multiprocessing
import os
import pickle
import re
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import mmpu.modules  # noqa: F401  # before mmdet

# isort: split
import numpy as np
import scale_data as data
import torch
from mmdet.evaluation import eval_map
from mmdet.registry import DATASETS
from mmengine.config import Config
from mmengine.hooks import Hook
from mmengine.registry import init_default_scope
from mmengine.runner import Runner

from mmpu.annotations.parsing.image_header import read_oriented_size
from mmpu.datasets.wrappers.cached import insert_cache_wrappers
from mmpu.engine import PURunner, StepBatchSampler
from mmpu.engine.hooks.image_check_hook import ImageCheckHook
from mmpu.engine.seeded_loader import iter_seeded_batches
from mmpu.evaluation import VOCAPMetric
from mmpu.utils.file_io import write_json
from mmpu.utils.paths import find_config

Measurements = dict[str, Any]

_AP_CLASSES, _GROUND_TRUTH_COUNT, _DETECTION_COUNT = 1600, 25, 100
_WORKERS, _WORKER_BATCHES = 4, 400


@contextlib.contextmanager
def measure_time() -> Iterator[Measurements]:
    """Yield a dictionary that receives the wall time and the processor time, with that of finished children."""
    measurements: Measurements = {}
    wall, cpu = time.perf_counter(), time.process_time() + sum(os.times()[2:4])
    yield measurements
    measurements["seconds"] = round(time.perf_counter() - wall, 3)
    measurements["cpu_seconds"] = round(time.process_time() + sum(os.times()[2:4]) - cpu, 3)


def _read_megabytes(field: str, file: str = "self/status") -> int:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc", file).read_text())[0]) * 1024 // 10**6


def _build_dataset(config: dict[str, Any]) -> tuple[Any, Measurements]:
    init_default_scope("mmdet")
    imports = _read_megabytes("VmRSS")
    with measure_time() as measurements:
        dataset = DATASETS.build(insert_cache_wrappers(config))  # as PURunner does
    memory = {"mb": _read_megabytes("VmRSS") - imports, "peak_mb": _read_megabytes("VmHWM") - imports}
    return dataset, measurements | memory | {
        "images": len(dataset),
        "imports_mb": _read_megabytes("VmRSS", f"{os.getppid()}/status"),
    }


def _load_quickstart_config() -> Config:
    return Config.fromfile(find_config("quickstart_pn.py"))


def _build_dataset_config(directory: Path, with_wrappers: bool) -> dict[str, Any]:
    """Return a dataset that withholds half of the labels. `with_wrappers` adds those of the proposals paper."""
    config: dict[str, Any] = {"type": "OpenImagesTableDataset", "data_root": str(directory)}
    if with_wrappers:
        hierarchy = str(directory / data.HIERARCHY_FILE)
        for wrapper in (
            {"type": "LeafClassDataset", "hierarchy": hierarchy, "more_than": 10},
            {"type": "ClassSplitDataset", "target": 50, "part": "source"},
            {"type": "PrototypeSubsetDataset", "selector": "semantic", "num_classes": 108, "hierarchy": hierarchy},
        ):
            config = {**wrapper, "dataset": config}
    return {**_load_quickstart_config().train_dataloader.dataset, "dataset": config}


def measure_load(directory: Path, with_wrappers: bool) -> Measurements:
    """Measure building the dataset."""
    return _build_dataset(_build_dataset_config(directory, with_wrappers))[1]


def measure_load_and_start(directory: Path, with_wrappers: bool) -> Measurements:
    """Measure loading, the checks before the first training step, and the memory of the loader's workers."""
    dataset, measurements = _build_dataset(_build_dataset_config(directory, with_wrappers))
    loader = Runner.build_dataloader(
        {**_load_quickstart_config().train_dataloader, "dataset": dataset, "num_workers": _WORKERS}
    )
    with contextlib.closing(iter_seeded_batches(loader, loader.batch_sampler, 0, 0)) as batches:
        for _ in islice(batches, _WORKER_BATCHES):
            pass
        workers = multiprocessing.active_children()
        measurements["worker_mb"] = max(
            _read_megabytes("Private_Dirty", f"{worker.pid}/smaps_rollup") for worker in workers
        )
    with measure_time() as measurements["image_check"]:
        ImageCheckHook().before_test(SimpleNamespace(test_dataloader=loader, rank=0, world_size=1))
    with measure_time() as measurements["fingerprint"]:
        dataset.fingerprint  # noqa: B018
    with tempfile.TemporaryDirectory() as temporary_directory:
        with measure_time() as measurements["manifest"]:
            write_json(path := Path(temporary_directory, "labels.json"), dataset.manifest(), indent=None)
        measurements["manifest"]["file_mb"] = path.stat().st_size // 10**6
    return measurements


def load_with_mmdet(directory: Path) -> Measurements:
    """Measure MMDetection's reader, which takes the sizes from a prepared pickle and opens no image."""
    files = {"ann_file": data.BOX_FILE, "label_file": data.CLASS_FILE, "hierarchy_file": data.HIERARCHY_FILE}
    files |= {"image_level_ann_file": data.LABEL_FILE, "meta_file": "sizes.pkl"}
    return _build_dataset(
        {"type": "OpenImagesDataset", "data_root": str(directory), "data_prefix": {"img": "train"}, **files}
    )[1]


def write_mmdet_sizes(directory: Path) -> None:
    """Write the pickle of image sizes that MMDetection's reader needs."""
    entries = sorted(os.scandir(directory / "train"), key=lambda entry: entry.name)
    sizes = {inode: read_oriented_size(Path(entry)) for inode, entry in {e.inode(): e for e in entries}.items()}
    metas = [{"filename": entry.name, "ori_shape": sizes[entry.inode()][::-1]} for entry in entries]
    (directory / "sizes.pkl").write_bytes(pickle.dumps(metas))


def _generate_scored_images(num_images: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield each image's ground truth and detections, half of which are near a ground-truth box."""
    generator = np.random.default_rng(0)
    all_labels = data.draw_zipf_labels(generator, num_images * _DETECTION_COUNT, _AP_CLASSES).reshape(num_images, -1)
    for labels in all_labels:
        boxes = 800 * data.draw_random_boxes(generator, _DETECTION_COUNT).astype(np.float32)
        gt_boxes, gt_labels = boxes[:_GROUND_TRUTH_COUNT].copy(), labels[:_GROUND_TRUTH_COUNT]
        near = generator.integers(_GROUND_TRUTH_COUNT, size=_DETECTION_COUNT // 2)
        boxes[: len(near)] = gt_boxes[near] + generator.uniform(-7, 7, (len(near), 4))
        detected = np.concatenate([gt_labels[near], labels[len(near) :]])
        yield gt_boxes, gt_labels, boxes, detected, generator.random(_DETECTION_COUNT, np.float32)


def measure_average_precision(num_images: int) -> Measurements:
    """Measure `VOCAPMetric`, starting from the samples that the evaluator passes to it."""
    samples = [
        {
            "instances": [{"bbox": b, "bbox_label": n} for b, n in zip(boxes.tolist(), labels.tolist(), strict=True)],
            "pred_instances": dict(zip(("bboxes", "labels", "scores"), map(torch.from_numpy, detected), strict=True)),
        }
        for boxes, labels, *detected in _generate_scored_images(num_images)
    ]
    metric = VOCAPMetric()
    with measure_time() as measurements:
        metric.process(None, samples)
        measurements["AP50"] = round(metric.evaluate(num_images)["AP50"], 3)
    return measurements


def measure_mmdet_average_precision(num_images: int) -> Measurements:
    """Measure `eval_map` with one worker process, starting from detections that are split by class."""
    annotations, detections, empty = [], [], np.zeros((0, 5), np.float32)
    for gt_boxes, gt_labels, boxes, labels, scores in _generate_scored_images(num_images):
        annotations.append({"bboxes": gt_boxes, "labels": gt_labels})
        detections.append([empty] * _AP_CLASSES)
        for label in np.unique(labels):
            detections[-1][label] = np.column_stack([boxes, scores])[labels == label]
    with measure_time() as measurements:
        measurements["AP50"] = round(100 * eval_map(detections, annotations, logger="silent", nproc=1)[0], 3)
        for child in multiprocessing.active_children():
            child.join()
    return measurements


class _StopAfterOneStepHook(Hook):
    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        self.image_ids = [sample.img_id for sample in data_batch["data_samples"]]
        runner.train_loop.stop_training = True


def measure_resume(directory: Path, steps: list[int], use_mmdet_loop: bool) -> Measurements:
    """Measure one step of `Runner.train`, resumed from a checkpoint whose iteration is set to each of `steps`."""
    cfg, runs = _load_quickstart_config(), {}
    cfg.merge_from_dict({"model.roi_head.bbox_head.num_classes": data.NUM_CLASSES, "train_cfg.max_iters": 800_000})
    cfg.train_dataloader.dataset = _build_dataset_config(directory, with_wrappers=False)
    cfg.val_cfg = cfg.val_dataloader = cfg.val_evaluator = None
    cfg.default_hooks |= {"image_check": None, "picture": None}
    if use_mmdet_loop:
        cfg.train_cfg.type = "IterBasedTrainLoop"
        cfg.train_dataloader |= {"sampler": {"type": "InfiniteSampler"}, "batch_sampler": None}
    with tempfile.TemporaryDirectory() as temporary_directory:
        saved = Path(temporary_directory, "first/iter_1.pth")
        for step in [0, *steps]:
            cfg.work_dir, cfg.experiment_name = f"{temporary_directory}/{step or 'first'}", f"step{step}"
            cfg.default_hooks.checkpoint.interval = -1 if step else 1
            if step:
                checkpoint = torch.load(saved)
                checkpoint["meta"]["iter"] = step
                torch.save(checkpoint, saved)
                cfg.resume, cfg.load_from = True, str(saved)
            runner = PURunner.from_cfg(cfg)
            runner.register_hook(hook := _StopAfterOneStepHook())
            loader = runner.train_dataloader
            with measure_time() as runs[step]:
                runner.train()
            if not use_mmdet_loop:
                runs[step]["same_images"] = hook.image_ids == _find_uninterrupted_batch(loader, step)
    return {str(step): runs[step] for step in steps}


class _ImageSizeList(list):
    get_data_info = list.__getitem__


def _find_uninterrupted_batch(loader: Any, step: int) -> list[str]:
    """Return the image ids of `step`, by iterating over every batch before it."""
    table = loader.dataset.table
    sizes = _ImageSizeList({"width": width, "height": height} for width, height in table.sizes.tolist())
    source = SimpleNamespace(**vars(loader.batch_sampler.sampler) | {"dataset": sizes})
    return table.image_ids[next(islice(StepBatchSampler(source, loader.batch_sampler.batch_size), step, None))].tolist()
