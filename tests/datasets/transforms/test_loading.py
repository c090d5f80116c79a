import warnings

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from mmpu.annotations.parsing.image_header import read_oriented_size
from mmpu.datasets import AnyFormatDataset, LoadImage, VOCTableDataset
from mmpu.errors import InputError

from ...annotations.samples import create_random_image, format_voc_xml, write_files, write_image, write_voc

pillow_heif.register_heif_opener()


def load_image(path, **options):
    return LoadImage(**options)({"img_path": str(path)})["img"]


def write_gray(path, value, dtype=np.uint16):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(np.full((48, 64), value, dtype)).save(path)
    return path


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif", "heic"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_rotates_images_as_pillow_and_the_readers_do(tmp_path, suffix, orientation):
    path = write_image(tmp_path / f"a.{suffix}", orientation=orientation)
    with Image.open(write_image(tmp_path / "lossless.png", orientation=orientation)) as image:
        expected = np.asarray(ImageOps.exif_transpose(image))[..., ::-1]
    pixels = load_image(path)
    assert pixels.shape == expected.shape
    assert read_oriented_size(path) == pixels.shape[1::-1]
    assert np.abs(pixels.astype(int) - expected).mean() < 6


@pytest.mark.parametrize(
    ("mode", "bgr"), [("L", [76] * 3), ("LA", [76] * 3), ("P", [0, 0, 255]), ("RGBA", [0, 0, 255])]
)
def test_every_mode_becomes_three_channels(tmp_path, mode, bgr):
    Image.new("RGB", (4, 2), "red").convert(mode).save(tmp_path / "a.png")
    assert load_image(tmp_path / "a.png").tolist() == [[bgr] * 4] * 2


def test_a_dataset_scales_its_16_bit_images_alike(tmp_path):
    write_voc(tmp_path, {"dark": format_voc_xml(filename=""), "light": format_voc_xml(filename="")}, images=[])
    write_gray(tmp_path / "JPEGImages/dark.png", 300)
    write_gray(tmp_path / "JPEGImages/light.png", 3600)
    dataset = VOCTableDataset(tmp_path, pipeline=[LoadImage()])
    assert dataset.metainfo["value_range"] == (0, 4095)
    assert [dataset[index]["img"][0, 0].tolist() for index in range(2)] == [[19] * 3, [224] * 3]


def test_value_range_windows_deep_images(tmp_path):
    path = write_gray(tmp_path / "a.png", 1200)
    assert [load_image(path, value_range=r).max() for r in [(1000, 2000), (0, 1000), (2000, 3000)]] == [51, 255, 0]
    with pytest.warns(UserWarning, match="value_range"):
        assert load_image(path).max() == 75
    with pytest.raises(InputError, match="black < white"):
        load_image(path, value_range=(5, 5))


def test_float_images_need_a_range(tmp_path):
    path = write_gray(tmp_path / "a.tif", 0.2, np.float32)
    assert load_image(path, value_range=(0, 1)).max() == 51
    with pytest.raises(InputError, match="holds float32 values"):
        load_image(path)


def test_an_image_in_memory_passes_through():
    image = np.ones((2, 4, 3), np.uint8)
    data_info = LoadImage()({"img": image, "img_path": "never read"})
    assert data_info["img"] is image
    assert data_info["img_shape"] == data_info["ori_shape"] == (2, 4)
    assert LoadImage(to_float32=True)(data_info)["img"].dtype == np.float32


@pytest.mark.parametrize("content", [None, b"", b"text", b"\xff\xd8\xff"])
def test_missing_or_broken_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.jpg"):
        load_image(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    ("suffix", "image_format"), [("jp2", None), ("jpeg2000", "JPEG2000"), ("mpo", None), ("dng", "TIFF")]
)
def test_the_other_formats_of_ultralytics_are_found_and_decoded(tmp_path, suffix, image_format):
    image = create_random_image(0)
    image.save(write_files(tmp_path, {"a.txt": "0 .5 .5 .5 .5"}) / f"a.{suffix}", image_format)
    pixels = AnyFormatDataset(tmp_path, split=None, pipeline=[LoadImage()])[0]["img"]
    assert np.abs(pixels[..., ::-1] - np.asarray(image, int)).mean() < 12


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_that_lacks_its_last_bytes_is_decoded(tmp_path, progressive):
    path = tmp_path / "a.jpg"
    create_random_image(0, (320, 480)).save(path, progressive=progressive)
    content, expected = path.read_bytes(), load_image(path)
    for missing_bytes in (1, 2, 200):
        path.write_bytes(content[:-missing_bytes])
        assert np.abs(load_image(path)[:448] - expected[:448].astype(int)).mean() < 1
    if not progressive:
        path.write_bytes(content[: len(content) * 3 // 4])
        with pytest.raises(InputError, match=r"a\.jpg: not a readable image"):
            load_image(path)


def test_an_image_below_the_pixel_limit_gives_no_warning(tmp_path, monkeypatch):
    path = write_image(tmp_path / "a.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 2000)  # Pillow warns up to twice as many
    with warnings.catch_warnings(action="error"):
        assert read_oriented_size(path) == load_image(path).shape[1::-1] == (64, 48)
