"""Writing Label Studio tasks, and appending boxes to them."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec

from mmpu.annotations.coverage_file import get_relative_image_paths
from mmpu.annotations.discovery.shards import AnnotationShard
from mmpu.annotations.formats.label_studio.schema import (
    LOCAL_FILES_URL,
    Task,
    get_image_key,
    get_image_name,
    read_tasks,
)
from mmpu.annotations.formats.tool_entries import (
    CANDIDATE_ATTRIBUTE,
    ImageEntry,
    Shape,
    convert_new_boxes,
    iter_image_entries,
)
from mmpu.annotations.formats.writing import (
    FileContents,
    NewBox,
    Splits,
    escape_xml,
    format_edited_json,
    group_by_image,
    read_editable_json,
    write_coverage_file,
)
from mmpu.annotations.report import Report
from mmpu.utils.progress import show_progress

LABEL_CONFIG_FILE_NAME = "label_config.xml"

JsonObject = dict[str, Any]


class Control(NamedTuple):
    """A control tag of a labelling configuration, as a result names it."""

    type: str
    from_name: str
    to_name: str


_DEFAULT_CONTROLS = (Control("rectanglelabels", "label", "image"),)


def write_label_studio(splits: Splits, report: Report) -> FileContents:
    """Yield one task file per split, the labelling configuration and the coverage file."""
    tables = list(splits.values())
    for split, table in splits.items():
        entries = iter_image_entries(table)
        tasks = (build_task(next(entries), table.image_root) for _ in show_progress(range(table.num_images), "Writing"))
        yield Path(f"tasks_{split}.json"), format_tasks(tasks)
    yield Path(LABEL_CONFIG_FILE_NAME), format_label_config(tables[0].classes)
    yield from write_coverage_file(tables)


def build_task(entry: ImageEntry, image_directory: Path, key: str = "annotations") -> JsonObject:
    """Return the task of `entry`.

    Args:
        entry: The image and its shapes.
        image_directory: The directory of the image, relative to Label Studio's document root.
        key: "annotations" for labels, or "predictions" for pre-annotations.
    """
    results = _build_results(entry.shapes, entry.size, _DEFAULT_CONTROLS)
    data = {"image": LOCAL_FILES_URL + quote((image_directory / entry.name).as_posix())}
    return {"data": data, key: [{"result": results}] if entry.is_labelled else []}


def format_tasks(tasks: Iterable[JsonObject]) -> bytes:
    """Return a JSON list with one numbered task per line."""
    lines = (msgspec.json.encode({"id": task_id} | task) for task_id, task in enumerate(tasks, 1))
    return b"[\n" + b",\n".join(lines) + b"\n]\n"


def format_label_config(classes: Sequence[str]) -> str:
    """Return the labelling configuration that the tasks of `build_task` need."""
    labels = "".join(f'    <Label value="{escape_xml(name)}"/>\n' for name in classes)
    return (
        '<View>\n  <Image name="image" value="$image"/>\n'
        f'  <RectangleLabels name="label" toName="image">\n{labels}  </RectangleLabels>\n</View>\n'
    )


def append_label_studio(shard: AnnotationShard, boxes: Sequence[NewBox]) -> FileContents:
    """Yield the file of `shard` with `boxes` added to the annotation that the reader uses."""
    content, tasks, table = read_editable_json(shard.labels), read_tasks(shard.labels), shard.table
    stored_tasks = content if isinstance(content, list) else [content]
    location, controls = str(shard.labels), _find_controls(tasks)
    index_by_name = {get_image_name(task, location): index for index, task in reversed(list(enumerate(tasks)))}
    files = get_relative_image_paths(table, shard.image_directory)
    task_id = max((task["id"] for task in stored_tasks if type(task.get("id")) is int), default=0)
    for row, image_boxes in group_by_image(boxes).items():
        if shard.is_stored:
            index = index_by_name[table.image_ids[row]]
            stored_task, selected = stored_tasks[index], tasks[index].select_annotation()
        else:
            task_id += 1
            stored_task, selected = {"id": task_id, "data": {get_image_key(tasks[0], location): files[row]}}, None
            stored_tasks.append(stored_task)
        key = "completions" if stored_task.get("completions") and not stored_task.get("annotations") else "annotations"
        if selected is None:
            stored_task[key] = [*(stored_task.get(key) or ()), {}]
        annotation = stored_task[key][-1 if selected is None else selected]
        results = _build_results(convert_new_boxes(image_boxes, table.classes), table.sizes[row].tolist(), controls)
        annotation["result"] = [*(annotation.get("result") or ()), *results]
    yield shard.labels, format_edited_json(stored_tasks if len(stored_tasks) > 1 else content)


def find_extra_label_studio_fields(shard: AnnotationShard) -> Iterator[str]:
    """Yield a name once for each result, prediction or data field that conversion drops or reduces to a box."""
    for task in read_tasks(shard.labels):
        image_key = get_image_key(task, str(shard.labels))
        yield from (f"data.{key}" for key in task.data or () if key != image_key)
        yield from ("predictions" for _ in task.predictions or ())
        for annotation in task.list_submitted_annotations().values():
            types = (result.type for result in annotation.result or ())
            yield from (f"results of type {name}" for name in types if name not in (None, "rectanglelabels"))


def _find_controls(tasks: Sequence[Task]) -> Sequence[Control]:
    """Return the controls of the first rectangle, or else polygon, so that added regions fit the user's project."""
    annotations = [item.result or [] for task in tasks for item in task.list_submitted_annotations().values()]
    for geometry in ("rectangle", "polygon"):
        for results in annotations:
            regions = (result for result in results if result.type in (geometry, f"{geometry}labels"))
            for region in regions:
                labels = [other for other in results if other.type == "labels" and other.id == region.id]
                members = [region, *labels[:1]] if region.type == geometry else [region]
                if (members[-1].type or "").endswith("labels"):
                    return [Control(str(m.type), m.from_name or "label", m.to_name or "image") for m in members]
    return _DEFAULT_CONTROLS


def _build_results(shapes: Sequence[Shape], size: Sequence[float], controls: Sequence[Control]) -> list[JsonObject]:
    results = []
    for index, shape in enumerate(shapes):
        x1, y1, x2, y2 = (100 * value / side for value, side in zip(shape.box, [*size, *size], strict=True))
        geometry: JsonObject = {"x": x1, "y": y1, "width": x2 - x1, "height": y2 - y1, "rotation": 0}
        if controls[0].type.startswith("polygon"):
            geometry = {"points": [[x1, y1], [x2, y1], [x2, y2], [x1, y2]], "closed": True}
        region_id = hashlib.sha256(ascii((index, shape.name, shape.box)).encode()).hexdigest()[:10]
        region = {"id": region_id, "original_width": size[0], "original_height": size[1], "image_rotation": 0}
        meta_texts = shape.list_flag_attributes() + (
            [f"{CANDIDATE_ATTRIBUTE} {shape.candidate}"] if shape.candidate else []
        )
        region |= ({"meta": {"text": meta_texts}} if meta_texts else {}) | (
            {} if shape.score is None else {"score": shape.score}
        )
        for control in controls:
            labels = {control.type: [shape.name]} if control.type.endswith("labels") else {}
            names = {"type": control.type, "from_name": control.from_name, "to_name": control.to_name}
            results.append(region | names | {"value": geometry | labels})
    return results
