"""The config that a checkpoint holds, parsed as data and reduced to what inference needs.

MMEngine stores it as Python and runs it. Even as data, its strings can reach `import`, `eval` and files, so only
allowlisted classes and single words are accepted. Can go when MMEngine reads and builds stored configs safely.
"""

import ast
import contextlib
import math
import re
from typing import Any

import mmcv.ops
from mmdet.registry import MODELS, TASK_UTILS
from mmengine.config import ConfigDict
from mmengine.registry import MODELS as ROOT_MODELS

from mmpu.errors import InputError

_MAX_CHARACTERS = 2 << 20
_WORD = re.compile(r"[\w-]*(\d\.\d\w*)?", re.ASCII)  # such as "nearest" or "regnetx_1.6gf"
_FLOAT_CONSTANTS = {"inf": math.inf, "nan": math.nan}
_TRUSTED_PACKAGES = ("mmpu", "mmdet", "mmcv", "mmengine", "torch")
# Settings that only training uses, or that name other files and packages.
_OMITTED_KEYS = ("init_cfg", "pretrained", "batch_augments", "backend_args", "file_client_args", "_scope_", "_delete_")

_ALLOWED_MODULES = re.compile(
    r"mmpu\.models\.|torch\.nn\.modules\.|mmcv\.(cnn\.bricks|ops)\.|mmengine\.model\.base_model\.data_preprocessor"
    r"|mmdet\.models\.(backbones|necks|dense_heads|roi_heads|seg_heads|detectors|layers|losses|data_preprocessors"
    r"|task_modules\.(assigners|coders|prior_generators|samplers))\."
)
# Their constructors run a teacher's config file, or download a language model.
_BLOCKED_MODULES = re.compile(r"\.(kd_one_stage|lad|glip|grounding_dino\w*|atss_vlfusion_head)$")
# Not classes of those modules, but chosen by `type` too.
_OTHER_TYPES = ("nms", "soft_nms", "SyncBN", "conv", "interpolation_conv", "last_conv")
_LOADERS = ("LoadImage", "LoadImageFromFile", "LoadCTSlices")
_GEOMETRIC_TRANSFORMS = (
    "Resize",
    "FixScaleResize",
    "FixShapeResize",
    "ResizeShortestEdge",
    "Pad",
    "RandomCenterCropPad",
)
_ANNOTATION_TRANSFORMS = ("LoadAnnotations", "LoadPanopticAnnotations", "PackDetInputs")
_META_KEYS = ("img_path", "ori_shape", "img_shape", "scale_factor", "border")


class _UnsafeConfigError(Exception):
    """A stored config cannot be used; the message is the reason."""


