"""Lets a config inherit from the zoo with `_base_ = "mmpu::directory/name.py"`.

Can go when MMEngine drops its fixed list of the packages that `::` may name.
"""

from mmengine.config import Config

from mmpu.utils.paths import get_configs_directory

_PREFIX = "mmpu::"


def install() -> None:
    """Apply the patch."""
    original = Config._get_cfg_path

    def get_cfg_path(cfg_path: str, filename: str) -> tuple[str, str | None]:
        if cfg_path.startswith(_PREFIX):
            return str(get_configs_directory() / cfg_path.removeprefix(_PREFIX)), None
        return original(cfg_path, filename)

    Config._get_cfg_path = staticmethod(get_cfg_path)
