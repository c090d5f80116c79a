import dataclasses
import hashlib
import shutil
import xml.etree.ElementTree as ET

import pytest
from PIL import Image

from mmpu.apis.zoo import prepare_dataset
from mmpu.cli import main
from mmpu.errors import InputError
from mmpu.zoo.prepare import RECIPES, download_archive

VOC = "voc2007_320/VOCdevkit/VOC2007"
SPLITS = {"train": ["1"], "val": ["2"], "trainval": ["1", "2"], "test": ["3", "4", "5"]}


def write_voc(root, image_ids, splits):
    """Write images of 353 x 500 px with the dog of VOC2007's first image. Image 2 is 300 px high."""
    directory = root / "VOCdevkit/VOC2007"
    for name in ("Annotations", "JPEGImages", "ImageSets/Main"):
        (directory / name).mkdir(parents=True)
    for split in splits:
        (directory / f"ImageSets/Main/{split}.txt").write_text("\n".join(SPLITS[split]))
    for image_id in image_ids:
        width, height = (200, 300) if image_id == "2" else (353, 500)
        Image.new("RGB", (width, height)).save(directory / f"JPEGImages/{image_id}.jpg")
        (directory / f"Annotations/{image_id}.xml").write_text(
            f"<annotation><filename>{image_id}.jpg</filename><owner><name>N</name></owner>"
            f"<size><width>{width}</width><height>{height}</height></size><object><name>dog</name><bndbox>"
            f"<xmin>48</xmin><ymin>240</ymin><xmax>195</xmax><ymax>{min(371, height)}</ymax></bndbox></object>"
            "</annotation>"
        )
    return shutil.make_archive(str(root), "tar", root)


@pytest.fixture
def voc_archives(tmp_path):
    return [write_voc(tmp_path / "trainval", "12", [*SPLITS][:3]), write_voc(tmp_path / "test", "345", ["test"])]


def test_voc_is_scaled_and_halved_once(voc_archives, tmp_path):
    prepared = prepare_dataset("voc2007-320px", sources=voc_archives, out=tmp_path / "data")
    directory = tmp_path / "data" / VOC
    assert (prepared.directory, prepared.data_root) == (directory, tmp_path / "data/voc2007_320")
    assert (directory / "ImageSets/Main/test.txt").read_text() == "3\n5\n"
    for image_id, size, box in [("1", (226, 320), "31 154 125 237"), ("2", (200, 300), "48 240 195 300")]:
        annotation = ET.parse(directory / f"Annotations/{image_id}.xml")
        assert [element.text for element in annotation.find("object/bndbox")] == box.split()
        assert annotation.find("owner") is None
        with Image.open(directory / f"JPEGImages/{image_id}.jpg") as image:
            assert image.size == size == tuple(int(element.text) for element in annotation.find("size"))
    copy = prepare_dataset("voc2007-320px", sources=[tmp_path / "data"], out=tmp_path / "copy")
    assert copy.fingerprints == prepared.fingerprints


def test_downloaded_data_is_compared_with_the_published_fingerprints(voc_archives, tmp_path, monkeypatch, capsys):
    downloads = {(tmp_path / archive).as_uri(): None for archive in voc_archives}
    monkeypatch.setitem(RECIPES, "voc2007-320px", dataclasses.replace(RECIPES["voc2007-320px"], downloads=downloads))
    monkeypatch.setenv("MMPU_DATA", str(tmp_path / "data"))
    assert main(["zoo", "prepare", "voc2007-320px"]) == 1
    assert "DIFFERS from the published bb5bb8fb619ebede" in capsys.readouterr().out


def test_a_download_with_another_checksum_is_discarded(tmp_path):
    (source := tmp_path / "source").write_bytes(b"content")
    with pytest.raises(InputError, match="has MD5"):
        download_archive(source.as_uri(), "0" * 32, tmp_path / "out/file")
    with pytest.raises(InputError, match="--source"):
        download_archive((tmp_path / "absent").as_uri(), None, tmp_path / "out/file")
    assert not [*(tmp_path / "out").iterdir()]
    md5 = hashlib.md5(b"content").hexdigest()
    assert download_archive(source.as_uri(), md5, tmp_path / "out/file").read_bytes() == b"content"


def test_an_unusable_source_leaves_no_data_set(voc_archives, tmp_path):
    (tmp_path / "page.zip").write_text("<html>")
    for sources, message in [
        (voc_archives[:1], "no ImageSets/Main/test.txt"),
        (voc_archives[1:], "0 files that match"),
        ([tmp_path / "page.zip"], "Cannot unpack"),
        ([tmp_path / "absent.tar"], "Cannot unpack"),
    ]:
        with pytest.raises(InputError, match=message):
            prepare_dataset("voc2007-320px", sources=sources, out=tmp_path / "data")
        assert not [*(tmp_path / "data" / VOC).parent.iterdir()]
