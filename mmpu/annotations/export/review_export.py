"""Writing an audit's candidates as pre-annotations, beside the existing labels, for review in a labelling tool."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import msgspec
import numpy as np

from mmpu.annotations.export.output import copy_or_link_files, write_files
from mmpu.annotations.export.output_directory import create_output_directory
from mmpu.annotations.export.proposed_boxes import ProposedBoxes
from mmpu.annotations.export.review_marks import CandidateMark, build_review_names
from mmpu.annotations.formats.coco.writer import format_coco_box
from mmpu.annotations.formats.cvat.writer import build_attribute_specification, format_cvat, list_attribute_names
from mmpu.annotations.formats.label_studio.writer import (
    LABEL_CONFIG_FILE_NAME,
    build_task,
    format_label_config,
    format_tasks,
)
from mmpu.annotations.formats.labelme.writer import build_labelme_content
from mmpu.annotations.formats.tool_entries import (
    CANDIDATE_ATTRIBUTE,
    REVIEWED_MARK,
    ImageEntry,
    Shape,
    iter_image_entries,
)
from mmpu.annotations.formats.writing import FileContents, format_json
from mmpu.annotations.sources import DataSource
from mmpu.annotations.table import CROWD, MODEL_PROPOSED
from mmpu.errors import InputError

REVIEW_TOOLS = ("cvat", "label-studio", "labelme", "coco")

_IMAGE_DIRECTORY = Path("images")
_DECIMALS = 2  # CVAT exports no more

_INTRODUCTION = """\
The images that have candidates, with their existing labels and the candidates.
Delete the wrong candidates, correct the box or class of others, and draw any object that is still missing.
`mmpu apply` adds those boxes. It does not change or delete existing labels.

"""
_STEPS = {
    "cvat": f"""\
1. Create a new task. Paste labels.json into Labels > Raw, and upload the files of images/.
2. Actions > Upload annotations > CVAT 1.1, with annotations.xml. Candidates have the attribute {CANDIDATE_ATTRIBUTE}.
3. Review. If an image needs no edit, give it the tag {REVIEWED_MARK}.
4. Export as "CVAT for images 1.1", and unpack the archive.
5. mmpu apply DATA EXPORTED/annotations.xml --out NEW_DATA
""",
    "label-studio": f"""\
1. Start Label Studio with LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true, and with
   LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT set to this directory.
2. Create a project with {LABEL_CONFIG_FILE_NAME} as its labelling interface. Add images/ as a "Local files" source
   storage, without syncing it, and import tasks.json. Keep the use of predictions as pre-labels on.
3. Review, and submit each task. Candidates have a score. Tasks that are not submitted are left out.
4. Export as JSON.
5. mmpu apply DATA EXPORTED.json --out NEW_DATA
""",
    "labelme": f"""\
1. labelme images --labels labels.txt
2. Review, and save each image. Candidates have a description with their score.
   If an image needs no edit, tick its flag {REVIEWED_MARK}.
3. mmpu apply DATA THIS_DIRECTORY --out NEW_DATA
""",
    "coco": f"""\
1. Import annotations.json and images/. Candidates have a score and the attribute {CANDIDATE_ATTRIBUTE}.
2. Review, and export as COCO JSON with the same file names and image sizes.
3. mmpu apply DATA EXPORTED.json --out NEW_DATA --unchanged-images accept
   With "skip" instead, the candidates of images that you did not edit are left out.
