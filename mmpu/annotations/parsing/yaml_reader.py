"""Reading YAML with every scalar as text, so that a class called `no` or `1.10` keeps its name."""

from pathlib import Path
from typing import Any

import yaml

from mmpu.annotations.parsing.fields import MAX_NESTING, read_bytes
from mmpu.errors import InputError

MAX_YAML_BYTES = 1 << 20  # LVIS's 1,203 names take 30 KiB


def read_yaml(path: Path) -> Any:
    """Return the content of a YAML file as dicts, lists and strings.

    Raises:
        InputError: If the file is malformed, has aliases, or exceeds MAX_YAML_BYTES or MAX_NESTING.
    """
    content = read_bytes(path, MAX_YAML_BYTES)
    try:
        depth = 0
        for event in yaml.parse(content, yaml.CBaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent) or depth > MAX_NESTING:
                raise InputError(
                    f"{path}, line {event.start_mark.line + 1}: "  # type: ignore[union-attr]
                    f"aliases are not expanded, and nesting is limited to {MAX_NESTING} levels"
                )
        return yaml.load(content, yaml.CBaseLoader)
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: cannot be read as YAML: {' '.join(str(error).split())}") from error
