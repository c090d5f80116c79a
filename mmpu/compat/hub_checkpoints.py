"""The checkpoint scheme `hf://owner/model[@revision]`, for safetensors weights on the Hugging Face hub.

Can go when MMEngine has one.
"""

from typing import Any

from mmengine.runner import CheckpointLoader
from safetensors.torch import load_file
lazy import huggingface_hub

from mmpu.errors import InputError

_PREFIX = "hf://"
_WEIGHTS_FILE = "model.safetensors"


def load_from_hub(filename: str, map_location: Any = None) -> dict[str, Any]:
    """Load a model's `model.safetensors` onto the CPU, from the local cache if it is there.

    Args:
        filename: `hf://owner/model`, optionally followed by `@` and a commit hash, tag or branch.
        map_location: Ignored; MMEngine passes it to every loader.

    Raises:
        InputError: If the file is not cached and cannot be downloaded.
    """
    repository, _, revision = filename.removeprefix(_PREFIX).partition("@")
    try:
        # A cached copy is used without asking the hub, so that all runs of a sweep start from the same weights.
        path = huggingface_hub.try_to_load_from_cache(repository, _WEIGHTS_FILE, revision=revision or None)
        if not isinstance(path, str):
            path = huggingface_hub.hf_hub_download(repository, _WEIGHTS_FILE, revision=revision or None)
    except Exception as error:  # the hub, its HTTP library and its Xet client share no base class
        raise InputError(
            f"Cannot download {filename}; to work offline, set `checkpoint` to a local file. {error}"
        ) from error
    return {"state_dict": load_file(path)}


def install() -> None:
    """Register the scheme."""
    CheckpointLoader.register_scheme(_PREFIX, load_from_hub, force=True)
