"""Export candidates, edit the files as each tool would, and read the result back."""

import json
from xml.etree import ElementTree

import pytest

from mmpu.annotations.export.proposed_boxes import ProposedBoxes
from mmpu.annotations.export.review_export import REVIEW_TOOLS, write_review_export
from mmpu.annotations.export.review_import import read_review_export
from mmpu.annotations.export.review_reader import is_review_export
from mmpu.annotations.report import Report
from mmpu.annotations.sources import open_data
from mmpu.errors import InputError

from ..exports import BOX, build_coco
from ..output_helpers import run_command
from ..samples import write_files

FILES = ["x/t.jpg", "y/t.jpg", "my v.jpg", "w.jpg"]
ACCEPTED, REJECTED, LOOSE, MISCLASSIFIED, UNTOUCHED = ([x + 0.25, 2, x + 8.5, 10] for x in range(0, 50, 10))
TIGHTENED, DRAWN, MOVED_LABEL = [22, 3, 27, 9], [1, 40, 9, 47], [19, 13, 50, 37]
BOLT, NUT = 0, 1


def edit_cvat(directory, edit):
    tree = ElementTree.parse(directory / "annotations.xml")
    corners = ("xtl", "ytl", "xbr", "ybr")
    for image in tree.iter("image"):
        for element in list(image):
            image.remove(element)
            for name, box in edit(element.get("label"), [float(element.get(key)) for key in corners]):
                attributes = {"label": name} | {key: f"{value:.2f}" for key, value in zip(corners, box, strict=True)}
                ElementTree.SubElement(image, "box", attributes).extend([] if box == DRAWN else element)
    tree.write(directory / "annotations.xml")
    return directory / "annotations.xml"


def edit_label_studio(directory, edit):
    tasks, scales = json.loads((directory / "tasks.json").read_bytes()), [0.64, 0.48] * 2
    for task in tasks:
        results = []
        for result in task["predictions"][0]["result"]:
            x, y, width, height = (result["value"][key] for key in ("x", "y", "width", "height"))
            pixels = [
                round(value * scale, 6) for value, scale in zip((x, y, x + width, y + height), scales, strict=True)
            ]
            for name, box in edit(result["value"]["rectanglelabels"][0], pixels):
                x1, y1, x2, y2 = (value / scale for value, scale in zip(box, scales, strict=True))
                value = {"x": x1, "y": y1, "width": x2 - x1, "height": y2 - y1, "rectanglelabels": [name]}
                results.append(({} if box == DRAWN else result) | {"value": value})
        task["annotations"] = [] if "my%20v" in task["data"]["image"] else [{"result": results}]
    return write_files(directory.parent, {"export.json": tasks}) / "export.json"


def edit_labelme(directory, edit):
    for path in directory.glob("images/*.json"):
        content = json.loads(path.read_bytes())
        content["shapes"] = [
            ({} if box == DRAWN else shape) | {"label": name, "points": [box[2:], box[:2]], "shape_type": "rectangle"}
            for shape in content["shapes"]
            for name, box in edit(shape["label"], [*shape["points"][0], *shape["points"][1]])
        ]
        path.write_text(json.dumps(content))
    return directory


def edit_coco(directory, edit):
    content, names, annotations = json.loads((directory / "annotations.json").read_bytes()), ["bolt", "nut"], []
    for entry in content["annotations"]:
        x, y, width, height = entry["bbox"]
        for name, box in edit(names[entry["category_id"] - 1], [x, y, x + width, y + height]):
            bbox = [box[0], box[1], box[2] - box[0], box[3] - box[1]]
            fields = {"image_id": entry["image_id"], "category_id": names.index(name) + 1, "bbox": bbox}
            annotations.append(({} if box == DRAWN else entry) | fields)
    return write_files(directory.parent, {"export.json": content | {"annotations": annotations}}) / "export.json"


EDITORS = {"cvat": edit_cvat, "label-studio": edit_label_studio, "labelme": edit_labelme, "coco": edit_coco}


def review_shape(name, box):
    """Return the shapes that replace one shape."""
    replacements = {
        tuple(REJECTED): [],
        tuple(LOOSE): [(name, TIGHTENED), ("nut", DRAWN)],
        tuple(MISCLASSIFIED): [("nut", box)],
    }
    return replacements.get(tuple(box), [(name, box)])


@pytest.fixture
def source(tmp_path):
    return open_data(write_files(tmp_path / "data", {"a.json": build_coco(*FILES)} | dict.fromkeys(FILES)))


