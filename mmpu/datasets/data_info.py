"""Conversion between annotation tables and MMDetection's data infos, which are one dict per image."""

import math
from pathlib import PurePath
from typing import Any

from mmpu.annotations import CROWD, DIFFICULT, AnnotationTable
from mmpu.errors import InputError
from mmpu.utils.progress import show_progress

DataInfo = dict[str, Any]


def build_data_info(table: AnnotationTable, row: int) -> DataInfo:
    """Return the data info of the image at index `row`."""
    boxes = table.box_slice(row)
    columns = (column[boxes].tolist() for column in (table.boxes, table.labels, table.flags, table.areas))
    instances = []
    for bbox, label, flags, area in zip(*columns, strict=True):
        instance = {"bbox": bbox, "bbox_label": label, "ignore_flag": int(flags != 0)}
        instance["iscrowd"] = int(flags & CROWD != 0)
        if not math.isnan(area):
            instance["area"] = area
        instances.append(instance)
    width, height = table.sizes[row].tolist()
    data_info = {
        "img_id": table.image_ids[row].item(),
        "img_path": str(table.image_root / table.files[row]),
        "width": width,
        "height": height,
        "instances": instances,
    }
    if table.coverage:
        data_info["coverage"] = table.coverage.get_image_states(row, len(table.classes))
    return data_info


def get_metainfo(dataset: Any) -> dict[str, Any]:
    """Return the `metainfo` of `dataset`, or an empty dictionary."""
    return _reduce_metainfo(getattr(dataset, "metainfo", {}))


def get_checkpoint_metainfo(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Return the `metainfo` of the data that `checkpoint` was trained on, or an empty dictionary."""
    return _reduce_metainfo((checkpoint.get("meta") or {}).get("dataset_meta") or {})


def _reduce_metainfo(metainfo: dict[str, Any] | list[dict[str, Any]]) -> dict[str, Any]:
    """Return `metainfo` as one dictionary.

    MMDetection's `ConcatDataset` has a list if its datasets differ in any key. The first entry is then returned.

    Raises:
        InputError: The entries of such a list have different classes.
    """
    if not isinstance(metainfo, list):
        return metainfo
    expected = tuple(metainfo[0].get("classes") or ())
    for index, entry in enumerate(metainfo):
        if (classes := tuple(entry.get("classes") or ())) != expected:
            raise InputError(
                f"In a ConcatDataset, datasets.{index} has the classes {classes}; expected those of datasets.0, "
                f"{expected}. Give both the same list in `metainfo=dict(classes=...)`."
            )
    return metainfo[0]


def build_table_from_dataset(dataset: Any) -> AnnotationTable:
    """Return the table of any MMDetection dataset, with one box per instance and no repairs."""
    image_ids, files, sizes, box_images, boxes, labels, flags = [], [], [], [], [], [], []
    for row in show_progress(range(len(dataset)), "Indexing boxes"):
        data_info = dataset.get_data_info(row)
        files.append(str(data_info.get("img_path", "")))
        image_ids.append(data_info.get("img_id", PurePath(files[-1]).name or row))
        sizes.append((data_info.get("width") or 0, data_info.get("height") or 0))
        for instance in data_info.get("instances", ()):
            if len(instance.get("bbox", ())) != 4 or "bbox_label" not in instance:
                raise InputError(f"{type(dataset).__name__}: an instance of {files[-1]} has no box or no label")
            box_images.append(row)
            boxes.append(instance["bbox"])
            labels.append(instance["bbox_label"])
            flags.append(CROWD if instance.get("iscrowd") else DIFFICULT * bool(instance.get("ignore_flag")))
    return AnnotationTable.from_rows(
        classes=tuple(get_metainfo(dataset).get("classes") or ()),
        image_ids=image_ids,
        files=files,
        sizes=sizes,
        box_images=box_images,
        boxes=boxes,
        labels=labels,
        flags=flags,
    )
