import pytest

from mmpu.annotations import CommonClassSubset
from mmpu.annotations.coverage import ASSUMED, COMPLETE, UNLABELLED
from mmpu.errors import InputError

from ...datasets.published_layouts import write_open_images
from .test_published import read_boxes

LABEL_FILE = "train-annotations-human-imagelabels-boxable.csv"


def write_labels(path, rows):
    lines = [f"{image:016x},verification,/m/{label:04x},{verdict}\n" for image, label, verdict in rows]
    path.write_text("ImageID,Source,LabelName,Confidence\n" + "".join(lines))


@pytest.fixture
def directory(tmp_path):
    """Image n has boxes of the classes 2n and 2n + 1."""
    write_open_images(tmp_path)
    return tmp_path / "OpenImages"


def get_states(table, image):
    states = table.coverage.get_image_states(image, len(table.classes))
    return {name: state for name, state in zip(table.classes, states, strict=True) if state != UNLABELLED}


def test_a_class_is_complete_if_ruled_out_or_confirmed_and_boxed(directory):
    first = [(0, 0, 1), (0, 7, 0), (0, 8, 1), (0, 9, 0), (0, 9, 1)]
    others = [(1, 2, "0.0"), (1, 3, "1.0"), (1, 3, 1), (99, 0, 0), (2, 0x999, 0)]
    write_labels(directory / LABEL_FILE, first + others)
    table = read_boxes(directory)
    assert get_states(table, 0) == {"Thing 00": COMPLETE, "Thing 01": ASSUMED, "Thing 07": COMPLETE}
    assert get_states(table, 1) == {"Thing 02": ASSUMED, "Thing 03": COMPLETE}
    assert get_states(table, 2) == {"Thing 04": ASSUMED, "Thing 05": ASSUMED}
    assert get_states(read_boxes(directory, subset=CommonClassSubset(train=26, val=0, test=0)), 0) == get_states(
        table, 0
    )
    selected = read_boxes(directory, classes=["thing 07", "thing 00", "Other"], skip_unlisted=True)
    assert get_states(selected, 0) == {"thing 07": COMPLETE, "thing 00": COMPLETE}


def test_label_file_is_autodetected_explicit_or_disabled(directory):
    write_labels(directory / "mine.csv", [(0, 7, 0)])
    assert read_boxes(directory).coverage is None
    assert "Thing 07" in get_states(read_boxes(directory, label_file=directory / "mine.csv"), 0)
    (directory / "mine.csv").rename(directory / "train-annotations-human-imagelabels.csv")
    assert "Thing 07" in get_states(read_boxes(directory), 0)
    assert read_boxes(directory, label_file=False).coverage is None


@pytest.mark.parametrize(
    ("row", "message"),
    [((0, 0, 0.7), "line 2: Confidence is '0.7'"), ((0, 0, ""), "is missing"), ((99, 0, 1), "any of the images")],
)
def test_machine_labels_and_another_splits_are_refused(directory, row, message):
    write_labels(directory / LABEL_FILE, [row])
    with pytest.raises(InputError, match=message):
        read_boxes(directory)
