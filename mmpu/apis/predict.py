"""`mmpu predict` as a function."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmpu.annotations.output_marker import write_output_marker
from mmpu.annotations.parsing.file_finder import IMAGE_SUFFIXES
from mmpu.annotations.parsing.image_header import read_oriented_size
from mmpu.errors import InputError
from mmpu.scoring.report import DEFAULT_SCORE_THRESHOLD
from mmpu.structures.boxes import convert_xyxy_to_xywh
from mmpu.structures.detections import Detections
from mmpu.utils.file_io import write_atomically, write_json
from mmpu.utils.format_version import FORMAT_VERSION
from mmpu.utils.progress import show_progress
lazy from mmpu.inference import Detector
lazy from mmpu.inference.score_threshold import read_score_threshold
lazy from mmpu.visualization.boxes import draw_detections

_DETECTIONS_FILE, _VISUALIZATION_DIRECTORY = "detections.json", "pictures"


@dataclass(frozen=True)
class PredictionResult:
    """The outcome of `predict_images`.

    Attributes:
        detections: The saved boxes, whose `images` index `image_paths` and whose `labels` index `classes`.
        image_paths: The images that were read.
        classes: The model's class names.
        detections_file: The COCO file that holds the detections.
        visualization_directory: The directory of the images with drawn boxes, or None if none were drawn.
        draw_thr: The minimum score of a drawn box.
    """

    detections: Detections
    image_paths: list[Path]
    classes: tuple[str, ...]
    detections_file: Path
    visualization_directory: Path | None
    draw_thr: float


def predict_images(
    checkpoint: str | Path,
    images: str | Path | Sequence[str | Path],
    output_directory: str | Path,
    *,
    proposals: int | None = None,
    score_thr: float = 0.0,
    draw_thr: float | None = None,
    draw: bool = True,
    config: str | Path | None = None,
    device: str = "auto",
) -> PredictionResult:
    """Detect objects in image files, and write a COCO file and a copy of each image with its boxes drawn.

    Args:
        checkpoint: A checkpoint of mmpu or MMDetection 3, or a work dir.
        images: Image files, or directories to search recursively.
        output_directory: Receives `detections.json` and `pictures/`, neither of which may exist.
        proposals: Save this many class-agnostic proposals per image instead of detections.
        score_thr: The minimum score to save.
        draw_thr: The minimum score to draw. The default is the threshold that `mmpu test` suggested for this
            checkpoint, or else 0.3.
        draw: Whether to write `pictures/`.
        config: A trusted config file, for a checkpoint whose stored config is absent or refused.
        device: A torch device such as `"cpu"`, or `"auto"` to use a GPU if there is one.

    Raises:
        InputError: If an output exists, an image is missing or unreadable, or the checkpoint cannot be loaded.
    """
    output_directory = Path(output_directory)
    detections_file = output_directory / _DETECTIONS_FILE
    visualization_directory = output_directory / _VISUALIZATION_DIRECTORY
    for path in (detections_file, visualization_directory, *filter(Path.is_file, [output_directory])):
        if path.exists():
            raise InputError(f"{path} exists, and is not overwritten. Choose another output directory.")
    path_by_name = _find_images([Path(images)] if isinstance(images, str | Path) else [*map(Path, images)])
    names, paths = list(path_by_name), list(path_by_name.values())
    sizes = [read_oriented_size(path) for path in show_progress(paths, "Checking images")]  # fails before inference

    detector = Detector(checkpoint, config, device=None if device == "auto" else device, proposals=proposals)
    if draw_thr is None:
        suggested_threshold = read_score_threshold(checkpoint) if draw and proposals is None else None
        draw_thr = suggested_threshold or DEFAULT_SCORE_THRESHOLD
    if not (output_directory.is_dir() and any(output_directory.iterdir())):
        try:
            write_output_marker(output_directory, "predict")
        except OSError as error:
            raise InputError(f"{output_directory} cannot be written as a directory: {error.strerror}.") from error
    by_index = {}
    for index, pixels, image_detections in detector.stream(paths, score_thr):
        by_index[index] = image_detections
        if draw:  # the original suffix is retained, so that a.png and a.jpg do not collide
            with write_atomically(visualization_directory / f"{names[index]}.jpg") as temporary_path:
                image = draw_detections(pixels, image_detections, detector.classes, draw_thr)
                image.save(temporary_path, "JPEG", quality=90)
    detections = Detections.from_images([by_index[index] for index in range(len(paths))])
    content = {
        "format_version": FORMAT_VERSION,
        "info": {"description": f"Predicted by the model {Path(checkpoint).name}"},
        "images": [
            {"id": image_id, "file_name": name, "width": width, "height": height}
            for image_id, (name, (width, height)) in enumerate(zip(names, sizes, strict=True), 1)
        ],
        "categories": [{"id": category_id, "name": name} for category_id, name in enumerate(detector.classes, 1)],
        "annotations": _build_annotations(detections),
    }
    write_json(detections_file, content, indent=None)
    return PredictionResult(
        detections, paths, detector.classes, detections_file, visualization_directory if draw else None, draw_thr
    )


def _find_images(sources: list[Path]) -> dict[str, Path]:
    """Return the images in `sources`, keyed by their path relative to the sources' common directory."""
    paths = []
    for source in sources:
        if not source.exists():
            raise InputError(f"There is no file or directory {source}.")
        if source.is_file():
            paths.append(source)
        visited_directories: set[Path] = set()
        for directory, subdirectories, names in os.walk(source, followlinks=True):
            if (real_directory := Path(directory).resolve()) in visited_directories:  # links may form a cycle
                subdirectories.clear()
                continue
            visited_directories.add(real_directory)
            # Hidden files are other programs' thumbnails, and an earlier output has boxes drawn on its images.
            skipped_name = _VISUALIZATION_DIRECTORY if _DETECTIONS_FILE in names else None
            subdirectories[:] = sorted(name for name in subdirectories if name[0] != "." and name != skipped_name)
            files = (Path(directory, name) for name in sorted(names) if name[0] != ".")
            paths += [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    if not paths:
        raise InputError(f"There are no images in {', '.join(map(str, sources))}.")
    root = os.path.commonpath([os.path.abspath(path if path.is_dir() else path.parent) for path in sources])  # noqa: PTH100
    return {Path(os.path.relpath(path, root)).as_posix(): path for path in paths}


def _build_annotations(detections: Detections) -> list[dict[str, Any]]:
    boxes = convert_xyxy_to_xywh(detections.boxes.round(2)).round(2)
    columns = (column.tolist() for column in (detections.images, detections.labels, boxes, detections.scores))
    return [
        {"id": annotation_id, "image_id": image + 1, "category_id": label + 1, "bbox": box}
        | {"area": round(box[2] * box[3], 2), "iscrowd": 0, "score": round(score, 5)}
        for annotation_id, (image, label, box, score) in enumerate(zip(*columns, strict=True), 1)
    ]
