"""The dataset that reads DATA as the commands do."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from mmdet.registry import DATASETS
from mmengine.logging import print_log

from mmpu.annotations import AnnotationTable
from mmpu.annotations.discovery.shards import EmptyLabels
from mmpu.annotations.formats.validation import SizeMismatch
from mmpu.annotations.sampling.run_split import RunSplit, read_run_split
from mmpu.annotations.sampling.validation_split import make_training_splits
from mmpu.annotations.sources import open_data
from mmpu.datasets.file_datasets import FileDataset
from mmpu.errors import InputError


class _ExistingRun(NamedTuple):
    read_meta: Callable[[], Mapping[str, Any]]
    work_dir: Path
    is_resumed: bool


_existing_run: ContextVar[_ExistingRun | None] = ContextVar("existing_run", default=None)


@contextmanager
def restore_run_split(read_meta: Callable[[], Mapping[str, Any]], work_dir: Path, is_resumed: bool) -> Iterator[None]:
    """Make each AnyFormatDataset that is built in this context keep the split of an existing run.

    Args:
        read_meta: Returns the `meta` entry of the run's checkpoint. It is called only if such a dataset is built.
        work_dir: The directory of that checkpoint.
        is_resumed: Whether training continues, in which case images that were added since are left out.
    """
    token = _existing_run.set(_ExistingRun(read_meta, work_dir, is_resumed))
    try:
        yield
    finally:
        _existing_run.reset(token)


@DATASETS.register_module()
class AnyFormatDataset(FileDataset):
    """One split of a data set in any format that `open_data` reads.

    Args:
        data_root: A directory or an annotation file.
        split: "train", "val", "test", or None for every image.
        split_seed: The seed of the validation split, for data that has none.
        label_format: As in `open_data`.
        empty_labels: As in `open_data`.
        size_mismatch: As in `open_data`.
        **kwargs: The arguments of `FileDataset`.

    Attributes:
        restored_split: The split of the run that is being resumed or tested, if it is known.
    """

    restored_split: RunSplit | None = None
    _validation_table: AnnotationTable | None = None

    def __init__(
        self,
        data_root: str | Path,
        split: str | None = "train",
        split_seed: int = 0,
        *,
        label_format: str | None = None,
        empty_labels: EmptyLabels = "assumed",
        size_mismatch: SizeMismatch = "refuse",
        **kwargs: Any,
    ) -> None:
        self.split = split
        self.split_seed = split_seed
        self._format_options: dict[str, Any] = {
            "label_format": label_format,
            "empty_labels": empty_labels,
            "size_mismatch": size_mismatch,
        }
        super().__init__(data_root, **kwargs)

    def build_run_split(self) -> RunSplit:
        """Return the split of a run that trains on this dataset."""
        self.full_init()
        return RunSplit.from_tables(self._source, self._validation_table)

    def _read_table(self, **options: Any) -> AnnotationTable:
        if not options.pop("check_images"):
            raise InputError("check_images is False, but AnyFormatDataset must look for the images; leave it unset")
        source = open_data(self.data_root, **self._format_options, **options)
        self._infer_value_range(source.table)  # from all splits, so that they agree
        if run := _existing_run.get():
            self.restored_split = read_run_split(source, run.read_meta(), self.split_seed, run.work_dir)
            if self.restored_split and run.is_resumed:
                source = self.restored_split.remove_new_images(source)
        if self.split is None:
            return source.table
        splits = make_training_splits(
            source,
            self.split_seed,
            report=source.report if self.split == "train" else None,
            find_fixed_images=self.restored_split.locate_images if self.restored_split else None,
        )
        if self.split not in splits:
            raise InputError(f"{source.path}: has no {self.split!r} split with boxes, only {' and '.join(splits)}")
        if self.split != "train":
            return splits[self.split]
        for line in source.format_summary():
            print_log(f"{type(self).__name__}: {line}", "current")
        self._validation_table = splits["val"]
        return replace(splits["train"], report=source.report)
