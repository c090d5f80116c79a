"""Copying a data set in its own layout, so that the copy does not refer to the original."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mmpu.annotations.coverage_file import COVERAGE_FILE_NAME
from mmpu.annotations.discovery.shards import AnnotationShard, find_common_directory
from mmpu.annotations.export.output import REPORT_FILE, copy_or_link_files, write_files
from mmpu.annotations.export.writers import EDITORS
from mmpu.annotations.parsing.file_finder import make_absolute
from mmpu.annotations.sources import DataSource


def find_dataset_root(source: DataSource) -> Path:
    """Return the deepest directory that contains DATA and every file that reading it needs."""
    directories = {source.table.image_root, *([source.path] if source.path.is_dir() else [])}
    for shard in source.shards:
        directories.add(shard.labels.parent if shard.labels.is_file() else shard.labels)
        directories.update(path.parent for path in shard.companions)
    return find_common_directory(list(directories))


def copy_dataset(source: DataSource, output_directory: Path, link_images: bool) -> list[AnnotationShard]:
    """Copy every file of DATA but hidden ones, and the files outside DATA that reading it needs.

    Args:
        source: The data set.
        output_directory: Becomes the copy of `find_dataset_root(source)`.
        link_images: Whether to create symbolic links to the data set's images instead of copies.

    Returns:
        The shards of `source`, with their label and image paths pointing into the copy.
    """
    root, table = find_dataset_root(source), source.table

    def get_target(path: Path) -> Path:
        return output_directory.joinpath(*path.parts[len(root.parts) :])

    images = {make_absolute(table.image_root / file) for file in table.files.tolist()}
    other_files = set(_walk_files(source.path, ())) if source.path.is_dir() else set()
    for shard in source.shards:
        other_files.update([shard.labels, *shard.companions, *(shard.labels / name for name in shard.label_files)])
    # The output gets its own report, and one coverage file at its top, which a deeper one would override.
    label_directories = {path for shard in source.shards for path in (shard.labels, *shard.labels.parents)}
    other_files -= {root / REPORT_FILE, *(directory / COVERAGE_FILE_NAME for directory in label_directories)}
    copy_or_link_files({str(get_target(path)): str(path) for path in images}, link_images)
    copy_or_link_files({str(get_target(path)): str(path) for path in other_files - images if path.is_file()})

    copies = [
        replace(
            shard,
            labels=get_target(shard.labels),
            image_directory=get_target(shard.image_directory),
            table=replace(shard.table, image_root=get_target(shard.table.image_root)),
            companions=tuple(map(get_target, shard.companions)),
        )
        for shard in source.shards
    ]
    if relocate := EDITORS[source.format].relocate:
        write_files(output_directory, relocate(source.shards, copies))
    return copies


def _walk_files(directory: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
    """Yield the files under `directory`, including those in directories that discovery skips, such as `work_dirs`."""
    if (resolved := directory.resolve()) in ancestors:  # a symbolic link to an ancestor
        return
    for path in directory.iterdir():
        if not path.name.startswith("."):
            yield from _walk_files(path, (*ancestors, resolved)) if path.info.is_dir() else [path]
