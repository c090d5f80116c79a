r"""Inserts environment variables into Python configs as text, so that `MMPU_DATA=D:\data` works.

MMEngine passes the value of `"{{$NAME:default}}"` to `re.sub` as a template, and then evaluates the result as source
code. Can go when it escapes the value for both.
"""

import os
import re
from pathlib import Path

from mmengine.config import Config

# MMEngine's form for a variable inside a string literal. Its other form, `{{"$NAME:default"}}`, inserts code.
_PLACEHOLDER = re.compile(r"\{\{\s*\$(\w+)\s*:\s*\S*?\s*\}\}")
_SPECIAL_CHARACTER = re.compile(r"""[\\'"\n\r]""")


def install() -> None:
    """Apply the patch. Values without backslashes, quotes or line breaks are still inserted by MMEngine."""
    original = Config._substitute_env_variables

    def substitute_variables(filename: str, output_filename: str) -> dict[str, str]:
        variables = {}

        def escape_value(match: re.Match[str]) -> str:
            value = os.environ.get(match[1], "")
            if not _SPECIAL_CHARACTER.search(value):
                return match[0]
            variables[match[1]] = value
            return _SPECIAL_CHARACTER.sub(lambda character: f"\\x{ord(character[0]):02x}", value)

        if os.fspath(filename).endswith(".py"):
            source = _PLACEHOLDER.sub(escape_value, Path(filename).read_text(encoding="utf-8"))
            Path(output_filename).write_text(source, encoding="utf-8")
            filename = output_filename
        return original(filename, output_filename) | variables

    Config._substitute_env_variables = staticmethod(substitute_variables)
