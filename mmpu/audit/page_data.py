"""The data that the review page displays. `page/queue.js` reads it as the global `AUDIT`."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from mmpu.annotations import AnnotationTable
from mmpu.annotations.export.apply_decisions import APPLIED_EDGE_TOLERANCE, OTHER_CLASS_IOU, SAME_CLASS_IOU
from mmpu.annotations.export.proposed_boxes import read_model_proposed
from mmpu.annotations.sources import DataSource
from mmpu.audit.image_export import export_page_image
from mmpu.structures.boxes import SAME_BOX_IOU, compute_iou, convert_xyxy_to_xywh
from mmpu.structures.detections import Detections
from mmpu.utils.progress import show_progress

IMAGE_DIRECTORY = "review/images"
MAX_ALTERNATIVE_CLASSES = 3
MIN_ALTERNATIVE_IOU = 0.5


def round_to_bboxes(boxes: np.ndarray) -> list[list[float]]:
    """Convert (N, 4) `xyxy` boxes to `xywh` lists, with each edge rounded to 0.01 px."""
    return convert_xyxy_to_xywh(boxes.astype(np.float64).round(2)).round(2).tolist()


def round_scores(scores: np.ndarray) -> list[float]:
    """Round `scores` to five significant digits."""
    return [float(f"{score:.5g}") for score in scores.tolist()]


def find_alternative_labels(candidates: Detections, detections: Detections) -> list[list[int]]:
    """Return, for each candidate, the other classes of the `detections` that overlap it, by descending score."""
    detections = detections[np.lexsort((-detections.scores, detections.images))]
    starts, stops = (np.searchsorted(detections.images, candidates.images, side) for side in ("left", "right"))
    alternatives = []
    for box, label, start, stop in zip(candidates.boxes, candidates.labels, starts, stops, strict=True):
        labels = detections.labels[start:stop]
        is_alternative = (labels != label) & (compute_iou(box, detections.boxes[start:stop]) >= MIN_ALTERNATIVE_IOU)
        alternatives.append(list(dict.fromkeys(labels[is_alternative].tolist()))[:MAX_ALTERNATIVE_CLASSES])
    return alternatives


def export_page_data(
    directory: Path, source: DataSource, candidates: Detections, detections: Detections
) -> dict[str, Any]:
    """Copy the images that the page needs into `directory`, and return the page's images and candidates.

    Args:
        directory: The audit's output directory.
        source: The audited data.
        candidates: The boxes to review, indexed like `source.table`.
        detections: All of the model's detections, from which the alternative classes are taken.
    """
    table = source.table
    # The browser may hold decisions on the images of an earlier audit, and must be able to display them.
    image_indices = np.union1d(candidates.images, _find_exported_images(directory, table))
    candidate_columns = (
        np.searchsorted(image_indices, candidates.images).tolist(),
        candidates.labels.tolist(),
        round_scores(candidates.scores),
        round_to_bboxes(candidates.boxes),
        find_alternative_labels(candidates, detections),
    )
    content = {
        "classes": table.classes,
        "images": _export_images(directory, source, image_indices.tolist()),
        "candidates": list(zip(*candidate_columns, strict=True)),
        "iou_thresholds": {"identical": SAME_BOX_IOU, "same_class": SAME_CLASS_IOU, "other_class": OTHER_CLASS_IOU},
        "applied_edge_tolerance": APPLIED_EDGE_TOLERANCE,
    }
    # The page restores its filters and position only for the same revision.
    return content | {"revision": hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]}


def _get_image_url(file_name: str) -> str:
    return f"{IMAGE_DIRECTORY}/{hashlib.sha256(ascii(file_name).encode()).hexdigest()[:20]}.jpg"


def _find_exported_images(directory: Path, table: AnnotationTable) -> np.ndarray:
    urls = {f"{IMAGE_DIRECTORY}/{path.name}" for path in (directory / IMAGE_DIRECTORY).glob("*.jpg")}
    return np.flatnonzero([_get_image_url(name) in urls for name in table.files.tolist()] if urls else [])


def _export_images(directory: Path, source: DataSource, image_indices: list[int]) -> list[dict[str, Any]]:
    (directory / IMAGE_DIRECTORY).mkdir(parents=True, exist_ok=True)
    table = source.table
    split_names = np.repeat(list(source.splits), [split.num_images for split in source.splits.values()])
    is_ignored = table.ignored.astype(int)
    images: dict[int, dict[str, Any]] = {}
    for index in show_progress(image_indices, "Copying images"):
        file_name, rows = str(table.files[index]), table.box_slice(index)
        url = _get_image_url(file_name)
        export_page_image(table.image_root / file_name, directory / url)
        label_columns = (table.labels[rows].tolist(), is_ignored[rows].tolist(), round_to_bboxes(table.boxes[rows]))
        images[index] = {
            "file_name": file_name,
            "url": url,
            "size": table.sizes[index].tolist(),
            "split": str(split_names[index]) if len(source.splits) > 1 else "",
            "labels": [[label, flag, *bbox] for label, flag, bbox in zip(*label_columns, strict=True)],
            "applied": [],
        }
    applied = read_model_proposed(source)
    for index, label, bbox in zip(applied.images.tolist(), applied.labels, round_to_bboxes(applied.boxes), strict=True):
        if index in images:
            images[index]["applied"].append({"category": table.classes[label], "bbox": bbox})
    return list(images.values())
