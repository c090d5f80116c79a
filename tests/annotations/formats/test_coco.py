import codecs
import json

import numpy as np
import pytest

from mmpu.annotations import CROWD, read_coco
from mmpu.errors import InputError

from ..samples import CLASSES, COCO_BOXES, build_coco_content, get_boxes_by_image, write_coco, write_image


def read_edited(directory, *edits, **options):
    """Read the sample after edits of the form (list, index, fields). A field set to ... is removed."""
    content = build_coco_content()
    for section, index, fields in edits:
        if index == len(content[section]):
            content[section].append({})
        merged = content[section][index] | fields
        content[section][index] = {key: value for key, value in merged.items() if value is not ...}
    return read_coco(write_coco(directory, content), **options)


def test_reads_every_column(tmp_path):
    table = read_edited(tmp_path)
    assert table.classes == CLASSES
    assert table.image_ids.tolist() == [1, 2, 3]
    assert table.sizes.tolist() == [[64, 48]] * 3
    assert table.image_root / table.files[1] == tmp_path / "b.jpg"
    assert get_boxes_by_image(table) == COCO_BOXES
    assert table.areas.tolist() == [150, 99, 240]
    assert table.flags.tolist() == [0, CROWD, 0]
    assert table.report.format_lines() == []


@pytest.mark.parametrize(
    ("edit", "repair"),
    [
        (("annotations", 0, {"image_id": "1", "category_id": 9.0}), None),
        (("images", 0, {"id": "001", "width": "64", "height": 48.0}), None),
        (("annotations", 0, {"id": ..., "area": ..., "iscrowd": ...}), None),
        (("annotations", 0, {"iscrowd": "False", "bbox": ["4", "5.0", 10, 20]}), None),
        (("annotations", 2, {"iscrowd": True}), None),
        (("annotations", 2, {"iscrowd": 0, "ignore": "yes"}), None),
        (("categories", 1, {"name": " nut "}), None),
        (("images", 0, {"file_name": ".\\a.jpg"}), None),
        (("categories", 1, {"name": "NUT"}), "spelling"),
        (("annotations", 0, {"bbox": [14, 25, -10, -20]}), "swapped corners"),
        (("annotations", 0, {"bbox": [], "segmentation": [[4, 5, 14, 5, 9, 25]]}), "polygons"),
        (("images", 0, {"file_name": "C:\\export\\A.PNG"}), "another name"),
        (("images", 0, {"width": 0, "height": ...}), "sizes"),
        (("images", 0, {"width": 66, "height": 47}), "sizes"),
        (("images", 3, {"id": 1, "file_name": "a.jpg"}), "merged"),
        (("annotations", 3, {"image_id": 1, "category_id": 4, "bbox": [3, 3, 0, 9]}), "no area"),
        (("annotations", 3, {"image_id": 1, "category_id": 4, "bbox": [70, 3, 5, 9]}), "outside"),
        (("annotations", 3, {"image_id": 8, "category_id": 4, "bbox": [3, 3, 5, 9]}), "unlisted images"),
        (("annotations", 3, {"image_id": 1, "category_id": 4}), "no box"),
    ],
)
def test_other_spellings_give_the_same_boxes_and_repairs_are_counted(tmp_path, edit, repair):
    table = read_edited(tmp_path, edit, classes=CLASSES)
    assert get_boxes_by_image(table) == COCO_BOXES
    assert table.sizes.tolist() == [[64, 48]] * 3
    assert [(repair in description, n) for description, n in table.report.get_counts().items()] == [(True, 1)] * bool(
        repair
    )


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("images", 1, {"id": 1}), r"images\[1\]: image id 1 belongs to both a.jpg and b.jpg"),
        (("images", 1, {"file_name": "gone.jpg"}), "1 of 3 images are not under .*gone.jpg"),
        (("images", 1, {"file_name": "other/a.jpg"}), "a.jpg and other/a.jpg both lead to"),
        (("images", 1, {"file_name": ...}), r"images\[1\]: file_name is missing"),
        (("images", 1, {"width": 32, "height": 24}), "b.jpg .64 x 48, stated 32 x 24.*--size-mismatch scale"),
        (("categories", 1, {"id": 4}), "category id 4 is both 'bolt' and 'nut'"),
        (("categories", 1, {"name": "washer"}), r"annotations\[0\] \(washer in a.jpg\)"),
        (("annotations", 1, {"category_id": 5}), r"annotations\[1\]: category_id 5"),
        (("annotations", 1, {"iscrowd": "maybe"}), r"annotations\[1\]: iscrowd is 'maybe'"),
        (("annotations", 1, {"bbox": [1, 2, 3]}), r"annotations\[1\]: bbox has 3 numbers"),
        (("annotations", 1, {"bbox": [1, 2, "nan", 4]}), r"annotations\[1\].*not pixels"),
    ],
)
def test_bad_input_is_refused_with_its_location(tmp_path, edit, message):
    with pytest.raises(InputError, match=f"labels.json.*{message}"):
        read_edited(tmp_path, edit, classes=CLASSES)


