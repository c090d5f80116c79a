"""The fields of a Label Studio task that detection needs, and the choice of a task's image and annotation."""

import base64
import re
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import msgspec

from mmpu.annotations.parsing.fields import parse_text
from mmpu.annotations.parsing.file_finder import is_image_name
from mmpu.annotations.parsing.json_reader import read_json
from mmpu.errors import InputError

LOCAL_FILES_URL = "/data/local-files/?d="

_URL = re.compile(r"[A-Za-z][\w+]+://|/data/|/tasks/\d+/")


class Result(msgspec.Struct, gc=False):
    """One control's value for one region. The results of a region share its `id`."""

    value: dict[str, Any] | None = None
    id: str | int | None = None
    type: str | None = None
    from_name: str | None = None
    to_name: str | None = None
    original_width: float | None = None
    original_height: float | None = None
    score: float | None = None
    meta: dict[str, Any] | None = None


class Annotation(msgspec.Struct, gc=False):
    """One annotator's results for a task."""

    result: list[Result] | None = None
    was_cancelled: bool | None = None
    skipped: bool | None = None
    ground_truth: bool | None = None
    created_at: str | float | None = None
    updated_at: str | float | None = None


class Task(msgspec.Struct, gc=False):
    """One image."""

    data: dict[str, Any] | None = None
    annotations: list[Annotation] | None = None
    completions: list[Annotation] | None = None  # the key before version 1.0
    predictions: list[msgspec.Raw] | None = None
    drafts: list[msgspec.Raw] | None = None

    def list_submitted_annotations(self) -> dict[int, Annotation]:
        """Return the annotations that were not skipped, by index."""
        annotations = enumerate(self.annotations or self.completions or ())
        return {index: item for index, item in annotations if not (item.was_cancelled or item.skipped)}

    def select_annotation(self) -> int | None:
        """Return the index of the ground-truth annotation, or else of the latest submitted one."""
        priorities = (
            (bool(item.ground_truth), str(item.updated_at or item.created_at or ""), index)
            for index, item in self.list_submitted_annotations().items()
        )
        return max(priorities, default=(False, "", None))[2]


def read_tasks(path: Path) -> list[Task]:
    """Return the tasks of a file that holds a list of tasks or one task."""
    shape: Any = list[Task] | Task
    content = read_json(path, shape, "a Label Studio task file")
    return content if isinstance(content, list) else [content]


def get_image_key(task: Task, location: str) -> str:
    """Return the key of `task.data` that refers to the labelled image.

    Raises:
        InputError: If the task has no `data`, or not exactly one image.
    """
    if task.data is None:
        raise InputError(f'{location}: has no "data"; export from Label Studio as JSON, not as JSON-MIN')
    keys = [key for key, value in task.data.items() if isinstance(value, str)]
    image_keys = [key for key in keys if is_image_name(decode_image_url(task.data[key]))]
    annotations = task.list_submitted_annotations().values()
    targets = {result.to_name for annotation in annotations for result in annotation.result or ()} - {None}
    preferred = [key for key in keys if key.lower() == "image" or key in targets]
    if len(image_keys) == 1:
        return image_keys[0]
    if len(preferred) == 1 and len(targets) < 2:
        return preferred[0]
    raise InputError(f'{location}: "data" has {len(image_keys)} image paths, under the keys {image_keys}; expected 1')


def get_image_name(task: Task, location: str) -> str:
    """Return the path of the task's image."""
    key = get_image_key(task, location)
    return parse_text(decode_image_url((task.data or {})[key]), f"{location}: data.{key}")


def decode_image_url(value: str) -> str:
    """Return the file path in the URL of an upload, a local file, a storage object or a web image."""
    value = value.strip()
    try:
        if _URL.match(value):
            url = urlsplit(value)
            query = parse_qs(url.query)
            if "fileuri" in query:  # the storage proxy encodes the object's URL
                url = urlsplit(base64.urlsafe_b64decode(query["fileuri"][0]).decode())
            value = query["d"][0] if "d" in query and "local-files" in url.path else unquote(url.path).lstrip("/")
    except ValueError:
        pass  # a malformed URL is reported as a missing image
    return value.replace("\\", "/")
