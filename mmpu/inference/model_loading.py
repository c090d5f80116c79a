"""Building a model from a checkpoint."""

import copy
from os import PathLike
from typing import Any

from mmdet.registry import MODELS
from mmengine.config import Config, ConfigDict
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import init_default_scope

import mmpu.modules  # noqa: F401
from mmpu.compat.mmengine_checkpoints import load_from_file
from mmpu.datasets.data_info import get_checkpoint_metainfo
from mmpu.engine.validation import check_state_dict_matches
from mmpu.errors import InputError
from mmpu.inference.stored_config import build_inference_config, get_test_pipeline, read_stored_config
from mmpu.models.detectors.tuned import TunedDetector
from mmpu.models.roi_heads.proposal_fusion_head import build_proposal_config
from mmpu.utils.checkpoint_paths import resolve_checkpoint
from mmpu.utils.config_hash import hash_settings
from mmpu.utils.format_version import FORMAT_VERSION, check_format_version
from mmpu.utils.paths import find_config

_OPTIMIZED_TYPES = {"FasterRCNN": "TunedFasterRCNN", "RetinaNet": "TunedRetinaNet"}


def load_model(
    filename: str, config: str | PathLike | Config | None, proposals: int | None, precision: str | None
) -> tuple[Any, list[dict[str, Any]], dict[str, Any]]:
    """Build the model of a checkpoint and load its weights, without running code from the checkpoint.

    Args:
        filename: A checkpoint, or a work dir.
        config: A trusted config to use instead of the one stored in the checkpoint.
        proposals: If set, the model returns this many class-agnostic proposals per image.
        precision: Overrides the `precision` of a `Tuned*` detector.

    Returns:
        The model, the transforms of its test pipeline, and the metainfo of its training data.

    Raises:
        InputError: If the checkpoint or config is unusable.
    """
    init_default_scope("mmdet")
    filename = resolve_checkpoint(filename)
    checkpoint = load_from_file(filename, "cpu")
    if not isinstance(checkpoint, dict) or not isinstance(checkpoint.get("state_dict"), dict):
        raise InputError(f"{filename} is not a checkpoint of mmpu or MMDetection: it has no state_dict.")
    meta = checkpoint.get("meta") or {}
    check_format_version(meta.get("mmpu", {}).get("format_version", FORMAT_VERSION), filename)
    cfg = read_stored_config(checkpoint, filename) if config is None else _load_trusted_config(config)
    try:
        cfg.model = _adapt_model_config(cfg.model, proposals, precision)
        model = revert_sync_batchnorm(MODELS.build(cfg.model))
    except (TypeError, KeyError, AssertionError, AttributeError) as error:
        raise InputError(f"The model of {filename} cannot be built: {error!r}") from error
    weights = {name.removeprefix("module."): value for name, value in checkpoint["state_dict"].items()}
    check_state_dict_matches(model, weights, filename)
    model.load_state_dict(weights, strict=False)

    metainfo = {key.lower(): value for key, value in (get_checkpoint_metainfo(checkpoint) or meta).items()}
    if not metainfo.get("classes"):
        raise InputError(f"{filename} does not name its classes.")
    metainfo["classes"] = tuple(map(str, metainfo["classes"]))
    metainfo["trained_with_flip"] = cfg.trained_with_flip
    metainfo["config_digest"] = hash_settings(cfg.to_dict(), sort_keys=False)
    metainfo["label_fingerprint"] = meta.get("mmpu", {}).get("run", {}).get("label fingerprint")
    return model, cfg.test_dataloader.dataset.pipeline, metainfo


def _load_trusted_config(config: str | PathLike | Config) -> ConfigDict:
    path = config.filename if isinstance(config, Config) else find_config(str(config))
    try:
        cfg = copy.deepcopy(config) if isinstance(config, Config) else Config.fromfile(path)
        transforms = get_test_pipeline(cfg.get("test_dataloader") or cfg.get("val_dataloader"))
        return build_inference_config(cfg.model, transforms, cfg.get("train_dataloader"))
    except (SyntaxError, NameError, OSError, AttributeError, InputError) as error:
        raise InputError(f"{path}: {error}") from error


def _get_model_class(model_type: str | type) -> type:
    return (MODELS.get(model_type) or object) if isinstance(model_type, str) else model_type


def _adapt_model_config(model: ConfigDict, proposals: int | None, precision: str | None) -> ConfigDict:
    if model.type in _OPTIMIZED_TYPES:
        model.update(type=_OPTIMIZED_TYPES[model.type], precision="fp32")
    if not issubclass(_get_model_class(model.type), TunedDetector):
        model.pop("pu_plus", None)  # a training option, which the runner passes to a hook
    elif precision is not None:
        model.precision = precision
    return model if proposals is None else ConfigDict(build_proposal_config(model, proposals))
