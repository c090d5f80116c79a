"""The cache, through the reader that uses it."""

import json
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest
from PIL import Image

from mmpu.annotations import CommonClassSubset, cache
from mmpu.annotations.formats.open_images import reader as open_images
from mmpu.errors import InputError

from ..datasets.published_layouts import write_open_images
from .formats.test_published import BOX_FILE, CLASS_FILE, edit_file, read_boxes
from .formats.test_verified_labels import LABEL_FILE, write_labels


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.setenv("MMPU_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "MIN_BYTES", 0)
    write_open_images(tmp_path)
    write_labels(tmp_path / "OpenImages" / LABEL_FILE, [(image, 51, 0) for image in range(26)])
    edit_file(tmp_path / "OpenImages" / BOX_FILE, "0.875", "1.125")
    return tmp_path / "OpenImages"


@pytest.fixture
def reads(monkeypatch):
    """One item for each time that the box file is parsed."""
    calls, parse = [], open_images._read_fractions
    monkeypatch.setattr(open_images, "_read_fractions", lambda *args: calls.append(1) or parse(*args))
    return calls


def get_entry_path():
    (path,) = cache.get_cache_directory().glob("*.npz")
    return path


def assert_tables_equal(table, other):
    np.testing.assert_equal(asdict(table), asdict(other))


def test_the_second_read_gives_the_same_table_without_parsing(directory, reads):
    before = sorted(directory.rglob("*"))
    first = read_boxes(directory)
    assert_tables_equal(read_boxes(directory), first)
    assert first.coverage and first.report.places and len(reads) == 1
    assert sorted(directory.rglob("*")) == before
    with zipfile.ZipFile(get_entry_path()) as archive:
        assert json.loads(archive.read("description.json"))["format_version"] == 1


def overwrite_with_resized_image(directory):
    Image.new("RGB", (48, 32)).save(directory / "train" / f"{3:016x}.jpg")


def edit_and_restore_the_date(directory):
    status = (directory / BOX_FILE).stat()
    edit_file(directory / BOX_FILE, "0.125", "0.135")
    os.utime(directory / BOX_FILE, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    "change",
    [
        overwrite_with_resized_image,
        edit_and_restore_the_date,
        lambda directory: edit_file(directory / CLASS_FILE, "Thing 07", "Thing 7"),
        lambda directory: write_labels(directory / LABEL_FILE, [(0, 0, 1)]),
        lambda directory: (directory / LABEL_FILE).unlink(),
    ],
)
def test_a_changed_file_is_noticed(directory, change):
    before = read_boxes(directory)
    change(directory)
    with pytest.raises(AssertionError):
        assert_tables_equal(read_boxes(directory), before)


@pytest.mark.parametrize("check_images", [True, False])
def test_a_removed_image_is_noticed(directory, check_images):
    read_boxes(directory, check_images=check_images)
    (directory / "train" / f"{3:016x}.jpg").unlink()
    with pytest.raises(InputError, match=f"{3:016x}.jpg"):
        read_boxes(directory, check_images=check_images)


def test_each_setting_has_a_separate_entry(directory, reads):
    subset = CommonClassSubset(train=20, val=3, test=3)
    settings = [{}, {"subset": subset}, {"subset": subset, "split": "val"}, {"label_file": False}]
    settings += [{"classes": ["Thing 01"], "skip_unlisted": True}]
    for options in settings:
        assert_tables_equal(read_boxes(directory, **options), read_boxes(directory, **options))
    assert len(reads) == len(settings)
    with pytest.raises(InputError, match="not in the class list"):
        read_boxes(directory, classes=["Thing 01"])


def test_only_the_newest_entries_remain(directory, reads, monkeypatch):
    monkeypatch.setattr(cache, "MAX_ENTRIES", 1)
    for label_file in (None, False, False):
        read_boxes(directory, label_file=label_file)
    assert get_entry_path().exists() and len(reads) == 2


def test_another_format_version_is_a_cache_miss(directory, reads, monkeypatch):
    read_boxes(directory)
    monkeypatch.setattr(cache, "FORMAT_VERSION", 2)
    read_boxes(directory)
    assert len(reads) == 2


def test_damage_anywhere_never_changes_the_table(directory, reads):
    expected = read_boxes(directory)
    content_bytes = get_entry_path().read_bytes()
    for offset in np.random.default_rng(0).integers(len(content_bytes), size=30).tolist():
        get_entry_path().write_bytes(
            content_bytes[:offset]
            + (bytes([content_bytes[offset] ^ 1]) + content_bytes[offset + 1 :]) * (offset % 4 > 0)
        )
        assert_tables_equal(read_boxes(directory), expected)
    assert len(reads) > 20


def test_of_several_readers_at_once_one_parses(directory, reads):
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(read_boxes, [directory] * 4)
    assert len(reads) == 1
    for table in others:
        assert_tables_equal(table, first)


def test_a_cache_that_cannot_be_written_costs_only_a_warning(directory, monkeypatch):
    def fill_the_disk(member, *_, **__):
        member.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np.lib.format, "write_array", fill_the_disk)
    with pytest.warns(UserWarning, match="No space left"):
        assert read_boxes(directory).num_boxes == 54
    assert not list(cache.get_cache_directory().glob("*.npz*"))
    monkeypatch.setenv("MMPU_CACHE", str(directory / BOX_FILE))
    with pytest.warns(UserWarning, match="MMPU_CACHE"):
        assert read_boxes(directory).num_boxes == 54
