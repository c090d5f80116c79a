"""The text of the config that `mmpu init` writes."""

from mmpu.annotations.sources import DataSource
from mmpu.apis.planning.training_plan import TrainingPlan

_LINE_WIDTH = 120


def render_config(source: DataSource, plan: TrainingPlan, has_test_split: bool, tensorboard: bool) -> str:
    """Return the Python source of a config that trains on `source` as `plan` says."""
    workers = f"num_workers={plan.worker_count}, " if plan.worker_count else ""
    options = "".join(f", {name}={_format_literal(value)}" for name, value in source.options.items())
    lines = [
        "# Written by `mmpu init`, format version 1. Train with `mim train mmpu THIS_FILE`.",
        f'_base_ = "mmpu::_base_/recipes/{plan.recipe}.py"',
        "",
        "classes = [",
        *_wrap_items([f"{_format_literal(name)}," for name in source.classes]),
        "]",
        f"data = dict(data_root={_format_literal(str(source.path))}, metainfo=dict(classes=classes){options})",
        f"train_dataloader = dict({workers}dataset=data)",
        f"val_dataloader = dict({workers}dataset=data)",
        f'test_dataloader = dict({workers}dataset=dict(**data, split="{"test" if has_test_split else "val"}"))',
        "",
        "model = dict(pu_plus=True, roi_head=dict(bbox_head=dict(num_classes=len(classes))))",
        f"train_cfg = dict(max_iters={plan.max_iters}, val_interval={plan.val_interval})",
        'default_hooks = dict(checkpoint=dict(save_best="AP", rule="greater"))',
        "",
        f"size = ({plan.image_size}, {plan.image_size})  # each image is scaled to fit",
        "_base_.train_dataloader.dataset.pipeline[2].scale = size",
        "_base_.val_dataloader.dataset.pipeline[1].scale = size",
        "_base_.test_dataloader.dataset.pipeline[1].scale = size",
    ]
    if plan.model == "base":
        lines.append(f"_base_.model.backbone.extractor.image_size = {plan.vit_image_size}  # 14 px per token")
    if plan.has_small_boxes:
        lines += ["", "# Many boxes are small.", "_base_.model.rpn_head.anchor_generator.scales = [2, 4]"]
    if plan.is_crowded:
        lines += [
            "",
            "# Many images are crowded.",
            "_base_.model.train_cfg.rpn_proposal.update(nms_pre=1000, max_per_img=600)",
            "_base_.model.test_cfg.rpn.update(nms_pre=1000, max_per_img=1000)",
            "_base_.model.test_cfg.rcnn.max_per_img = 500",
            "_base_.val_evaluator[0].max_dets = _base_.test_evaluator[0].max_dets = 500",
        ]
    if plan.tiling:
        lines += ["", *plan.tiling.render_config_lines()]
    if tensorboard:
        lines += ["", '_base_.visualizer.vis_backends.append(dict(type="TensorboardVisBackend"))']
    return "\n".join([*lines, "", "del classes, data, size", ""])


def _format_literal(value: str | bool) -> str:
    """Return `repr(value)` without opening braces, since MMEngine substitutes `{{...}}` in the text."""
    return repr(value).replace("{", r"\x7b")


def _wrap_items(items: list[str]) -> list[str]:
    lines = ["   "]
    for item in items:
        if len(lines[-1]) + len(item) >= _LINE_WIDTH and lines[-1].strip():
            lines.append("   ")
        lines[-1] += f" {item}"
    return lines
