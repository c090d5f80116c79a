"""Listing the directories of a data set, and finding the one that holds the images of a label file."""

import filecmp
import os
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import Any

from mmpu.annotations.discovery.splits import find_split_word, parse_split_name
from mmpu.annotations.parsing.file_finder import FileFinder
from mmpu.errors import InputError

Listing = dict[Path, list[str]]
"""The file names in each directory under DATA, which is the first key. It is empty if DATA is a file."""

IMAGE_DIRECTORY_NAMES = ("images", "jpegimages", "image", "imgs", "img", "data")
LABEL_DIRECTORY_NAMES = ("labels", "annotations")
WORK_DIRS_NAME = "work_dirs"
MAX_DIRECTORY_DEPTH = 32

_SKIPPED_NAMES = ("__MACOSX", "__pycache__", WORK_DIRS_NAME)
_SAMPLE_SIZE = 16
_MASK_DIRECTORY_NAME = re.compile("ann|gt|label", re.IGNORECASE)

_scope_cache: ContextVar[dict[Hashable, Any] | None] = ContextVar("discovery_cache", default=None)


@contextmanager
def enter_discovery_scope() -> Iterator[None]:
    """Enable `cache_in_scope`, so that a file which thousands of label directories share is read once."""
    token = _scope_cache.set({})
    try:
        yield
    finally:
        _scope_cache.reset(token)


