import shutil

import numpy as np
import pytest

from mmpu.annotations import (
    CROWD,
    CommonClassSubset,
    compute_fingerprint,
    read_deeplesion,
    read_open_images,
    read_visual_genome,
)
from mmpu.annotations.classes.matching import UNLISTED
from mmpu.annotations.coverage import ASSUMED, UNLABELLED
from mmpu.annotations.formats.visual_genome_vocabulary import Vocabulary
from mmpu.errors import InputError

from ...datasets.published_layouts import BOXES, write_deeplesion, write_open_images, write_visual_genome

BOX_FILE, CLASS_FILE = "train-annotations-bbox.csv", "class-descriptions-boxable.csv"


@pytest.fixture
def genome(tmp_path):
    write_visual_genome(tmp_path)
    return tmp_path / "visual_genome"


@pytest.fixture
def lesions(tmp_path):
    write_deeplesion(tmp_path)
    return tmp_path / "DeepLesion"


@pytest.fixture
def open_images(tmp_path):
    write_open_images(tmp_path)
    return tmp_path / "OpenImages"


def read_boxes(directory, **options):
    return read_open_images(directory / BOX_FILE, directory / CLASS_FILE, directory / "train", **options)


def edit_file(path, old, new, count=1):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, count))


def test_visual_genome(genome):
    table = read_visual_genome(genome, "val")
    assert table.files.tolist() == ["VG_100K_2/5.jpg", "VG_100K/6.jpg"]
    assert [table.classes[label] for label in table.labels] == ["trees", "television"] * 2
    np.testing.assert_array_equal(table.boxes, BOXES * 2)
    left_out = [f"{genome / 'objects.json'}, image {image_id}, objects[2] (gnu)" for image_id in (5, 6)]
    assert table.report.places == {"boxes with a name outside the vocabulary, left out": left_out}
    assert read_visual_genome(genome, "val", aliases=False).num_boxes == 2

    shutil.rmtree(genome / "VG_100K")
    assert compute_fingerprint(read_visual_genome(genome, "val", check_images=False)) == compute_fingerprint(table)
    with pytest.raises(InputError, match=r"val.txt: 1 of 2 images .* VG_100K/6.jpg"):
        read_visual_genome(genome, "val")


def test_the_four_corrupt_images_of_visual_genome_do_not_stop_a_run(genome):
    edit_file(genome / "val.txt", "\n", "\nVG_100K/1592.jpg xml/1592.xml\n")
    (genome / "VG_100K/1592.jpg").touch()
    table = read_visual_genome(genome, "val")
    assert table.image_ids.tolist() == [5, 6]
    assert table.report.places["images known to be corrupt, left out"] == ["VG_100K/1592.jpg"]


def test_an_image_that_objects_json_lacks_is_unlabelled(genome):
    edit_file(genome / "objects.json", '"image_id": 6', '"image_id": 60')
    assert read_visual_genome(genome, "val").coverage.defaults.tolist() == [ASSUMED, UNLABELLED]


def test_vocabulary(genome):
    vocabulary = Vocabulary(genome / "objects_vocab.txt", genome / "object_alias.txt")
    labels = {"tree": 0, " Trees. ": 1, "TV": 2, "tvs": 2, "tall green tree": 0, "palm tree": UNLISTED, "": UNLISTED}
    assert {name: vocabulary.get_label(name) for name in labels} == labels


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("objects_vocab.txt", "trees", "tv", "line 3: 'tv' is on an earlier line"),
        ("train.txt", "2.jpg", "two.jpg", "train.txt, line 2"),
        ("objects.json", '"w": 36, ', "", r"objects.json: .* `w` - at `\$\[0\].objects\[0\]`"),
    ],
)
def test_visual_genome_refusals(genome, file, old, new, message):
    edit_file(genome / file, old, new)
    with pytest.raises(InputError, match=message):
        read_visual_genome(genome)


def test_deeplesion(lesions):
    table = read_deeplesion(lesions, "test")
    assert table.files.tolist() == ["000007_01_01/010.png", "000008_01_01/010.png"]
    np.testing.assert_array_equal(table.boxes, BOXES * 2)
    assert (table.classes, table.report.places) == (("lesion",), {})


