"""What links a labelling tool's export back to the data set: the names of the images, and a mark on each candidate."""

import hashlib
import re
from collections import Counter
from pathlib import PurePosixPath

import msgspec

from mmpu.annotations.parsing.fields import normalize_name
from mmpu.annotations.table import AnnotationTable

_UNSAFE_CHARACTERS = re.compile(r'[\x00-\x1f\x7f<>:"\\|?*\ud800-\udfff]|^[\s.]+')


class CandidateMark(msgspec.Struct, rename={"name": "class"}):
    """A candidate as it was exported. Comparing with it shows whether the user has edited the image."""

    score: float | None
    name: str
    box: tuple[float, float, float, float]
    count: int  # the number of candidates in the image

    def encode(self) -> str:
        """Return the text that the tool stores as an attribute."""
        return msgspec.json.encode(self).decode()


def parse_candidate_mark(text: str) -> CandidateMark | None:
    """Return the mark that `text` encodes, or None if it is empty or was edited."""
    try:
        return msgspec.json.decode(text, type=CandidateMark)
    except msgspec.DecodeError:
        return None


def build_review_names(table: AnnotationTable) -> list[str]:
    """Return a file name for each image, with stems that are unique in `table`.

    An image keeps its own name if possible. Otherwise the name gains a hash of the image's path.
    """
    paths = [PurePosixPath(file) for file in table.files.tolist()]
    stem_counts = Counter(normalize_name(path.stem) for path in paths)
    names = []
    for path in paths:
        stem = _UNSAFE_CHARACTERS.sub("_", path.stem)
        if stem != path.stem or stem_counts[normalize_name(stem)] > 1:
            stem += f"_{hashlib.sha256(ascii(str(path)).encode()).hexdigest()[:12]}"
        names.append(stem + path.suffix)
    return names
