"""The settings of pu-plus, from `model.pu_plus` or from the arguments of `PUPlusHook`."""

from dataclasses import dataclass
from typing import Any

from mmpu.errors import InputError


@dataclass(frozen=True)
class PUPlusConfig:
    """The settings of pu-plus.

    Attributes:
        probe: The fraction of the schedule after which the missing rate is estimated.
    """

    probe: float = 0.25


def parse_pu_plus_config(setting: Any, key: str = "model.pu_plus") -> PUPlusConfig | None:
    """Return the settings for `setting`, the value of the config entry `key`, or None if it turns pu-plus off.

    Raises:
        InputError: `setting` is not a boolean, None or a valid dictionary.
    """
    if setting is False or setting is None:
        return None
    try:
        config = PUPlusConfig(**({} if setting is True else setting))
        if 0 < config.probe < 1:
            return config
    except TypeError:
        pass
    raise InputError(f"{key}={setting!r} is invalid; expected True, False or dict(probe=a fraction between 0 and 1).")
