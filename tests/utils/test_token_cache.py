"""The token cache under damage, a full disk, its size limit and concurrent use."""

import errno
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mmpu.cli import main
from mmpu.errors import InputError
from mmpu.utils.token_cache import TokenCache, measure_directory, read_size_limit

TOKENS = np.random.default_rng(0).standard_normal((4, 5, 50)).astype(np.float16)  # 2,000 bytes


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MMPU_CACHE", str(tmp_path))
    return TokenCache(b"weights")


def write_entry(cache, index):
    path = cache.get_path(np.full((3, 2, 2), index, np.uint8))
    cache.write(path, TOKENS)
    return path


def test_a_damaged_entry_is_a_miss_or_intact(cache):
    path, random = write_entry(cache, 0), np.random.default_rng(0)
    content = path.read_bytes()
    for offset in [*range(200), *random.integers(len(content), size=100), *range(len(content) - 100, len(content))]:
        for damaged in (content[:offset], content[:offset] + bytes([content[offset] ^ 0x11]) + content[offset + 1 :]):
            path.write_bytes(damaged)
            tokens = cache.read(path)
            assert tokens is None or np.array_equal(tokens, TOKENS)
    assert np.array_equal(cache.read(write_entry(cache, 0)), TOKENS)


def test_writing_stops_at_the_limit(cache, monkeypatch):
    monkeypatch.setenv("MMPU_TOKEN_CACHE_GB", "7e-6")
    assert [write_entry(cache, index).exists() for index in range(5)] == [True] * 3 + [False] * 2
    assert not write_entry(TokenCache(b"other weights"), 0).exists()


def test_a_full_disk_leaves_no_file(cache, monkeypatch):
    def fail_to_save(file, **_):
        file.write(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", fail_to_save)
    write_entry(cache, 0)
    assert (cache.is_full, measure_directory(cache.directory)) == (True, (0, 0))


def test_a_reader_never_sees_a_partial_entry(cache):
    path = write_entry(cache, 0)
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(lambda: [write_entry(TokenCache(b"weights"), 0) for _ in range(20)])
        assert all(np.array_equal(cache.read(path), TOKENS) for _ in range(200))
        writer.result()


@pytest.mark.parametrize("text", ["-1", "ten", "nan", "inf"])
def test_a_bad_limit_is_refused(text, monkeypatch):
    monkeypatch.setenv("MMPU_TOKEN_CACHE_GB", text)
    with pytest.raises(InputError, match=f"MMPU_TOKEN_CACHE_GB='{text}'"):
        read_size_limit()


def test_clear_deletes_entries_and_partial_files_only(cache, capsys):
    path = write_entry(cache, 0)
    path.with_name(f".{path.name}.123.partial").write_bytes(b"PK")
    (cache.directory / "notes.txt").write_text("the user's")
    assert main(["cache", "clear"]) == 0
    assert "Deleted 2 files" in capsys.readouterr().out
    assert [path.name for path in cache.directory.iterdir()] == ["notes.txt"]