def test_labels_follow_the_class_list_not_the_file(tmp_path):
    table = read_edited(tmp_path, classes=["washer", "nut", "bolt"])
    assert table.labels.tolist() == [1, 2, 2]


def test_a_class_subset_is_opt_in_and_counted(tmp_path):
    table = read_edited(tmp_path, classes=["nut"], skip_unlisted=True)
    assert get_boxes_by_image(table) == [[([4, 5, 14, 25], "nut", False)], [], []]
    assert table.report.get_counts() == {"boxes of the unlisted class 'bolt', left out": 2}


@pytest.mark.parametrize("parent", ["parts", "nut"])
def test_an_unused_parent_category_is_no_class(tmp_path, parent):
    table = read_edited(
        tmp_path,
        ("categories", 0, {"supercategory": parent}),
        ("categories", 1, {"supercategory": parent}),
        ("categories", 2, {"id": 0, "name": parent, "supercategory": "none"}),
        ("categories", 3, {"id": 12, "name": "unused", "supercategory": parent}),
    )
    assert table.classes == ("bolt", "nut", "unused")
    assert get_boxes_by_image(table) == COCO_BOXES


def test_overhanging_box_is_clipped_and_named(tmp_path):
    table = read_edited(tmp_path, ("annotations", 1, {"bbox": [-3, 40, 10, 20], "area": 0}))
    assert table.boxes[2].tolist() == [0, 40, 7, 48]
    assert np.isnan(table.areas[2])
    location = f"{tmp_path / 'labels.json'}, annotations[1] (bolt in b.jpg)"
    assert table.report.format_lines() == [f"boxes clipped to their image (1): {location}"]


@pytest.mark.parametrize(("value", "expected"), [(True, True), ("true", True), (False, False), ("false", False)])
def test_the_cvat_attribute_difficult_marks_an_ignore_region(tmp_path, value, expected):
    table = read_edited(
        tmp_path, ("annotations", 1, {"iscrowd": 0, "attributes": {"difficult": value, "occluded": True}})
    )
    assert table.ignored[2] == expected


def test_size_of_the_stored_pixels_gives_way_to_the_upright_size(tmp_path):
    write_image(tmp_path / "b.jpg", orientation=6)
    table = read_edited(tmp_path, ("annotations", 1, {"bbox": [2, 50, 10, 10]}))
    assert table.sizes[1].tolist() == [48, 64]
    assert table.boxes[2].tolist() == [2, 50, 12, 60]


def test_boxes_drawn_before_rotation_are_refused(tmp_path):
    write_image(tmp_path / "b.jpg", orientation=6)
    with pytest.raises(InputError, match=r"before a rotation.*48 x 64, stated 64 x 48"):
        read_edited(tmp_path, ("annotations", 1, {"bbox": [50, 2, 10, 10]}))


def test_fractional_coordinates_are_refused(tmp_path):
    edits = [("annotations", index, {"bbox": [0.1, 0.2, 0.3, 0.4]}) for index in range(3)]
    with pytest.raises(InputError, match="fractions of the image size"):
        read_edited(tmp_path, *edits)


def test_a_file_whose_boxes_match_no_image_is_refused(tmp_path):
    with pytest.raises(InputError, match="image_id 'a' is not in `images`"):
        read_edited(tmp_path, *[("annotations", index, {"image_id": "a"}) for index in range(3)])


def test_broken_image_is_named_unless_checks_are_off(tmp_path):
    (tmp_path / "b.jpg").write_text("not a picture")
    with pytest.raises(InputError, match=r"b\.jpg: not a readable image"):
        read_edited(tmp_path)
    assert get_boxes_by_image(read_edited(tmp_path, check_images=False)) == COCO_BOXES


def test_byte_order_mark_and_decomposed_accents(tmp_path):
    path = write_coco(tmp_path)
    text = json.dumps(build_coco_content()).replace("nut", "e\u0301crou")
    path.write_bytes(codecs.BOM_UTF8 + text.encode())
    assert read_coco(path, classes=["\u00e9crou", "bolt"]).labels.tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"images": [,]}', "line 2: cannot be read"),
        ("[]", "not a COCO annotation file"),
        ('{"images": [], "categories": []}', "lists no images"),
        pytest.param('{"info": ' + "[" * 100_000, "cannot be read", id="deep"),
    ],
)
def test_other_json_is_refused(tmp_path, text, message):
    (tmp_path / "x.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_coco(tmp_path / "x.json")


@pytest.mark.parametrize(("classes", "message"), [("nut", "list of names"), (["nut", "nut"], "more than once")])
def test_bad_class_list_is_refused(tmp_path, classes, message):
    with pytest.raises(InputError, match=message):
        read_edited(tmp_path, classes=classes)
