"""Parsing another detector's output: a COCO results list, a COCO file with scores, or Ultralytics' text files."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from mmpu.annotations.formats.coco.schema import Category, Id, Image
from mmpu.annotations.parsing.fields import read_lines
from mmpu.annotations.parsing.json_reader import read_json
from mmpu.errors import InputError
from mmpu.utils.format_version import FORMAT_VERSION, check_format_version
from mmpu.utils.progress import show_progress

_TEXT_COLUMN_COUNT = 6  # a seventh column is a track id


class _Result(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: tuple[float, float, float, float]
    score: float
    file_name: str | None = None


class _CocoFile(msgspec.Struct):
    images: list[Image]
    categories: list[Category]
    annotations: list[_Result]
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True, eq=False)
class RawResults:
    """D detections as stored, before their images and categories are matched to a data set."""

    path: Path
    image_keys: list[str]  # (D,) ids or file names
    category_keys: list[str]  # (D,) ids or class names
    boxes: np.ndarray  # (D, 4)
    scores: np.ndarray  # (D,)
    has_file_names: bool  # whether `image_keys` are known to be file names
    has_class_names: bool = False  # whether `category_keys` are known to be class names
    is_yolo_text: bool = False  # whether boxes are normalised `cxcywh` and categories are indices from 0


def normalize_key(value: Id) -> str:
    """Return one spelling for the ids 7, 7.0, "7" and "007"."""
    text = str(value).strip().removesuffix(".0")
    return text.lstrip("0") or "0" if text.isdecimal() else text


def parse_results(path: Path) -> RawResults:
    """Parse a directory as the output of Ultralytics' `save_txt`, and a file of any name as JSON.

    Raises:
        InputError: If `path` is malformed, is empty, or has a non-finite box or a score outside [0, 1].
    """
    results = _parse_text_directory(path) if path.is_dir() else _parse_json(path)
    if not results.image_keys:
        raise InputError(f"{path} holds no detections.")
    is_valid = np.isfinite(results.boxes).all(axis=1) & (results.scores >= 0) & (results.scores <= 1)
    if not is_valid.all():
        index = np.argmin(is_valid)
        raise InputError(
            f"{path}: detection {index + 1} (image {results.image_keys[index]}) has bbox "
            f"{results.boxes[index].tolist()} and score {results.scores[index]}; expected finite coordinates and a "
            "score from 0 to 1."
        )
    return results


def _parse_json(path: Path) -> RawResults:
    content: list[_Result] | _CocoFile = read_json(path, list[_Result] | _CocoFile, "a COCO results file")  # type: ignore[arg-type]
    is_list = isinstance(content, list)
    rows = content if isinstance(content, list) else content.annotations
    image_keys = [row.file_name or normalize_key(row.image_id) for row in rows]
    category_keys = [normalize_key(row.category_id) for row in rows]
    if not isinstance(content, list):
        check_format_version(content.format_version, path)
        file_names = {normalize_key(image.id): image.file_name for image in content.images}
        class_names = {normalize_key(category.id): str(category.name) for category in content.categories}
        for key in set(category_keys) - class_names.keys():
            raise InputError(f"{path}: an annotation has category_id {key}, which `categories` does not list.")
        image_keys = [file_names.get(key) or key for key in image_keys]
        category_keys = [class_names[key] for key in category_keys]
    boxes, scores = np.array([row.bbox for row in rows]), np.array([row.score for row in rows])
    has_file_names = not is_list or all(row.file_name for row in rows)
    return RawResults(path, image_keys, category_keys, boxes, scores, has_file_names, has_class_names=not is_list)


def _parse_text_directory(path: Path) -> RawResults:
    directory = path / "labels" if (path / "labels").is_dir() else path
    files = [file for file in sorted(directory.glob("[!.]*.txt")) if file.name != "classes.txt"]
    image_keys, category_keys, rows = [], [], []
    for file in show_progress(files, "Reading results"):
        for line_number, line in read_lines(file).items():
            fields = line.split()
            try:
                values = [float(field) for field in fields]
            except ValueError:
                values = []
            if len(values) not in (_TEXT_COLUMN_COUNT, _TEXT_COLUMN_COUNT + 1):
                raise InputError(
                    f"{file}, line {line_number}: expected `class x y width height score`, got {line[:80]!r}. "
                    "Ultralytics writes this format for boxes with save_txt=True and save_conf=True."
                )
            image_keys.append(file.stem)
            category_keys.append(normalize_key(fields[0]))
            rows.append(values[1:_TEXT_COLUMN_COUNT])
    columns = np.reshape(rows, (-1, 5))
    return RawResults(path, image_keys, category_keys, columns[:, :4], columns[:, 4], True, is_yolo_text=True)
