import tracemalloc

import numpy as np
import pytest
from PIL import Image

from mmpu.annotations import read_coco, read_voc
from mmpu.annotations.export.merge import merge_sources
from mmpu.annotations.report import Report
from mmpu.annotations.sources import open_data
from mmpu.apis import merge_datasets
from mmpu.cli.convert import OUTPUT_FORMATS
from mmpu.errors import InputError

from ..exports import BOX, EXPORTS, NAMES, NUT, build_coco, build_image_files, build_yolo_files
from ..output_helpers import NEW_BOX, run_command
from ..samples import get_boxes_by_stem, get_states_by_image, write_files, write_image


def write_noise_dataset(directory, class_name, seeds_by_file):
    """Write a YOLO data set whose images are random patterns; equal seeds give identical files."""
    for file, seed in seeds_by_file.items():
        write_files(directory, {f"{file}.txt": "0 .5 .5 .5 .5", "classes.txt": class_name})
        pixels = np.random.default_rng(seed).integers(256, size=(8, 8, 3), dtype=np.uint8)
        Image.fromarray(pixels).resize((32, 32)).save(directory / f"{file}.png")
    return directory


@pytest.mark.parametrize("output_format", OUTPUT_FORMATS)
def test_merging_records_what_each_image_was_labelled_for(tmp_path, output_format):
    write_files(tmp_path / "a", {"classes.txt": NAMES} | build_yolo_files(".") | build_image_files("."))
    write_files(tmp_path / "b", {"classes.txt": "pin\nNut\n", "p.txt": NUT, "p.jpg": None, "x.jpg": None, "t.txt": NUT})
    write_image(tmp_path / "b/t.png")
    assert run_command("merge", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "out", "--to", output_format) == 0
    table = open_data(tmp_path / "out").table
    assert table.classes == ("bolt", "nut", "pin")
    expected = {"t": "aau", "v": "aau", "p": "uaa", "t_3": "uaa", "x": "uuu"}
    assert get_states_by_image(table) == expected
    assert get_boxes_by_stem(table)["p"] == [(BOX, "nut", False)]
    if output_format == "coco":
        table = read_coco(tmp_path / "out/annotations/instances_train.json", tmp_path / "out/images/train")
    elif output_format == "voc":
        table = read_voc(tmp_path / "out", "train", table.classes)
    assert get_states_by_image(table) == expected


def test_an_image_in_two_data_sets_gets_the_labels_of_both_and_stays_out_of_validation(tmp_path):
    write_files(tmp_path / "a", EXPORTS["coco_roboflow"])
    write_files(
        tmp_path / "b", {"classes.txt": "bolt\npin", "v.txt": "0 .5 .5 .5 .5\n1 .25 .25 .25 .25", "v.jpg": None}
    )
    assert run_command("merge", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "out") == 0
    source = open_data(tmp_path / "out")
    assert list(source.splits) == ["train"]
    assert get_states_by_image(source.table) == {"t": "aau", "v": "aaa"}
    assert get_boxes_by_stem(source.table)["v"] == [(BOX, "bolt", False), (NEW_BOX, "pin", False)]


def test_an_unsplit_data_set_gets_validation_images_and_shares_none_across_splits(tmp_path):
    split_seeds = {f"{'val' if seed < 6 else 'train'}/a{seed}": seed for seed in range(16)}
    unsplit_seeds = {f"a{seed}": seed for seed in (0, 1, 2, 6, 7, 8)} | {f"b{seed}": seed for seed in range(3, 40)}
    data = [write_noise_dataset(tmp_path / "a", "cat", split_seeds)]
    data.append(write_noise_dataset(tmp_path / "b", "dog", unsplit_seeds))
    merge_datasets(data, tmp_path / "out")
    train, val = (get_boxes_by_stem(table) for table in open_data(tmp_path / "out").splits.values())
    train_seeds, val_seeds = ({int(stem[1:]) for stem in split} for split in (train, val))
    assert train_seeds >= set(range(6, 16)) and val_seeds > set(range(6)) and not train_seeds & val_seeds
    assert {name for _, name, _ in val["a0"]} == {"cat", "dog"}


def test_roboflow_copies_follow_an_image_into_another_data_sets_validation_split(tmp_path):
    data = [write_noise_dataset(tmp_path / "a", "cat", {"train/a": 100} | {f"val/a{seed}": seed for seed in range(4)})]
    seeds = {f"b{index}_png.rf.{copy}": 10 * copy + index for index in range(10) for copy in range(2)}
    data.append(write_noise_dataset(tmp_path / "b", "dog", seeds))
    splits = merge_datasets(data, tmp_path / "out").splits
    train, val = ({file.partition(".")[0] for file in table.files} for table in splits.values())
    assert val >= {f"b/b{index}_png" for index in range(4)} and not train & val


def test_an_unlabelled_copy_does_not_move_an_image_out_of_validation(tmp_path):
    """Two data sets label different images of one pool."""
    images = {f"images/{name}.jpg": seed for seed, name in enumerate("abcd")}
    for name, (train, val) in ("first", "ab"), ("second", "cd"):
        labels = {"train.json": build_coco(f"{train}.jpg"), "val.json": build_coco(f"{val}.jpg")}
        write_files(tmp_path / name, images | labels)
    splits = merge_datasets([tmp_path / "first", tmp_path / "second"], tmp_path / "out").splits
    stems = {split: sorted(get_boxes_by_stem(table)) for split, table in splits.items()}
    assert stems == {"train": ["a", "c"], "val": ["b", "d"]}


def test_duplicates_across_the_users_own_splits_are_reported(tmp_path):
    data = [write_noise_dataset(tmp_path / "a", "cat", {"train/a": 0, "val/b": 1})]
    data.append(write_noise_dataset(tmp_path / "b", "dog", {"train/c": 1, "val/d": 2}))
    locations = merge_datasets(data, tmp_path / "out").report.places
    assert [value for key, value in locations.items() if "identical" in key] == [["a/val/b.png and b/train/c.png"]]


@pytest.mark.parametrize("is_shared", [False, True])
def test_memory_does_not_grow_with_images_times_classes(tmp_path, is_shared):
    image_count, class_count = 500, 2000
    for name in "ab":
        image = write_image(tmp_path / f"{name}.jpg", size=(64, 48 + (name == "b" and not is_shared)))
        files = [f"clip{index}/{index if is_shared else 'image'}.jpg" for index in range(image_count)]
        categories = [{"id": index, "name": f"{name}{index}"} for index in range(class_count)]
        write_files(tmp_path / name, {"a.json": build_coco(*files) | {"categories": categories}})
        for file in files:
            (tmp_path / name / file).parent.mkdir()
            (tmp_path / name / file).hardlink_to(image)
    sources = [open_data(tmp_path / name) for name in "ab"]
    tracemalloc.start()
    table = merge_sources(sources, Report())["train"]
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.num_images == image_count * (1 if is_shared else 2)
    assert peak_bytes < 4 * image_count * class_count  # one int64 per unlabelled pair would take 16 times as many


def test_one_data_set_is_refused(tmp_path):
    with pytest.raises(InputError, match="two or more"):
        merge_datasets([tmp_path], tmp_path / "out")
