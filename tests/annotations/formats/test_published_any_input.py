"""Whatever the published sets' files hold, reading them gives a sound table or an InputError, and soon."""

import contextlib
import csv
import io
import json
import os
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmpu.annotations import read_deeplesion, read_visual_genome
from mmpu.annotations.formats.deeplesion import read_slice_intervals
from mmpu.annotations.parsing import csv_reader
from mmpu.errors import InputError

from ...datasets.published_layouts import write_deeplesion, write_open_images, write_visual_genome
from .test_published import BOX_FILE, CLASS_FILE, read_boxes
from .test_verified_labels import LABEL_FILE, write_labels

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text('019.,-e_"/\\ é²\n\0', max_size=6)
cells = scalars | st.lists(st.integers(-9, 99) | scalars, min_size=2, max_size=4).map(lambda xs: str(xs)[1:-1])

READERS = {
    "OpenImages": read_boxes,
    "DeepLesion": lambda directory: (read_slice_intervals(directory), read_deeplesion(directory))[1],
    "visual_genome": read_visual_genome,
}
CSV_FILES = [*(f"OpenImages/{name}" for name in (BOX_FILE, CLASS_FILE, LABEL_FILE)), "DeepLesion/DL_info.csv"]
GENOME_FILES = ["objects.json", "image_data.json", "train.txt", "objects_vocab.txt", "object_alias.txt"]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    directory = tmp_path_factory.mktemp("published")
    for write in (write_open_images, write_deeplesion, write_visual_genome):
        write(directory)
    write_labels(directory / "OpenImages" / LABEL_FILE, [(0, 0, 1), (0, 5, 0), (1, 2, 1)])
    (directory / "visual_genome/objects_vocab.txt").write_text("tree\ntrees\ntelevision,tv\n")
    return directory


@contextlib.contextmanager
def replace_temporarily(path, content):
    before = path.read_bytes()
    path.write_bytes(content)
    try:
        yield
    finally:
        path.write_bytes(before)


def read(path):
    return READERS[path.parent.name](path.parent, **({"check_images": False} if "image_data" in path.name else {}))


def assert_valid_or_refused(path, content):
    with replace_temporarily(path, content), contextlib.suppress(InputError):
        table = read(path)
        starts, ends = table.boxes[:, :2], table.boxes[:, 2:]
        assert ((starts >= 0) & (starts < ends) & (ends <= table.repeat_per_box(table.sizes))).all()
        assert set(table.labels) <= set(range(len(table.classes)))
        assert len(set(table.image_ids)) == len(set(table.files)) == len(table.offsets) - 1


@pytest.mark.parametrize("file", CSV_FILES)
@seeded
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 17), cells), min_size=1, max_size=2))
def test_any_cells(root, file, edits):
    rows, text = list(csv.reader((root / file).read_text().splitlines())), io.StringIO()
    for row, column, value in edits:
        rows[3 - row][column % len(rows[0])] = value
    csv.writer(text).writerows(rows)
    assert_valid_or_refused(root / file, text.getvalue().encode())


@pytest.mark.parametrize("file", GENOME_FILES[:2])
@seeded
@given(st.integers(0, 2), st.integers(0, 9), scalars | st.lists(scalars, max_size=2))
def test_any_json_values(root, file, row, column, value):
    path = root / "visual_genome" / file
    content = json.loads(path.read_text())
    fields = [
        (data_info, key) for data_info in (content[row], *content[row].get("objects", ())[:1]) for key in data_info
    ]
    data_info, key = fields[column % len(fields)]
    data_info[key] = value
    assert_valid_or_refused(path, json.dumps(content).encode())


@pytest.mark.parametrize("file", [*CSV_FILES, *(f"visual_genome/{name}" for name in GENOME_FILES)])
@seeded
@given(st.floats(0, 1), st.integers(0, 8) | st.just(10**6), st.binary(max_size=4))
def test_damaged_bytes(root, file, where, removed, inserted):
    content = (root / file).read_bytes()
    start = int(where * len(content))
    assert_valid_or_refused(root / file, content[:start] + inserted + content[start + removed :])


HEADER = b"ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf"


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        (CSV_FILES[0], lambda: b"," * (40 << 20), "a line is longer than the limit of 1 MiB"),
        (CSV_FILES[0], lambda: HEADER + b"\n" + b"," * (40 << 20), "a line is longer"),
        (CSV_FILES[0], lambda: HEADER + b",x" * 5000 + b"\n" * 10**6, "limit of 1000 columns"),
        (CSV_FILES[0], lambda: HEADER + b"\n" + b"a" * 300 + b",/m/0000,0,1,0,1,0", "line 2: ImageID is longer"),
        (CSV_FILES[0], lambda: HEADER + b"\na,/m/0000,0,0.5\0\0,0,1,0", "byte 63: holds a NUL"),
        (CSV_FILES[3], lambda: b'File_name,Spacing_mm_px_\n1_1_1_1.png,"1, 1, 1e-300"', "line 2: .* mm apart"),
        ("visual_genome/objects.json", lambda: b'[{"image_id": 1, "a": ' + b"[" * 10**6, "cannot be read"),
    ],
)
def test_input_past_a_limit_is_refused_in_little_memory(root, file, content, message):
    read(root / file)  # so that imports are not counted
    with replace_temporarily(root / file, content()):
        tracemalloc.start()
        try:
            with pytest.raises(InputError, match=message):
                read(root / file)
            assert tracemalloc.get_traced_memory()[1] < 10 << 20
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize("file", [*CSV_FILES, "visual_genome/objects.json", "visual_genome/train.txt"])
def test_a_huge_file_is_refused_unread(root, file):
    with replace_temporarily(root / file, b""):
        os.truncate(root / file, csv_reader.MAX_CSV_BYTES + 1)  # sparse, so it takes no space
        with pytest.raises(InputError, match="larger than the limit"):
            read(root / file)
