"""Reading files and parsing single values as labelling tools write them. `location` starts each error message."""

import math
import re
import stat
import unicodedata
from pathlib import Path

from mmpu.errors import InputError

MAX_TEXT_LENGTH = 1000  # a text column is as wide as its longest entry
MAX_NESTING = 64  # levels of XML or YAML; annotations use five
_MAX_LIST_BYTES = 1 << 30

_FLAG_WORDS = {
    **dict.fromkeys(["", "0", "0.0", "false", "f", "no", "n", "none", "null", "unspecified"], False),
    **dict.fromkeys(["1", "1.0", "true", "t", "yes", "y"], True),
}
# "1,234" is excluded, since the comma may separate thousands.
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,(\d{1,2}|\d{4,}))")


def read_bytes(path: Path, limit: int) -> bytes:
    """Return the content of a regular file of at most `limit` bytes, or raise an InputError."""
    try:
        status = path.stat()
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            raise InputError(f"{path}: a pipe or a device, not a file")
        if status.st_size > limit:
            raise InputError(f"{path}: larger than the limit of {limit >> 20} MiB for a file of its type")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


def read_file_header(path: Path, size: int = 1 << 14) -> bytes:
    """Return the first `size` bytes of a file, or none for a pipe or a broken link."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


def read_lines(path: Path, limit: int = _MAX_LIST_BYTES) -> dict[int, str]:
    """Return the lines of a UTF-8 file that are not blank, by line number starting at 1."""
    try:
        lines = read_bytes(path, limit).decode("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text: {error}") from error
    return {line_number: line for line_number, line in enumerate(lines, 1) if line.strip()}


def parse_flag(value: object, location: str) -> bool:
    """Parse a Boolean such as 1, "true" or "no". A missing value is False."""
    flag = _FLAG_WORDS.get(str(value).strip().lower())
    if flag is None:
        raise InputError(f"{location} is {value!r}; write 0 or 1")
    return flag


def parse_number(value: str | float | None, location: str) -> float:
    """Parse a finite number, which may have a decimal comma."""
    text = str(value).strip()
    try:
        result = float(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)
    except ValueError:
        result = math.nan
    if not math.isfinite(result):
        received = "missing" if value is None else repr(value)
        raise InputError(f"{location} is {received}; write a number such as 1234.5")
    return result


def parse_size(value: str | float | None) -> float:
    """Parse a width, height or area. An invalid one gives 0, since the image or the box can supply it."""
    if type(value) is float and math.isfinite(value):
        return value
    try:
        return parse_number(value, "")
    except InputError:
        return 0


def parse_text(value: object, location: str) -> str:
    """Return `value` as stripped text, which must not be empty or longer than MAX_TEXT_LENGTH."""
    text = "" if value is None else str(value).strip()
    if not text:
        raise InputError(f"{location} is missing or empty")
    if len(text) > MAX_TEXT_LENGTH or "\0" in text:
        raise InputError(f"{location} holds a NUL or more than {MAX_TEXT_LENGTH} characters")
    return text


def parse_class_name(value: object, location: str) -> str:
    """Return `value` as text in Unicode NFC, with no-break spaces replaced by spaces."""
    return unicodedata.normalize("NFC", parse_text(value, location)).replace("\xa0", " ")


def normalize_name(name: str) -> str:
    """Return a key that ignores letter case and Unicode normal form."""
    return unicodedata.normalize("NFC", name).casefold()
