"""The settings fingerprint, which tells whether a result or a work dir still belongs to its config."""

from pathlib import Path

lazy from mmengine.config import Config

from mmpu.errors import InputError
from mmpu.utils.config_hash import TRAINING_KEYS, hash_settings
from mmpu.zoo.manifest import Settings

# Every other key is hashed, so that a new kind of setting cannot leave a stale result unnoticed.
_IGNORED_KEYS = {"visualizer", "vis_backends", "log_processor", "log_level", "env_cfg", "work_dir", "custom_imports"}
_IGNORED_HOOKS = {"logger", "checkpoint", "finite_loss", "picture", "image_check"}
_RELEASE_0_1_KEYS = (*TRAINING_KEYS, "test_dataloader")
_FINGERPRINT_LENGTH = 16


def read_settings(config: Path) -> Settings:
    """Return the config's settings with its bases merged. Environment variables stay unexpanded.

    Raises:
        InputError: The config or one of its bases cannot be loaded.
    """
    import mmpu.compat  # noqa: F401  # resolves `_base_ = "mmpu::..."`

    try:
        return Config.fromfile(config, import_custom_modules=False, use_environment_variables=False).to_dict()
    except (OSError, SyntaxError, NameError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"Cannot load {config}: {type(error).__name__}: {error}") from error


def compute_fingerprint(settings: Settings) -> str:
    """Hash every setting that can change a score."""
    all_hooks = settings.get("default_hooks", {})
    hooks = {name: hook for name, hook in all_hooks.items() if name not in _IGNORED_HOOKS}
    if save_best := (all_hooks.get("checkpoint") or {}).get("save_best"):
        hooks["checkpoint"] = save_best
    values = {key: settings[key] for key in settings.keys() - _IGNORED_KEYS} | {"default_hooks": hooks}
    return hash_settings(values)[:_FINGERPRINT_LENGTH]


def matches_fingerprint(settings: Settings, fingerprint: str) -> bool:
    """Return whether `fingerprint` was computed from `settings`, by this release or by 0.1, which hashed fewer keys."""
    values = [*map(settings.get, _RELEASE_0_1_KEYS), settings.get("default_hooks", {}).get("prior")]
    return fingerprint in (compute_fingerprint(settings), hash_settings(values)[:_FINGERPRINT_LENGTH])
