"""Time mmpu beside stock MMDetection, step for step in turn. `docs/performance.md` has the method."""

import argparse
import contextlib
import os
import platform
import sys
import tempfile
import time
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path
from statistics import median
from typing import Any

import torch
from sides import Side
from workloads import MODELS, Case, write_images

from mmpu.compat.mmcv_ops import get_op_source
from mmpu.ops.precision import has_fast_bf16
from mmpu.utils.environment import get_processor_name, get_source_commit
from mmpu.utils.file_io import write_json

_FEW_BOXES, _MANY_BOXES = 3, 40
_MIN_ROUNDS = 3
_PU_MODELS = ("faster-rcnn-lite", "faster-rcnn-r50-fpn")


def list_cases(full: bool) -> list[Case]:
    """Return the cases for a CPU: with `full`, two image sizes with few and with many boxes."""
    cases = []
    for name, model in MODELS.items():
        if name == "faster-rcnn-base":  # on a CPU its speed depends on the token cache
            continue
        small, large = model.sizes
        settings = [(small, _FEW_BOXES), (large, _MANY_BOXES), (small, _MANY_BOXES), (large, _FEW_BOXES)]
        cases += [Case("train", name, *setting, model.training_batch) for setting in settings[: 4 if full else 1]]
        cases += [Case("infer", name, *setting, batch) for batch in (1, 8) for setting in settings[: 2 if full else 1]]
    return cases


def list_gpu_cases() -> list[Case]:
    """Return the three training cases of the GPU check. They need no downloads."""
    sizes = {"faster-rcnn-lite": (224, 288), "faster-rcnn-base": (224, 288), "faster-rcnn-r50-fpn": (800, 1216)}
    return [
        Case("train", name, size, _FEW_BOXES, MODELS[name].training_batch, random_weights=True)
        for name, size in sizes.items()
    ]


def time_sides(case: Case, names: list[str], seconds: float) -> dict[str, dict[str, Any]]:
    """Run the sides `names` one step each in turn for at least `seconds`, and return their median step times."""
    with tempfile.TemporaryDirectory() as directory, contextlib.ExitStack() as stack:
        write_images(case, Path(directory))
        sides = {name: stack.enter_context(contextlib.closing(Side(case, name, Path(directory)))) for name in names}
        for side in sides.values():
            side.wait_for_warm_up()
        steps: dict[str, list[dict[str, float]]] = {name: [] for name in names}
        deadline = time.perf_counter() + seconds
        while len(steps["mmpu"]) < _MIN_ROUNDS or time.perf_counter() < deadline:
            for name, side in sides.items():
                steps[name].append(side.run_step())
        results: dict[str, dict[str, Any]] = {
            name: {
                "seconds": round(median(step["seconds"] for step in measurements), 4),
                "steps": len(measurements),
                "peak_mb": round(measurements[-1]["peak_mb"]),
            }
            for name, measurements in steps.items()
        }
        if "stock" in sides:
            results["mmpu"]["gflop"] = round(sides["mmpu"].run_step(count_flops=True)["flops"] / 1e9, 1)
    return results


def measure_matmul_peak(device: torch.device) -> float:
    """Return the best GFLOP/s of a large matrix product, in the dtype that mmpu selects for `device`."""
    size = 8192 if device.type == "cuda" else 2048
    matrix = torch.randn(size, size, device=device).to(torch.bfloat16 if has_fast_bf16(device) else torch.float32)
    times = []
    for _ in range(20):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - start)
    return 2 * size**3 / min(times) / 1e9


