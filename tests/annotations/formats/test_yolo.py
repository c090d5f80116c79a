import numpy as np
import pytest

from mmpu.annotations.sources import open_data
from mmpu.errors import InputError

from ..exports import BOX, NAMES, NUT, build_image_files, build_yolo_files
from ..samples import get_boxes_by_stem, write_files, write_image


def read_label_text(root, text, yaml_lines=""):
    data_yaml = f"train: images\nnames: [no, 1.10]\n{yaml_lines}"
    return open_data(write_files(root, {"data.yaml": data_yaml, "labels/t.txt": text, "images/t.jpg": None}))


def format_rows(values):
    return "\n".join(" ".join(["1", *(f"{value:.6f}" for value in row)]) for row in values)


@pytest.mark.parametrize(
    ("text", "yaml_lines"),
    [
        ("\ufeff\r\n1.0\t0,5  0,500 0,5 5e-1 \r\n\r\n", ""),
        ("1.000000000000000000e+00 5.0e-01 5.0e-01 5.0e-01 5.0e-01", ""),
        ("1, 0.5, 0.5, 0.5, 0.5", ""),
        ("1,0.5,0.5,0.5,0.5,", ""),
        ("1;0,5;0,5;0,5;0,5", ""),
        ("# class x y w h\n1 .5 .5 .5 .5", ""),
        ("1 .5 .5 .5 .5\n1 0.50 .5 .5 .5", ""),
        ("1 .5 .5 .5 .5 0.93", ""),
        ("1 .5 .5 .5 .5 17", ""),
        ("1 .5 .5 .5 .5 0.93 1", ""),
        ("1 .5 .5 .5 .5 0.93 250", ""),
        ("1 .5 .5 .5 .5 250 0.93", ""),
        ("1 .25 .25 .75 .25 .5 .75", ""),
        ("1 .25 .25 .75 .25 .75 .75 .25 .75", ""),
        ("1 .5 .5 .5 .5 .25 .25 .75 .25 .75 .75", "task: segment"),
        ("1 .5 .5 .5 .5 .1 .1 2 .9 .9 2", "kpt_shape: [2, 3]"),
    ],
)
def test_each_spelling_of_a_row_gives_the_same_box(tmp_path, text, yaml_lines):
    assert get_boxes_by_stem(read_label_text(tmp_path, text, yaml_lines).table) == {"t": [(BOX, "1.10", False)]}
    (tmp_path / "data.yaml").write_text(f"names: [a, b]\n{yaml_lines}")  # now the directory must be recognised
    assert open_data(tmp_path).table.boxes.tolist() == [BOX]


def test_a_triangle_that_ends_on_the_edge_is_a_polygon_among_polygons(tmp_path):
    table = read_label_text(tmp_path, "1 .25 .25 .5 .25 .25 1\n1 .25 .25 .75 .25 .75 .75 .25 .75").table
    assert table.boxes.tolist() == [[16, 12, 32, 48], BOX]


@pytest.mark.parametrize(("count", "dimensions"), [(1, 2), (2, 2), (5, 2), (17, 2), (2, 3), (4, 3), (17, 3)])
def test_keypoints_without_kpt_shape_are_refused(tmp_path, count, dimensions):
    rng = np.random.default_rng(count)
    centres, sizes = rng.uniform(0.3, 0.7, (30, 1, 2)), rng.uniform(0.1, 0.5, (30, 1, 2))
    points = np.dstack([centres + sizes * rng.uniform(-0.5, 0.5, (30, count, 2)), np.full((30, count), 2)])
    points[::4, 0] = 0  # not visible
    text = format_rows(np.hstack([centres[:, 0], sizes[:, 0], points[..., :dimensions].reshape(30, -1)]))
    with pytest.raises(InputError, match=r"t\.txt, line 1: .*kpt_shape"):
        read_label_text(tmp_path, text)
    assert read_label_text(tmp_path, text, f"kpt_shape: [{count}, {dimensions}]").table.num_boxes == 30


@pytest.mark.parametrize(("count", "is_convex"), [(3, True), (4, True), (12, True), (12, False)])
def test_polygons_with_equally_many_vertices_are_not_taken_for_keypoints(tmp_path, count, is_convex):
    rng = np.random.default_rng(count)
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False) + rng.uniform(0, 6, (30, 1))
    radii = 0.1 if is_convex else rng.uniform(0.03, 0.1, (30, count, 1))
    vertices = rng.uniform(0.1, 0.9, (30, 1, 2)) + radii * np.dstack([np.cos(angles), np.sin(angles)])
    expected = np.hstack([vertices.min(axis=1), vertices.max(axis=1)]) * [64, 48, 64, 48]
    assert read_label_text(tmp_path, format_rows(vertices.reshape(30, -1))).table.boxes == pytest.approx(
        expected, abs=0.01
    )


def test_a_sixth_value_that_may_be_an_angle_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 1: value 6 is -0\.7, .* an angle"):
        read_label_text(tmp_path, "1 .5 .5 .5 .5 -0.7")


