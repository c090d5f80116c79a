"""Accessors for a runner's model, datasets and recorded curves."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from mmengine.runner import Runner

_CURVES_KEY = "curves"


def get_model(runner: Runner) -> Any:
    """Return the runner's model without its distributed wrapper."""
    return getattr(runner.model, "module", runner.model)


def get_curves(runner: Runner) -> dict[str, list[list[float]]]:
    """Return the `[x, y]` points of each curve. They are in the message hub, so they survive resuming."""
    return runner.message_hub.get_info(_CURVES_KEY, {})


def add_curve_point(runner: Runner, curve: str, x: int, y: float) -> None:
    """Append a point to the curve named `curve` in `metrics.json`. `y` is rounded to four significant digits."""
    curves = get_curves(runner)
    curves.setdefault(curve, []).append([x, float(f"{y:.4g}")])
    runner.message_hub.update_info(_CURVES_KEY, curves)


def iter_nested_datasets(dataset: Any) -> Iterator[Any]:
    """Yield `dataset` and every dataset that it wraps, outermost first."""
    yield dataset
    for inner in getattr(dataset, "datasets", [dataset.dataset] if hasattr(dataset, "dataset") else []):
        yield from iter_nested_datasets(inner)


def get_split_name(dataset: Any) -> str | None:
    """Return the `split` of `dataset` or of one that it wraps, or else the name of the annotation file."""
    for inner in iter_nested_datasets(dataset):
        # Exports often give every split's file the same name, so the directory is included.
        annotation_file = "/".join(PurePath(getattr(inner, "ann_file", None) or "").parts[-2:])
        if name := getattr(inner, "split", None) or annotation_file:
            return str(name)
    return None
