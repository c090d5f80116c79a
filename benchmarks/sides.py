"""One side of a comparison: a process that runs its real loop, one step per request."""

import contextlib
import itertools
import math
import multiprocessing
import os
import resource
import sys
import time
import warnings
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch
from mmdet.registry import RUNNERS
from mmengine.hooks import Hook
from mmengine.runner import Runner
from torch.utils.flop_counter import FlopCounterMode
from workloads import Case, build_side_config

import mmpu.modules  # noqa: F401  # MMDetection needs the replacement ops too

_GPU_WARM_UP_STEPS = 5


def _count_convolution_flops(x: torch.Size, *operands: Any, out_shape: torch.Size, **_: Any) -> int:
    weight = operands[1] if len(operands) > 9 else operands[0]  # a residual comes before the weight
    return 2 * math.prod(out_shape) * math.prod(weight[1:])


def _count_baddbmm_flops(_total: torch.Size, left: torch.Size, right: torch.Size, **_: Any) -> int:
    return 2 * math.prod(left) * right[-1]


_UNCOUNTED_BY_TORCH = {
    torch.ops.mkldnn._convolution_pointwise: _count_convolution_flops,
    torch.ops.aten.baddbmm_: _count_baddbmm_flops,
}


class _StepHook(Hook):
    """Pauses the loop after each step, sends the measurement, and waits for the next request."""

    priority = "LOWEST"

    def __init__(self, pipe: Connection) -> None:
        self.pipe = pipe
        self.started = time.perf_counter()
        self.counter: FlopCounterMode | None = None

    def after_train_iter(self, *_args: Any, **_kwargs: Any) -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
            peak = torch.cuda.max_memory_allocated()
        else:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        measurement = {"seconds": time.perf_counter() - self.started, "peak_mb": peak / 2**20}
        if self.counter is not None:
            self.counter.__exit__(None, None, None)
            measurement["flops"], self.counter = self.counter.get_total_flops(), None
        self.pipe.send(measurement)
        request = self.pipe.recv()
        if request == "stop":
            sys.exit()
        if request == "count":
            self.counter = FlopCounterMode(display=False, custom_mapping=_UNCOUNTED_BY_TORCH).__enter__()
        self.started = time.perf_counter()


@torch.no_grad()
def _run_inference(runner: Runner, case: Case, step_hook: _StepHook, amp: bool) -> None:
    """Predict forever, with the score threshold that leaves about `case.boxes` detections an image."""
    model, loader = runner.model, runner.train_dataloader
    model.init_weights()
    model.eval()
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    test_cfg = model.roi_head.test_cfg if hasattr(model, "roi_head") else model.bbox_head.test_cfg
    test_cfg.score_thr = 0.0
    with torch.autocast("cuda") if amp else contextlib.nullcontext():
        scores = [result.pred_instances.scores for result in model.test_step(next(batches))]
        test_cfg.score_thr = torch.cat(scores).topk(case.boxes * case.batch).values[-1].item()
        while True:
            step_hook.after_train_iter()
            model.test_step(next(batches))


def _run_side(case: Case, side: str, directory: Path, pipe: Connection) -> None:
    sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115
    warnings.simplefilter("ignore")
    cfg = build_side_config(case, side, directory)
    runner = RUNNERS.build(cfg) if "runner_type" in cfg else Runner.from_cfg(cfg)
    step_hook = _StepHook(pipe)
    if case.task == "train":
        runner.register_hook(step_hook)
        runner.train()
    else:
        _run_inference(runner, case, step_hook, amp=side == "stock-amp")


class Side:
    """A separate process, so that its peak memory and its allocator state are independent of the other sides."""

    def __init__(self, case: Case, name: str, directory: Path) -> None:
        os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # else importing MMEngine leaves CUDA unusable after a fork
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["sides", "mmdet.apis", "mmdet.engine", "mmdet.models"])
        self._pipe, child_pipe = context.Pipe()
        self._process = context.Process(target=_run_side, args=(case, name, directory, child_pipe))
        self._process.start()
        child_pipe.close()

    def wait_for_warm_up(self) -> None:
        """Block until the first steps have run."""
        self._pipe.recv()
        for _ in range(_GPU_WARM_UP_STEPS * torch.cuda.is_available()):
            self.run_step()

    def run_step(self, count_flops: bool = False) -> dict[str, float]:
        """Run one step and return its `seconds`, `peak_mb` and, with `count_flops`, `flops`."""
        self._pipe.send("count" if count_flops else "time")
        return self._pipe.recv()

    def close(self) -> None:
        """Stop the process."""
        with contextlib.suppress(OSError):
            self._pipe.send("stop")
        self._process.join()
