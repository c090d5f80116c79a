import shutil
from xml.etree import ElementTree

import pytest
import yaml
from pycocotools.coco import COCO

from mmpu.annotations.sources import open_data
from mmpu.apis import convert_dataset
from mmpu.cli.convert import OUTPUT_FORMATS

from ..exports import BOX, EXPORTS, NAMES, NUT, build_coco, build_image_files
from ..output_helpers import read_report, run_command
from ..samples import build_coco_content, build_lvis_content, get_boxes_by_stem, get_states_by_image, write_files
from ..tool_samples import TOOL_EXPORTS

THREE_IMAGES = dict.fromkeys(["a.jpg", "b.jpg", "c.jpg"])


@pytest.mark.parametrize("output_format", OUTPUT_FORMATS)
@pytest.mark.parametrize(
    "files",
    [
        EXPORTS["coco_roboflow"],
        {"lvis.json": build_lvis_content()} | THREE_IMAGES,
        {"classes.txt": "z\ny\nx\n", "a.txt": NUT, "b.txt": ""} | THREE_IMAGES,
        {"classes.txt": NAMES, "a.txt": NUT, "b.txt": "", "notes.json": {}} | THREE_IMAGES,
        {"data.yaml": "train: train\ntest: test\nnames: [a, b]", "train/t.txt": NUT}
        | build_image_files("train", "test"),
    ],
)
def test_converting_keeps_boxes_classes_splits_and_coverage(tmp_path, files, output_format):
    before = open_data(write_files(tmp_path / "in", files))
    assert run_command("convert", tmp_path / "in", tmp_path / "out", "--to", output_format) == 0
    shutil.rmtree(tmp_path / "in")
    after = open_data(tmp_path / "out")
    assert (after.format, after.classes, list(after.splits)) == (
        output_format.replace("-", "_"),
        before.classes,
        list(before.splits),
    )
    for split, table in after.splits.items():
        assert get_states_by_image(table) == get_states_by_image(before.splits[split])
        assert table.labels.tolist() == before.splits[split].labels.tolist()
        assert table.boxes == pytest.approx(before.splits[split].boxes, abs=0.5 if output_format == "voc" else 1e-5)


@pytest.mark.parametrize("name", TOOL_EXPORTS)
def test_each_labelling_tool_export_converts_with_its_splits(tmp_path, name):
    convert_dataset(write_files(tmp_path / "in", TOOL_EXPORTS[name]), tmp_path / "out", to="yolo")
    source = open_data(tmp_path / "out")
    assert get_boxes_by_stem(source.table) == {"t": [(BOX, "nut", False)], "v": [(BOX, "bolt", False)]}
    has_splits = name in ("cvat_project", "label_studio_splits", "labelme_output_directory")
    assert list(source.splits) == (["train", "val"] if has_splits else ["train"])


@pytest.mark.parametrize("output_format", OUTPUT_FORMATS)
def test_converting_keeps_ignore_regions_and_model_proposed_marks(tmp_path, output_format):
    content = build_coco_content()
    content["annotations"][1]["model_proposed"] = True
    convert_dataset(
        write_files(tmp_path / "in", {"a.json": content} | THREE_IMAGES), tmp_path / "out", to=output_format
    )
    table = open_data(tmp_path / "out").table
    assert table.files[table.box_images[table.model_proposed]].tolist()[0].endswith("b.jpg")
    assert (table.model_proposed.sum(), table.ignored.sum()) == (1, output_format != "yolo")


def test_other_readers_see_the_same_box(tmp_path):
    write_files(tmp_path / "in", {"a.json": build_coco("t.jpg"), "t.jpg": None})
    for output_format in OUTPUT_FORMATS:
        assert (
            run_command("convert", tmp_path / "in", tmp_path / output_format, "--to", output_format, "--images", "link")
            == 0
        )
    assert COCO(tmp_path / "coco/annotations/instances_train.json").loadAnns(1)[0]["bbox"] == [16, 12, 32, 24]
    box = ElementTree.parse(tmp_path / "voc/Annotations/t.xml").find("object/bndbox")
    assert [corner.text for corner in box] == ["17", "13", "48", "36"]
    assert (tmp_path / "yolo/labels/train/t.txt").read_text() == NUT
    assert (tmp_path / "yolo/images/train/t.jpg").readlink() == tmp_path / "in/t.jpg"


def test_what_a_format_cannot_store_is_reported(tmp_path):
    content = build_coco_content()
    content["annotations"][0]["segmentation"] = [[4, 5, 14, 5, 14, 25]]
    write_files(tmp_path / "in", {"a.json": content} | THREE_IMAGES)
    for output_format in ("voc", "yolo"):
        assert run_command("convert", tmp_path / "in", tmp_path / output_format, "--to", output_format) == 0
    assert read_report(tmp_path / "voc") == {
        "fields that only the originals keep": ["annotations.segmentation"],
        "boxes rounded to whole pixels": ["bolt in b.jpg"],
        "crowd boxes, written as difficult": ["bolt in a.jpg"],
    }
    assert read_report(tmp_path / "yolo")["crowd and difficult boxes, left out with their class marked unlabelled"] == [
        "bolt in a.jpg"
    ]
    assert get_states_by_image(open_data(tmp_path / "yolo").table)["a"] == "ua"


@pytest.mark.parametrize("output_format", OUTPUT_FORMATS)
def test_names_stay_text(tmp_path, output_format):
    names = ["=a \"b\" 'c' <script>&", "{{x}}\r\nno: [1]\u2028é", "no", "images"]
    files = ["x/<b> 't.jpg", "y/<B> 't.png", "new\nline.jpg", "a.jpg.png"]
    content = build_coco(*files) | {"categories": [{"id": n, "name": name} for n, name in enumerate(names, 1)]}
    write_files(tmp_path / "in", {"a.json": content} | dict.fromkeys(files))
    assert run_command("convert", tmp_path / "in", tmp_path / "out", "--to", output_format) == 0
    table = open_data(tmp_path / "out").table
    assert (table.classes, table.num_images, sorted(table.labels)) == (tuple(names), 4, [0, 0, 0, 1])
    if output_format == "yolo":
        assert yaml.safe_load((tmp_path / "out/data.yaml").read_bytes())["names"] == dict(enumerate(names))
