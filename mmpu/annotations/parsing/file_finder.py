"""Resolving the file names in annotations, which were often written on another machine or for another copy."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from mmpu.annotations.parsing.fields import normalize_name
from mmpu.annotations.report import Report
from mmpu.errors import InputError
from mmpu.utils.progress import format_truncated_list, show_progress

IMAGE_SUFFIXES = frozenset(
    f".{extension}"
    for extension in "avif bmp dng heic heif jfif jp2 jpeg jpeg2000 jpg mpo pgm png ppm tif tiff webp".split()  # noqa: SIM905
)


def is_image_name(name: str) -> bool:
    """Return whether `name` has the suffix of a supported image format."""
    return name[name.rfind(".") :].lower() in IMAGE_SUFFIXES


def make_absolute(path: str | os.PathLike[str]) -> Path:
    """Normalise `path` without resolving links, since a linked image belongs to the directory that links it."""
    return Path(os.path.abspath(path))  # noqa: PTH100


class FileFinder:
    """Finds the files with one of `suffixes` under `root` from inexact names."""

    def __init__(self, root: Path, suffixes: frozenset[str] = IMAGE_SUFFIXES) -> None:
        self.root = root
        self._suffixes = suffixes
        self._indexes: dict[str, dict[str, list[str]]] = {}

    def find(self, name: str) -> str | None:
        """Return the path of `name` from the root, allowing for another letter case, suffix or leading directories.

        Raises:
            InputError: If several files match equally well.
        """
        components = PurePosixPath(name.replace("\\", "/")).parts
        for start in range(len(components)):
            matches = self.find_matches(components[start:])
            if len(matches) > 1:
                raise InputError(f"{self.root}: {name!r} could be any of {matches}; give the exact name")
            if matches:
                return matches[0]
        return None

    def find_matches(self, components: tuple[str, ...]) -> list[str]:
        """Return the best matches of a path: by exact name, else in any letter case, else with any suffix."""
        directory = ""
        for component in components[:-1]:
            entries = self._find_entries(directory, component)
            directory = os.path.join(directory, entries[0] if len(entries) == 1 else component)  # noqa: PTH118
        name = components[-1]
        # An image may have an unknown suffix, but the label file of the stem `a.jpg` is never the file `a.jpg`.
        allows_any_suffix = "." in name and self._suffixes == IMAGE_SUFFIXES
        names = [entry for entry in self._find_entries(directory, name) if self._has_suffix(entry) or allows_any_suffix]
        for stem in (name, self.get_stem(name)):
            names = names or self._get_index(directory).get(normalize_name(stem) + "/", [])
        exact_names = [entry for entry in names if self.get_stem(entry) == self.get_stem(name)]
        return [os.path.join(directory, entry) for entry in exact_names or names]  # noqa: PTH118

    def get_stem(self, name: str) -> str:
        """Return `name` without its suffix, if that is one of `suffixes`."""
        return name.rpartition(".")[0] if self._has_suffix(name) else name

    def list_names(self) -> list[str]:
        """Return the sorted names with one of `suffixes` directly under the root, except hidden ones."""
        names = (name for names in self._get_index("").values() for name in names)
        return sorted({name for name in names if self._has_suffix(name) and name[0] != "."})

    def list_stems(self) -> list[str]:
        """Return the sorted distinct stems of `list_names`."""
        return sorted(set(map(self.get_stem, self.list_names())))

    def _has_suffix(self, name: str) -> bool:
        return name[name.rfind(".") :].lower() in self._suffixes

    def _find_entries(self, directory: str, name: str) -> list[str]:
        entries = self._get_index(directory).get(normalize_name(name), [])
        return [name] if name in entries else entries

    def _get_index(self, directory: str) -> dict[str, list[str]]:
        """Return the entries by normalised name, and those with one of `suffixes` also by normalised stem + "/"."""
        if directory not in self._indexes:
            index = self._indexes[directory] = {}
            try:
                names = sorted(entry.name for entry in os.scandir(self.root / directory))
            except OSError, ValueError:
                names = []
            for name in names:
                index.setdefault(normalize_name(name), []).append(name)
                if self._has_suffix(name):
                    index.setdefault(normalize_name(self.get_stem(name)) + "/", []).append(name)
        return self._indexes[directory]


class LocalCopyFinder:
    """Maps paths that lead out of a data set, as they do after it was copied, to the data set's own files.

    Args:
        source: The file that contains the paths.
        root: The top directory of the data set, at or above `source`.
    """

    def __init__(self, source: Path, root: Path) -> None:
        self.root = make_absolute(root)
        self._anchors = [parent for parent in make_absolute(source).parents if parent.is_relative_to(self.root)]
        self._anchors = self._anchors or [self.root]
        self._directories: dict[Path, list[Path]] = {}

    def find(self, path: Path) -> Path | None:
        """Return the entry under the root that shares the longest trailing path with `path`, which lies outside it."""
        if path.is_relative_to(self.root):
            return None
        if path.parent not in self._directories:
            components = path.parent.parts
            tails = (components[start:] for start in range(1, len(components) + 1))
            candidates = (anchor.joinpath(*tail) for tail in tails for anchor in self._anchors)
            self._directories[path.parent] = list(filter(Path.is_dir, candidates))
        return next(filter(Path.exists, (directory / path.name for directory in self._directories[path.parent])), None)


def find_images(
    names: Sequence[str], image_root: Path, source: Path, report: Report, data_root: Path | None = None
) -> list[str]:
    """Resolve the image names of an annotation file.

    Args:
        names: The distinct names as written.
        image_root: The directory that relative names start from.
        source: The annotation file.
        report: Receives each image that was found under another name.
        data_root: The top directory of the data set. A name that leads out of it means the data set's own copy, if
            there is one. By default this applies to absolute names only, with `image_root` as the top directory.

    Returns:
        The path of each image, relative to `image_root` unless it is absolute.

    Raises:
        InputError: If an image is missing, or two names lead to one file.
    """
    finder, copies = FileFinder(image_root), LocalCopyFinder(source, data_root or image_root)
    name_by_file: dict[str, str] = {}
    missing_names, present_names = [], set()
    with contextlib.suppress(OSError):  # one listing is faster than one system call per file
        present_names = {entry.name for entry in os.scandir(image_root) if entry.is_file()}

    def resolve_name(name: str) -> str | None:
        may_be_external = os.path.isabs(name) or (data_root and "../" in name)  # noqa: PTH117
        if may_be_external and (copy := copies.find(make_absolute(image_root / name))):
            return Path(os.path.relpath(copy, image_root)).as_posix()
        return name if os.path.isfile(os.path.join(image_root, name)) else finder.find(name)  # noqa: PTH113, PTH118

    for name in show_progress(names, "Finding images"):
        file = name if name in present_names else resolve_name(name)
        if file is None:
            missing_names.append(name)
        elif name_by_file.setdefault(file, name) != name:
            raise InputError(f"{source}: {name_by_file[file]} and {name} both lead to {image_root / file}")
        elif file != name:
            report.add("images found under another name", [f"{name} as {file}"])
    if missing_names:
        raise InputError(
            f"{source}: {len(missing_names)} of {len(names)} images are not under {image_root}: "
            f"{format_truncated_list(missing_names)}"
        )
    return list(name_by_file)