def cache_in_scope[**Parameters, Result](function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Memoise a function of the file system while `enter_discovery_scope` is active."""

    @wraps(function)
    def call_cached(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        cache, key = _scope_cache.get(), (function, args, *kwargs.items())
        if cache is None:
            return function(*args, **kwargs)
        if key not in cache:
            cache[key] = function(*args, **kwargs)
        return cache[key]

    return call_cached


def list_files(root: Path) -> Listing:
    """Return the sorted file names of every directory under `root`, except hidden entries and work directories."""
    listing: Listing = {}

    def visit(directory: Path, ancestors: tuple[Path, ...]) -> None:
        real_path = directory.resolve()
        if real_path in ancestors:  # a link cycle
            return
        if len(ancestors) > MAX_DIRECTORY_DEPTH:
            raise InputError(f"{root}: its directories are nested deeper than the limit of {MAX_DIRECTORY_DEPTH}")
        listing[directory], subdirectory_names = list_directory(directory)
        for name in subdirectory_names:
            visit(directory / name, (*ancestors, real_path))

    visit(root, ())
    return listing


@cache_in_scope
def list_directory(directory: Path) -> tuple[list[str], list[str]]:
    """Return the sorted names of the files and of the subdirectories, as `list_files` filters them."""
    try:
        entries = [
            entry for entry in os.scandir(directory) if entry.name[0] != "." and entry.name not in _SKIPPED_NAMES
        ]
    except OSError as error:
        raise InputError(f"{directory}: cannot be read: {error.strerror}") from error
    return sorted(e.name for e in entries if not e.is_dir()), sorted(e.name for e in entries if e.is_dir())


def list_directory_if_readable(directory: Path) -> tuple[list[str], list[str]]:
    """Call `list_directory` on a directory that may be absent, or outside the data set and unreadable."""
    return list_directory(directory) if directory.is_dir() and os.access(directory, os.R_OK) else ([], [])


def find_files_by_suffix(listing: Listing, *suffixes: str) -> list[Path]:
    """Return the files in `listing` whose lower-case name ends with one of `suffixes`."""
    return [parent / name for parent, names in listing.items() for name in names if name.lower().endswith(suffixes)]


def get_data_root(path: Path, listing: Listing) -> Path:
    """Return the top directory of the data set that contains the annotation file `path`."""
    if listing:
        return next(iter(listing))
    return path.parent.parent if path.parent.name.lower() in LABEL_DIRECTORY_NAMES else path.parent


def find_sibling_directories(directory: Path, old_names: Sequence[str], new_names: Sequence[str]) -> Iterator[Path]:
    """Yield `directory` with a component in `old_names` replaced by an existing one in `new_names`, deepest first."""
    for ancestor in (directory, *directory.parents):
        if ancestor.name.lower() in old_names:
            siblings = _find_subdirectories(ancestor.parent, tuple(new_names))
            yield from (sibling / directory.relative_to(ancestor) for sibling in siblings)


def find_image_directory(labels: Path, names: Sequence[str], listing: Listing) -> Path | None:
    """Return the directory that contains most of the images `names` of a label file or directory, if there is one.

    The candidates are, in this order: the directories in `listing` where tools put images, its other directories,
    and the conventional directories outside it.

    Raises:
        InputError: If only unconventional directories contain the images, and more than one does; or if a
            directory named for the labels' split has other images of the same names.
    """
    sample = names[:: len(names) // _SAMPLE_SIZE + 1]

    def select_best(directories: Iterable[Path]) -> Path | None:
        counts: dict[Path, int] = {}
        for directory in directories:
            if directory not in counts:
                counts[directory] = _count_existing_images(directory, sample)
                if counts[directory] == len(sample):
                    break
        return max(counts, key=counts.__getitem__) if any(counts.values()) else None

    if best := select_best(path for path in _iter_conventional_directories(labels) if path in listing):
        _check_split_directories(labels, best, sample[0], listing)
        return best
    matches = [directory for directory in listing if _count_existing_images(directory, sample)]
    if len(matches) > 1:
        raise InputError(f"{labels}: its images could be those in {matches[0]} or in {matches[1]}; move one away")
    return matches[0] if matches else select_best(p for p in _iter_conventional_directories(labels) if p not in listing)


def require_image_directory(labels: Path, names: Sequence[str], listing: Listing) -> Path:
    """Call `find_image_directory`, and raise an InputError if it finds none."""
    directory = find_image_directory(labels, names, listing)
    if directory is None:
        raise InputError(
            f"{labels}: found none of its images{f', such as {names[0]},' if names else ''} beside it "
            "or in a directory `images` beside it or one level up. Put them there, or a link to their directory"
        )
    return directory


@cache_in_scope
def get_image_finder(directory: Path) -> FileFinder:
    """Return a finder for the images under `directory`."""
    return FileFinder(directory)


def _check_split_directories(labels: Path, directory: Path, name: str, listing: Listing) -> None:
    """Raise `InputError` if `name` is different images in `directory` and in a sibling such as `val_images`."""
    split = find_split_word(labels.name)
    if split is None or parse_split_name(directory.name) == split or not os.path.isfile(directory / name):  # noqa: PTH113
        return
    for sibling in (path for path in listing if path.parent == directory.parent):
        if parse_split_name(sibling.name) != split or _MASK_DIRECTORY_NAME.search(sibling.name):
            continue
        if (sibling / name).is_file() and not filecmp.cmp(directory / name, sibling / name, shallow=False):
            raise InputError(
                f"{labels}: its images could be those in {directory} or in {sibling}, where {name} is another image; "
                f"rename {directory.name} after its own split, as in train_images, or move one away"
            )


def _count_existing_images(directory: Path, names: Sequence[str]) -> int:
    finder, count = get_image_finder(directory), 0
    for name in names:
        try:
            count += os.path.isfile(directory / name) or bool(finder.find(name))  # noqa: PTH113
        except InputError:  # several files match, which the reader resolves or refuses
            count += 1
    return count


def _iter_conventional_directories(labels: Path) -> Iterator[Path]:
    directory = labels if labels.is_dir() else labels.parent
    split = find_split_word(labels.name) or parse_split_name(directory.name)
    label_names = {labels.stem, labels.stem.partition("_")[2], directory.name}
    yield directory
    yield from find_sibling_directories(directory, LABEL_DIRECTORY_NAMES, IMAGE_DIRECTORY_NAMES)
    # Two levels up is still the same data set only above a directory such as `annotations`.
    is_nested = directory.parent.name.lower() in (*LABEL_DIRECTORY_NAMES, "coco", "voc", "yolo")
    for base in (directory, *directory.parents[: 1 + is_nested]):
        for parent in (*_find_subdirectories(base, IMAGE_DIRECTORY_NAMES), base):
            names = list_directory_if_readable(parent)[1]
            # A sibling that is only named like the labels may be another data set.
            namesakes = [
                name
                for name in names
                if name in label_names and (parent != base or base == directory or parse_split_name(name))
            ]
            for name in namesakes + [name for name in names if split and parse_split_name(name) == split]:
                yield parent / name
                yield from _find_subdirectories(parent / name, IMAGE_DIRECTORY_NAMES)
            yield parent


@cache_in_scope
def _find_subdirectories(directory: Path, lower_case_names: tuple[str, ...]) -> list[Path]:
    names = list_directory_if_readable(directory)[1]
    return [directory / name for expected in lower_case_names for name in names if name.lower() == expected]