def compare_sides(case: Case, device: torch.device, seconds: float, peak: float) -> dict[str, Any]:
    """Time `case` for MMDetection and mmpu, print the result, and return it as a row of the result file."""
    is_training = case.task == "train"
    names = ["stock", "mmpu"]
    if device.type == "cuda":
        names.append("stock-amp")
    elif is_training and has_fast_bf16(device):
        names.append("mmpu-fp32")
    sides = time_sides(case, names, seconds)
    original_seconds = min(side["seconds"] for name, side in sides.items() if name.startswith("stock"))
    row = {
        "work": case.workload,
        **asdict(case),
        "sides": sides,
        "speedup": round(original_seconds / sides["mmpu"]["seconds"], 2),
    }
    if is_training and device.type == "cpu":
        row["speedup_fp32"] = round(sides["stock"]["seconds"] / sides.get("mmpu-fp32", sides["mmpu"])["seconds"], 2)
    row["share_of_peak"] = round(sides["mmpu"]["gflop"] / sides["mmpu"]["seconds"] / peak, 2)
    timings = ", ".join(f"{name} {side['seconds']:.3f} s {side['peak_mb']} MB" for name, side in sides.items())
    in_fp32 = f" (fp32 {row['speedup_fp32']:.2f}x)" if "speedup_fp32" in row else ""
    print(
        f"{case.workload} {case.size[0]}x{case.size[1]}, {case.boxes} boxes: {row['speedup']:.2f}x{in_fp32}, "
        f"{row['share_of_peak']:.0%} of peak\n    {timings}",
        flush=True,
    )
    return row


def get_min_by_workload(rows: list[dict[str, Any]], key: str) -> dict[str, float]:
    """Return the lowest value of `key` among the rows of each workload."""
    workloads = dict.fromkeys(row["work"] for row in rows if key in row)
    return {name: min(row[key] for row in rows if row["work"] == name) for name in workloads}


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results here")
    parser.add_argument("--full", action="store_true", help="two image sizes, and few and many boxes")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN", help="such as 'train/*' or '*lite'")
    parser.add_argument("--gpu-cases", action="store_true", help="train lite, base and R50-FPN from random weights")
    parser.add_argument("--seconds", type=float, default=8, help="minimum measuring time per case")
    args = parser.parse_args()
    if args.device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    elif not torch.cuda.is_available():
        parser.error("--device cuda needs a GPU, and torch finds none")

    device = torch.device(args.device)
    peak = measure_matmul_peak(device)
    machine = {
        "device": torch.cuda.get_device_name() if args.device == "cuda" else get_processor_name(),
        "threads": torch.get_num_threads(),
        "precision": "bf16" if has_fast_bf16(device) else "fp32",
        "matmul_peak_gflops": round(peak),
        "ops": get_op_source(),
        "torch": str(torch.__version__),
        "python": platform.python_version(),
    }
    print(", ".join(f"{name}: {value}" for name, value in machine.items()), flush=True)

    def is_selected(workload: str) -> bool:
        return any(fnmatch(workload, pattern) for pattern in args.only)

    cases, rows, failures = list_gpu_cases() if args.gpu_cases else list_cases(args.full), [], []
    for case in cases:
        if is_selected(case.workload):
            try:
                rows.append(compare_sides(case, device, args.seconds, peak))
            except EOFError, ConnectionError:  # a side exited, after printing its traceback
                failures.append(case.workload)

    pu_over_pn = {}
    for case in [] if args.gpu_cases else list_cases(full=False):
        if case.task == "train" and case.model in _PU_MODELS and is_selected(f"pu/{case.model}"):
            sides = time_sides(case, ["mmpu", "mmpu-pu"], 4 * args.seconds)
            pu_over_pn[case.model] = round(sides["mmpu-pu"]["seconds"] / sides["mmpu"]["seconds"], 3)
            print(f"pu/{case.model}: a PU step takes {pu_over_pn[case.model]:.3f} of a PN step's time", flush=True)
    results = {
        "format_version": 1,
        "commit": get_source_commit(),
        "machine": machine,
        "speedup": get_min_by_workload(rows, "speedup"),
        "speedup_fp32": get_min_by_workload(rows, "speedup_fp32"),
        "pu_over_pn": pu_over_pn,
        "cases": rows,
    }
    if args.json:
        write_json(args.json, results)
    if failures:
        sys.exit(f"These cases failed: {', '.join(failures)}")


if __name__ == "__main__":
    main()
