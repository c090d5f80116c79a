"""mmpu's metadata in a checkpoint, and the checks on it before resuming."""

import contextlib
import json
from typing import Any

import numpy as np
from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmengine.utils import apply_to

from mmpu.annotations import compute_fingerprint
from mmpu.datasets.data_info import build_table_from_dataset, get_metainfo
from mmpu.engine.utils import get_model
from mmpu.errors import InputError
from mmpu.utils.format_version import FORMAT_VERSION, check_format_version

_NEW_RUN_HINT = "To start a new run from its weights, use another work dir and `--cfg-options load_from=FILE`."
_OPTIMIZER_KERNELS = ("fused", "foreach")  # they change the speed of a step, not its meaning


def compute_label_fingerprint(dataset: Any) -> str | None:
    """Return the fingerprint of the labels of `dataset`, or None if its data infos hold no boxes."""
    with contextlib.suppress(InputError, AttributeError):
        return getattr(dataset, "fingerprint", None) or compute_fingerprint(build_table_from_dataset(dataset))
    return None


def _serialize_settings(settings: Any) -> str:
    return json.dumps(settings, sort_keys=True, default=str)


def _get_sampler(runner: Runner) -> Any:
    loader = runner.train_dataloader
    return getattr(loader.batch_sampler, "sampler", loader.sampler)


@HOOKS.register_module()
class CheckpointMetadataHook(Hook):
    """Stores the run's identity, and limits a checkpoint to the types that `torch.load` opens without mmpu."""

    priority = "LOWEST"

    def __init__(self) -> None:
        self._cached_identity: dict[str, Any] = {}

    def _get_identity(self, runner: Runner) -> dict[str, Any]:
        """Return the values that must not change on resuming. The keys are part of the checkpoint format."""
        optimizer = (runner.cfg.get("optim_wrapper") or {}).get("optimizer") or {}
        self._cached_identity = self._cached_identity or {
            "label fingerprint": compute_label_fingerprint(runner.train_dataloader.dataset),
            "number of steps": runner.max_iters,
            "batch size": getattr(runner.train_dataloader.batch_sampler, "batch_size", 1) * runner.world_size,
            "param_scheduler": _serialize_settings(runner.cfg.get("param_scheduler")),
            "optimizer": _serialize_settings(
                {key: value for key, value in optimizer.items() if key not in _OPTIMIZER_KERNELS}
            ),
        }
        return self._cached_identity

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        """Add `meta["mmpu"]`, and remove the NumPy values and log histories."""
        hub = checkpoint["message_hub"]
        # The histories are only used for the moving averages in the log.
        hub["log_scalars"] = {}
        hub["runtime_info"] = apply_to(hub["runtime_info"], lambda x: isinstance(x, np.generic), lambda x: x.item())
        hub["resumed_keys"] = dict.fromkeys(hub["runtime_info"], True)
        if isinstance(checkpoint["meta"].get("dataset_meta"), list):
            checkpoint["meta"]["dataset_meta"] = get_metainfo(runner.train_dataloader.dataset)
        checkpoint["meta"]["mmpu"] = {
            "format_version": FORMAT_VERSION,
            "run": self._get_identity(runner),
            "order_seed": getattr(_get_sampler(runner), "seed", None),
        }

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        """Check the type and format version of a loaded checkpoint."""
        if not isinstance(checkpoint, dict):
            raise InputError(f"The checkpoint holds a {type(checkpoint).__name__}, but expected a dict.")
        meta = checkpoint.get("meta", {})
        # On resuming, MMEngine would run this text as Python.
        meta.pop("config", None)
        check_format_version(meta.get("mmpu", {}).get("format_version", FORMAT_VERSION), "The checkpoint")

    def prepare_resuming(self, runner: Runner, checkpoint: dict[str, Any], filename: str) -> None:
        """Restore the sampler's seed. Raise `InputError` if `checkpoint` is from a run with other settings."""
        meta = checkpoint.get("meta", {})
        if "iter" not in meta or not {"optimizer", "message_hub"} <= checkpoint.keys():
            raise InputError(f"Cannot resume from {filename}: it holds no optimizer state. {_NEW_RUN_HINT}")
        mmpu_meta = meta.get("mmpu", {})
        current, stored = dict(self._get_identity(runner)), dict(mmpu_meta.get("run", {}))
        if (runner.cfg.get("randomness") or {}).get("seed") is not None:
            current["seed"], stored["seed"] = runner.cfg.randomness["seed"], meta.get("seed")
        for name, stored_value in stored.items():
            if stored_value is not None and current.get(name, stored_value) != stored_value:
                raise InputError(
                    f"Cannot resume from {filename}: its {name} is {stored_value}, and this run's is {current[name]}. "
                    f"{_NEW_RUN_HINT}"
                )
        model = get_model(runner)
        if mmpu_meta and (mismatched_keys := sorted(model.state_dict().keys() ^ checkpoint["state_dict"].keys())):
            raise InputError(
                f"Cannot resume from {filename}: only one of its model and this run's has {mismatched_keys[0]}. "
                f"{_NEW_RUN_HINT}"
            )
        # A config with no seed draws one at each start, and MMEngine restores it only after building the sampler.
        if mmpu_meta.get("order_seed") is not None:
            _get_sampler(runner).seed = mmpu_meta["order_seed"]
