"""Time mmpu's two RoIAlign implementations, forward and backward, on the shapes of lite and of R50-FPN."""

import argparse
from pathlib import Path

import torch
from torch.utils.benchmark import Timer

from mmpu.ops.precision import has_fast_bf16
from mmpu.ops.roi_align import RoIAlignOptions, pool_with_gather, pool_with_torchvision
from mmpu.utils.environment import get_processor_name
from mmpu.utils.file_io import write_json

# Batch size, image size, channels, strides, RoIs per image and bins per side.
_CASES = {
    "lite": (8, (224, 288), 96, (8, 16, 32), 96, 5),
    "r50-fpn": (2, (800, 1216), 256, (4, 8, 16, 32), 512, 7),
}


def time_case(name: str, device: torch.device) -> dict[str, float]:
    """Return the median milliseconds of each implementation for the case `name`."""
    batch_size, (height, width), channels, strides, roi_count, bin_count = _CASES[name]
    torch.manual_seed(0)
    dtype = torch.bfloat16 if has_fast_bf16(device) else torch.float32
    maps = [torch.randn(batch_size, channels, height // stride, width // stride) for stride in strides]
    features = [level.to(device, dtype, memory_format=torch.channels_last).requires_grad_() for level in maps]
    levels = torch.randint(len(strides), (batch_size * roi_count,))
    sizes = torch.tensor(strides)[levels, None] * bin_count * (1 + torch.rand(len(levels), 2))
    corners = torch.rand(len(levels), 2) * (torch.tensor([width, height]) - sizes).clamp(min=0)
    rois = torch.cat([torch.arange(len(levels))[:, None] // roi_count, corners, corners + sizes], 1)
    options = RoIAlignOptions(tuple(1 / stride for stride in strides), (bin_count, bin_count))
    arguments = features, rois.to(device), levels.to(device), options
    statement = "torch.autograd.grad(pool(*arguments).square().sum(), arguments[0])"
    timers = {
        label: Timer(statement, globals={"pool": pool, "arguments": arguments}, num_threads=torch.get_num_threads())
        for label, pool in (("gather", pool_with_gather), ("torchvision", pool_with_torchvision))
    }
    for timer in timers.values():
        timer.timeit(1)
    return {label: round(1000 * timer.blocked_autorange(min_run_time=0.5).median, 2) for label, timer in timers.items()}


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(_CASES), metavar="CASE")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results here")
    args = parser.parse_args()
    milliseconds = {name: time_case(name, torch.device(args.device)) for name in args.cases}
    print(f"Milliseconds: {milliseconds}")
    if args.json:
        device_name = torch.cuda.get_device_name() if args.device == "cuda" else get_processor_name()
        machine = {"device": device_name, "torch": str(torch.__version__)}
        write_json(args.json, {"format_version": 1, "machine": machine, "milliseconds": milliseconds})


if __name__ == "__main__":
    main()
