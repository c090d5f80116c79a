"""The table of heads that pu-plus supports, and the function that adds it to a built detector."""

import functools
from collections.abc import Iterator
from typing import Any, NoReturn

from mmdet import models
from torch import nn

from mmpu.errors import InputError
from mmpu.models.dense_heads.pu_rpn_head import PURPNHead
from mmpu.models.pu_plus.dense_adapter import (
    AnchorHeadAdapter,
    DETRHeadAdapter,
    FCOSHeadAdapter,
    RTMDetHeadAdapter,
    YOLOXHeadAdapter,
)
from mmpu.models.pu_plus.roi_adapter import RoIHeadAdapter, RPNHeadAdapter, list_stages
from mmpu.models.tuned.retina_head import TunedRetinaHead
from mmpu.models.tuned.roi_head import TunedRoIHead
from mmpu.models.tuned.rpn_head import TunedPURPNHead, TunedRPNHead

# None: the head calls `BackgroundModel` itself. A subclass is supported if it overrides none of `_LOSS_METHODS`.
_ADAPTERS: dict[type, type | None] = {
    TunedRPNHead: None,
    TunedPURPNHead: None,
    TunedRoIHead: None,
    TunedRetinaHead: None,
    PURPNHead: RPNHeadAdapter,
    models.RPNHead: RPNHeadAdapter,
    models.StandardRoIHead: RoIHeadAdapter,
    models.CascadeRoIHead: RoIHeadAdapter,
    models.AnchorHead: AnchorHeadAdapter,
    models.ATSSHead: AnchorHeadAdapter,
    models.GFLHead: AnchorHeadAdapter,
    models.FCOSHead: FCOSHeadAdapter,
    models.RTMDetHead: RTMDetHeadAdapter,
    models.YOLOXHead: YOLOXHeadAdapter,
    models.DETRHead: DETRHeadAdapter,
    models.DeformableDETRHead: DETRHeadAdapter,
    models.DINOHead: DETRHeadAdapter,
}
_LOSS_METHODS = ("loss", "loss_and_target", "bbox_loss", "loss_by_feat", "loss_by_feat_single")
_HEAD_NAMES = ("rpn_head", "roi_head", "bbox_head")
_SIGMOID_LOSSES = (models.FocalLoss, models.QualityFocalLoss, models.CrossEntropyLoss)


def _refuse(key: str, value: Any, expected: str) -> NoReturn:
    raise InputError(f"pu-plus does not support model.{key}={value!r}; expected {expected}.")


def _get_type_name(module: nn.Module) -> str:
    """Return the name that a config uses for the class of `module`."""
    return type(module).__name__.removeprefix("Tuned")


def _inherits_loss_methods(head: nn.Module, base: type) -> bool:
    return isinstance(head, base) and all(
        getattr(type(head), name, None) is getattr(base, name, None) for name in _LOSS_METHODS
    )


def _check_loss(key: str, loss: Any, types: tuple[type, ...], use_sigmoid: bool | None) -> None:
    if type(loss) not in types:
        _refuse(f"{key}.type", type(loss).__name__, " or ".join(loss_type.__name__ for loss_type in types))
    if use_sigmoid is not None and loss.use_sigmoid != use_sigmoid:
        _refuse(f"{key}.use_sigmoid", loss.use_sigmoid, str(use_sigmoid))
    if getattr(loss, "activated", False):
        _refuse(f"{key}.activated", True, "False")


def _iter_box_heads(head: Any) -> Iterator[tuple[str, Any]]:
    is_cascade = isinstance(head.bbox_head, nn.ModuleList)
    for stage, box_head in enumerate(list_stages(head.bbox_head)):
        yield f"roi_head.bbox_head.{stage}" if is_cascade else "roi_head.bbox_head", box_head


def _check_settings(name: str, head: Any) -> None:
    if isinstance(head, models.BaseRoIHead):
        for key, box_head in _iter_box_heads(head):
            if not _inherits_loss_methods(box_head, models.BBoxHead):
                _refuse(f"{key}.type", _get_type_name(box_head), "a head with the loss of BBoxHead")
            _check_loss(f"{key}.loss_cls", box_head.loss_cls, (models.CrossEntropyLoss,), use_sigmoid=False)
    elif isinstance(head, models.YOLOXHead):
        _check_loss(f"{name}.loss_obj", head.loss_obj, _SIGMOID_LOSSES[-1:], use_sigmoid=True)
    elif isinstance(head, models.DETRHead):
        _check_loss(f"{name}.loss_cls", head.loss_cls, _SIGMOID_LOSSES, use_sigmoid=None)
        # Its encoder is trained with every label set to class 0, so the missing rates would not apply.
        if getattr(head, "as_two_stage", False) and not isinstance(head, models.DINOHead):
            _refuse("as_two_stage", True, "False")
    elif not isinstance(head, PURPNHead):
        _check_loss(f"{name}.loss_cls", head.loss_cls, _SIGMOID_LOSSES, use_sigmoid=True)


@functools.cache
def _create_adapted_class(adapter: type, head_class: type) -> type:
    return type(head_class.__name__, (adapter, head_class), {"has_pu_plus_adapter": True})


def add_pu_plus(detector: nn.Module) -> None:
    """Make the heads of `detector` apply pu-plus to every batch whose samples have missing probabilities.

    The heads keep their parameters and, for other batches, their losses. Calling it again has no effect.

    Raises:
        InputError: A head or one of its settings is not supported. The detector is then unchanged.
    """
    heads = {name: head for name in _HEAD_NAMES if (head := getattr(detector, name, None)) is not None}
    if not heads.keys() - {"rpn_head"}:
        _refuse("type", type(detector).__name__, "a detector with a bbox_head or a roi_head")
    adapters = {}
    for name, head in heads.items():
        if getattr(head, "has_pu_plus_adapter", False):
            continue
        base = next((base for base in _ADAPTERS if _inherits_loss_methods(head, base)), None)
        if base is None:
            names = ", ".join(base.__name__ for base, adapter in _ADAPTERS.items() if adapter)
            _refuse(f"{name}.type", _get_type_name(head), f"a head with the loss of one of {names}")
        _check_settings(name, head)
        adapters[name] = _ADAPTERS[base]
    for name, adapter in adapters.items():
        if adapter is not None:
            head_class: type = type(heads[name])
            heads[name].__class__ = _create_adapted_class(adapter, head_class)
