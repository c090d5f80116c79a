"""The files that describe YOLO labels: Ultralytics' data.yaml, class lists, and Darknet's image lists."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath, PureWindowsPath

import msgspec

from mmpu.annotations.classes.matching import read_class_list
from mmpu.annotations.discovery.directories import (
    IMAGE_DIRECTORY_NAMES,
    LABEL_DIRECTORY_NAMES,
    cache_in_scope,
    get_image_finder,
    list_directory_if_readable,
)
from mmpu.annotations.discovery.shards import RowFormat
from mmpu.annotations.discovery.splits import parse_split_name
from mmpu.annotations.formats.yolo.rows import is_yolo_label_file
from mmpu.annotations.parsing.fields import parse_class_name, read_file_header, read_lines
from mmpu.annotations.parsing.file_finder import find_images, is_image_name, make_absolute
from mmpu.annotations.parsing.json_reader import read_json
from mmpu.annotations.parsing.yaml_reader import MAX_YAML_BYTES, read_yaml
from mmpu.annotations.report import Report
from mmpu.errors import InputError

YAML_SUFFIXES = (".yaml", ".yml")
MAX_CLASSES = 100_000

_NULL_VALUES = ("", "null", "none", "~")
_LAYOUT_DIRECTORY_NAMES = frozenset({*LABEL_DIRECTORY_NAMES, *IMAGE_DIRECTORY_NAMES, "obj"} - {"data"})


class _DataYaml(msgspec.Struct):
    names: list[str] | dict[int, str] | str = ""
    nc: str = ""
    path: str = ""
    task: str = ""
    kpt_shape: list[str] | str = ""


class _Category(msgspec.Struct):
    id: int
    name: str | int


class _LabelStudioNotes(msgspec.Struct):
    categories: list[_Category]


@dataclass(frozen=True)
class YoloDataConfig:
    """What the files around YOLO labels say about them."""

    names: tuple[str, ...] = ()  # by class id; "" for an id that is skipped
    class_file: Path | None = None
    class_count: int | None = None  # `nc`
    entries: dict[str, list[Path]] = field(default_factory=dict)  # by split key: directories, lists and images
    files: tuple[Path, ...] = ()  # every file that this was read from
    row_format: RowFormat | None = None  # None if it must be inferred


@cache_in_scope
def is_data_yaml(path: Path) -> bool:
    """Return whether `path` is an Ultralytics data file, or a damaged one that the reader should refuse."""
    text = read_file_header(path, MAX_YAML_BYTES).replace(b"\0", b"")
    if path.name.lower() == "data.yaml" and not text.strip():
        return True
    if not re.search(rb"\b(names|nc|train)\W?\s*:", text):
        return False
    try:
        content = read_yaml(path)
    except InputError:
        return path.name.lower() == "data.yaml" or bool(re.search(rb"\bnames\W?\s*:", text))
    if not isinstance(content, dict):
        return False
    has_splits = isinstance(content.get("train"), str | list) and ("nc" in content or path.name.lower() == "data.yaml")
    return "names" in content or has_splits


@cache_in_scope
def read_data_yaml(path: Path, root: Path | None = None) -> YoloDataConfig:
    """Read an Ultralytics data file.

    Args:
        path: The file.
        root: The top directory of the data set, by default that of `path`. A path that leads out of it means the
            data set's own copy, if there is one.
    """
    content, root = read_yaml(path), root or path.parent
    try:
        data = msgspec.convert(content, _DataYaml, strict=False)
        # CVAT uses the name of each subset as a key.
        values = {key: value for key, value in content.items() if parse_split_name(key) or value == f"{key}.txt"}
        values.pop("names", None)
        written_entries = msgspec.convert(values, dict[str, str | list[str]])
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: not a YOLO data file: {error}") from error
    base = "" if data.path.lower() in _NULL_VALUES else data.path

    entries: dict[str, list[Path]] = {}
    for key, value in written_entries.items():
        for entry in [value] if isinstance(value, str) else value:
            if entry.lower() not in _NULL_VALUES:
                resolved = _resolve_entry(path, root, base, entry)
                # Roboflow names all three splits, whichever it exported.
                if os.path.exists(resolved) or key == "train" or "roboflow" not in content:  # noqa: PTH110
                    entries.setdefault(key, []).append(resolved)
    image_lists = [entry for paths in entries.values() for entry in paths if is_image_list(entry)]

    if isinstance(data.names, str):
        if data.names.lower() in _NULL_VALUES:
            config = _read_class_files(path.parent, has_user_classes=False) or YoloDataConfig()
        else:
            class_file = _resolve_entry(path, root, base, data.names)
            config = YoloDataConfig(tuple(read_class_list(class_file)), class_file, files=(class_file,))
    else:
        by_id = data.names if isinstance(data.names, dict) else dict(enumerate(data.names))
        names = (
            parse_class_name(by_id.get(index), f"{path}: the name of class {index}") for index in range(len(by_id))
        )
        config = YoloDataConfig(tuple(names), path)
    has_keypoints = isinstance(data.kpt_shape, list) or data.task == "pose"
    return replace(
        config,
        class_count=min(int(data.nc[:9]), MAX_CLASSES) if data.nc.isdecimal() else None,
        entries=entries,
        files=(path, *config.files, *image_lists),
        row_format="keypoints" if has_keypoints else "polygon" if data.task in ("segment", "obb") else None,
    )


def is_image_list(entry: Path) -> bool:
    """Return whether an entry of a split is a text file of image paths, rather than a directory or an image."""
    return os.path.isfile(entry) and not is_image_name(entry.name)  # noqa: PTH113


def find_data_config(
    label_directory: Path, image_directory: Path, root: Path, has_user_classes: bool
) -> YoloDataConfig:
    """Return the nearest class names and image lists of a label directory that no data.yaml names.

    Args:
        label_directory: The directory of label files.
        image_directory: The directory of their images, which is searched last.
        root: DATA. Files above it count only while it is part of a layout, as `labels/` and `train/` are.
        has_user_classes: Whether the user gave a class list, which then decides between conflicting files.
    """
    directories = list(_iter_data_set_directories(label_directory, root))
    configs = (_read_directory_config(directory, has_user_classes) for directory in (*directories, image_directory))
    config = next(filter(None, configs), YoloDataConfig())
    entries = next(filter(None, map(_find_image_lists, directories)), {})
    return replace(config, entries=entries, files=(*config.files, *(paths[0] for paths in entries.values())))


@cache_in_scope
def read_image_list(path: Path, root: Path | None = None) -> dict[Path, list[str]]:
    """Return the images that a text file lists, by directory. `root` is as in `read_data_yaml`."""
    root = root if root and path.is_relative_to(root) else path.parent
    names_by_directory: dict[Path, list[str]] = defaultdict(list)
    for name in find_images(_read_list_entries(path), _find_list_base(path, root), path, Report(), root):
        image = make_absolute(_find_list_base(path, root) / name)
        names_by_directory[image.parent].append(image.name)
    return dict(names_by_directory)


def _read_list_entries(path: Path) -> list[str]:
    lines = (line.strip().replace("\\", "/") for line in read_lines(path).values())
    return list(dict.fromkeys(line for line in lines if not line.startswith("#") or is_image_name(line.split()[0])))


@cache_in_scope
def _find_list_base(path: Path, root: Path) -> Path:
    """Return the directory that the entries start from: the list's own, or the nearest above it within `root`."""
    entries = _read_list_entries(path)[:1]
    bases = (parent for parent in path.parents if parent.is_relative_to(root))
    return next((base for base in bases if any(map(get_image_finder(base).find, entries))), path.parent)


