"""Reading XML without expanding entities, at the speed of the C parser."""

from itertools import chain
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from mmpu.annotations.parsing.fields import MAX_NESTING, read_bytes
from mmpu.errors import InputError

MAX_XML_BYTES = 16 << 20  # about 50,000 objects in one image
MAX_XML_TAGS = 1_500_000


def read_xml(path: Path, max_bytes: int = MAX_XML_BYTES, max_tags: int = MAX_XML_TAGS) -> Element:
    """Return the root element, with every tag in lower case and without its namespace prefix.

    Raises:
        InputError: If the file is malformed, declares entities, or exceeds `max_bytes`, `max_tags` or MAX_NESTING.
    """

    def refuse_entity(name: str, *_: object) -> None:
        raise ValueError(f"it uses the entity {name!r}, and entities are not expanded")

    def refuse_attributes(*_: object) -> None:
        raise ValueError("it declares attributes, whose defaults are not expanded")

    content = read_bytes(path, max_bytes)
    if content.count(b"<") > max_tags:
        raise InputError(f"{path}: holds more than the limit of {max_tags:,} tags")
    builder = TreeBuilder()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    parser.AttlistDeclHandler = refuse_attributes
    try:
        parser.Parse(content.lstrip(), True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise InputError(f"{path}: cannot be read as XML: {error}") from error
    root = builder.close()
    level = [root]
    for _ in range(MAX_NESTING):
        for element in level:
            element.tag = element.tag.rpartition(":")[2].lower()
        if not (level := list(chain.from_iterable(level))):
            return root
    raise InputError(f"{path}: nested deeper than the limit of {MAX_NESTING} levels")
