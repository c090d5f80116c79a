import io
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from mmengine.dataset import RepeatDataset
from PIL import Image

from mmpu.datasets import GeneratedScenesDataset, MissingLabelDataset, VOCTableDataset
from mmpu.engine.hooks.image_check_hook import find_image_error, list_local_images
from mmpu.utils import progress

from ...datasets.published_layouts import write_voc2007


def encode_image(image_format):
    content = io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)).save(content, image_format)
    return content.getvalue()


@pytest.mark.parametrize("image_format", ["jpeg", "png", "bmp", "webp", "tiff"])
def test_a_complete_image_passes_and_a_truncated_one_does_not(tmp_path, image_format):
    path, content_bytes = tmp_path / f"a.{image_format}", encode_image(image_format)
    cases = {
        content_bytes: True,
        content_bytes + b"a camera's note": True,
        content_bytes + bytes(999): True,
        b"<html>404": False,
        b"": False,
    }
    for content, is_usable in (cases | {content_bytes[: len(content_bytes) // 2]: False}).items():
        path.write_bytes(content)
        assert (find_image_error(str(path)) is None) == is_usable


def test_a_download_that_stopped_in_reserved_space_is_truncated(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encode_image("jpeg")[:2000] + bytes(2000))
    assert find_image_error(str(tmp_path / "a.jpg")) == "truncated"


def test_damage_between_the_ends_takes_decoding(tmp_path):
    content_bytes = encode_image("png")
    (tmp_path / "a.png").write_bytes(content_bytes[:500] + bytes(50) + content_bytes[550:])
    assert [bool(find_image_error(str(tmp_path / "a.png"), decode)) for decode in (False, True)] == [False, True]


def test_a_format_for_a_custom_loader_passes(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros(3))
    assert find_image_error(str(tmp_path / "a.npy")) is None


def test_the_ranks_partition_the_files_of_any_wrapper(tmp_path):
    write_voc2007(tmp_path)
    voc = VOCTableDataset(tmp_path)
    files = [voc.get_data_info(index)["img_path"] for index in range(len(voc))]
    for dataset in voc, MissingLabelDataset(voc, 0.5), RepeatDataset(voc, 1):
        assert [list_local_images(dataset, slice(rank, None, 2)) for rank in (0, 1)] == [files[::2], files[1::2]]
    unchecked = RepeatDataset(VOCTableDataset(tmp_path, check_images=False), 1)
    assert list_local_images(unchecked, slice(None)) == list_local_images(GeneratedScenesDataset(2), slice(None)) == []


def test_a_slow_disk_is_read_in_threads_and_in_order(monkeypatch):
    clock = iter(range(0, 1000, 1))
    monkeypatch.setattr(progress, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    files = [str(index) for index in range(1200)]
    names, threads = zip(*progress.map_files(lambda file: (file, threading.get_ident()), files, ""), strict=True)
    assert list(names) == files
    assert threads[0] == threading.get_ident() != threads[-1]
