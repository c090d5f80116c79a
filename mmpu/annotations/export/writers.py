"""The writer functions of each format."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from mmpu.annotations.discovery.shards import AnnotationShard
from mmpu.annotations.formats.coco import writer as coco
from mmpu.annotations.formats.cvat import writer as cvat
from mmpu.annotations.formats.label_studio import writer as label_studio
from mmpu.annotations.formats.labelme import writer as labelme
from mmpu.annotations.formats.open_images import writer as open_images
from mmpu.annotations.formats.voc import writer as voc
from mmpu.annotations.formats.writing import FileContents, NewBox, Splits
from mmpu.annotations.formats.yolo import writer as yolo
from mmpu.annotations.report import Report


@dataclass(frozen=True)
class FormatEditor:
    """The functions that work on the user's own files of one format."""

    append: Callable[[AnnotationShard, Sequence[NewBox]], FileContents]
    find_extra_fields: Callable[[AnnotationShard], Iterator[str]]
    relocate: Callable[[Sequence[AnnotationShard], Sequence[AnnotationShard]], FileContents] | None = None
    has_ignore_regions: Callable[[AnnotationShard], bool] = lambda _: True
    needs_coverage_file: bool = True
    has_verified_flag: bool = False


@dataclass(frozen=True)
class FormatWriter:
    """How a new data set of one format is written."""

    write: Callable[[Splits, Report], FileContents]
    image_directory: str = "images/{split}"


_COCO_EDITOR = FormatEditor(
    coco.append_coco, coco.find_extra_coco_fields, coco.relocate_coco, needs_coverage_file=False
)

EDITORS = {
    "coco": _COCO_EDITOR,
    "lvis": _COCO_EDITOR,
    "voc": FormatEditor(voc.append_voc, voc.find_extra_voc_fields, has_verified_flag=True),
    "yolo": FormatEditor(yolo.append_yolo, yolo.find_extra_yolo_fields, yolo.relocate_yolo, lambda _: False),
    "open_images": FormatEditor(
        open_images.append_open_images,
        open_images.find_extra_open_images_fields,
        has_ignore_regions=open_images.has_group_column,
        needs_coverage_file=False,
    ),
    "cvat": FormatEditor(cvat.append_cvat, cvat.find_extra_cvat_fields),
    "label_studio": FormatEditor(label_studio.append_label_studio, label_studio.find_extra_label_studio_fields),
    "labelme": FormatEditor(labelme.append_labelme, labelme.find_extra_labelme_fields, labelme.relocate_labelme),
}
"""By `DataSource.format`."""

WRITERS = {
    "coco": FormatWriter(coco.write_coco),
    "voc": FormatWriter(voc.write_voc, "JPEGImages"),
    "yolo": FormatWriter(yolo.write_yolo),
    "cvat": FormatWriter(cvat.write_cvat),
    "label-studio": FormatWriter(label_studio.write_label_studio),
    "labelme": FormatWriter(labelme.write_labelme, "{split}"),
}
"""By the value of `--to`."""