def _resolve_entry(yaml_file: Path, root: Path, base: str, entry: str) -> Path:
    """Resolve a path of a data file, which may have been written for another location of the data set."""
    written = PureWindowsPath(base, entry).as_posix()
    if "\0" in written:
        return yaml_file.parent
    as_written, components = make_absolute(yaml_file.parent / written), PurePath(written).parts
    anchors = [parent for parent in yaml_file.parents if parent.is_relative_to(root)] or [yaml_file.parent]
    tails = [components[start:] for start in range(1, len(components)) if components[start] != ".."]
    exists = os.path.exists(as_written)  # noqa: PTH110
    if exists and as_written.is_relative_to(root):
        return as_written
    if exists:
        # The original is there, so only a copy replaces it: `../train/images` is not `./images`.
        is_absolute = PureWindowsPath(entry).root != ""
        entry_components = [name for name in PureWindowsPath(entry).parts if name != ".."]
        if not is_absolute:
            min_length = len(entry_components)
        else:
            min_length = 2 if len(components) > 2 and parse_split_name(components[-2]) else 1
        if (as_written / yaml_file.name).is_file():  # the entry is the directory of the original data file
            tails.append(())
        tails = [tail for tail in tails if len(tail) >= min_length]
    candidates = (make_absolute(anchor.joinpath(*tail)) for tail in tails for anchor in anchors)
    return next(filter(os.path.exists, candidates), as_written)


