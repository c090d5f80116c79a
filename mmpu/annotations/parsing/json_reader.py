"""Reading a JSON file into typed structs. The parser skips other fields without building them."""

import codecs
import re
from pathlib import Path

import msgspec

from mmpu.annotations.parsing.fields import read_bytes
from mmpu.errors import InputError

MAX_JSON_BYTES = 16 << 30


def read_json[Content](path: Path, schema: type[Content], description: str) -> Content:
    """Parse the file `path` as the type `schema`.

    Args:
        path: The file.
        schema: A type that msgspec can decode.
        description: The expected file for error messages, such as "a COCO annotation file".

    Raises:
        InputError: If the file is not UTF-8 JSON, or does not match `schema`.
    """
    content = read_bytes(path, MAX_JSON_BYTES).removeprefix(codecs.BOM_UTF8)
    try:
        return msgspec.json.decode(content, type=schema, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: not {description}: {error}") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        offset = re.search(r"\(byte (\d+)\)", str(error))
        line = ", line {}".format(content.count(b"\n", 0, int(offset[1])) + 1) if offset else ""
        raise InputError(f"{path}{line}: cannot be read as UTF-8 JSON: {error}") from error
