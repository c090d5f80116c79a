"""Measure the processor time and peak memory of the commands that read or write data sets. Linux only.

`docs/formats.md` has the method. With `--table`, print the table of that page from a result file.
"""

import argparse
import contextlib
import io
import json
import multiprocessing
import os
import resource
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from scale_commands_data import write_images, write_labels, write_tiny_config
from scale_tables import format_table

lazy from mmpu.annotations.duplicates import compute_signatures
lazy from mmpu.annotations.sources import open_data
lazy from mmpu.cli import main as run_mmpu
lazy from mmpu.utils.environment import get_processor_name, get_source_commit
lazy from mmpu.utils.file_io import write_json

Measurement = dict[str, Any]

_FORMAT_CHAIN = ["cvat", "label-studio", "labelme", "yolo", "voc", "coco"]  # each is converted to the next


def iter_commands(directory: Path) -> Iterator[tuple[str, list[object]]]:
    """Yield the name and the arguments of each command, for the data that `measure_commands` wrote to `directory`."""
    data, output = directory / "all/data", directory / "output"
    yield "init", ["init", data, "--out", output / "config.py", "--no-estimate"]
    config, work_dir = directory / "all/tiny.py", output / "run"
    yield "train", ["train", config, "--work-dir", work_dir]
    yield "test", ["test", config, work_dir, "--work-dir", output / "test"]
    arguments = [work_dir, directory / "images", "--out", output / "predict", "--no-pictures"]
    yield "predict --no-pictures", ["predict", *arguments]
    yield "prototypes", ["prototypes", data, "-p", 5, "--out", output / "prototypes.txt"]
    yield "audit --results", ["audit", data, "--results", directory / "all/results.json", "--out", output / "audit"]
    arguments = ["--results", directory / "all/results.json", "--out", output / "complete", "--images", "link"]
    yield "complete --results", ["complete", data, *arguments]
    yield "apply", ["apply", data, directory / "all/decisions.json", "--out", output / "apply", "--images", "link"]
    halves = [directory / half / "data/labels.json" for half in ("first", "second")]
    yield "merge", ["merge", *halves, "--out", output / "merge", "--images", "link"]
    source = "coco"
    for target in _FORMAT_CHAIN:
        yield f"convert, {source} to {target}", ["convert", data, output / target, "--to", target, "--images", "link"]
        data, source = output / target, target


def run_command(arguments: list[object]) -> None:
    """Run one command in this process, without its output."""
    with contextlib.redirect_stdout(io.StringIO()):
        if status := run_mmpu(list(map(str, arguments))):
            raise RuntimeError(f"mmpu {arguments} exited with status {status}")


def hash_images(data: Path) -> None:
    """Fill the cache of image signatures, as the first `init` on a data set does."""
    compute_signatures(open_data(data).table)


def measure_call(function: Any, *arguments: object) -> Measurement:
    """Call `function`, and return the resources that this process has used."""
    function(*arguments)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return {"cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2), "peak_mb": usage.ru_maxrss * 1024 // 10**6}


def call_in_subprocess(function: Any, *arguments: object) -> Any:
    """Call `function` in a forked child, so that the parent's memory stays small and mmpu is imported anew."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def measure_commands(
    directory: Path, image_count: int, class_counts: list[int], prefixes: tuple[str, ...]
) -> Iterator[Measurement]:
    """Yield the measurement of each command whose name starts with one of `prefixes`, on data in `directory`."""
    os.environ["MMPU_CACHE"], half = str(directory / "cache"), image_count // 2
    call_in_subprocess(write_images, directory / "images", image_count)
    subsets = {"all": range(image_count), "first": range(half), "second": range(half, image_count)}
    for class_count in class_counts:
        case = {"images": image_count, "classes": class_count}
        for subset, indices in subsets.items():
            class_names = [f"{subset} {index}" for index in range(class_count)]
            call_in_subprocess(write_labels, directory / subset, directory / "images", indices, class_names)
        if class_count == class_counts[0] and any(name.startswith(prefixes) for name in ("init", "train")):
            yield (
                {"command": "hashing the images"}
                | case
                | call_in_subprocess(measure_call, hash_images, directory / "all/data")
            )
        (directory / "output").mkdir()
        write_tiny_config(directory / "all", class_count)
        for command, arguments in iter_commands(directory):
            if command.startswith(prefixes):
                yield {"command": command} | case | call_in_subprocess(measure_call, run_command, arguments)
        for name in (*subsets, "output"):
            shutil.rmtree(directory / name)


def format_results(results: dict[str, Any]) -> str:
    """Return the Markdown table of a result file."""
    cells = {
        (item["command"], item["classes"], item["images"]): f"{item['cpu_seconds']:.1f} s, {item['peak_mb']:,} MB"
        for item in results["measurements"]
    }
    columns = sorted({key[1:] for key in cells})
    header = ["Command", *(f"{images:,} images, {classes:,} classes" for classes, images in columns)]
    commands = dict.fromkeys(command for command, *_ in cells)
    return format_table(header, [[name, *(cells.get((name, *key), "not run") for key in columns)] for name in commands])


def main() -> None:
    """Run the benchmark, or print its table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, metavar="FILE", help="the result file")
    parser.add_argument("--table", action="store_true", help="print the table of FILE and exit")
    parser.add_argument("--images", type=int, nargs="+", default=[5000, 50_000], metavar="COUNT")
    parser.add_argument("--classes", type=int, nargs="+", default=[20, 1000], metavar="COUNT")
    parser.add_argument(
        "--only", nargs="+", default=[""], metavar="COMMAND", help="keep the other results; test and predict need train"
    )
    args = parser.parse_args()
    if args.table:
        print(format_results(json.loads(args.json.read_bytes())))
        return
    environment = {"commit": get_source_commit(), "device": get_processor_name()}
    stored = json.loads(args.json.read_bytes())["measurements"] if args.json.exists() else []
    measurements = {(item["command"], item["images"], item["classes"]): item for item in stored}
    for image_count in args.images:
        with tempfile.TemporaryDirectory() as directory:
            for measurement in measure_commands(Path(directory), image_count, args.classes, tuple(args.only)):
                print(measurement, flush=True)
                measurements[measurement["command"], image_count, measurement["classes"]] = measurement | environment
                write_json(args.json, {"format_version": 1, "measurements": list(measurements.values())})


if __name__ == "__main__":
    main()
