"""Run everything that needs a GPU: the `cuda` tests, NCCL on one rank, and the RoIAlign and training benchmarks.

It needs no data and no network. Each check is a process with its own log, so that a failure does not stop the others.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

from mmpu.utils.file_io import write_json

_ROOT = Path(__file__).parents[1]
_TIMEOUT_SECONDS = 240
_SCORED_CONFIGS = "faster-rcnn_*_pu-plus_floorplans-rho50"  # lite and base
_SHORT_RUN = (
    *("train_cfg.max_iters=6", "param_scheduler.0.end=2", "param_scheduler.1.begin=2", "model.pu_plus=True"),
    *("train_dataloader.dataset.dataset.num_images=64", "val_dataloader.dataset.num_images=8"),
)


def run_check(name: str, arguments: list[str], output_directory: Path, timeout: float | None) -> dict:
    """Run Python with `arguments`, write its output to `name`.log, and return its exit status and duration."""
    start = time.perf_counter()
    with (output_directory / f"{name}.log").open("w") as log:
        try:
            command = [sys.executable, *arguments]
            status = subprocess.run(command, cwd=_ROOT, stdout=log, stderr=log, timeout=timeout).returncode
        except subprocess.TimeoutExpired:
            status = None
    outcome = "passed" if status == 0 else "TIMED OUT" if status is None else "FAILED"
    print(f"{name}: {outcome}; see {log.name}", flush=True)
    return {"exit_status": status, "seconds": round(time.perf_counter() - start)}


def main() -> None:
    """Run the checks, and exit with status 1 if any failed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("work_dirs/gpu_check"), help="directory for logs and results")
    parser.add_argument(
        "--scores", action="store_true", help="also train lite and base on the floor plans in MMPU_DATA"
    )
    args = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("torch finds no CUDA device")
    output_directory = args.out.resolve()
    output_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work_dir, ThreadPoolExecutor() as executor:
        launcher = ["-m", "torch.distributed.run", "--nproc-per-node=1", "--master-addr=127.0.0.1", "-m", "mmpu"]
        training = ["train", "quickstart_pn.py", "--launcher=pytorch", f"--work-dir={work_dir}/nccl"]
        untimed_checks = {
            "tests": ["-m", "pytest", "-q", "-m", "cuda", "--tb=short", "tests/models"],
            "nccl": [*launcher, *training, "--cfg-options", *_SHORT_RUN],
        }
        futures = {
            name: executor.submit(run_check, name, arguments, output_directory, _TIMEOUT_SECONDS)
            for name, arguments in untimed_checks.items()
        }
        results = {name: future.result() for name, future in futures.items()}
        # The benchmarks run alone.
        for name, options in {"roi_align": [], "speed": ["--gpu-cases", "--seconds=2"]}.items():
            arguments = [f"benchmarks/{name}.py", "--device=cuda", f"--json={output_directory}/{name}_cuda.json"]
            results[name] = run_check(name, arguments + options, output_directory, _TIMEOUT_SECONDS)
        if args.scores:  # `zoo run` prints each score beside the published one
            arguments = ["-m", "mmpu", "zoo", "run", _SCORED_CONFIGS, f"--results={output_directory}/results"]
            results["scores"] = run_check("scores", [*arguments, f"--work-dir={work_dir}"], output_directory, None)
    summary = {"format_version": 1, "device": torch.cuda.get_device_name(), "checks": results}
    write_json(output_directory / "gpu_check.json", summary)
    sys.exit(any(result["exit_status"] != 0 for result in results.values()))


if __name__ == "__main__":
    main()