""",
}


def write_review_export(source: DataSource, candidates: ProposedBoxes, tool: str, parent_directory: Path) -> Path:
    """Write the images that have candidates, with their labels and candidates, and a README.txt with the steps.

    Args:
        source: The audited data set.
        candidates: The boxes to review.
        tool: One of `REVIEW_TOOLS`.
        parent_directory: Receives a directory named after `tool`. An existing one may contain the user's review, so
            it is never replaced; the new name gets a number instead.

    Returns:
        The new directory.

    Raises:
        InputError: If `tool` is unknown, or its format cannot store a name.
    """
    if tool not in REVIEW_TOOLS:
        raise InputError(f"export is {tool!r}; expected one of {', '.join(REVIEW_TOOLS)}")
    table, rows = source.table, np.unique(candidates.images)
    names = np.array(build_review_names(table))[rows]
    entries = list(iter_image_entries(replace(table.select_images(rows), files=names)))
    entry_indices = np.searchsorted(rows, candidates.images)
    counts = np.bincount(entry_indices).tolist()
    boxes = candidates.boxes.clip(0, np.tile(table.sizes[candidates.images], 2)).round(_DECIMALS).tolist()
    columns = entry_indices.tolist(), candidates.labels.tolist(), boxes, candidates.list_scores()
    for index, label, box, score in zip(*columns, strict=True):
        mark = CandidateMark(score, table.classes[label], box, counts[index])
        entries[index].shapes.append(Shape(mark.name, box, MODEL_PROPOSED, candidate=mark.encode(), score=score))
        entries[index].is_labelled = True
    entries.sort(key=lambda entry: entry.name)  # CVAT numbers its frames in this order

    paths = (parent_directory / (f"{tool}_{index}" if index > 1 else tool) for index in count(1))
    output_directory = next(path for path in paths if not os.path.lexists(path))
    with create_output_directory(output_directory, "audit") as directory:
        write_files(directory, _REVIEW_WRITERS[tool](entries, table.classes))
        write_files(directory, [(Path("README.txt"), _INTRODUCTION + _STEPS[tool])])
        files = zip(names.tolist(), table.files[rows].tolist(), strict=True)
        copy_or_link_files(
            {str(directory / _IMAGE_DIRECTORY / name): str(table.image_root / file) for name, file in files}
        )
    return output_directory


def _write_cvat_review(entries: list[ImageEntry], classes: Sequence[str]) -> FileContents:
    yield Path("annotations.xml"), format_cvat(entries, classes)
    names = list_attribute_names(shape for entry in entries for shape in entry.shapes)
    attributes = [
        specification | {"mutable": False, "values": [specification["values"]]}
        for specification in map(build_attribute_specification, names)
    ]
    labels = [{"name": name, "type": "any", "attributes": attributes} for name in classes]
    yield Path("labels.json"), format_json([*labels, {"name": REVIEWED_MARK, "type": "tag", "attributes": []}])


def _write_label_studio_review(entries: list[ImageEntry], classes: Sequence[str]) -> FileContents:
    yield Path("tasks.json"), format_tasks(build_task(entry, _IMAGE_DIRECTORY, "predictions") for entry in entries)
    yield Path(LABEL_CONFIG_FILE_NAME), format_label_config(classes)


def _write_labelme_review(entries: list[ImageEntry], classes: Sequence[str]) -> FileContents:
    for entry in entries:
        content = build_labelme_content(entry) | {"flags": {REVIEWED_MARK: False}}
        yield (_IMAGE_DIRECTORY / entry.name).with_suffix(".json"), format_json(content)
    yield Path("labels.txt"), "".join(f"{name}\n" for name in classes)


def _write_coco_review(entries: list[ImageEntry], classes: Sequence[str]) -> FileContents:
    category_ids = {name: category_id for category_id, name in enumerate(classes, 1)}
    shapes = ((image_id, shape) for image_id, entry in enumerate(entries, 1) for shape in entry.shapes)
    content = {
        "info": {},
        "images": [
            {"id": image_id, "file_name": entry.name, "width": entry.size[0], "height": entry.size[1]}
            for image_id, entry in enumerate(entries, 1)
        ],
        "categories": [{"id": category_id, "name": name} for name, category_id in category_ids.items()],
        "annotations": [
            {"id": annotation_id, "image_id": image_id, "category_id": category_ids[shape.name]}
            | format_coco_box(shape.box)
            | {"iscrowd": int(shape.flags & CROWD != 0), "segmentation": []}
            | ({"score": shape.score, "attributes": {CANDIDATE_ATTRIBUTE: shape.candidate}} if shape.candidate else {})
            for annotation_id, (image_id, shape) in enumerate(shapes, 1)
        ],
    }
    yield Path("annotations.json"), msgspec.json.encode(content)


_REVIEW_WRITERS: dict[str, Callable[[list[ImageEntry], Sequence[str]], FileContents]] = {
    "cvat": _write_cvat_review,
    "label-studio": _write_label_studio_review,
    "labelme": _write_labelme_review,
    "coco": _write_coco_review,
}
