"""Makes `DetInferencer` run no code from a checkpoint, and read pixels as a pipeline's `LoadImage` says.

Can go when it reads stored configs as data, and stops looking for the name `LoadImageFromFile`.
`install` needs MMEngine only, so it may run while MMDetection is still being imported.
"""

import functools
from typing import Any

import numpy as np
import torch
from mmengine.infer import BaseInferencer
from mmengine.runner import CheckpointLoader


def _to_data_info(source: str | np.ndarray | dict) -> dict:
    if isinstance(source, dict):
        return source
    return {"img": source, "img_path": None} if isinstance(source, np.ndarray) else {"img_path": source}


def _build_pipeline(inferencer: BaseInferencer, cfg: Any) -> Any:
    from mmcv.transforms import Compose

    loader, *transforms = cfg.test_dataloader.dataset.pipeline
    return Compose(
        [_to_data_info, {"value_range": inferencer.model.dataset_meta.get("value_range"), **loader}, *transforms]
    )


@functools.cache
def install() -> None:
    """Apply the patch. It changes no other subclass of `BaseInferencer`."""
    original = BaseInferencer._init_model

    def init_model(self: BaseInferencer, cfg: Any, weights: str | None, device: str = "cpu") -> torch.nn.Module:
        from mmdet.apis import DetInferencer

        from mmpu.inference.stored_config import read_stored_config

        if isinstance(self, DetInferencer):
            if not cfg:
                # The stored `custom_imports` are not followed, so mmpu's classes are registered here.
                import mmpu.modules  # noqa: F401

                cfg.update(read_stored_config(CheckpointLoader.load_checkpoint(str(weights), "cpu"), str(weights)))
            if cfg.test_dataloader.dataset.pipeline[0]["type"] == "LoadImage":
                self._init_pipeline = functools.partial(_build_pipeline, self)  # type: ignore[method-assign]
        return original(self, cfg, weights, device)

    BaseInferencer._init_model = init_model  # type: ignore[method-assign]
