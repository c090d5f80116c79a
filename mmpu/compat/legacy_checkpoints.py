"""Repacks a checkpoint from before torch 1.6 as a zip file, the only format that `weights_only` opens.

Many of OpenMMLab's published weights are that old. Nothing is unpickled here, so torch still validates the content.
Can go when those are published in the zip format.
"""

import io
import pickletools
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from torch.serialization import MAGIC_NUMBER, StorageType

_MAGIC = MAGIC_NUMBER.to_bytes(10, "little")
_COUNT_BYTES = 8


def _iter_operations(stream: io.BytesIO) -> Iterator[tuple[str, Any, int]]:
    """Yield the name, value and offset of each operation in the next pickle, with its memo resolved."""
    memo: dict[Any, Any] = {}
    last_value = None
    for opcode, value, position in pickletools.genops(stream):
        if opcode.name.endswith("PUT"):
            memo[value] = last_value
        else:
            last_value = memo[value] if opcode.name.endswith("GET") else value
            yield opcode.name, last_value, position or 0


def _split_archive_members(content: bytes) -> dict[str, bytes]:
    """Split a legacy file: five pickles (three headers, the object, its storage keys), then the storages."""
    stream = io.BytesIO(content)
    *_, operations, keys = ([*_iter_operations(stream)] for _ in range(5))
    pieces, start, sizes = [], operations[0][2], {}
    for index, (name, _value, _position) in enumerate(operations):
        if name == "BINPERSID":
            storage_type, storage, _location, count, view, _tuple = operations[index - 6 : index]
            if view[0] != "NONE":
                raise ValueError("it holds a view of a storage, from before torch 0.4.1")
            sizes[storage[1]] = count[1] * StorageType(str(storage_type[1]).split()[1]).dtype.itemsize
            pieces.append(content[start : view[2]])  # the zip format has no such field
            start = view[2] + 1
    members = {"version": b"3", "data.pkl": b"".join([*pieces, content[start : keys[0][2]]])}
    for key in (value for _name, value, _position in keys if isinstance(value, str)):
        stream.seek(_COUNT_BYTES, io.SEEK_CUR)
        members[f"data/{key}"] = stream.read(sizes[key])
        if len(members[f"data/{key}"]) != sizes[key]:
            raise EOFError("the file is truncated")
    return members


def convert_to_zip(source: Any) -> Any:
    """Return an in-memory zip file if `source` is the path of a legacy checkpoint, and otherwise `source`."""
    if not isinstance(source, str | Path):
        return source
    with Path(source).open("rb") as file:
        if _MAGIC not in file.read(16):
            return source
    repacked = io.BytesIO()
    with zipfile.ZipFile(repacked, "w") as archive:
        for name, content in _split_archive_members(Path(source).read_bytes()).items():
            archive.writestr(f"archive/{name}", content)
    repacked.seek(0)
    return repacked
