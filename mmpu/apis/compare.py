"""`mmpu compare` as a function: ordinary training and pu-plus on the same data, seed by seed."""

import copy
import filecmp
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.config import Config
from mmengine.logging import print_log
from mmengine.registry import DATASETS, init_default_scope

from mmpu.annotations import AnnotationTable, compute_fingerprint
from mmpu.annotations.sources import open_data
from mmpu.apis.compare_scores import AP_KEYS, Scores, score_run, select_ap_metrics
from mmpu.apis.run_config import load_config
from mmpu.apis.test import evaluate_checkpoint
from mmpu.datasets.base import TableDataset
from mmpu.datasets.data_info import DataInfo, build_data_info, build_table_from_dataset
from mmpu.engine.train_or_resume import train_or_resume
from mmpu.engine.work_dir import check_replaceable, translate_disk_errors
from mmpu.errors import InputError
from mmpu.inference import Detector
from mmpu.utils.file_io import write_json
from mmpu.utils.format_version import FORMAT_VERSION

BASELINE_METHOD, MMPU_METHOD = METHODS = ("ordinary", "mmpu")
_RESULT_FILE = "comparison.json"
_OTHER_METHODS = ("CoMiningFasterRCNN", "WeakFastRCNN")


@dataclass(frozen=True)
class Comparison:
    """The outcome of `compare_methods`.

    Attributes:
        scores: For the keys `"ordinary"` and `"mmpu"`, the scores of each seed's run, in percent.
        seeds: The seeds, in the order of the scores.
        steps: The training steps of each run.
        table: The labels that were scored.
        excluded_files: The checked images that were not scored because they are training images.
        result_file: The `comparison.json` that holds the scores.
    """

    scores: dict[str, list[Scores]]
    seeds: list[int]
    steps: int
    table: AnnotationTable
    excluded_files: list[str]
    result_file: Path


@dataclass(frozen=True)
class _DataInfos(Sequence[DataInfo]):
    """The images to score, built on demand. A dataset's data infos may hold pixels, or options for reading them."""

    table: AnnotationTable
    dataset: Any = None

    def __len__(self) -> int:
        return self.table.num_images

    def __getitem__(self, index: Any) -> Any:
        row = range(len(self))[index]
        return build_data_info(self.table, row) if self.dataset is None else self.dataset.get_data_info(row)


def compare_methods(
    config: str | Path | Config,
    *,
    seeds: Sequence[int] = (0, 1, 2),
    checked: str | Path | None = None,
    work_dir: str | Path | None = None,
    cfg_options: Mapping[str, Any] | None = None,
    device: str = "auto",
) -> Comparison:
    """Train a config with and without pu-plus for each seed, and score every run. Finished runs are reused.

    Args:
        config: A config file, the file name of a config in the zoo, or a `Config`.
        seeds: One pair of runs is trained per seed.
        checked: A fully labelled data set to score instead of the config's validation data.
        work_dir: The output directory. Defaults to the config's, or else to `work_dirs/CONFIG`.
        cfg_options: Overrides by dotted key, such as `{"train_cfg.max_iters": 100}`.
        device: `"cpu"`, or `"auto"` to use a GPU if there is one.

    Returns:
        The scores of all runs, which are also written to `comparison.json`.

    Raises:
        InputError: If the two runs would not be comparable, or there is nothing to score.
    """
    seeds = list(dict.fromkeys(seeds))
    if not seeds or min(seeds) < 0:
        raise InputError(f"seeds={seeds} is invalid; expected at least one seed, and none negative.")
    cfg = load_config(config, work_dir=work_dir, cfg_options=cfg_options, device=device)
    check_comparable(cfg)
    result_file = Path(cfg.work_dir, _RESULT_FILE)
    check_replaceable(result_file.parent, result_file.name)
    init_default_scope("mmdet")
    training_table = _get_table(DATASETS.build(cfg.train_dataloader.dataset))
    data_infos, excluded_files = _load_scored_data(cfg, training_table, checked)
    table = data_infos.table

    scores: dict[str, list[Scores]] = {method: [] for method in METHODS}
    with translate_disk_errors(cfg.work_dir):
        for seed in seeds:
            for method in METHODS:
                run_dir = Path(cfg.work_dir, method, f"seed{seed}")
                print_log(f"Run {sum(map(len, scores.values())) + 1} of {len(METHODS) * len(seeds)}: {run_dir}")
                run_cfg = build_method_config(cfg, method, seed)
                checkpoint = train_or_resume(run_cfg, run_dir, compute_fingerprint(training_table))
                detector = Detector(checkpoint, run_cfg, device="cpu" if device == "cpu" else None)
                run_scores = score_run(table, detector(data_infos), cfg.get("val_evaluator"))
                if checked is None and not select_ap_metrics(cfg.get("val_evaluator")):
                    run_scores |= _run_val_evaluator(run_cfg, checkpoint, run_dir, device)
                scores[method].append(run_scores)
        scored = {
            "data": "validation" if checked is None else "checked",
            "images": table.num_images,
            "boxes": int((~table.ignored).sum()),
            "fingerprint": compute_fingerprint(table),
        }
        steps = cfg.train_cfg.max_iters
        header = {"format_version": FORMAT_VERSION, "steps": steps, "seeds": seeds, "scored": scored}
        write_json(result_file, header | scores)
    return Comparison(scores, seeds, steps, table, excluded_files, result_file)


