"""Measure mmpu beside stock MMDetection at the papers' scale and at a tenth of it. `docs/scale.md` has the method."""

import argparse
import json
import multiprocessing
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

import scale_cases as cases
from scale_data import write_open_images

from mmpu.utils.environment import get_processor_name, get_source_commit
from mmpu.utils.file_io import write_json

_OPEN_IMAGES_SIZES = (120_000, 1_200_000)
_AP_SIZES = (500, 5000)
_RESUMED_STEPS, _MMDET_RESUMED_STEPS = [10, 70_000, 700_000], [10, 1000]


def run_in_subprocess(case: Callable[..., Any], *args: Any) -> Any:
    """Call `case` in a forked child, so that neither memory nor warm caches carry over to the next case."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(case, *args).result()


def prepare_open_images(root: Path, size: int) -> Path:
    """Return the directory of a generated data set of `size` images, and write it if it is missing."""
    directory = root / str(size)
    if not directory.exists():
        run_in_subprocess(write_open_images, directory, size)
    return directory


def measure_load(root: Path, size: int) -> cases.Measurements:
    """Measure mmpu's loading with an empty cache, and then with a filled one."""
    directory = prepare_open_images(root, size)
    with tempfile.TemporaryDirectory() as os.environ["MMPU_CACHE"]:
        return {
            "first": run_in_subprocess(cases.measure_load, directory, True),
            "cached": run_in_subprocess(cases.measure_load, directory, True),
            "cached_unsplit": run_in_subprocess(cases.measure_load_and_start, directory, False),
        }


def load_with_mmdet(root: Path, size: int) -> cases.Measurements:
    """Measure MMDetection's loading of the same files."""
    directory = prepare_open_images(root, size)
    run_in_subprocess(cases.write_mmdet_sizes, directory)
    return run_in_subprocess(cases.load_with_mmdet, directory)


def measure_resume(root: Path, steps: list[int], use_mmdet_loop: bool) -> cases.Measurements:
    """Measure resuming at each of `steps`."""
    with tempfile.TemporaryDirectory() as os.environ["MMPU_CACHE"]:
        return run_in_subprocess(
            cases.measure_resume, prepare_open_images(root, _OPEN_IMAGES_SIZES[0]), steps, use_mmdet_loop
        )


def list_cases(root: Path) -> dict[str, Callable[[], cases.Measurements]]:
    """Return the cases by the name that the result file uses."""
    return {
        **{f"load/mmpu/{size}": partial(measure_load, root, size) for size in _OPEN_IMAGES_SIZES},
        **{f"load/stock/{size}": partial(load_with_mmdet, root, size) for size in _OPEN_IMAGES_SIZES},
        **{f"ap/mmpu/{size}": partial(run_in_subprocess, cases.measure_average_precision, size) for size in _AP_SIZES},
        **{
            f"ap/stock/{size}": partial(run_in_subprocess, cases.measure_mmdet_average_precision, size)
            for size in _AP_SIZES
        },
        "resume/mmpu": partial(measure_resume, root, _RESUMED_STEPS, False),
        "resume/stock": partial(measure_resume, root, _MMDET_RESUMED_STEPS, True),
    }


def main() -> None:
    """Run the selected cases."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, metavar="FILE", help="add the results to this file")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN", help="such as 'ap/*' or '*/mmpu*'")
    parser.add_argument("--data", type=Path, metavar="DIR", help="keep the generated data (1 GB) here for next time")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name, case in list_cases(args.data or Path(temporary_directory)).items():
            if any(fnmatch(name, pattern) for pattern in args.only):
                measurements = case() | {"commit": get_source_commit(), "device": get_processor_name()}
                print(f"{name}: {measurements}", flush=True)
                if args.json:
                    stored_cases = json.loads(args.json.read_bytes())["works"] if args.json.exists() else {}
                    write_json(args.json, {"format_version": 1, "works": stored_cases | {name: measurements}})


if __name__ == "__main__":
    main()
