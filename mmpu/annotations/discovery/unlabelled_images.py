"""The images under DATA that no label mentions: kept as unlabelled if they belong to the data set, else reported."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mmpu.annotations.coverage import UNLABELLED
from mmpu.annotations.coverage_file import replace_coverage
from mmpu.annotations.discovery.directories import IMAGE_DIRECTORY_NAMES, Listing
from mmpu.annotations.discovery.shards import AnnotationShard
from mmpu.annotations.discovery.splits import infer_split
from mmpu.annotations.parsing.file_finder import is_image_name, make_absolute
from mmpu.annotations.parsing.image_header import read_oriented_size
from mmpu.annotations.report import Report
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError
from mmpu.utils.progress import show_progress

_UNREADABLE = "unreadable images with no label, left out"


def find_unlabelled_shards(
    listing: Listing, shards: list[AnnotationShard], skipped_images: set[Path], report: Report
) -> list[AnnotationShard]:
    """Return shards of the unlabelled images, and report every image of `listing` that is in no other shard.

    Args:
        listing: The files under DATA.
        shards: The labelled shards.
        skipped_images: Images that have been reported already.
        report: Receives each image with the reason why it was kept or left out.
    """
    used_names: dict[Path, set[str]] = {}
    owners: dict[Path, AnnotationShard] = {}
    for shard in shards:
        for directory, names in group_by_directory(shard.table).items():
            used_names.setdefault(directory, set()).update(names)
            if directory not in owners or shard.split is None:
                owners[directory] = shard
    for path in (*skipped_images, *map(Path, report.places.get(_UNREADABLE, ()))):
        used_names.setdefault(path.parent, set()).add(path.name)

    new_shards = []
    has_integer_ids = all(shard.table.image_ids.dtype.kind == "i" for shard in shards)
    next_id = max(int(shard.table.image_ids.max()) for shard in shards) + 1 if has_integer_ids else None
    for directory, files in listing.items():
        if not (names := sorted(filter(is_image_name, set(files) - used_names.get(directory, set())))):
            continue
        target = _find_target_shard(next(iter(listing)), directory, owners.get(directory), shards[0])
        if isinstance(target, str):
            report.add(f"images that no label mentions, left out: {target}", (str(directory / n) for n in names))
        elif sizes := read_unlabelled_sizes(directory, names, report):
            report.add("images that no label mentions, kept as unlabelled", (str(directory / n) for n in sizes))
            table = _build_unlabelled_table(directory, sizes, target.table.classes, next_id)
            new_shards.append(replace(target, table=table, is_stored=False, label_files=()))
            next_id = None if next_id is None else next_id + len(sizes)
    return new_shards


def group_by_directory(table: AnnotationTable) -> dict[Path, list[str]]:
    """Return the file names of `table` by absolute directory."""
    names_by_prefix: dict[str, list[str]] = {}
    for prefix, _, name in (file.rpartition("/") for file in table.files.tolist()):
        names_by_prefix.setdefault(prefix, []).append(name)
    names_by_directory: dict[Path, list[str]] = {}
    for prefix, names in names_by_prefix.items():
        names_by_directory.setdefault(make_absolute(table.image_root / prefix), []).extend(names)
    return names_by_directory


def read_unlabelled_sizes(directory: Path, names: list[str], report: Report) -> dict[str, tuple[int, int]]:
    """Return the size of each readable image. One that is unreadable is reported, since no label depends on it."""
    sizes = {}
    for name in names and show_progress(names, "Checking images"):
        try:
            sizes[name] = read_oriented_size(directory / name)
        except InputError:
            report.add(_UNREADABLE, [str(directory / name)])
    return sizes


def _find_target_shard(
    root: Path, directory: Path, owner: AnnotationShard | None, first: AnnotationShard
) -> AnnotationShard | str:
    """Return the shard that would store the labels of the images in `directory`, or the reason why none would."""
    if first.format in ("lvis", "open_images"):
        return "this format has no unlabelled images"
    if first.has_image_list:
        return "no split includes them"
    if owner and first.format not in ("voc", "yolo"):
        is_scored = owner.split in ("val", "test") and first.format != "labelme"
        return f"they are among the {owner.split} images, which are only scored" if is_scored else owner
    relative_path = directory.relative_to(root)
    components = [name.lower() for name in relative_path.parts]
    is_image_directory = any(name in IMAGE_DIRECTORY_NAMES or name.startswith("unlabel") for name in components)
    if first.format not in ("voc", "yolo") or owner or not is_image_directory:
        return "they are outside the image directories, as masks and previews are"
    image_root, label_root = first.image_directory, first.labels
    while image_root.name == label_root.name and image_root != label_root:
        image_root, label_root = image_root.parent, label_root.parent
    labels = label_root / directory.relative_to(image_root) if directory.is_relative_to(image_root) else directory
    return replace(first, split=infer_split(relative_path), labels=labels, image_directory=directory)


def _build_unlabelled_table(
    directory: Path, sizes: dict[str, tuple[int, int]], classes: tuple[str, ...], first_id: int | None
) -> AnnotationTable:
    names, stems = list(sizes), [Path(name).stem for name in sizes]
    text_ids = stems if len(set(stems)) == len(stems) else names
    table = AnnotationTable.from_rows(
        classes=classes,
        image_ids=text_ids if first_id is None else first_id + np.arange(len(names)),
        files=names,
        sizes=list(sizes.values()),
        box_images=(),
        boxes=(),
        labels=(),
    )
    return replace_coverage(replace(table, image_root=directory), np.full(len(names), UNLABELLED))
