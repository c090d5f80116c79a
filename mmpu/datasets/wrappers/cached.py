"""Caching the table that a chain of class wrappers produces from Open Images.

Each wrapper holds its own copy of the table and takes seconds at that size, in every rank and at every start.
"""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mmdet.registry import DATASETS
from mmengine.logging import print_log

from mmpu.annotations import AnnotationTable
from mmpu.annotations.cache import CacheMetadata, load_cached_table_with_metadata
from mmpu.annotations.formats.open_images.file_names import find_class_file, find_image_shards
from mmpu.datasets.base import TableDataset
from mmpu.datasets.data_info import DataInfo

Settings = Mapping[str, Any]

_SOURCE_TYPE = "OpenImagesTableDataset"
# Their tables depend on their settings and on the files that those name, and their data infos on the table alone.
_WRAPPER_TYPES = ("LeafClassDataset", "ClassSplitDataset", "HierarchyDataset", "PrototypeSubsetDataset")


def insert_cache_wrappers(config: Any) -> Any:
    """Return the dataset config with a `CachedWrapperDataset` around each chain of class wrappers over Open Images."""
    if not isinstance(config, Mapping) or "dataset" not in config:
        return config
    if _is_chain(config):
        return {"type": CachedWrapperDataset, "chain": config}
    return {**config, "dataset": insert_cache_wrappers(config["dataset"])}


def _is_chain(config: Any) -> bool:
    return isinstance(config, Mapping) and (
        config.get("type") == _SOURCE_TYPE
        or (config.get("type") in _WRAPPER_TYPES and all(map(_is_chain, _get_inputs(config))))
    )


def _get_inputs(config: Settings) -> list[Any]:
    return [config[key] for key in ("dataset", "counted_on") if config.get(key) is not None]


def _iter_nested_configs(config: Settings) -> Iterator[Settings]:
    """Yield `config` and its nested dataset configs, outermost first."""
    yield config
    if config["type"] != _SOURCE_TYPE:
        yield from _iter_nested_configs(config["dataset"])


def _iter_input_files(config: Settings) -> Iterator[Path]:
    values = [*config.values(), *(config.get("metainfo") or {}).values()]
    for path in (Path(value) for value in values if isinstance(value, str | os.PathLike) and os.path.isfile(value)):  # noqa: PTH113
        yield path
        yield from filter(None, map(find_class_file, (path.parent, path.parent.parent)))  # a hierarchy's class names
    if config["type"] == _SOURCE_TYPE:
        *files, image_directory = DATASETS.build({**config, "lazy_init": True}).get_source_files()
        yield from (*files, find_image_shards(image_directory)[0])
    for inner in _get_inputs(config):
        yield from _iter_input_files(inner)


class CachedWrapperDataset(TableDataset):
    """Equals the dataset that the config `chain` describes, but builds it only if its table is not cached."""

    def __init__(self, chain: Settings, lazy_init: bool = False) -> None:
        self._chain = chain
        *_, source = configs = list(_iter_nested_configs(chain))
        self._source_settings = source
        self.check_images = source.get("check_images", True)
        pipeline: list[Any] = next((config["pipeline"] for config in configs if config.get("pipeline") is not None), [])
        super().__init__(pipeline=pipeline, test_mode=chain.get("test_mode", False), lazy_init=lazy_init)

    def load_table(self) -> AnnotationTable:
        """Return the cached table, or build the chain and cache its table."""

        def build_chain() -> tuple[AnnotationTable, CacheMetadata]:
            dataset = DATASETS.build(self._chain)
            return dataset.table, json.loads(json.dumps(dataset.metainfo, default=list))

        *_, image_directory = DATASETS.build({**self._source_settings, "lazy_init": True}).get_source_files()
        image_root, _ = find_image_shards(image_directory)
        settings = {key: value for key, value in self._chain.items() if key != "pipeline"}
        table, metainfo = load_cached_table_with_metadata(
            build_chain,
            list(_iter_input_files(self._chain)),
            image_root,
            settings,
            self.check_images,
        )
        self._metainfo |= {key: tuple(value) if isinstance(value, list) else value for key, value in metainfo.items()}
        counts = f"{table.num_images} images, {table.num_boxes} boxes, {len(table.classes)} classes"
        print_log("\n".join([f"{type(self).__name__}: {counts}", *table.report.format_lines()]), "current")
        return table

    def _build_data_info(self, row: int) -> DataInfo:
        return super()._build_data_info(row) | {
            key: self._metainfo[key] for key in {"value_range"} & self._metainfo.keys()
        }
