"""List, run and tabulate the zoo's experiments, or those of your own study."""

import argparse
import json
import shlex
from pathlib import Path

lazy from mmpu.apis.zoo import build_zoo, format_table, list_experiments, prepare_dataset, run_experiments
lazy from mmpu.zoo.results import Run
lazy from mmpu.zoo.tables import NOT_RUN, format_score

_PATTERN_HELP = "a config's name, or part of its path; * and ? are wildcards"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add one subcommand per action."""
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    listing = actions.add_parser("list", help="list configs and their results")
    listing.add_argument("pattern", nargs="?", default="", help=_PATTERN_HELP)
    listing.add_argument("--json", action="store_true", help="print every result file's content")
    listing.set_defaults(action=_print_experiments)

    preparing = actions.add_parser("prepare", help="build a measured data set, and check it against the results")
    preparing.add_argument("dataset", help="voc2007-320px, bccd or floorplans")
    preparing.add_argument(
        "--source", nargs="+", default=[], metavar="PATH", help="local archives or a directory (default: download)"
    )
    preparing.add_argument("--out", metavar="DIR", help="the data root (default: MMPU_DATA, or else data)")
    preparing.set_defaults(action=_prepare_dataset)

    running = actions.add_parser("run", help="run the configs that have no result, and write their results")
    running.add_argument("pattern", help=_PATTERN_HELP)
    running.add_argument("--seeds", type=int, nargs="+", default=[0], metavar="N", help="default: 0")
    running.add_argument("--work-dir", metavar="DIR", help="default: work_dirs/zoo, or work_dirs in the study")
    running.add_argument("--gpus", type=int, default=1, metavar="N", help="GPUs that share the batch; 0 uses the CPU")
    running.add_argument("--launcher", choices=["none", "pytorch", "slurm"], help="default: pytorch for several GPUs")
    running.set_defaults(action=_run_experiments)

    table = actions.add_parser("table", help="print a table as CSV or LaTeX")
    table.add_argument("name", help="the table's name, as its page gives it")
    table.add_argument("--format", choices=["csv", "latex"], default="csv")
    table.set_defaults(action=_print_table)

    building = actions.add_parser("build", help="write the configs, pages and plots")
    building.add_argument("--check", action="store_true", help="write nothing; fail if a file is out of date")
    building.set_defaults(action=_build_files)

    for action in (listing, running, table):
        action.add_argument("--results", metavar="DIR", help="your own result files, in place of the zoo's")
    for action in (listing, running, table, building):
        action.add_argument("--study", metavar="DIR", help="a directory with your own zoo.toml")


def _format_first_metric(runs: list[Run]) -> str:
    if not runs:
        return NOT_RUN
    metric = next(iter(runs[0]["metrics"]), "")
    return f"{metric} {format_score(runs, metric)}, seeds {' '.join(str(run['seed']) for run in runs)}"


def _print_experiments(args: argparse.Namespace) -> int:
    runs_by_config = list_experiments(args.pattern, study=args.study, results=args.results)
    if args.json:
        print(json.dumps([{"config": config, "runs": runs} for config, runs in runs_by_config.items()]))
        return 0
    width = max(map(len, runs_by_config))
    for config, runs in runs_by_config.items():
        print(f"{config:<{width}}  {_format_first_metric(runs)}")
    return 0


def _prepare_dataset(args: argparse.Namespace) -> int:
    dataset = prepare_dataset(args.dataset, sources=args.source, out=args.out)
    print(f"{args.dataset} is in {dataset.directory}")
    for split, (actual, expected) in dataset.fingerprints.items():
        outcome = "as in the published results" if actual == expected else f"DIFFERS from the published {expected[:16]}"
        print(f"  {split} labels: fingerprint {actual[:16]}, {outcome}")
    if not dataset.matches_published:
        print("Scores on this copy are not comparable with the zoo's. Delete it, and prepare it from the download.")
    print(f"Run its configs with MMPU_DATA={shlex.quote(str(dataset.data_root))}")
    return 0 if dataset.matches_published else 1


def _run_experiments(args: argparse.Namespace) -> int:
    result = run_experiments(
        args.pattern,
        args.seeds,
        study=args.study,
        work_dir=args.work_dir,
        results=args.results,
        gpus=args.gpus,
        launcher=args.launcher,
    )
    for name, runs in result.runs.items():
        print(f"{name}: {_format_first_metric(runs)}")
        if published := result.published_runs.get(name):
            is_comparable = runs[0]["scored_fingerprint"] == published[0]["scored_fingerprint"]
            print(f"  published: {_format_first_metric(published)}{'' if is_comparable else ', on OTHER test data'}")
    print(f"Results are in {result.results_directory}")
    return 0


def _print_table(args: argparse.Namespace) -> int:
    print(format_table(args.name, args.format, study=args.study, results=args.results), end="")
    return 0


def _build_files(args: argparse.Namespace) -> int:
    paths = build_zoo(study=args.study, check=args.check)
    for path in paths:
        shown_path = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        print(f"{'out of date' if args.check else 'updated'}: {shown_path}")
    return 1 if args.check and paths else 0


def run(args: argparse.Namespace) -> int:
    """Run the selected action."""
    return args.action(args)
