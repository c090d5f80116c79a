import pytest

from mmpu.annotations import DIFFICULT, find_voc_root, read_voc
from mmpu.annotations.parsing import xml_reader
from mmpu.annotations.sources import open_data
from mmpu.errors import InputError

from ..samples import CLASSES, format_voc_object, format_voc_xml, get_boxes_by_image, write_files, write_voc

VALID_XML = format_voc_xml(format_voc_object())
NUT = ([4, 5, 14, 25], "nut", False)


def read_single_file(root, xml, images=None):
    return read_voc(write_voc(root, {"a": xml}, images), "trainval", CLASSES)


def test_corners_become_zero_based_and_difficult_is_flagged(tmp_path):
    hard = format_voc_object("bolt", (1, 1, 64, 48), "<difficult>1</difficult>")
    table = read_voc(
        write_voc(tmp_path, {"a": format_voc_xml(format_voc_object(), hard), "b": format_voc_xml(filename="b.jpg")})
    )
    assert table.classes == CLASSES
    assert table.image_ids.tolist() == ["a", "b"]
    assert get_boxes_by_image(table) == [[NUT, ([0, 0, 64, 48], "bolt", True)], []]
    assert table.flags.tolist() == [0, DIFFICULT]
    assert table.report.format_lines() == []


@pytest.mark.parametrize(
    ("xml", "repairs"),
    [
        ("\ufeff" + VALID_XML, 0),
        (('<?xml version="1.0" encoding="UTF-16"?>' + VALID_XML).encode("utf-16"), 0),
        ('\n<?xml version="1.0"?>' + VALID_XML.replace("<annotation>", '<annotation xmlns="urn:x">'), 0),
        (VALID_XML.replace("object>", "Object>").replace("xmin", "XMin"), 0),
        (format_voc_xml("<objects>", format_voc_object(), "</objects>"), 0),
        (
            format_voc_xml(
                format_voc_object("\n nut ", ("5.0", " 6 ", "14,0", "2.5e1"), "<difficult>False</difficult>")
            ),
            0,
        ),
        (
            format_voc_xml(
                format_voc_object(extra=format_voc_object("thread", (7, 7, 9, 9)).replace("object>", "part>"))
            ),
            0,
        ),
        (format_voc_xml(format_voc_object(), filename="D:\\pictures\\a.jpg"), 0),
        (format_voc_xml(format_voc_object(), filename="before_renaming.jpg"), 1),
        (format_voc_xml(format_voc_object(), size=(0, "")), 1),
        (format_voc_xml(format_voc_object(corners=(14, 25, 5, 6))), 1),
        (format_voc_xml(format_voc_object(), format_voc_object(corners=(9, 9, 9, 9))), 1),
        (format_voc_xml(format_voc_object(), "<object><name>nut</name></object>"), 1),
    ],
    ids=range(13),
)
def test_other_spellings_give_the_same_box_and_repairs_are_counted(tmp_path, xml, repairs):
    table = read_single_file(tmp_path, xml)
    assert get_boxes_by_image(table) == [[NUT]]
    assert (table.files.tolist(), table.sizes.tolist()) == (["a.jpg"], [[64, 48]])
    assert sum(table.report.get_counts().values()) == repairs


@pytest.mark.parametrize(
    ("written", "images", "expected"),
    [
        ("a.png", ["a.jpg", "a.png"], "a.png"),
        ("a.jpg", ["a.JPG"], "a.JPG"),
        ("", ["a.png"], "a.png"),
        ("b.jpg", ["a.jpg", "b.jpg"], "a.jpg"),
        ("photo.v2.jpg", ["photo.v2.jpg"], "photo.v2.jpg"),
    ],
)
def test_finds_the_image(tmp_path, written, images, expected):
    assert read_single_file(tmp_path, format_voc_xml(filename=written), images).files.tolist() == [expected]


@pytest.mark.parametrize(("images", "message"), [([], "has no image for 'a'"), (["a.png", "a.bmp"], "any of")])
def test_missing_or_ambiguous_image_is_refused(tmp_path, images, message):
    with pytest.raises(InputError, match=message):
        read_single_file(tmp_path, VALID_XML, images)


def test_a_stale_filename_does_not_borrow_another_image(tmp_path):
    with pytest.raises(InputError, match="'a' and 'b' both lead to the image"):
        read_voc(write_voc(tmp_path, {"a": VALID_XML, "b": VALID_XML}, ["a.jpg"]))


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        (format_voc_xml(format_voc_object(), format_voc_object("washer")), r"object 2 \(washer\)"),
        (format_voc_xml(format_voc_object(corners=("1,234", 1, 2, 3))), "<xmin> is '1,234'"),
        (VALID_XML.replace("<ymax>25</ymax>", ""), "<ymax> is missing"),
        (format_voc_xml(format_voc_object("")), "<name> is missing"),
        (format_voc_xml(format_voc_object(extra="<difficult>hm</difficult>")), "<difficult> is 'hm'"),
        (VALID_XML[:-4], "line 1"),
        ("<html/>", "not a VOC annotation"),
        ('<!DOCTYPE annotation [<!ENTITY n "nut">]>' + format_voc_xml(format_voc_object("&n;")), "not expanded"),
        ('<!DOCTYPE annotation SYSTEM "voc.dtd">' + format_voc_xml(format_voc_object("nut&n;")), "not expanded"),
    ],
    ids=range(9),
)
def test_bad_input_is_refused_with_its_location(tmp_path, xml, message):
    with pytest.raises(InputError, match=rf"a\.xml.*{message}"):
        read_single_file(tmp_path, xml)


def test_oversized_xml_is_refused(tmp_path):
    with pytest.raises(InputError, match="larger than the limit"):
        read_single_file(tmp_path, VALID_XML + " " * xml_reader.MAX_XML_BYTES)


def test_split_file_from_windows_with_repeats_and_an_unlabelled_image(tmp_path):
    write_voc(tmp_path, {"a": VALID_XML}, ["a.jpg", "b c.jpg"])
    (tmp_path / "ImageSets/Main/val.txt").write_bytes(b"\xef\xbb\xbfb c\r\n\r\na.jpg \r\na\r\n")
    table = read_voc(tmp_path, "val")
    assert get_boxes_by_image(table) == [[], [NUT]]
    assert table.report.places["images listed more than once, read once"] == ["a"]
    assert table.report.places["images with no XML file, kept as unlabelled"] == ["b c"]


def test_an_unknown_split_lists_the_existing_ones(tmp_path):
    with pytest.raises(InputError, match=r"test\.txt: no such split\. Splits there: trainval"):
        read_voc(write_voc(tmp_path, {"a": VALID_XML}), "test")


def test_each_level_of_a_devkit_gives_the_root(tmp_path):
    root = write_voc(tmp_path / "VOCdevkit/VOC2012", {"a": VALID_XML})
    assert {find_voc_root(directory, 2012) for directory in (tmp_path, root.parent, root)} == {root}
    with pytest.raises(InputError, match="VOC2007"):
        find_voc_root(tmp_path)


def test_an_xml_file_may_be_named_after_the_whole_image_name(tmp_path):
    table = open_data(write_files(tmp_path, {"a.jpg": None, "a.jpg.xml": format_voc_xml(format_voc_object())})).table
    assert (table.files.tolist(), table.boxes.tolist()) == (["a.jpg"], [[4, 5, 14, 25]])
