import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image
from scipy.sparse.csgraph import connected_components

from mmpu.annotations import AnnotationTable, duplicates
from mmpu.annotations.duplicates import ImageSignatures, compute_signatures, group_similar_images

from .samples import create_random_image


def create_table(paths):
    columns = {"sizes": [(8, 8)] * len(paths), "box_images": (), "boxes": (), "labels": ()}
    return AnnotationTable.from_rows(classes=(), image_ids=range(len(paths)), files=list(map(str, paths)), **columns)


def have_same_partition(first, second):
    return ((first[:, None] == first) == (second[:, None] == second)).all()


def test_copies_and_video_frames_share_a_group_and_other_images_do_not(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    for seed in range(4):
        scene = create_random_image(seed, (220, 150))
        frames = [scene.crop((2 * index, 0, 200 + 2 * index, 150)) for index in range(8)]
        for index, frame in enumerate(frames):
            frame.save(tmp_path / f"{seed}_frame{index}.png")
        frames[0].reduce(2).save(tmp_path / f"{seed}_small.jpg", quality=40)
        frames[0].rotate(90, expand=True).save(tmp_path / f"{seed}_exif.jpg", exif=exif)
        deep = np.asarray(create_random_image(seed + 4).convert("L"), np.uint16) * 16 + 300
        for offset in (0, 1):
            Image.fromarray(deep + offset).save(tmp_path / f"{seed + 4}_deep{offset}.png")
    for name, content in {"8_a.png": b"damaged", "8_b.png": b"damaged", "9_a.png": b"also damaged"}.items():
        (tmp_path / name).write_bytes(content)
    paths = sorted(tmp_path.iterdir())
    groups = group_similar_images(compute_signatures(create_table(paths)))
    assert have_same_partition(groups, np.array([path.name[0] for path in paths]))


@pytest.mark.parametrize("seed", range(3))
def test_the_groups_equal_those_of_comparing_all_pairs(seed):
    rng = np.random.default_rng(seed)
    bits = rng.integers(2, size=(150, 64), dtype=np.uint8)[rng.integers(150, size=400)] ^ (rng.random((400, 64)) < 0.07)
    thumbnails = rng.choice(np.uint8([0, 20, 60]), (400, 1)).repeat(192, axis=1)
    hashes = np.packbits(bits, axis=1).view(np.uint64).ravel()
    is_similar = ((bits[:, None] != bits).sum(axis=2) <= 8) & (abs(thumbnails[:, :1] - 1.0 * thumbnails[:, 0]) <= 30)
    groups = group_similar_images(ImageSignatures(np.arange(400), np.zeros(400), hashes, thumbnails))
    assert have_same_partition(groups, connected_components(is_similar)[1])
    assert 150 < len(set(groups)) < 390


def test_thousands_of_near_identical_frames_form_one_group():
    hashes = np.random.default_rng(0).integers(1 << 8, size=3000).astype(np.uint64)
    signatures = ImageSignatures(np.arange(3000), np.zeros(3000), hashes, np.zeros((3000, 192), np.uint8))
    assert len(set(group_similar_images(signatures))) == 1


def test_only_new_and_changed_files_are_read_again(tmp_path, monkeypatch):
    monkeypatch.setenv("MMPU_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(duplicates, "MIN_CACHED_IMAGES", 1)
    read_paths, read_bytes = [], duplicates.read_bytes
    monkeypatch.setattr(
        duplicates, "read_bytes", lambda path, limit: read_paths.append(path) or read_bytes(path, limit)
    )
    paths = [tmp_path / f"{seed}.png" for seed in range(4)]
    for seed, path in enumerate(paths):
        create_random_image(seed).save(path)
    first = compute_signatures(create_table(paths[:3]))
    shutil.copyfile(paths[0], paths[1])
    second = compute_signatures(create_table(paths))
    assert read_paths == [*paths[:3], paths[1], paths[3]]
    assert second.digests[:3].tolist() == first.digests[[0, 0, 2]].tolist()
    (cache_file,) = (tmp_path / "cache").rglob("*.npz")
    cache_file.write_bytes(cache_file.read_bytes()[:99])
    assert (compute_signatures(create_table(paths)).hashes == second.hashes).all()
