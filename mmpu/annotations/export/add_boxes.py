"""Writing a copy of a data set, in its own format, with model-proposed boxes added."""

import os
from collections import defaultdict
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from mmpu.annotations.coverage import ASSUMED
from mmpu.annotations.coverage_file import (
    COVERAGE_FILE_NAME,
    CoverageFile,
    build_coverage_file,
    downgrade_coverage,
    find_images_in_state,
    find_unlabelled_images,
    get_coverage,
    get_relative_image_paths,
    inherit_unlisted_classes,
    read_coverage_file,
)
from mmpu.annotations.export.copy_dataset import copy_dataset, find_dataset_root
from mmpu.annotations.export.output import write_file, write_files
from mmpu.annotations.export.proposed_boxes import ProposedBoxes, write_proposed_file
from mmpu.annotations.export.writers import EDITORS
from mmpu.annotations.formats.coco.writer import store_coco_coverage
from mmpu.annotations.formats.voc.writer import round_to_integer_pixels
from mmpu.annotations.formats.writing import NewBox, format_json
from mmpu.annotations.ragged import compute_offsets
from mmpu.annotations.report import Report
from mmpu.annotations.sources import DataSource
from mmpu.annotations.table import AnnotationTable
from mmpu.structures.boxes import compute_areas, convert_xyxy_to_xywh, find_duplicate_boxes


def write_with_added_boxes(
    source: DataSource, proposed: ProposedBoxes, output_directory: Path, *, link_images: bool, report: Report
) -> np.ndarray:
    """Copy `source` to `output_directory`, and add `proposed` to the copy's label files, marked as model-proposed.

    Boxes are clipped to their images, and rounded to pixels for VOC. A box is skipped and reported if it has no area,
    repeats a label or an earlier box of its class, or is an ignore region in a format without those. An unlabelled
    image remains unlabelled when it gains a box, because it may contain other objects.

    Args:
        source: The data set.
        proposed: The boxes and ignore regions to add.
        output_directory: An empty directory.
        link_images: Whether to create symbolic links to the images instead of copies.
        report: Receives the skipped boxes.

    Returns:
        The (N,) mask of the boxes that were written.
    """
    table = source.table
    sizes = table.sizes[proposed.images]
    boxes = proposed.boxes.clip(0, np.tile(sizes, 2)).round(3)
    has_area = compute_areas(boxes) > 0
    if source.format == "voc":
        boxes = round_to_integer_pixels(boxes, sizes)
    proposed = ProposedBoxes(proposed.images, proposed.labels, boxes, proposed.scores, proposed.ignored)
    shard_indices, shard_rows = _locate_images(source)
    has_ignore_regions = np.array([EDITORS[shard.format].has_ignore_regions(shard) for shard in source.shards])
    is_storable = ~proposed.ignored | has_ignore_regions[shard_indices[proposed.images]]
    is_written = has_area & is_storable
    is_written[is_written] = ~_find_repeated_boxes(table, proposed[is_written])
    for description, mask in {
        "boxes with no area inside their image, not added": ~has_area,
        "ignore regions, which this format cannot store, not added": has_area & ~is_storable,
        "accepted boxes that the labels already hold, not added again": has_area & is_storable & ~is_written,
    }.items():
        report.add(description, _describe_boxes(table, proposed[mask]))

    added = proposed[is_written]
    columns = shard_rows[added.images].tolist(), added.labels.tolist(), added.boxes.tolist(), added.list_scores()
    new_boxes = map(NewBox, *columns, added.ignored.tolist(), strict=True)
    boxes_by_shard = defaultdict(list)
    for shard_index, new_box in zip(shard_indices[added.images].tolist(), new_boxes, strict=True):
        boxes_by_shard[shard_index].append(new_box)
    copies = copy_dataset(source, output_directory, link_images)
    for shard_index, shard_boxes in sorted(boxes_by_shard.items()):
        copy = copies[shard_index]
        write_files(output_directory, EDITORS[copy.format].append(copy, shard_boxes))

    # The coverage is stored, because the new boxes would otherwise make their images count as labelled or verified.
    downgraded = downgrade_coverage(table, added.images, added.labels, ASSUMED)
    if EDITORS[source.format].needs_coverage_file:
        has_no_labels = np.concatenate([find_unlabelled_images(shard.table) for shard in source.shards])
        starts = compute_offsets(np.array([shard.table.num_images for shard in source.shards]))
        rows = starts[shard_indices] + shard_rows
        is_omitted = find_unlabelled_images(table) & has_no_labels[rows]
        is_omitted[added.images] = False
        if EDITORS[source.format].has_verified_flag:
            is_unverified = np.concatenate([find_images_in_state(shard.table, ASSUMED) for shard in source.shards])
            is_omitted |= find_images_in_state(downgraded, ASSUMED) & is_unverified[rows]
        write_file(output_directory / COVERAGE_FILE_NAME, _format_coverage_file(source, downgraded, is_omitted))
    elif table.coverage:
        edited_files = {copies[shard_index].labels for shard_index in boxes_by_shard}
        for shard_index, copy in enumerate(copies):
            if copy.format == "coco" and copy.is_stored and copy.labels in edited_files:
                coverage = get_coverage(downgraded).select_images(np.flatnonzero(shard_indices == shard_index))
                shard_table = replace(copy.table, coverage=coverage)
                write_files(output_directory, store_coco_coverage(replace(copy, table=shard_table)))
    write_files(output_directory, write_proposed_file(added, table, source))
    return is_written


