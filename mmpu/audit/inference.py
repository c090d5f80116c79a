"""Running a checkpoint on a data set. With `folds`, this is the only part of an audit that needs torch."""

import hashlib
from os import PathLike
from pathlib import Path

import numpy as np

from mmpu import __version__
from mmpu.annotations import AnnotationTable, Report
from mmpu.annotations.sampling.run_split import find_trained_images
from mmpu.annotations.sources import DataSource
from mmpu.audit.view_fusion import fuse_views
from mmpu.compat.mmengine_checkpoints import load_from_file
from mmpu.estimation.features import MIN_SCORE
from mmpu.estimation.table_utils import concatenate_detections, remap_labels
from mmpu.inference import Detector
from mmpu.models.roi_heads.refining_head import disable_objectness
from mmpu.scoring import Detections
from mmpu.utils.checkpoint_paths import resolve_checkpoint
from mmpu.utils.file_io import write_atomically
from mmpu.utils.progress import show_progress

_CHUNK_SIZE = 256  # images per cache file


def list_image_paths(table: AnnotationTable) -> list[Path]:
    """Return the path of each image of `table`."""
    return [table.image_root / file for file in table.files.tolist()]


def detect_objects(
    detector: Detector, table: AnnotationTable, rows: np.ndarray, report: Report, cache_directory: Path | None = None
) -> Detections:
    """Detect objects in the images `rows` of `table`, fused with their mirror images if the model trained on those.

    Args:
        detector: The model.
        table: The data, whose images and classes the result indexes.
        rows: The image rows.
        report: Receives the classes that only the model or only the data has.
        cache_directory: Stores the detections in chunks, so that an interrupted pass resumes.

    Raises:
        InputError: If the model and the data have no class in common.
    """
    chunks = [remap_labels(Detections([], [], [], []), detector.classes, table.classes, report)]
    paths = list_image_paths(table)
    model_digest = _hash_model(detector) if cache_directory else ""
    for start in show_progress(range(0, len(rows), _CHUNK_SIZE), f"Detecting, in chunks of {_CHUNK_SIZE} images"):
        chunk_rows = rows[start : start + _CHUNK_SIZE]
        chunk_paths = [paths[row] for row in chunk_rows]
        cache_path = cache_directory and cache_directory / f"{_hash_chunk(model_digest, chunk_paths)}.npz"
        if cache_path and cache_path.exists():
            with np.load(cache_path) as columns:
                detections = Detections(**columns)
        else:
            flips = (False, True) if detector.trained_with_flip else (False,)
            # Objectness keeps the scores of certain objects below 1, which makes the estimated missing rate too low.
            with disable_objectness(detector.model):
                detections = fuse_views([detector(chunk_paths, MIN_SCORE, flip) for flip in flips])
            if cache_path:
                with write_atomically(cache_path) as partial_path, partial_path.open("wb") as file:
                    np.savez_compressed(file, **vars(detections))
        detections.images = chunk_rows[detections.images]
        chunks.append(remap_labels(detections, detector.classes, table.classes, Report()))
    return concatenate_detections(chunks)


def find_held_out_images(checkpoint: str | PathLike, source: DataSource) -> np.ndarray:
    """Return an (I,) mask of the images of `source.table` that `checkpoint` is known not to have been trained on."""
    meta = load_from_file(resolve_checkpoint(str(checkpoint)), "cpu").get("meta") or {}
    is_trained = find_trained_images(source, meta)
    return np.zeros(source.table.num_images, bool) if is_trained is None else ~is_trained


def _hash_model(detector: Detector) -> str:
    digest = hashlib.sha256(repr((__version__, detector.config_digest, detector.value_range)).encode())
    for tensor in detector.model.state_dict().values():
        digest.update(tensor.float().cpu().contiguous().numpy())
    return digest.hexdigest()


def _hash_chunk(model_digest: str, paths: list[Path]) -> str:
    versions = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.exists()]
    return hashlib.sha256(ascii((model_digest, len(paths), versions)).encode()).hexdigest()[:32]
