"""Hashing the settings that identify a run."""

import hashlib
import json
from typing import Any

TRAINING_KEYS = ("model", "train_dataloader", "train_cfg", "optim_wrapper", "param_scheduler")
"""The top-level config keys that every hash of a run starts with. The order is part of the stored hashes."""


def hash_settings(values: Any, sort_keys: bool = True) -> str:
    """Return the hexadecimal SHA-256 of `values` as JSON. A value that JSON lacks is written as its `repr`.

    Args:
        values: Config values as built-in types, as `Config.to_dict` returns them.
        sort_keys: Whether to ignore the order of dictionary keys.
    """
    return hashlib.sha256(json.dumps(values, sort_keys=sort_keys, default=repr).encode()).hexdigest()
