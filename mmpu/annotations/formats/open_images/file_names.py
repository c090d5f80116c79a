"""The names of Open Images' published files, which differ between releases V4 to V7."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

# V4's names have no prefix. Later releases prefix only the files that they changed.
_RELEASE_PREFIXES = ("", "oidv7-", "oidv6-")
_BOX_FILE = re.compile(r"(?P<prefix>oidv\d+-)?(?P<stem>.*)bbox\.csv")
_LABEL_FILE_SUFFIXES = ("human-imagelabels-boxable.csv", "human-imagelabels.csv")
_SHARD_SUFFIX = re.compile(r"_[0-9a-f]{1,2}")

CLASS_FILE_NAME = "class-descriptions-boxable.csv"


def _find_first_file(paths: Iterable[Path]) -> Path | None:
    return next(filter(Path.is_file, paths), None)


def find_release_file(directory: Path, name: str) -> Path | None:
    """Return the file `name` in `directory`, or else that of the newest release that prefixes the name."""
    return _find_first_file(directory / f"{prefix}{name}" for prefix in _RELEASE_PREFIXES)


def find_class_file(directory: Path) -> Path | None:
    """Return the file of the boxable classes' names in `directory`."""
    return find_release_file(directory, CLASS_FILE_NAME)


def find_label_file(box_file: Path) -> Path | None:
    """Return the file of verified image-level labels that is beside `box_file` and is of the same split."""
    if not (match := _BOX_FILE.fullmatch(box_file.name)):
        return None
    stems = (match["stem"], match["stem"].replace("validation-", "val-"))
    prefixes = (match["prefix"] or "", *_RELEASE_PREFIXES)
    names = (f"{prefix}{stem}{suffix}" for suffix in _LABEL_FILE_SUFFIXES for prefix in prefixes for stem in stems)
    return _find_first_file(map(box_file.with_name, names))


def find_image_shards(image_directory: Path) -> tuple[Path, list[str]]:
    """Find the directories, such as `train_0` to `train_f`, that the image archives of a split unpack to.

    Args:
        image_directory: The split's directory, such as `OpenImages/train`. It need not exist.

    Returns:
        The directory that holds the shards, which is `image_directory` or its parent, and their names. If there are
        none, `image_directory` and an empty list.
    """
    name = image_directory.name
    for root in (image_directory.parent, image_directory):
        # The image directory can hold a million files, so it is not listed unless a first shard is there.
        if any((root / f"{name}_{index}").is_dir() for index in ("00", *"0123456789abcdef")):
            paths = filter(Path.is_dir, root.glob(f"{glob.escape(name)}_*"))
            return root, sorted(path.name for path in paths if _SHARD_SUFFIX.fullmatch(path.name.removeprefix(name)))
    return image_directory, []
