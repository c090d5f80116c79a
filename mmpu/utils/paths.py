"""The locations of the configs and results that are distributed with mmpu."""

import os
from pathlib import Path

from mmpu.errors import InputError

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
_MIM_CONFIGS_PATH = "/mmpu/.mim/configs/"


def find_source_checkout() -> Path | None:
    """Return the root of the source tree that mmpu runs from, or None if it is installed from a wheel."""
    return None if (_PACKAGE_DIRECTORY / ".mim").is_dir() else _PACKAGE_DIRECTORY.parent


def get_configs_directory() -> Path:
    """Return the root of the zoo's configs."""
    return (find_source_checkout() or _PACKAGE_DIRECTORY / ".mim") / "configs"


def get_published_results_directory() -> Path:
    """Return the directory of the zoo's result files."""
    return get_configs_directory().with_name("results")


def find_config(name: str | Path) -> Path:
    """Return the config file at the path `name`. A bare file name or stem may also name a config of the zoo.

    Raises:
        InputError: If there is no such file. A path with a directory never falls back to the zoo.
    """
    path = Path(name)
    # In an editable install mim finds copies made at install time, which would hide later edits.
    is_mim_copy = _MIM_CONFIGS_PATH in path.resolve().as_posix()
    if path.is_file() and not is_mim_copy:
        return path
    zoo_config = next(
        (file for file in get_configs_directory().rglob("*.py") if path.name in (file.name, file.stem)), None
    )
    if zoo_config and (is_mim_copy or os.fspath(name) == path.name):
        return zoo_config
    hint = (
        f"For the zoo's config of that name, pass {zoo_config.name}."
        if zoo_config
        else "`mmpu zoo list` lists the zoo."
    )
    raise InputError(f"There is no config {name}. {hint}")
