"""The layouts of YOLO data: Ultralytics' data.yaml, Darknet's image lists, and plain directories of label files."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mmpu.annotations.discovery.directories import (
    IMAGE_DIRECTORY_NAMES,
    LABEL_DIRECTORY_NAMES,
    Listing,
    find_files_by_suffix,
    find_image_directory,
    find_sibling_directories,
    get_data_root,
    list_directory,
    list_files,
    require_image_directory,
)
from mmpu.annotations.discovery.outputs import exclude_outputs
from mmpu.annotations.discovery.shards import AnnotationShard, ReaderOptions
from mmpu.annotations.discovery.splits import infer_splits, parse_split_name
from mmpu.annotations.formats.yolo.data_config import (
    YAML_SUFFIXES,
    YoloDataConfig,
    find_data_config,
    is_data_yaml,
    is_image_list,
    read_data_yaml,
    read_image_list,
)
from mmpu.annotations.formats.yolo.reader import create_label_finder, read_yolo_directory
from mmpu.annotations.formats.yolo.rows import is_yolo_label_file
from mmpu.annotations.parsing.fields import normalize_name, read_file_header
from mmpu.annotations.parsing.file_finder import is_image_name
from mmpu.errors import InputError


def find_yolo(listing: Listing) -> list[Path]:
    """Return the data.yaml files that name splits, or else the directories with label files of images in `listing`.

    Raises:
        InputError: If one directory has several data files, none of which is called data.yaml.
    """
    files_by_directory = defaultdict(list)
    for path in filter(is_data_yaml, find_files_by_suffix(listing, *YAML_SUFFIXES)):
        if read_data_yaml(path, get_data_root(path, listing)).entries:
            files_by_directory[path.parent].append(path)
    yaml_files = []
    for paths in files_by_directory.values():
        paths = [path for path in paths if path.name == "data.yaml"] or paths
        if len(paths) > 1:
            raise InputError(f"{paths[0]} and {paths[1]} both define splits; give the one to use as DATA")
        yaml_files += paths
    return yaml_files or _find_label_directories(listing)


def find_yolo_without_images(listing: Listing) -> list[Path]:
    """Return every directory with a file of YOLO rows. Their images may be outside `listing`, or missing."""
    return [
        path
        for path, names in listing.items()
        if any(map(is_yolo_label_file, find_files_by_suffix({path: names}, ".txt")))
    ]


def is_image_label_file(path: Path) -> bool:
    """Return whether `path` is a text file that has YOLO rows or is empty."""
    return path.suffix.lower() == ".txt" and (is_yolo_label_file(path) or not read_file_header(path).strip())


def read_yolo_shards(
    path: Path, split: str | None, listing: Listing, options: ReaderOptions
) -> Iterator[AnnotationShard]:
    """Read a data.yaml, or a directory of label files whose name gives `split`."""
    root = get_data_root(path, listing)
    if not path.is_dir():
        yield from _read_yaml_shards(path, root, listing, options)
        return
    images = require_image_directory(path, create_label_finder(path).list_stems(), listing)
    config = find_data_config(path, images, root, options.classes is not None)
    files_by_key = {key: read_image_list(paths[0], root).get(images) for key, paths in config.entries.items()}
    if not any(files_by_key.values()):
        yield read_yolo_directory(path, images, None, split, replace(config, entries={}), options)
    for key, files in files_by_key.items():
        if files:
            shard = read_yolo_directory(path, images, files, parse_split_name(key), config, options)
            yield replace(shard, split_file=config.entries[key][0])


def _read_yaml_shards(path: Path, root: Path, listing: Listing, options: ReaderOptions) -> list[AnnotationShard]:
    config = read_data_yaml(path, root)
    if not config.entries:
        raise InputError(f"{path}: names no `train` or `val` images; give its directory instead")
    shards, missing_entries = [], []
    for key, entries in config.entries.items():
        split = parse_split_name(key)
        files_by_directory: dict[Path, dict[str, None]] = defaultdict(dict)
        for entry in entries:
            if not os.path.exists(entry):  # noqa: PTH110
                if split != "test":  # Ultralytics trains without it
                    raise InputError(f"{path}: `{key}` leads to {entry}, which does not exist")
                missing_entries.append(f"{path}: `{key}` leads to {entry}")
                continue
            for directory, names in _list_entry_images(entry, root).items():
                files_by_directory[directory] |= dict.fromkeys(names)
        for directory, files in files_by_directory.items():
            shard = read_yolo_directory(
                _find_label_directory(directory, root), directory, list(files), split, config, options
            )
            shards.append(replace(shard, split_file=path))
    if shards:
        shards[0].table.report.add("splits that do not exist, left out", missing_entries)
        shards += _read_unnamed_splits(path, shards, listing or _list_split_directories(root), config, options)
    if template := next((shard for shard in shards if shard.table.num_boxes), None):
        # A directory without rows gets the row format of the others, for the boxes that are added to it.
        shards = [
            shard
            if shard.table.num_boxes
            else replace(shard, row_format=template.row_format, column_count=template.column_count)
            for shard in shards
        ]
    return shards


def _read_unnamed_splits(
    yaml_file: Path, shards: list[AnnotationShard], listing: Listing, config: YoloDataConfig, options: ReaderOptions
) -> list[AnnotationShard]:
    """Read label directories such as `test/labels` that are named as a split which `yaml_file` omits."""
    used_labels = {shard.labels for shard in shards}
    used_images = {shard.image_directory for shard in shards}
    other_roots = {path.parent for path in filter(is_data_yaml, find_files_by_suffix(listing, *YAML_SUFFIXES))}
    directories = [
        directory
        for directory in _find_label_directories(listing)
        if directory not in used_labels
        and next((parent for parent in (directory, *directory.parents) if parent in other_roots), yaml_file.parent)
        == yaml_file.parent
        and directory.is_relative_to(yaml_file.parent)
    ]
    # `val: train/images` only satisfies Ultralytics, which requires the key.
    train_entries = [entries for key, entries in config.entries.items() if parse_split_name(key) == "train"]
    named_splits = {parse_split_name(key) for key, entries in config.entries.items() if entries not in train_entries}
    new_shards, named_splits = [], named_splits & {shard.split for shard in shards} | {"train"}
    all_directories = [*directories, *(path for path in used_labels if path.is_relative_to(yaml_file.parent))]
    splits = infer_splits([directory.relative_to(yaml_file.parent) for directory in all_directories])
    for directory, split in zip(directories, splits, strict=False):
        if split and split not in named_splits:
            images = find_image_directory(directory, create_label_finder(directory).list_stems(), listing)
            if images and images not in used_images:
                new_shards.append(read_yolo_directory(directory, images, None, split, config, options))
                description = f"label directories that {yaml_file.name} does not name, read as the {split} split"
                new_shards[-1].table.report.add(description, [str(directory)])
    return new_shards


def _list_split_directories(root: Path) -> Listing:
    """List the layout directories beside a data.yaml, whose directory may hold much else."""
    listing: Listing = {root: []}
    for name in list_directory(root)[1]:
        if parse_split_name(name) or name.lower() in ("images", "labels"):
            listing |= list_files(root / name)
    return exclude_outputs(listing)[0]


def _list_entry_images(entry: Path, root: Path) -> dict[Path, list[str]]:
    if is_image_list(entry):
        return read_image_list(entry, root)
    if not entry.is_dir():
        return {entry.parent: [entry.name]}
    listing = exclude_outputs(list_files(entry))[0]
    return {path: images for path, names in listing.items() if (images := list(filter(is_image_name, names)))}


def _find_label_directories(listing: Listing) -> list[Path]:
    """Return the directories with a label file that is named after an image, if any of those files has a row."""
    image_names = {normalize_name(name) for names in listing.values() for name in names if is_image_name(name)}
    image_names |= {name.rpartition(".")[0] for name in image_names}
    root, directories, has_rows = next(iter(listing), Path()), [], False
    for directory, names in listing.items():
        paths = [directory / n for n in names if n.lower().endswith(".txt") and normalize_name(n[:-4]) in image_names]
        if any(map(is_yolo_label_file, paths)):
            has_rows = True
        # Files of another kind in `labels/` are for the reader to refuse.
        elif not paths or not (
            all(map(is_image_label_file, paths))
            or any(name.lower() in LABEL_DIRECTORY_NAMES for name in directory.relative_to(root).parts)
        ):
            continue
        directories.append(directory)
    return directories if has_rows else []


def _find_label_directory(images: Path, root: Path) -> Path:
    """Ultralytics replaces `images` by `labels` in the path; Darknet and LabelImg put a label beside its image."""
    candidates = [*find_sibling_directories(images, IMAGE_DIRECTORY_NAMES, ["labels"]), images, images / "labels"]
    for candidate in candidates:
        if any(is_yolo_label_file(candidate / name) for name in create_label_finder(candidate).list_names()):
            return candidate
    if candidates[0] == images and not create_label_finder(images).list_names():
        # Boxes that are added to an unlabelled split must be where Ultralytics reads them.
        for ancestor in (images, *images.parents):
            if ancestor.name == "images" and ancestor.parent.is_relative_to(root):
                return ancestor.with_name("labels") / images.relative_to(ancestor)
    return candidates[0]
