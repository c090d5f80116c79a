"""Reporting missing and corrupt images before the first step, for any dataset."""

import os
from pathlib import Path
from typing import Any

from mmdet.registry import HOOKS
from mmengine.dist import all_gather_object
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmpu.annotations.parsing.file_finder import IMAGE_SUFFIXES
from mmpu.datasets.transforms.image_decoding import decode_oriented_image
from mmpu.engine.utils import iter_nested_datasets
from mmpu.errors import InputError
from mmpu.utils.progress import format_truncated_list, map_files

_JPEG_START, _JPEG_SCAN, _JPEG_END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"
_END_MARKERS = {_JPEG_START: _JPEG_END, b"\x89P": b"IEND\xaeB`\x82"}
_ZERO_TAIL = bytes(256)  # the end of a preallocated file whose download was interrupted


def find_image_error(path: str, decode: bool = False) -> str | None:
    """Return why `path` is unusable, or None. A JPEG or PNG with valid end markers is decoded only if `decode`."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123  # a Path would double the time
            start = file.read(2)
            file.seek(max(file.seek(0, os.SEEK_END) - len(_ZERO_TAIL), 0))
            end = file.read(len(_ZERO_TAIL))
    except OSError as error:
        return error.strerror
    if not start:
        return "empty"
    if start in _END_MARKERS and end.endswith(_END_MARKERS[start]) and not decode:
        return None
    if start not in _END_MARKERS and Path(path).suffix.lower() not in IMAGE_SUFFIXES:
        return None  # a format for the user's own loader
    if start == _JPEG_START and end == _ZERO_TAIL:  # the decoder would fill the rest with gray
        content = Path(path).read_bytes()
        if content.rfind(_JPEG_END) < content.rfind(_JPEG_SCAN):
            return "truncated"
    try:
        decode_oriented_image(Path(path))
    except InputError:
        return "truncated, damaged or not an image"
    return None


def list_local_images(dataset: Any, indices: slice) -> list[str]:
    """Return the image paths of `dataset[indices]`, except remote, generated or `check_images=False` ones."""
    if not hasattr(dataset, "get_data_info") or not len(dataset) or "img" in dataset.get_data_info(0):
        return []
    for inner in iter_nested_datasets(dataset):
        if getattr(inner, "backend_args", None) or not getattr(inner, "check_images", True):
            return []
    if table := getattr(dataset, "table", None):
        paths = [os.path.join(table.image_root, file) for file in table.files[indices].tolist() if file]  # noqa: PTH118
    else:
        paths = [dataset.get_data_info(index).get("img_path") for index in range(len(dataset))[indices]]
    return [os.fspath(path) for path in paths if isinstance(path, str | Path) and "://" not in str(path)]


@HOOKS.register_module()
class ImageCheckHook(Hook):
    """Checks the first and last bytes of every image file, split over the ranks. `decode=True` decodes each file."""

    priority = "HIGH"

    def __init__(self, decode: bool = False) -> None:
        self.decode = decode

    def before_train(self, runner: Runner) -> None:
        """Check the training and validation images."""
        loaders = [runner.train_dataloader, *([runner.val_dataloader] if runner.val_loop else [])]
        self._check_images(runner, [loader.dataset for loader in loaders])

    def before_test(self, runner: Runner) -> None:
        """Check the test images."""
        self._check_images(runner, [runner.test_dataloader.dataset])

    def _check_images(self, runner: Runner, datasets: list[Any]) -> None:
        indices = slice(runner.rank, None, runner.world_size)
        paths = [path for dataset in datasets for path in list_local_images(dataset, indices)]
        results = map_files(lambda path: find_image_error(path, self.decode), paths, "Checking images")
        local_errors = [f"{path} ({error})" for path, error in zip(paths, results, strict=True) if error]
        if errors := sorted({error for rank_errors in all_gather_object(local_errors) for error in rank_errors}):
            runner.logger.error("\n".join(["Unusable images:", *errors]))
            raise InputError(
                f"Unusable images ({len(errors)}, all in the log): "
                f"{format_truncated_list(errors)}. If your pipeline can read "
                "them, pass `--cfg-options default_hooks.image_check=None`."
            )