def test_noisy_lesions_are_counted_and_take_an_emptied_slice_along(lesions):
    edit_file(lesions / "DL_info.csv", ",-1,0,", ",-1,1,", count=3)
    table = read_deeplesion(lesions)
    assert np.diff(table.offsets).tolist() == [1, 2, 2]
    assert table.report.get_counts() == {"possibly noisy boxes, left out": 3}
    assert read_deeplesion(lesions, keep_noisy=True).num_boxes == 8


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"61, 17, 84, 56"', '"61, 17, 84"', "line 3: Bounding_boxes .* 4 numbers"),
        ("F,60,2", "F,60,4", "line 10: Train_Val_Test is '4'"),
        ("F,60,1", "F,60,3", "line 3: Train_Val_Test differs from line 2"),
        ("000002_01_01_010", "scan", "line 4: File_name"),
        ("Bounding_boxes", "Boxes", "once: Bounding_boxes$"),
    ],
)
def test_deeplesion_refusals(lesions, old, new, message):
    edit_file(lesions / "DL_info.csv", old, new)
    with pytest.raises(InputError, match=message):
        read_deeplesion(lesions)


def test_open_images(open_images):
    edit_file(open_images / BOX_FILE, ",0,0,0,0,0\n", ",-1,-1,-1,-1,-1\n")
    table = read_boxes(open_images)
    assert (table.num_images, table.num_boxes, len(table.classes)) == (26, 54, 52)
    assert (table.image_ids[1], table.classes[table.labels[-1]]) == ("0000000000000001", "Thing 50")
    np.testing.assert_allclose(table.boxes[:48], BOXES * 24)
    assert table.flags.tolist() == [0] * 48 + [CROWD] + [0] * 5


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: (
            "Boxes\n\n"
            + text.replace(",", ";")
            .replace(".", ",")
            .replace("0,125", "0,1250")
            .replace("0,625", "0,6250")
            .replace("0,875", "0,8750")
        ),
        lambda text: text.lower().replace(",", " , "),
    ],
)
def test_open_images_as_spreadsheets_save_it(open_images, respell):
    expected = compute_fingerprint(read_boxes(open_images))
    (open_images / BOX_FILE).write_bytes(respell((open_images / BOX_FILE).read_text()).encode())
    edit_file(open_images / CLASS_FILE, "/m/0000", "LabelName,DisplayName\n/m/0000")
    (open_images / CLASS_FILE).write_bytes((open_images / CLASS_FILE).read_text().replace(" ", "\xa0").encode())
    assert compute_fingerprint(read_boxes(open_images)) == expected


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (BOX_FILE, "/m/0003", "/m/zzzz", "line 5: LabelName '/m/zzzz' is not in"),
        (BOX_FILE, "0.875", "84", "line 3: XMax is 84; this format takes fractions"),
        (BOX_FILE, "0.875", "", "line 3: XMax is missing"),
        (BOX_FILE, "0.875", "0,875", "13 fields in line 3, saw 14"),
        (BOX_FILE, "0.125", "0,125", "cannot be read as UTF-8 CSV"),
        (BOX_FILE, ",0,0,0,0,0\n", "\n", "line 2: IsGroupOf is missing"),
        (CLASS_FILE, "/m/0001", "/m/0000", "line 2: the label /m/0000 is both"),
    ],
)
def test_open_images_refusals(open_images, file, old, new, message):
    edit_file(open_images / file, old, new)
    with pytest.raises(InputError, match=message):
        read_boxes(open_images)


def test_subset_needs_only_the_selected_images(open_images):
    subset = CommonClassSubset(train=20, val=3, test=3)
    expected = subset.apply(read_boxes(open_images), "train")
    for path in (open_images / "train").iterdir():
        if path.stem not in expected.image_ids:
            path.unlink()
    assert compute_fingerprint(read_boxes(open_images, subset=subset)) == compute_fingerprint(expected)


def test_subset_names_the_boxes_it_leaves_out(open_images):
    table = read_boxes(open_images, subset=CommonClassSubset(train=26, val=0, test=0))
    location = f"{open_images / BOX_FILE}, line 55"
    assert table.report.places == {"boxes of classes outside the subset, left out": [location]}
