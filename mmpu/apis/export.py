"""`mmpu export` as a function."""

import json
import os
import warnings
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from mmpu.errors import InputError
from mmpu.inference import Detector
from mmpu.inference.onnx_graph import FasterRCNNGraph
from mmpu.inference.score_threshold import read_score_threshold
from mmpu.utils.file_io import write_atomically
from mmpu.utils.format_version import FORMAT_VERSION

_OPSET_VERSION = 18
_TRACED_IMAGE_SHAPE = (280, 200, 3)  # any shape whose feature maps are not square and have no side of 1


@dataclass(frozen=True)
class ExportResult:
    """The outcome of `export_onnx`.

    Attributes:
        path: The ONNX file.
        metadata: Its metadata, which the file stores as one JSON text per key. docs/deployment.md describes the keys.
    """

    path: Path
    metadata: dict[str, Any]


def export_onnx(checkpoint: str | Path, output_path: str | Path, *, config: str | Path | None = None) -> ExportResult:
    """Export a Faster R-CNN to one fp32 ONNX file that includes normalization, padding and NMS.

    Args:
        checkpoint: A checkpoint of mmpu or MMDetection 3, or a work dir.
        output_path: The file to write. It must not exist.
        config: A trusted config file, for a checkpoint whose stored config is absent or refused.

    Raises:
        InputError: If the `onnx` extra is not installed, `output_path` exists or cannot be written, or the model or
            its test pipeline is not supported.
    """
    output_path = Path(output_path)
    if not find_spec("onnxscript"):
        raise InputError("ONNX export needs onnx and onnxscript. In mmpu's directory, run `pip install '.[onnx]'`.")
    if os.path.lexists(output_path):
        raise InputError(f"{output_path} exists, and is not overwritten. Choose another output path.")
    detector = Detector(checkpoint, config, device="cpu")
    graph = FasterRCNNGraph(detector.model).eval().requires_grad_(False)
    tiling = getattr(detector.model, "tiling", None)
    metadata = {
        "format_version": FORMAT_VERSION,
        "classes": list(detector.classes),
        "scale": list(tiling.resize.scale) if tiling else _get_resize_scale(detector.transforms),
        "tiling": tiling and {"tile_size": tiling.grid.tile_size, "overlap": tiling.grid.overlap},
        "value_range": detector.value_range and list(detector.value_range),
        "score_threshold": read_score_threshold(checkpoint),
    }
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # about torchvision's own NMS tracing
        program = torch.onnx.export(
            graph,
            (torch.zeros(_TRACED_IMAGE_SHAPE, dtype=torch.uint8),),
            input_names=["image"],
            output_names=["boxes", "scores", "labels"],
            dynamic_shapes=({0: "height", 1: "width"},),
            opset_version=_OPSET_VERSION,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, which contain the paths of this machine
    program.model.metadata_props.update({key: json.dumps(value) for key, value in metadata.items()})
    try:
        with write_atomically(output_path) as temporary_path:
            temporary_path.write_bytes(program.model_proto.SerializeToString())
    except OSError as error:
        raise InputError(f"{output_path} cannot be written: {error.strerror}.") from error
    return ExportResult(output_path, metadata)


def _get_resize_scale(transforms: list[dict[str, Any]]) -> list[int] | None:
    """Return the `scale` of a test pipeline's `Resize`, or None if the pipeline does not resize."""
    match transforms[:-1]:  # the last is PackDetInputs
        case []:
            return None
        case [{"type": "Resize", "scale": (width, height), "keep_ratio": True, **other_options}] if not other_options:
            return [width, height]
    raise InputError(
        f"ONNX export does not support the test pipeline {transforms[:-1]}; "
        "expected one dict(type='Resize', scale=(WIDTH, HEIGHT), keep_ratio=True) after the image loader."
    )
