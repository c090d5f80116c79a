import json
import shutil
from pathlib import Path

import pytest

from mmpu.annotations import Report
from mmpu.annotations.sampling.run_split import CHECKPOINT_KEY, RunSplit, find_trained_images, read_run_split
from mmpu.annotations.sampling.validation_split import make_training_splits
from mmpu.annotations.sources import open_data
from mmpu.errors import InputError

from ..exports import NAMES, NUT
from ..samples import create_random_image, write_files

# What mmpu 0.1.0 drew from the fixture `data`, and the fingerprints that it stored.
OLD_VALIDATION_STEMS = {"0", "5", "10", "14", "19", "25", "29", "30"}
OLD_TRAIN_FINGERPRINT = "56fe7033ec7f3627234335df395417732f597da4f040b42b2b815fe7a622abc4"
OLD_VAL_FINGERPRINT = "8e37c65f3991332a222155309889f390583ce4a33facfe8263780fc7a069479f"


@pytest.fixture
def data(tmp_path):
    files = {f"images/{index}.png": index for index in range(40)} | {f"labels/{index}.txt": NUT for index in range(40)}
    return write_files(tmp_path / "data", files | {"classes.txt": NAMES})


def get_stems(table):
    return {Path(file).stem for file in table.files}


def draw_stems(data, **options):
    return {name: get_stems(table) for name, table in make_training_splits(open_data(data), **options).items()}


def create_old_meta(fingerprint=OLD_TRAIN_FINGERPRINT):
    return {"mmpu": {"run": {"label fingerprint": fingerprint}}}


def test_about_a_fifth_of_the_labelled_images_is_drawn_and_the_seed_changes_which(data):
    write_files(data, {f"unlabeled/new{index}.png": 100 + index for index in range(30)})
    drawn = [draw_stems(data, seed=seed)["val"] for seed in range(4)]
    assert 0.12 < sum(map(len, drawn)) / (4 * 40) < 0.28
    assert len(set(map(frozenset, drawn))) == 4
    assert not any(stem.startswith("new") for stems in drawn for stem in stems)


def test_identical_resized_and_augmented_copies_join_their_original(data):
    before = draw_stems(data)
    for index in range(40):
        shutil.copyfile(data / f"images/{index}.png", data / f"images/{index}_copy.png")
        create_random_image(index, (48, 36)).save(data / f"images/{index}_small.jpg")
        write_files(data, {f"labels/{index}_copy.txt": NUT} | ({f"labels/{index}_small.txt": NUT} if index % 2 else {}))
    suffixes = "", "_copy", "_small"
    assert draw_stems(data) == {
        name: {s + suffix for s in stems for suffix in suffixes} for name, stems in before.items()
    }

    stems = [f"p{index}_jpg.rf.{copy}" for index in range(20) for copy in "ab"]
    files = {f"{stem}.txt": NUT for stem in stems} | {f"{stem}.png": seed for seed, stem in enumerate(stems)}
    splits = draw_stems(write_files(data.with_name("roboflow"), files))
    assert not {stem[:-1] for stem in splits["train"]} & {stem[:-1] for stem in splits["val"]}


@pytest.mark.parametrize("seed", range(10))
def test_two_images_give_one_to_each_split_and_a_dominant_group_is_trained_on(tmp_path, seed):
    write_files(tmp_path, {"a.png": 0, "b.png": 1, "a.txt": NUT, "b.txt": NUT})
    assert list(map(len, draw_stems(tmp_path, seed=seed).values())) == [1, 1]
    write_files(tmp_path, {"c.png": 1, "c.txt": NUT})
    assert draw_stems(tmp_path, seed=seed) == {"train": {"b", "c"}, "val": {"a"}}


def test_data_that_is_one_group_is_split_with_its_duplicates_reported(tmp_path):
    report = Report()
    write_files(tmp_path, {"a.png": 0, "b.png": 0, "a.txt": NUT, "b.txt": NUT})
    assert list(map(len, draw_stems(tmp_path, report=report).values())) == [1, 1]
    assert report.get_counts() == {"val images identical to a train image, which inflates scores": 1}
    with pytest.raises(InputError, match="too few images have boxes"):
        draw_stems(write_files(tmp_path, {"b.txt": ""}))


def test_duplicates_across_given_splits_are_named_and_not_moved(tmp_path):
    images = {"train/a.png": 0, "train/b.png": 1, "val/c.png": 0, "val/d.png": 2, "test/e.jpg": 1, "test/f.png": 3}
    write_files(tmp_path, images | {f"{name[:-4]}.txt": NUT for name in images})
    report = Report()
    assert draw_stems(tmp_path, report=report) == {"train": {"a", "b"}, "val": {"c", "d"}, "test": {"e", "f"}}
    assert report.places == {
        "val images identical to a train image, which inflates scores": ["val/c.png and train/a.png"],
        "test images near-identical to a train image, which inflates scores": ["test/e.jpg and train/b.png"],
    }


def test_a_stored_split_overrides_the_draw_and_finds_renamed_images(data):
    splits = make_training_splits(open_data(data), seed=5)
    meta = json.loads(json.dumps({CHECKPOINT_KEY: RunSplit.from_tables(splits["train"], splits["val"]).serialize()}))
    for path in [*data.glob("images/*"), *data.glob("labels/*")]:
        path.rename(path.with_stem(f"renamed{path.stem}"))
    source = open_data(data)
    expected = {name: {f"renamed{stem}" for stem in get_stems(table)} for name, table in splits.items()}
    assert (
        draw_stems(data, find_fixed_images=read_run_split(source, meta).locate_images) == expected != draw_stems(data)
    )
    assert {Path(file).stem for file in source.table.files[find_trained_images(source, meta)]} == expected["train"]
    with pytest.raises(InputError, match="damaged"):
        read_run_split(source, {CHECKPOINT_KEY: {"format_version": 1, "train": "AAAA", "val": ""}})


@pytest.mark.parametrize("added_files", [{}, {"unlabeled/new.png": 99}, {"images/new.png": 99}])
def test_the_split_of_a_release_0_1_run_is_recovered_from_its_fingerprint(data, added_files):
    source = open_data(write_files(data, added_files))
    run_split = read_run_split(source, create_old_meta())
    splits = make_training_splits(run_split.remove_new_images(source), find_fixed_images=run_split.locate_images)
    assert get_stems(splits["val"]) == OLD_VALIDATION_STEMS
    assert get_stems(splits["train"]) == set(map(str, range(40))) - OLD_VALIDATION_STEMS


def test_the_files_of_a_release_0_1_run_identify_its_split_after_the_labels_changed(data, tmp_path):
    source = open_data(write_files(data, {"labels/1.txt": "0 .5 .5 .1 .1"}))
    assert read_run_split(source, create_old_meta(), work_dir=tmp_path) is None

    run = {"label_fingerprint": OLD_TRAIN_FINGERPRINT, "scored_fingerprint": OLD_VAL_FINGERPRINT}
    run_split = read_run_split(
        source, create_old_meta(), work_dir=write_files(tmp_path, {"metrics.json": {"run": run}})
    )
    assert draw_stems(data, find_fixed_images=run_split.locate_images)["val"] == OLD_VALIDATION_STEMS

    manifest = {"fingerprint": "a", "source_fingerprint": "b", "counts": {"source": {"images": 37}}}
    write_files(tmp_path, {"labels.json": manifest | {"kept": {"image_ids": list(map(str, range(37)))}}})
    run_split = read_run_split(source, create_old_meta("a"), work_dir=tmp_path)
    assert draw_stems(data, find_fixed_images=run_split.locate_images)["val"] == {"37", "38", "39"}