def _locate_images(source: DataSource) -> tuple[np.ndarray, np.ndarray]:
    """Return the shard index of each image of `source.table`, and its row in that shard."""
    position_by_file = {
        file: (index, row)
        for index, shard in enumerate(source.shards)
        for row, file in enumerate(shard.table.files.tolist())
    }
    positions = np.array([position_by_file[file] for file in source.table.files.tolist()])
    return positions[:, 0], positions[:, 1]


def _find_repeated_boxes(table: AnnotationTable, proposed: ProposedBoxes) -> np.ndarray:
    images = np.concatenate([table.box_images, proposed.images])
    labels, boxes = np.concatenate([table.labels, proposed.labels]), np.concatenate([table.boxes, proposed.boxes])
    is_new = np.arange(len(boxes)) >= table.num_boxes
    return find_duplicate_boxes(images, labels, boxes, is_new)[is_new]


def _describe_boxes(table: AnnotationTable, proposed: ProposedBoxes) -> list[str]:
    rows = zip(proposed.images, proposed.labels, convert_xyxy_to_xywh(proposed.boxes).round(3).tolist(), strict=True)
    return [f"{table.classes[label]} at {bbox} in {table.files[image]}" for image, label, bbox in rows]


def _format_coverage_file(source: DataSource, table: AnnotationTable, is_omitted: np.ndarray) -> bytes:
    """Return the coverage file of the copy of `source`, with the coverage of `table`.

    `is_omitted` masks the images whose state the format itself shows, so that the user can still label or verify them.
    Such an image is stored nevertheless if it has an exception for a class that `table` does not list.
    """
    root = find_dataset_root(source)
    files = get_relative_image_paths(table, root)
    stored = build_coverage_file(table, files)
    if source.has_user_classes:
        earlier = CoverageFile(1, [], [])
        for path in source.coverage_files:
            content = read_coverage_file(path)
            for group in content.coverage:
                group.files = [Path(os.path.relpath(path.parent / file, root)).as_posix() for file in group.files]
            earlier = CoverageFile(1, earlier.classes + content.classes, earlier.coverage + content.coverage)
        stored = inherit_unlisted_classes(stored, earlier)
    omitted_files = set(compress(files, is_omitted))
    for group in stored.coverage:
        if not (group.complete or group.assumed or group.unlabelled):
            group.files = [file for file in group.files if file not in omitted_files]
    stored.coverage = [group for group in stored.coverage if group.files]
    return format_json(stored)