def _iter_data_set_directories(label_directory: Path, root: Path) -> Iterator[Path]:
    for directory in (label_directory, *label_directory.parents):
        yield directory
        is_below_root = directory != root and directory.is_relative_to(root)
        if not (is_below_root or directory.name.lower() in _LAYOUT_DIRECTORY_NAMES or parse_split_name(directory.name)):
            return


@cache_in_scope
def _read_directory_config(directory: Path, has_user_classes: bool) -> YoloDataConfig | None:
    names = list_directory_if_readable(directory)[0]
    yaml_files = (directory / name for name in names if name.lower().endswith(YAML_SUFFIXES))
    if yaml_file := next(filter(is_data_yaml, yaml_files), None):
        return read_data_yaml(yaml_file)
    return _read_class_files(directory, has_user_classes)


def _read_class_files(directory: Path, has_user_classes: bool) -> YoloDataConfig | None:
    names = list_directory_if_readable(directory)[0]
    paths = [
        directory / name
        for name in names
        if name.lower().endswith((".names", ".labels")) or name.lower() in ("classes.txt", "labels.txt")
    ]
    paths = [path for path in paths if not is_yolo_label_file(path)]
    markers = [directory / name for name in names if name in ("obj.data", "notes.json")]
    # Label Studio writes the class ids to notes.json; its classes.txt may be in another order.
    if "notes.json" in names and (class_names := _read_label_studio_names(directory / "notes.json")):
        return YoloDataConfig(class_names, directory / "notes.json", files=(*paths, *markers))
    path_by_names = {tuple(read_class_list(path)): path for path in reversed(paths)}
    if len(path_by_names) > 1 and has_user_classes:
        return YoloDataConfig()
    if len(path_by_names) > 1:
        raise InputError(f"{' and '.join(map(str, paths))} list different classes; choose one with --classes FILE")
    return next((YoloDataConfig(key, path, files=(*paths, *markers)) for key, path in path_by_names.items()), None)


def _read_label_studio_names(path: Path) -> tuple[str, ...]:
    if b'"categories"' not in read_file_header(path).replace(b"\0", b""):
        return ()
    name_by_id: dict[int, str] = {}
    for index, category in enumerate(read_json(path, _LabelStudioNotes, "Label Studio's notes.json").categories):
        location = f"{path}, categories[{index}]"
        name = parse_class_name(category.name, f"{location}: name")
        if not 0 <= category.id < MAX_CLASSES or name_by_id.setdefault(category.id, name) != name:
            raise InputError(f"{location}: the id is {category.id}; expected a unique id from 0 to {MAX_CLASSES - 1}")
    return tuple(name_by_id.get(class_id, "") for class_id in range(max(name_by_id, default=-1) + 1))


@cache_in_scope
def _find_image_lists(directory: Path) -> dict[str, list[Path]]:
    """Return the lists such as `train.txt` whose images exist. CVAT writes them also when it exports no images."""
    entries = {}
    names = list_directory_if_readable(directory)[0]
    key_by_name = {name: name[:-4] for name in names if name.lower().endswith(".txt") and parse_split_name(name)}
    if "obj.data" in names:  # Darknet's `valid = data/NAME.txt`
        settings = (map(str.strip, line.partition("=")) for line in read_lines(directory / "obj.data").values())
        key_by_name |= {PureWindowsPath(value).name: key for key, _, value in settings if parse_split_name(key)}
    for name, key in key_by_name.items():
        path = directory / name
        if path.is_file():
            with contextlib.suppress(InputError):
                if any(is_image_name(e) and get_image_finder(directory).find(e) for e in _read_list_entries(path)):
                    entries[key] = [path]
    return entries
