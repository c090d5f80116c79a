"""`mmpu init`: write a training config that suits a data set and this machine."""

import os
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from mmpu.annotations.export.output import serialize_report, write_file
from mmpu.annotations.sampling.validation_split import make_training_splits
from mmpu.annotations.sources import DataSource, open_data
from mmpu.annotations.table import AnnotationTable
from mmpu.apis.planning.config_template import render_config
from mmpu.apis.planning.training_plan import TrainingPlan, detect_machine, plan_training
from mmpu.errors import InputError
lazy from mmpu.apis.planning.time_estimate import TimeEstimate, estimate_training_time


@dataclass(frozen=True)
class GeneratedConfig:
    """The result of `generate_training_config`.

    Attributes:
        config_path: The new config.
        report_path: The file that names every repair of the data, if there was any.
        source: The data as it was read.
        splits: The tables that the config trains on and scores, by split name.
        plan: The chosen settings.
        time_estimate: The expected training time on this machine, if it was measured.
    """

    config_path: Path
    report_path: Path | None
    source: DataSource
    splits: dict[str, AnnotationTable]
    plan: TrainingPlan
    time_estimate: TimeEstimate | None


def validate_config_path(config_path: Path) -> Path:
    """Check that a new config can be written at `config_path`, and return the path of its report.

    Raises:
        InputError: If the name does not end in `.py`, or if either file exists.
    """
    if config_path.suffix != ".py":
        raise InputError(f"{config_path}: the suffix is {config_path.suffix!r}; expected '.py'.")
    report_path = config_path.with_name(f"{config_path.stem}_report.json")
    for path in filter(os.path.lexists, (config_path, report_path)):
        raise InputError(f"{path}: already exists, and nothing is overwritten. Name a new config.")
    return report_path


def generate_training_config(
    data: str | PathLike | DataSource,
    config_path: str | PathLike,
    *,
    model: str = "base",
    image_size: int | None = None,
    max_iters: int | None = None,
    tensorboard: bool = False,
    estimate_time: bool = True,
    **reader_options: Any,
) -> GeneratedConfig:
    """Write a config that trains on `data` with pu-plus, validates during training and keeps the best checkpoint.

    Args:
        data: A directory or an annotation file, or the result of `open_data`.
        config_path: A new `.py` file.
        model: `base`, or `lite` for the detector without a ViT.
        image_size: The longer side of a resized image, in pixels. By default it follows the box sizes.
        max_iters: The number of training steps. By default it follows the number of images.
        tensorboard: Whether runs also log to TensorBoard.
        estimate_time: Whether to time a few training steps, which takes some seconds.
        **reader_options: Keyword arguments of `open_data`, such as `classes`.

    Raises:
        InputError: If the data cannot be read, a setting is out of range, or the config cannot be written.
    """
    config_path = Path(config_path)
    report_path = validate_config_path(config_path)
    source = data if isinstance(data, DataSource) else open_data(Path(data), **reader_options)
    splits = make_training_splits(source, report=source.report)
    plan = plan_training(splits["train"], detect_machine(), model, image_size, max_iters)
    has_repairs = bool(source.report.places)
    try:
        write_file(config_path, render_config(source, plan, "test" in splits, tensorboard))
        if has_repairs:
            write_file(report_path, serialize_report(source.report))
    except OSError as error:
        raise InputError(f"{config_path}: cannot be written: {error.strerror}") from error
    tiles_per_image = plan.tiling.tiles_per_image if plan.tiling else 1
    estimate = estimate_training_time(config_path, splits["val"].num_images, tiles_per_image) if estimate_time else None
    return GeneratedConfig(config_path, report_path if has_repairs else None, source, splits, plan, estimate)