def export_candidates(source, tool):
    boxes = [ACCEPTED, REJECTED, LOOSE, MISCLASSIFIED, UNTOUCHED]
    candidates = ProposedBoxes([0, 0, 0, 1, 2], [BOLT] * 5, boxes, [0.9, 0.8, 0.7, 0.6, 0.5])
    return write_review_export(source, candidates, tool, source.path.parent / "audit")


def read_boxes(path, source, report=None, **options):
    proposed = read_review_export(path, source, report=report or Report(), **options)
    return sorted(zip(proposed.images.tolist(), proposed.labels.tolist(), proposed.boxes.tolist(), strict=True))


@pytest.mark.parametrize("tool", REVIEW_TOOLS)
def test_a_round_trip_returns_exactly_the_accepted_corrected_and_drawn_boxes(source, tool):
    path = EDITORS[tool](export_candidates(source, tool), review_shape)
    expected = [(0, BOLT, ACCEPTED), (0, BOLT, TIGHTENED), (0, NUT, DRAWN), (1, NUT, MISCLASSIFIED)]
    assert is_review_export(path)
    assert read_boxes(path, source, unchanged_images="skip") == expected
    if tool == "label-studio":  # which records that the third image was not submitted
        assert read_boxes(path, source) == expected
    else:
        assert read_boxes(path, source, unchanged_images="accept") == [*expected, (2, BOLT, UNTOUCHED)]
        with pytest.raises(InputError, match=r"1 images .* my v\.jpg.* --unchanged-images accept"):
            read_boxes(path, source)


@pytest.mark.parametrize("tool", REVIEW_TOOLS)
def test_apply_adds_exactly_the_reviewed_boxes_to_the_labels(source, tool, tmp_path):
    path = EDITORS[tool](export_candidates(source, tool), review_shape)
    assert run_command("apply", source.path, path, "--out", tmp_path / "out", "--unchanged-images", "skip") == 0
    table = open_data(tmp_path / "out").table
    assert table.boxes[table.model_proposed].tolist() == [ACCEPTED, TIGHTENED, DRAWN, MISCLASSIFIED]
    assert table.labels[table.model_proposed].tolist() == [BOLT, BOLT, NUT, NUT]
    assert table.boxes[~table.model_proposed].tolist() == source.table.boxes.tolist()


@pytest.mark.parametrize("tool", REVIEW_TOOLS)
def test_an_unreviewed_export_is_refused(source, tool):
    with pytest.raises(InputError, match=r"3 images have candidates|no submitted task"):
        read_boxes(export_candidates(source, tool), source)


@pytest.mark.parametrize("tool", REVIEW_TOOLS)
def test_an_edited_label_is_reported_and_not_added(source, tool):
    def move_labels(name, box):
        return [(name, MOVED_LABEL)] if box == BOX else []

    report = Report()
    assert read_boxes(EDITORS[tool](export_candidates(source, tool), move_labels), source, report) == []
    assert (
        "nut in x/t.jpg"
        in report.places["existing labels that were edited or deleted in the tool, kept as they are in DATA"]
    )


@pytest.mark.parametrize(
    ("tool", "file", "old", "new"),
    [
        ("labelme", "images/my v.json", '"mmpu_reviewed": false', '"mmpu_reviewed": true'),
        ("cvat", "annotations.xml", 'v.jpg" width="64" height="48">', 'v.jpg"><tag label="mmpu_reviewed"/>'),
    ],
)
def test_the_reviewed_mark_accepts_an_unedited_image(source, tool, file, old, new):
    directory = export_candidates(source, tool)
    (directory / file).write_text((directory / file).read_text().replace(old, new))
    assert read_boxes(directory, source) == [(2, BOLT, UNTOUCHED)]
    assert read_review_export(directory, source, report=Report()).scores.tolist() == [0.5]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("my v.jpg", "z.jpg", "no image 'z.jpg'"),
        ('"bolt"', '"pin"', "no class pin"),
        ('"64"', '"32"', "expected 64 x 48"),
    ],
)
def test_an_export_that_does_not_fit_the_data_is_refused(source, old, new, message):
    path = export_candidates(source, "cvat") / "annotations.xml"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_boxes(path, source, unchanged_images="accept")


def test_a_second_export_does_not_replace_the_first(source):
    directories = [export_candidates(source, "labelme") for _ in range(2)]
    assert [directory.name for directory in directories] == ["labelme", "labelme_2"]
    assert len(list(directories[0].glob("images/*.jpg"))) == 3


def test_a_decisions_file_is_not_an_export(tmp_path):
    entry = {"file_name": "a.jpg", "bbox": [1, 1, 5, 5], "category": "images", "decision": "accept"}
    write_files(tmp_path, {"list.json": [entry], "object.json": {"format_version": 1, "decisions": [entry]}})
    assert not any(map(is_review_export, tmp_path.iterdir()))