def read_stored_config(checkpoint: Any, source: str) -> ConfigDict:
    """Return the model and test pipeline of the config stored in a checkpoint, without executing it.

    Args:
        checkpoint: The loaded checkpoint.
        source: Its path, for error messages.

    Raises:
        InputError: If the config is missing, or holds code, paths or classes that are not allowlisted.
    """
    try:
        settings = _parse_assignments(_get_config_text(checkpoint))
        if "model" not in settings:
            raise _UnsafeConfigError("it has no model")
        test, val, train = (settings.get(f"{role}_dataloader", ast.Constant(None)) for role in ("test", "val", "train"))
        model = _sanitize_config(_evaluate_literal(settings["model"]), "model")
        transforms = _sanitize_pipeline(get_test_pipeline(_evaluate_literal(test) or _evaluate_literal(val)))
        with contextlib.suppress(_UnsafeConfigError):
            return build_inference_config(model, transforms, _evaluate_literal(train))
        return build_inference_config(model, transforms, None)  # inference can do without the training data's settings
    except (_UnsafeConfigError, SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        raise InputError(
            f"The config stored in {source} cannot be used safely: {error}. Give a config file that you trust."
        ) from error


def get_test_pipeline(dataloader: Any) -> list[dict[str, Any]]:
    """Return the image transforms of the outermost dataset with a pipeline in the config `dataloader`."""
    dataset = dataloader
    while isinstance(dataset, dict) and not dataset.get("pipeline"):
        dataset = dataset.get("dataset") or next(iter(dataset.get("datasets") or ()), None)
    transforms = dataset["pipeline"] if isinstance(dataset, dict) else ()
    if not transforms or not all(isinstance(transform, dict) and "type" in transform for transform in transforms):
        raise InputError("it has no test pipeline")
    return [transform for transform in transforms if _get_short_name(transform["type"]) not in _ANNOTATION_TRANSFORMS]


def build_inference_config(
    model: dict[str, Any], transforms: list[dict[str, Any]], train_dataloader: Any
) -> ConfigDict:
    """Return a config for `model` whose test pipeline applies `transforms` and reads no annotations."""
    pipeline = [*transforms, {"type": "PackDetInputs", "meta_keys": _META_KEYS}]
    return ConfigDict(
        model=model,
        test_dataloader={"dataset": {"type": "BaseDetDataset", "pipeline": pipeline}},
        visualizer={"type": "DetLocalVisualizer", "name": "visualizer"},
        trained_with_flip=_contains_horizontal_flip(train_dataloader),
    )


def _contains_horizontal_flip(settings: Any) -> bool:
    if isinstance(settings, dict):
        if _get_short_name(settings.get("type")) == "RandomFlip":
            return bool(settings.get("prob")) and "horizontal" in settings.get("direction", "horizontal")
        settings = list(settings.values())
    return isinstance(settings, list | tuple) and any(map(_contains_horizontal_flip, settings))


def _get_config_text(checkpoint: Any) -> str:
    for *parents, key in (("message_hub", "runtime_info", "cfg"), ("meta", "cfg"), ("meta", "config")):
        text = checkpoint
        for name in (*parents, key):
            text = text.get(name) if isinstance(text, dict) else None
        if isinstance(text, str):
            if len(text) > _MAX_CHARACTERS:
                raise _UnsafeConfigError(f"it is longer than {_MAX_CHARACTERS} characters")
            return text
    raise _UnsafeConfigError("there is none")


def _parse_assignments(text: str) -> dict[str, ast.expr]:
    statements = (node for node in ast.parse(text).body if isinstance(node, ast.Assign))
    return {node.targets[0].id: node.value for node in statements if isinstance(node.targets[0], ast.Name)}


def _evaluate_literal(node: ast.expr) -> Any:
    """`ast.literal_eval`, with the `dict(...)` calls and the bare `inf` that MMEngine writes."""
    match node:
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords) if all(keyword.arg for keyword in keywords):
            return {keyword.arg: _evaluate_literal(keyword.value) for keyword in keywords}
        case ast.Call(func=ast.Name(id="dict"), args=[ast.Dict() as inner], keywords=[]):
            return _evaluate_literal(inner)
        case ast.Dict(keys=keys, values=values):
            return {
                _evaluate_literal(key or node): _evaluate_literal(value)
                for key, value in zip(keys, values, strict=True)
            }
        case ast.List(elts=items):
            return [*map(_evaluate_literal, items)]
        case ast.Tuple(elts=items):
            return (*map(_evaluate_literal, items),)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_evaluate_literal(operand)
        case ast.Name(id=name) if name in _FLOAT_CONSTANTS:
            return _FLOAT_CONSTANTS[name]
        case ast.Constant(value=None | bool() | int() | float() | str() as value):
            return value
    raise _UnsafeConfigError(f"line {node.lineno} holds code, not a literal")


def _get_short_name(name: Any) -> str:
    """Return `ResNet` for `mmdet.ResNet` and `mmdet.models.backbones.ResNet`."""
    text = f"{name.__module__}.{name.__name__}" if isinstance(name, type) else str(name)
    return text.rpartition(".")[2] if text.partition(".")[0] in _TRUSTED_PACKAGES else text


def _is_allowed(name: str) -> bool:
    # `Registry.get` would import a name that it does not know.
    classes = [registry.module_dict.get(name) for registry in (MODELS, TASK_UTILS, ROOT_MODELS)]
    module_names = [
        candidate.__module__ for candidate in (*classes, vars(mmcv.ops).get(name)) if isinstance(candidate, type)
    ]
    is_safe = all(
        _ALLOWED_MODULES.match(module_name) and not _BLOCKED_MODULES.search(module_name) for module_name in module_names
    )
    return name in _OTHER_TYPES or (bool(module_names) and is_safe)


def _sanitize_config(value: Any, key_path: str) -> Any:
    if isinstance(value, dict):
        filtered = {key: item for key, item in value.items() if key not in _OMITTED_KEYS}
        if "type" in filtered:
            filtered["type"] = _get_short_name(filtered["type"])
            if not _is_allowed(filtered["type"]):
                raise _UnsafeConfigError(
                    f"{key_path}.type is {value['type']!r}, which is not among the classes known to be safe"
                )
        return {key: _sanitize_config(item, f"{key_path}.{key}") for key, item in filtered.items()}
    if isinstance(value, list | tuple):
        return type(value)(_sanitize_config(item, key_path) for item in value)
    if isinstance(value, str) and not _WORD.fullmatch(value):
        raise _UnsafeConfigError(f"{key_path} is {value!r}, which could be a path or code")
    return value


def _sanitize_pipeline(transforms: list[dict[str, Any]]) -> list[dict[str, Any]]:
    sanitized = []
    for index, transform in enumerate(transforms):
        name = _get_short_name(transform["type"])
        if name not in (_GEOMETRIC_TRANSFORMS if index else _LOADERS):
            raise _UnsafeConfigError(
                f"step {index + 1} of its test pipeline is {transform['type']!r}, which is not known to be safe"
            )
        options = {key: value for key, value in transform.items() if key != "type"}
        sanitized.append({"type": name, **_sanitize_config(options, name)})
    return sanitized
