"""The form that CVAT, Label Studio and LabelMe files are parsed into and written from: images with their shapes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from mmpu.annotations.coverage_file import find_unlabelled_images
from mmpu.annotations.formats.writing import NewBox
from mmpu.annotations.parsing.geometry import enclose_points
from mmpu.annotations.report import Report
from mmpu.annotations.table import CROWD, DIFFICULT, MODEL_PROPOSED, AnnotationTable

FLAG_BY_ATTRIBUTE = {"model_proposed": MODEL_PROPOSED, "difficult": DIFFICULT, "iscrowd": CROWD}
"""The boolean attributes that store a box's flags."""

CANDIDATE_ATTRIBUTE = "mmpu_candidate"
"""The text attribute that identifies an audit's candidate during a review."""

REVIEWED_MARK = "mmpu_reviewed"
"""The tag or flag with which the user confirms an image's candidates without editing them."""

OUTLINE_REPAIR = "boxes taken from their outlines"
ROTATION_REPAIR = "rotated boxes, replaced by their enclosing boxes"
NO_BOX_OMISSION = "points, lines and other shapes with no box, left out"

_FLAG_BY_ALIAS = FLAG_BY_ATTRIBUTE | {"ignore": DIFFICULT, "is_crowd": CROWD, "crowd": CROWD}


@dataclass(slots=True)
class Shape:
    """One object, as its enclosing box."""

    name: str
    box: Sequence[float]  # xyxy pixels
    flags: int = 0  # DIFFICULT | CROWD | MODEL_PROPOSED
    location: str = ""  # where it is in the user's files
    candidate: str = ""  # the value of CANDIDATE_ATTRIBUTE
    score: float | None = None
    group: object = None  # shapes with one group and name may be parts of one object
    is_outline: bool = False  # False for a rectangle

    def list_flag_attributes(self) -> list[str]:
        """Return the keys of `FLAG_BY_ATTRIBUTE` that are true for this shape."""
        return [attribute for attribute, flag in FLAG_BY_ATTRIBUTE.items() if self.flags & flag]


@dataclass(slots=True)
class ImageEntry:
    """One image of a tool's file."""

    name: str  # as the file spells it
    size: Sequence[float]  # the width and height that the boxes refer to; 0 if not stated
    shapes: list[Shape] = field(default_factory=list)
    is_labelled: bool = True
    is_reviewed: bool = False
    subset: str = ""


def parse_shape_flags(attributes: Mapping[str, object]) -> int:
    """Return the flags that the attributes of a shape set. Other attributes are the user's own."""
    flags = 0
    for name, value in attributes.items():
        if str(value).strip().lower() in ("true", "1", "yes"):
            flags |= _FLAG_BY_ALIAS.get(name.strip().lower(), 0)
    return flags


def merge_grouped_outlines(shapes: list[Shape], report: Report) -> list[Shape]:
    """Return `shapes` with one box per object.

    Outlines with one group and class are parts of one object, such as an occluded one, and get one enclosing box.
    If that group also has rectangles of the class, those are used and the outlines are dropped.
    """
    groups = defaultdict(list)
    for shape in shapes:
        if shape.group is not None:
            groups[shape.group, shape.name].append(shape)
    dropped: list[Shape] = []
    for members in groups.values():
        outlines = [shape for shape in members if shape.is_outline]
        if len(outlines) == len(members):
            outlines[0].box = enclose_points(corner for shape in outlines for corner in (shape.box[:2], shape.box[2:]))
            del outlines[0]
        dropped += outlines
    report.add("outlines merged with another shape of their group", (shape.location for shape in dropped))
    dropped_ids = set(map(id, dropped))
    return [shape for shape in shapes if id(shape) not in dropped_ids]


def iter_image_entries(table: AnnotationTable) -> Iterator[ImageEntry]:
    """Yield the images of `table` with their boxes."""
    flags = table.flags | table.model_proposed * MODEL_PROPOSED
    rows = zip(table.files.tolist(), table.sizes.tolist(), find_unlabelled_images(table).tolist(), strict=True)
    for row, (file, size, is_unlabelled) in enumerate(rows):
        labels, boxes, box_flags = (
            column[table.box_slice(row)].tolist() for column in (table.labels, table.boxes, flags)
        )
        shapes = list(map(Shape, [table.classes[label] for label in labels], boxes, box_flags, strict=True))
        yield ImageEntry(file, size, shapes, is_labelled=not is_unlabelled)


def convert_new_boxes(boxes: Iterable[NewBox], classes: Sequence[str]) -> list[Shape]:
    """Return `boxes` as model-proposed shapes. An ignore region is `difficult`."""
    return [
        Shape(classes[new_box.label], new_box.box, MODEL_PROPOSED | new_box.is_ignored * DIFFICULT, score=new_box.score)
        for new_box in boxes
    ]
