"""Checks, before the first step, for configs that would train or score the wrong thing."""

from typing import Any

from mmengine.hooks import Hook
from torch import nn

from mmpu.datasets.data_info import get_metainfo
from mmpu.engine.hooks.prior_ema_hook import PriorEMAHook
from mmpu.errors import InputError
from mmpu.models import PULoss, PURPNHead
from mmpu.models.losses.pu_loss import MISSING_HOOK_MESSAGE, UNSUPPORTED_HEAD_MESSAGE


def check_pu_loss(model: nn.Module, hooks: list[Hook]) -> None:
    """Raise `InputError` if a `PULoss` is outside a `PURPNHead`, or has neither a prior nor a `PriorEMAHook`."""
    for parent in model.modules():
        for loss in parent.children():
            if isinstance(loss, PULoss):
                if not isinstance(parent, PURPNHead) or loss is not parent.loss_cls:
                    raise InputError(UNSUPPORTED_HEAD_MESSAGE)
                if loss.prior is None and not any(isinstance(hook, PriorEMAHook) for hook in hooks):
                    raise InputError(MISSING_HOOK_MESSAGE)


def get_class_names(dataset: Any) -> tuple[str, ...]:
    """Return the class names that the model must match. A class-agnostic dataset has none."""
    meta = get_metainfo(dataset)
    return () if meta.get("class_agnostic") else tuple(meta.get("classes") or ())


def check_class_count(model: nn.Module, dataset: Any, role: str) -> None:
    """Raise `InputError` if a box head's `num_classes` differs from that of `dataset`, the `role` data."""
    if role == "training" and get_metainfo(dataset).get("class_agnostic"):
        raise InputError("`class_agnostic=True` is for data to score. To train on one class, use HierarchyDataset.")
    classes = get_class_names(dataset)
    for name, module in model.named_modules():
        class_count = getattr(module, "num_classes", None)
        if (
            classes
            and "bbox_head" in name
            and class_count not in (None, len(classes))
            and "rpn" not in type(module).__name__.lower()
        ):
            names_text = ", ".join(classes[:8]) + (", ..." if len(classes) > 8 else "")
            raise InputError(
                f"model.{name}.num_classes is {class_count}, but the {role} data has {len(classes)} classes "
                f"({names_text}). Set num_classes={len(classes)}."
            )


def check_metainfo_matches(training_metainfo: dict[str, Any], dataset: Any, source: str) -> None:
    """Raise `InputError` if `dataset` has another class order or 16-bit `value_range` than `source` had."""
    for label, (expected, actual) in enumerate(
        zip(training_metainfo.get("classes") or (), get_class_names(dataset), strict=False)
    ):
        if expected != actual:
            raise InputError(
                f"Class {label} is {expected!r} in {source} but {actual!r} in the data to score. "
                "Give both the same list in `metainfo=dict(classes=...)`."
            )
    expected_range, actual_range = training_metainfo.get("value_range"), get_metainfo(dataset).get("value_range")
    if expected_range and actual_range and tuple(expected_range) != tuple(actual_range):
        raise InputError(
            f"16-bit values span {expected_range} in {source} but {actual_range} in the data to score, "
            f"so they would be scaled differently. Give both `metainfo=dict(value_range={tuple(expected_range)})`."
        )


def check_state_dict_matches(model: nn.Module, state_dict: dict, filename: str) -> None:
    """Raise `InputError` if `state_dict` lacks a parameter of `model`, for which MMEngine only warns."""
    state_dict = {name.removeprefix("module."): value for name, value in state_dict.items()}
    for name, parameter in model.named_parameters():
        if name not in state_dict or state_dict[name].shape != parameter.shape:
            raise InputError(
                f"{filename} is not of this config's model: it has no {name} of shape {list(parameter.shape)}."
            )
