"""Report versions, device, precision and op source, and how to repair a broken environment."""

import argparse
import platform
from importlib import import_module, metadata

from packaging.requirements import Requirement
lazy import torch
lazy import torchvision

from mmpu.utils.environment import get_processor_name
from mmpu.version import __version__
lazy from mmpu.compat.mmcv_ops import get_op_source
lazy from mmpu.ops.precision import has_fast_bf16

_REPORTED_PACKAGES = ("torch", "torchvision", "mmengine", "mmcv-lite", "mmcv", "mmdet", "openmim", "numpy", "hotcoco")
_IMPORTED_MODULES = ("torch", "torchvision", "cv2", "mim", "mmpu.modules")
_REINSTALL = "install mmpu again in a fresh environment"
_REPAIRS = {
    "libGL": "install the system's libraries, on Debian or Ubuntu with `apt-get install libgl1 libglib2.0-0`",
    "libgthread": "install GLib, on Debian or Ubuntu with `apt-get install libglib2.0-0`",
    "torchvision::nms": "install torch and torchvision together: `pip install --force-reinstall torch torchvision`",
    "pkg_resources": "`pip install 'setuptools>=78.1.1,<80.9'`",
}
Problem = tuple[str, str]


def _get_version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def find_package_problems() -> list[Problem]:
    """Return each conflicting, missing or wrongly versioned dependency, with its repair."""
    problems = []
    if _get_version("mmcv") and _get_version("mmcv-lite"):
        problems.append(
            (
                "mmcv and mmcv-lite are both installed, and have overwritten each other's files",
                "`pip uninstall -y mmcv mmcv-lite`, then `pip install mmcv-lite==2.1.0` or your build of mmcv 2.1",
            )
        )
    for line in (metadata.requires("mmpu") or ()) if _get_version("mmpu") else ():
        requirement = Requirement(line)
        if requirement.marker is None:
            name = "mmcv" if requirement.name == "mmcv-lite" and _get_version("mmcv") else requirement.name
            installed_version = _get_version(name)
            if installed_version is None or not requirement.specifier.contains(installed_version, prereleases=True):
                state = f"is {installed_version}" if installed_version else "is not installed"
                problems.append((f"{name} {state}", f"`pip install '{name}{requirement.specifier}'`"))
    return problems


def find_import_problem() -> Problem | None:
    """Return the first failing import with its repair, or None."""
    for module in _IMPORTED_MODULES:
        try:
            import_module(module)
        except Exception as error:  # a broken install can raise anything
            repair = next((repair for marker, repair in _REPAIRS.items() if marker in str(error)), _REINSTALL)
            return f"importing {module} fails with {type(error).__name__}: {error}", repair
    return None


def find_kernel_problem(device: torch.device) -> Problem | None:
    """Run kernels of torch and torchvision on `device`. A GPU can be visible although the wheels lack its kernels."""
    try:
        features = torch.ones(1, 2, 4, 4, device=device)
        torch.conv2d(features, features).sum().item()
        torchvision.ops.nms(torch.ones(2, 4, device=device), torch.ones(2, device=device), 0.5).tolist()
    except RuntimeError as error:
        return (
            f"running a kernel on {device} fails with: {str(error).strip().partition('\n')[0]}",
            "install builds of torch and torchvision for this device (https://pytorch.org/get-started/locally/)",
        )
    return None


def _describe_device(device: torch.device) -> dict[str, str]:
    is_gpu = device.type == "cuda"
    return {
        "device": torch.cuda.get_device_name()
        if is_gpu
        else f"{get_processor_name()}, {torch.get_num_threads()} threads",
        "precision": "bf16" if has_fast_bf16(device) else "fp32 (this device has no native bf16)",
        "ops": get_op_source(),
    }


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add nothing: the command has no arguments."""


def _print_facts(facts: dict[str, str | None] | dict[str, str]) -> None:
    for name, value in facts.items():
        if value:
            print(f"{name:<12}{value}", flush=True)


def run(args: argparse.Namespace) -> int:
    """Run the command, and return 1 if it found a problem."""
    _print_facts({"mmpu": __version__, "python": platform.python_version()})
    _print_facts({name: _get_version(name) for name in _REPORTED_PACKAGES})
    problems = find_package_problems()
    if import_problem := find_import_problem():
        problems.append(import_problem)
    else:
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        if kernel_problem := find_kernel_problem(device):
            problems.append(kernel_problem)
        else:
            _print_facts(_describe_device(device))
    for problem, repair in problems:
        print(f"\nProblem: {problem}.\nRepair: {repair}.")
    if not problems:
        print("\nNo problems found.")
    return 1 if problems else 0