def test_polygons_followed_by_a_score_and_track_id_are_refused(tmp_path):
    with pytest.raises(InputError, match="line 1: every row ends in an integer"):
        read_label_text(tmp_path, "0 .1 .1 .4 .1 .4 .4 .9 1\n0 .1 .1 .4 .1 .4 .5 .8 1")


def test_fractions_are_of_the_image_after_exif_rotation(tmp_path):
    write_image(write_files(tmp_path, {"t.txt": NUT}) / "t.jpg", orientation=6)
    assert open_data(tmp_path).table.boxes.tolist() == [[12, 16, 36, 48]]


def test_classes_are_matched_by_name_if_the_data_has_names(tmp_path):
    write_files(tmp_path, build_yolo_files(".") | build_image_files("."))
    assert open_data(tmp_path).classes == ("0", "1")
    assert open_data(tmp_path, ["nut", "bolt"]).table.labels.tolist() == [1, 0]
    write_files(tmp_path, {"classes.txt": "hex\xa0bolt\nnut"})
    assert open_data(tmp_path, ["nut", "hex bolt"]).table.labels.tolist() == [0, 1]


def test_label_studio_class_ids_come_from_notes_json(tmp_path):
    notes = {"categories": [{"id": "1", "name": "nut"}, {"id": 5, "name": "bolt"}]}
    files = {"notes.json": notes, "classes.txt": "nut\nbolt", "labels/t.txt": NUT, "labels/v.txt": "5 .5 .5 .5 .5"}
    source = open_data(write_files(tmp_path, files | build_image_files("images")))
    assert get_boxes_by_stem(source.table) == {"t": [(BOX, "nut", False)], "v": [(BOX, "bolt", False)]}
    assert source.classes == ("nut", "bolt")
    with pytest.raises(InputError, match=r"v\.txt, line 1: the class id is 0, which the class list skips"):
        open_data(write_files(tmp_path, {"labels/v.txt": "0 .5 .5 .5 .5"}))


@pytest.mark.parametrize(
    "files",
    [
        {"data.yaml": "train: images/a\nval: images/b\nnc: 2", "classes.txt": NAMES},
        {"data.yaml": "train: images/a\nvalidation: images/b\ntest: images/absent\nnames: [bolt, nut]\npath: null"},
        {"images/a/classes.txt": NAMES, "train2017.txt": "./images/a/t.jpg", "val2017.txt": "./images/b/v.jpg"}
        | {"images/b/classes.txt": NAMES},
        {"obj.names": NAMES, "obj.data": "train = data/x.txt\nvalid=data/y.txt"}
        | {"x.txt": "data/images/a/t.jpg", "y.txt": "data/images/b/v.jpg"},
        {"data.yaml": "train: [images/a/t.jpg]\nval:\n- images/b/v.jpg\nnames: [bolt, nut]"},
        {
            "data.yaml": "batch1: batch1.txt\nValidation: Validation.txt\nnames: [bolt, nut]",
            "batch1.txt": "# the first batch\ndata/images/a/t.jpg",
            "Validation.txt": "data/images/b/v.jpg",
        },
        {
            "data.yaml": "train: lists/a.txt\nval: lists/b.txt\nnames: [bolt, nut]",
            "lists/a.txt": "./images/a/t.jpg",
            "lists/b.txt": "../images/b/v.jpg",
        },
    ],
)
def test_each_description_of_the_splits_gives_the_same_result(tmp_path, files):
    source = open_data(
        write_files(
            tmp_path, files | build_yolo_files("labels/a", "labels/b") | build_image_files("images/a", "images/b")
        )
    )
    assert {split: get_boxes_by_stem(table) for split, table in source.splits.items()} == {
        "train": {"t": [(BOX, "nut", False)]},
        "val": {"v": [(BOX, "bolt", False)]},
    }


def test_nc_without_names_gives_that_many_numeric_classes(tmp_path):
    source = open_data(
        write_files(tmp_path, {"data.yaml": "train: .\nnc: 3"} | build_yolo_files(".") | build_image_files("."))
    )
    assert (source.classes, source.has_numeric_class_names) == (("0", "1", "2"), True)


def test_a_label_file_may_include_the_suffix_of_its_image(tmp_path):
    files = {"a.png.txt": NUT, "a.jpg.txt": "0 .5 .5 .5 .5", "a.png": None, "a.jpg": None}
    table = open_data(write_files(tmp_path, files)).table
    assert (table.files.tolist(), table.labels.tolist()) == (["a.jpg", "a.png"], [0, 1])


def test_with_data_yaml_two_images_may_share_a_label_file(tmp_path):
    write_files(tmp_path, {"images/t.png": None})
    assert read_label_text(tmp_path, NUT).table.num_boxes == 2


def test_yaml_files_of_other_programs_are_not_data_files(tmp_path):
    others = {"model.yaml": "nc: 80\nbackbone: []", "crd.yml": "spec:\n  names: {}", "params.yaml": "train:\n  lr: 1"}
    assert (
        open_data(write_files(tmp_path, others | build_yolo_files(".") | build_image_files("."))).table.num_boxes == 2
    )
