"""The text that states how DATA was read: which file gave the classes, and each split's labels and images."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from mmpu.annotations.coverage import COMPLETE
from mmpu.annotations.coverage_file import find_unlabelled_images, get_coverage
from mmpu.annotations.discovery.coverage_rules import find_empty_images
from mmpu.annotations.discovery.shards import AnnotationShard, EmptyLabels, find_common_directory
from mmpu.annotations.discovery.unlabelled_images import group_by_directory
from mmpu.annotations.output_marker import OUTPUT_MARKER
from mmpu.annotations.table import AnnotationTable
from mmpu.utils.progress import format_truncated_list

_MAX_SHARDS_PER_SPLIT = 4


def format_discovery_summary(
    path: Path,
    shards: Sequence[AnnotationShard],
    splits: Mapping[str, AnnotationTable],
    has_user_classes: bool,
    empty_labels: EmptyLabels,
) -> list[str]:
    """Return the lines of the summary. Paths under DATA, which is `path`, are relative to it."""
    root = path if path.is_dir() else path.parent

    def format_path(target: Path) -> str:
        return os.path.relpath(target, root) if target.is_relative_to(root) else f"{target} (outside DATA)"

    class_files = list(dict.fromkeys(format_path(shard.class_file) for shard in shards if shard.class_file))
    class_sources = ["the given list"] * has_user_classes + [format_truncated_list(class_files)] * bool(class_files)
    has_ids_only = shards[0].format == "yolo" and not shards[0].names
    default_source = "none, so the class ids" if has_ids_only else "the label files"
    lines = [f"class names: {', matched by name to '.join(class_sources) or default_source}"]
    if (root / OUTPUT_MARKER).exists():
        lines.append("this directory is the output of an mmpu command")
    for split in splits:
        members = [shard for shard in shards if (shard.split or "train") == split]
        for shard in members[:_MAX_SHARDS_PER_SPLIT]:
            images = format_path(find_common_directory(list(group_by_directory(shard.table))))
            labels = f"labels in {format_path(shard.labels)}" if shard.is_stored else "no labels"
            if shard.split_file and shard.is_stored:
                reason = f"listed by {format_path(shard.split_file)}"
            else:
                reason = "by name" if shard.split else "no split is named"
            lines.append(f"{split} ({reason}): {labels}, images in {images}")
        if len(members) > _MAX_SHARDS_PER_SPLIT:
            lines.append(f"{split}: and {len(members) - _MAX_SHARDS_PER_SPLIT:,} more label files or directories")
    return lines + _format_coverage(list(splits.values()), empty_labels)


def _format_coverage(tables: list[AnnotationTable], empty_labels: EmptyLabels) -> list[str]:
    counts = {
        "images that are labelled but have no box, taken as possibly incomplete (pu-plus does not train on them; "
        "if they hold no object, pass --empty-labels background)": sum(find_empty_images(t).sum() for t in tables),
        "images taken as completely labelled": sum((get_coverage(t).defaults == COMPLETE).sum() for t in tables),
        "images taken as unlabelled": sum(find_unlabelled_images(table).sum() for table in tables),
        "boxes that a model proposed": sum(table.model_proposed.sum() for table in tables),
    }
    lines = [f"{description}: {count:,}" for description, count in counts.items() if count]
    return lines if empty_labels == "assumed" else [f"an image with labels but no box is: {empty_labels}", *lines]
