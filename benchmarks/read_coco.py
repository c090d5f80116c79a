"""Time building a dataset from a generated COCO file, against MMDetection's reader. Prints a Markdown table.

Each measurement runs in a forked process, and the readers alternate. Linux only.
"""

import argparse
import contextlib
import gc
import io
import multiprocessing
import re
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import msgspec
import numpy as np
from PIL import Image

import mmpu.modules  # noqa: F401

# isort: split
from mmdet.registry import DATASETS

from mmpu.engine.hooks.run_record_hook import get_source_commit
from mmpu.utils.environment import get_processor_name
from mmpu.utils.file_io import write_json

_BOXES_PER_IMAGE = 7
_CLASSES = [f"thing {index}" for index in range(80)]
_LINKS_PER_FILE = 10_000
_FILES = {"ann_file": "labels.json", "data_prefix": {"img": "images"}}
READER_CONFIGS: dict[str, dict[str, Any]] = {
    "stock": {"type": "CocoDataset", **_FILES},
    "mmpu": {"type": "CocoTableDataset", **_FILES, "check_images": False},
    "mmpu, checking every image": {"type": "CocoTableDataset", **_FILES},
    "mmpu, from the folder alone": {"type": "AnyFormatDataset", "split": None},
}


def write_data(directory: Path, num_images: int) -> None:
    """Write a COCO file with shuffled boxes and no polygons, which only MMDetection would parse. Images are links."""
    generator, num_boxes = np.random.default_rng(0), num_images * _BOXES_PER_IMAGE
    names = [f"{index:012}.jpg" for index in range(num_images)]
    boxes = generator.uniform((0, 0, 8, 8), (400, 300, 240, 180), (num_boxes, 4)).round(2)
    columns = generator.integers(num_images, size=num_boxes), generator.integers(len(_CLASSES), size=num_boxes), boxes
    content = {
        "images": [{"id": n, "file_name": name, "width": 640, "height": 480} for n, name in enumerate(names)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(_CLASSES)],
        "annotations": [
            {
                "id": n,
                "image_id": image,
                "category_id": label,
                "bbox": box,
                "area": round(box[2] * box[3], 2),
                "iscrowd": 0,
            }
            for n, (image, label, box) in enumerate(zip(*(column.tolist() for column in columns), strict=True))
        ],
    }
    (directory / "labels.json").write_bytes(msgspec.json.encode(content))
    (directory / "images").mkdir()
    for index, name in enumerate(names):
        if index % _LINKS_PER_FILE:
            (directory / "images" / name).hardlink_to(directory / "images" / names[index - index % _LINKS_PER_FILE])
        else:
            Image.new("RGB", (640, 480)).save(directory / "images" / name)


def _read_memory_mb(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure_reader(reader: str, directory: Path, num_images: int) -> dict[str, float]:
    """Return the time and the added peak memory of building one dataset."""
    before, wall, cpu = _read_memory_mb("VmRSS"), time.perf_counter(), time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        dataset = DATASETS.build(
            {**READER_CONFIGS[reader], "data_root": str(directory), "metainfo": {"classes": _CLASSES}}
        )
    durations = {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}
    assert len(dataset) == num_images
    return durations | {"added_peak_mb": _read_memory_mb("VmHWM") - before}


def _run_in_new_process(function: Any, *arguments: Any) -> Any:
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(function, arguments)


def measure_case(num_images: int, rounds: int) -> dict[str, Any]:
    """Return the median measurements of each reader on `num_images` images."""
    with tempfile.TemporaryDirectory() as name:
        _run_in_new_process(write_data, Path(name), num_images)
        round_results = [
            {reader: _run_in_new_process(measure_reader, reader, Path(name), num_images) for reader in READER_CONFIGS}
            for _ in range(rounds)
        ]
    sides = {
        reader: {
            key: round(median(result[reader][key] for result in round_results), 3) for key in round_results[0][reader]
        }
        for reader in READER_CONFIGS
    }
    return {"images": num_images, "boxes": num_images * _BOXES_PER_IMAGE, "rounds": rounds, "sides": sides}


def format_markdown_table(results: dict[str, Any]) -> str:
    """Return the table for the documentation."""
    lines = ["| Images | Boxes | Reader | CPU, s | Speed-up | Added peak MB | Share of stock's |", "| --- " * 7 + "|"]
    for case in results["cases"]:
        baseline = case["sides"]["stock"]
        for reader, measured in case["sides"].items():
            lines.append(
                f"| {case['images']:,} | {case['boxes']:,} | {reader} | {measured['cpu_seconds']:.2f} "
                f"| {baseline['cpu_seconds'] / measured['cpu_seconds']:.1f} | {measured['added_peak_mb']:,.0f} "
                f"| {measured['added_peak_mb'] / baseline['added_peak_mb']:.0%} |"
            )
    return "\n".join(lines)


def main() -> None:
    """Run the benchmark, or print stored results."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", type=Path, help="store the results here")
    parser.add_argument("--show", type=Path, metavar="JSON", help="print stored results, and measure nothing")
    args = parser.parse_args()
    if args.show:
        results = msgspec.json.decode(args.show.read_bytes())
    else:
        gc.collect()
        gc.freeze()  # or a fork's first collection copies every page of the imports, which would be counted
        results = {"format_version": 1, "commit": get_source_commit(), "processor": get_processor_name()}
        results["imports_mb"] = round(_read_memory_mb("VmRSS"))
        results["cases"] = [measure_case(num_images, args.rounds) for num_images in args.images]
    if args.json:
        write_json(args.json, results)
    print(format_markdown_table(results))


if __name__ == "__main__":
    main()
