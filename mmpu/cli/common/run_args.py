"""The options and the output that `train`, `test` and `compare` share."""

import argparse
import os
from typing import Any

lazy from mmengine.config import DictAction
lazy from mmengine.dist import is_main_process

from mmpu.cli.common.tables import print_table
from mmpu.errors import InputError
lazy from mmpu.apis.run_config import RunResult


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the config argument, and the options that `parse_run_options` reads."""
    parser.add_argument("config", help="a config file, or the file name of one in the zoo")
    parser.add_argument("--work-dir", help="for checkpoints, logs and metrics.json (default: work_dirs/CONFIG)")
    parser.add_argument(
        "--cfg-options",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help="override settings of the config, such as model.tuned=False",
    )
    parser.add_argument("--device", choices=["auto", "cpu"], default="auto", help="auto takes a GPU if there is one")
    # mim passes on its own --gpus, as this or as `--device cpu`, only if the help names it.
    parser.add_argument("--gpus", type=int, default=1, help="several need mim's --launcher pytorch")
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none")
    parser.add_argument("--local-rank", "--local_rank", type=int, default=0, help=argparse.SUPPRESS)


def parse_run_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments `work_dir`, `cfg_options`, `device` and `launcher` of `mmpu.apis.load_config`.

    Also sets the environment variables that torch reads for the device and the local rank.
    """
    if args.gpus > 1 and args.launcher == "none":
        raise InputError(
            f"For {args.gpus} GPUs, run `mim {args.command} mmpu ... --launcher pytorch --gpus {args.gpus}`."
        )
    device = "cpu" if args.gpus == 0 else args.device
    if device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # MMEngine's logger would otherwise create a CUDA context
    os.environ.setdefault("LOCAL_RANK", str(args.local_rank))
    cfg_options = {}
    for option in args.cfg_options:
        key, separator, value = option.partition("=")
        if not separator:
            raise InputError(f"--cfg-options takes KEY=VALUE, not {option!r}.")
        cfg_options[key] = DictAction._parse_iterable(value)
    return {"work_dir": args.work_dir, "cfg_options": cfg_options, "device": device, "launcher": args.launcher}


def print_scores(result: RunResult) -> None:
    """Print the scores of a run on rank 0, with the checkpoint and the split that they belong to."""
    if is_main_process():
        data = "val_dataloader" if result.run["kind"] == "train" else "test_dataloader"
        split = f" ({result.run['scored_split']})" if result.run["scored_split"] else ""
        print(f"\nScores of {result.checkpoint or 'the last step'} on {data}{split}, also in {result.metrics_file}")
        print_table([name, f"{value:.2f}"] for name, value in result.scores.items())
        if count := result.run.get("trained_image_count"):
            print(f"Warning: the model was trained on {count:,} of the scored images, so these scores are inflated.")
