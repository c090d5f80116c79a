"""The location of mmpu's caches."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_root() -> Path:
    """Return `MMPU_CACHE`, or by default the platform's cache directory for mmpu."""
    return Path(os.environ.get("MMPU_CACHE") or user_cache_path("mmpu")).expanduser()