def check_comparable(cfg: Config) -> None:
    """Raise `InputError` unless `cfg` can give an ordinary run and a pu-plus run of equal length."""
    model = cfg.get("model", {})
    if model.get("type") in (None, *_OTHER_METHODS):
        raise InputError(f"{cfg.filename}: model.type is {model.get('type')}; expected a detector trained on boxes.")
    if any(hook.get("type") == "PUPlusHook" for hook in cfg.get("custom_hooks") or ()):
        raise InputError(
            f"{cfg.filename}: custom_hooks has PUPlusHook; expected it as default_hooks.pu_plus, or absent."
        )
    if (model.get("rpn_head") or {}).get("type") == "PURPNHead":
        raise InputError(f"{cfg.filename}: model.rpn_head.type is PURPNHead; expected RPNHead, for an ordinary run.")
    if "max_iters" not in (cfg.get("train_cfg") or {}):
        raise InputError(
            f"{cfg.filename} counts epochs, and an epoch is shorter without the unlabelled images. "
            "For equal steps, set `train_cfg = dict(type='StepTrainLoop', max_iters=...)`."
        )


def build_method_config(cfg: Config, method: str, seed: int) -> Config:
    """Return a copy of `cfg` for one run. The baseline omits images without labels, as MMDetection does by default."""
    cfg = copy.deepcopy(cfg)
    cfg.randomness = {**(cfg.get("randomness") or {}), "seed": seed}
    probe = ((cfg.get("default_hooks") or {}).pop("pu_plus", None) or {}).get("probe")
    settings = {"probe": probe} if probe else cfg.model.get("pu_plus")
    cfg.model.pu_plus = method == MMPU_METHOD and (settings or True)
    if method == BASELINE_METHOD:
        _filter_empty_images(cfg.train_dataloader.dataset)
    return cfg


def _run_val_evaluator(cfg: Config, checkpoint: Path, run_dir: Path, device: str) -> Scores:
    """Return the APs of a `val_evaluator` that is not mmpu's. A reused run's own scores may be of earlier labels."""
    cfg = copy.deepcopy(cfg)
    cfg.test_dataloader, cfg.test_evaluator, cfg.test_cfg = cfg.val_dataloader, cfg.val_evaluator, {"type": "TestLoop"}
    reported = evaluate_checkpoint(cfg, checkpoint, work_dir=run_dir, device=device).scores
    return {key: round(reported[key], 3) for key in AP_KEYS if key in reported}


def _list_inner_datasets(dataset_cfg: dict) -> list[dict]:
    return dataset_cfg.get("datasets") or ([dataset_cfg["dataset"]] if "dataset" in dataset_cfg else [])


def _has_skip_unlisted(dataset_cfg: dict) -> bool:
    return bool(dataset_cfg.get("skip_unlisted")) or any(map(_has_skip_unlisted, _list_inner_datasets(dataset_cfg)))


def _filter_empty_images(dataset_cfg: dict) -> None:
    if dataset_cfg["type"] == "MissingLabelDataset":
        dataset_cfg["keep_empty"] = False
    inner_cfgs = _list_inner_datasets(dataset_cfg)
    for inner_cfg in inner_cfgs:
        _filter_empty_images(inner_cfg)
    if not inner_cfgs:
        dataset_cfg["filter_cfg"] = {**(dataset_cfg.get("filter_cfg") or {}), "filter_empty_gt": True}


def _get_table(dataset: Any) -> AnnotationTable:
    return dataset.table if isinstance(dataset, TableDataset) else build_table_from_dataset(dataset)


def _load_scored_data(
    cfg: Config, training_table: AnnotationTable, checked: str | Path | None
) -> tuple[_DataInfos, list[str]]:
    """Return the images to score, and the files of `checked` that are excluded as training images."""
    excluded_files = []
    if checked is not None:
        skip_unlisted = _has_skip_unlisted(cfg.train_dataloader.dataset)
        table = open_data(Path(checked), training_table.classes, skip_unlisted=skip_unlisted).table
        is_trained = _find_training_images(table, training_table)
        if is_trained.all():
            raise InputError(f"Every image of checked={checked} is a training image; expected held-out images.")
        excluded_files = table.files[is_trained].tolist()
        data_infos = _DataInfos(table.select_images(np.flatnonzero(~is_trained)))
    elif cfg.get("val_dataloader"):
        dataset = DATASETS.build(cfg.val_dataloader.dataset)
        data_infos = _DataInfos(_get_table(dataset), dataset)
    else:
        raise InputError(f"{cfg.filename} has no val_dataloader. Add one, or pass --checked DATA.")
    if data_infos.table.classes != training_table.classes:
        raise InputError(
            f"The validation classes are {data_infos.table.classes}; expected the training classes "
            f"{training_table.classes}. Give both datasets the same `metainfo`."
        )
    if data_infos.table.ignored.all():
        raise InputError("The data to score has no ground-truth box that is not ignored.")
    return data_infos, excluded_files


def _find_training_images(table: AnnotationTable, training_table: AnnotationTable) -> np.ndarray:
    """Return a mask over the images of `table`. A checked subset is often a copy, so file contents are compared."""
    paths_by_size = defaultdict(list)
    for path in (training_table.image_root / file for file in training_table.files.tolist()):
        if path.is_file():
            paths_by_size[path.stat().st_size].append(path)
    paths = [table.image_root / file for file in table.files.tolist()]
    return np.array(
        [any(filecmp.cmp(path, other, False) for other in paths_by_size[path.stat().st_size]) for path in paths]
    )
