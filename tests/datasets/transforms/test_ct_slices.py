import numpy as np
import pytest
from PIL import Image

from mmpu.datasets import DeepLesionTableDataset, LoadCTSlices
from mmpu.errors import InputError

from ..published_layouts import write_deeplesion

IN_LESION = 20, 20  # 500, 1000 and 0 HU in slices 9, 10 and 11


@pytest.fixture
def key_slice(tmp_path):
    write_deeplesion(tmp_path)
    return tmp_path / "DeepLesion/Images_png/000001_01_01/010.png"


def test_dataset_supplies_the_interval_and_the_window_is_not_rounded(tmp_path, key_slice):
    image = DeepLesionTableDataset(tmp_path, pipeline=[LoadCTSlices()])[0]["img"]
    assert (image.dtype, image.shape) == (np.float32, (64, 96, 3))
    np.testing.assert_allclose(image[IN_LESION], (np.array([800, 1000, 600]) + 1024) / 4095 * 255, atol=1e-3)
    assert not image[0, 0].any()


@pytest.mark.parametrize(
    ("interval", "context", "hounsfield"),
    [(2, 2, [500, 1000, 0]), (8, 2, [875, 1000, 750]), (0.6, 2, [500, 1000, 0]), (None, 0, [1000] * 3)],
)
def test_neighbours_are_interpolated_and_end_with_the_scan(key_slice, interval, context, hounsfield):
    image = LoadCTSlices((0, 1020), context, interval)({"img_path": key_slice})["img"]
    np.testing.assert_allclose(4 * image[IN_LESION], hounsfield)


def test_lone_key_slice_warns(key_slice):
    lone = key_slice.rename(key_slice.with_stem("050"))
    with pytest.warns(UserWarning, match="no neighbours"):
        image = LoadCTSlices((0, 500), slice_interval=5)({"img_path": lone})["img"]
    assert image[IN_LESION].tolist() == [255] * 3


@pytest.mark.parametrize(("dtype", "cause"), [(np.uint8, "holds uint8"), (np.uint16, "differs in size")])
def test_bad_neighbour(key_slice, dtype, cause):
    Image.fromarray(np.zeros((8, 8), dtype)).save(key_slice.with_stem("011"))
    with pytest.raises(InputError, match=f"011.png: {cause}"):
        LoadCTSlices(slice_interval=5)({"img_path": key_slice})


def test_bad_settings(key_slice):
    with pytest.raises(InputError, match="slice_interval"):
        LoadCTSlices()({"img_path": key_slice})
    with pytest.raises(InputError, match="black first"):
        LoadCTSlices(window=(100, -100))
