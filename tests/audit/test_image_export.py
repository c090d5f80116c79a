import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from mmpu.audit.image_export import export_page_image


@pytest.mark.parametrize("suffix", ["jpg", "png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exported_images_are_upright(tmp_path, suffix, orientation):
    stored = np.zeros((32, 64, 3), np.uint8)
    stored[:16, :32, 0] = 255
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(stored).save(tmp_path / f"a.{suffix}", exif=exif)
    export_page_image(tmp_path / f"a.{suffix}", tmp_path / "copy.jpg")
    expected, copy = (ImageOps.exif_transpose(Image.open(tmp_path / name)) for name in (f"a.{suffix}", "copy.jpg"))
    assert abs(np.array(copy, float) - np.array(expected)).mean() < 5


@pytest.mark.parametrize("progressive", [False, True])
def test_a_photograph_keeps_its_pixels_and_loses_its_metadata(tmp_path, progressive):
    source, copy, exif = tmp_path / "a.jpg", tmp_path / "copy.jpg", Image.Exif()
    exif[270] = "secret"
    photo = Image.fromarray(np.random.default_rng(0).integers(256, size=(40, 60, 3), dtype=np.uint8))
    photo.save(source, exif=exif, comment="secret", icc_profile=b"colours", progressive=progressive)
    source.write_bytes(source.read_bytes() + b"secret")
    export_page_image(source, copy)
    assert (source.read_bytes().count(b"secret"), copy.read_bytes().count(b"secret")) == (3, 0)
    assert Image.open(copy).info["icc_profile"] == b"colours"
    np.testing.assert_array_equal(cv2.imread(str(copy)), cv2.imread(str(source)))


def test_a_low_contrast_16_bit_image_is_stretched(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.repeat(np.uint16([[32000, 32100, 32200]]), 16, axis=1).repeat(16, axis=0))
    export_page_image(tmp_path / "a.png", tmp_path / "copy.jpg")
    np.testing.assert_allclose(np.array(Image.open(tmp_path / "copy.jpg"))[8, 8::16], [0, 128, 255], atol=2)


@pytest.mark.parametrize("suffix", ["heic", "avif"])
def test_images_that_opencv_may_not_decode_are_exported(tmp_path, suffix):
    source, image = tmp_path / f"a.{suffix}", Image.new("RGB", (64, 32), (200, 100, 0))
    (pillow_heif.from_pillow(image) if suffix == "heic" else image).save(source)
    export_page_image(source, tmp_path / "copy.jpg")
    np.testing.assert_allclose(np.array(Image.open(tmp_path / "copy.jpg")), np.array(image), atol=8)


def test_a_truncated_jpeg_that_needs_resizing_is_exported(tmp_path):
    source = tmp_path / "a.jpg"
    Image.fromarray(np.random.default_rng(0).integers(256, size=(8192, 16, 3), dtype=np.uint8)).save(source)
    source.write_bytes(source.read_bytes()[:-100])
    export_page_image(source, tmp_path / "copy.jpg")
    assert Image.open(tmp_path / "copy.jpg").size == (8, 4096)
