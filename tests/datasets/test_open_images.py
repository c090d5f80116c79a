"""The file names and directory layouts of Open Images' releases."""

import pytest

from mmpu.annotations.classes.hierarchy_reader import read_hierarchy
from mmpu.annotations.formats.open_images.file_names import find_label_file
from mmpu.annotations.formats.open_images.reader import read_open_images_class_names
from mmpu.annotations.sources import open_data
from mmpu.datasets import OpenImagesTableDataset
from mmpu.datasets.wrappers.cached import CachedWrapperDataset
from mmpu.errors import InputError

from .published_layouts import write_open_images


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.setenv("MMPU_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("mmpu.annotations.cache.MIN_BYTES", 0)
    write_open_images(tmp_path)
    rows = "".join(f"{image:016x},verification,/m/0009,0\n" for image in range(26))
    header = "ImageID,Source,LabelName,Confidence\n"
    (tmp_path / "OpenImages/train-annotations-human-imagelabels-boxable.csv").write_text(header + rows)
    return tmp_path / "OpenImages"


@pytest.mark.parametrize("shard", ["train_{:x}", "train/train_{:x}", "train_0{}"])
def test_images_are_read_where_the_archives_unpack_them(directory, shard):
    expected = OpenImagesTableDataset(directory).fingerprint
    for index, path in enumerate(sorted(directory.glob("train/*.jpg"))[1:]):
        (directory / shard.format(index % 10)).mkdir(exist_ok=True)
        path.rename(directory / shard.format(index % 10) / path.name)
    chain = {"type": "OpenImagesTableDataset", "data_root": str(directory)}
    for dataset in OpenImagesTableDataset(directory), CachedWrapperDataset(chain), CachedWrapperDataset(chain):
        assert dataset.fingerprint == expected
        assert all((dataset.table.image_root / file).is_file() for file in dataset.table.files)
    next((directory / shard.format(3)).iterdir()).unlink()
    with pytest.raises(InputError, match="1 of 26 images"):
        OpenImagesTableDataset(directory)


def test_v6_file_names_give_the_same_boxes_coverage_and_hierarchy(directory):
    expected = OpenImagesTableDataset(directory.parent)
    for name in ("train-annotations-bbox.csv", "class-descriptions-boxable.csv"):
        (directory / name).rename(directory / f"oidv6-{name}")
    actual = OpenImagesTableDataset(directory.parent)
    assert actual.table.coverage is not None
    assert actual.fingerprint == expected.fingerprint
    (directory / "tree.json").write_text('{"LabelName": "/m/root", "Subcategory": [{"LabelName": "/m/0001"}]}')
    assert read_hierarchy(directory / "tree.json").leaves == ["Thing 01"]


def test_a_label_file_of_another_split_is_not_paired(directory):
    assert find_label_file(directory / "validation-annotations-bbox.csv") is None
    (expected := directory / "oidv7-val-annotations-human-imagelabels.csv").touch()
    assert find_label_file(directory / "validation-annotations-bbox.csv") == expected


@pytest.mark.parametrize(
    "text", ['/m/1,"Bat, flying"\n', "LabelName;Name\r\n/m/1;Bat, flying\r\n", "/m/1\tBat, flying"]
)
def test_the_class_file_is_read_with_any_delimiter(tmp_path, text):
    (tmp_path / "classes.csv").write_text(text, encoding="utf-8-sig", newline="")
    assert read_open_images_class_names(tmp_path / "classes.csv") == {"/m/1": "Bat, flying"}


def test_discovery_reads_a_v6_download_as_it_unpacks(directory):
    for name in ("train-annotations-bbox.csv", "class-descriptions-boxable.csv"):
        (directory / name).rename(directory / f"oidv6-{name}")
    for index, path in enumerate(sorted(directory.glob("train/*.jpg"))):
        (directory / f"train_{index % 16:x}").mkdir(exist_ok=True)
        path.rename(directory / f"train_{index % 16:x}" / path.name)
    (directory / "train").rmdir()
    table = open_data(directory).table
    assert (table.num_images, table.num_boxes) == (26, 54)
    assert table.coverage is not None
