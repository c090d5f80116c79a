"""Rewrite the tables of `docs/performance.md` and `docs/pu_plus.md` from the files in `benchmarks/results/`.

A table lies between the lines `<!-- table: NAME -->` and `<!-- end -->`, and comes from `NAME.json`.
"""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).parents[1]
PAGES = (_ROOT / "docs/performance.md", _ROOT / "docs/pu_plus.md")
_TABLE_BLOCK = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_SIDE_LABELS = {"stock": "MMDetection", "stock-amp": "MMDetection, AMP", "mmpu": "mmpu"}
_TRIAL_LABELS = {
    "stock": "Ordinary, without the images that have no label",
    "pu-plus": "**pu-plus**",
    "oracle ignores": "Oracle: the withheld boxes are ignore regions",
    "oracle restores": "Oracle: the withheld boxes are restored",
    "all labels": "All labels, on all images",
}


def format_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Return a Markdown table."""
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in (header, ["---"] * len(header), *rows))


def _describe_machine(machine: dict[str, Any], commit: str | None) -> str:
    python = f"Python {machine['python']}, " if "python" in machine else ""
    return f"{machine['device']}, {python}torch {machine['torch']}" + (f", commit {commit}" if commit else "")


def format_speed(results: dict[str, Any]) -> str:
    """Return the caption and the table for a result file of `speed.py`."""
    machine, cases = results["machine"], results["cases"]
    sides = [side for side in _SIDE_LABELS if all(side in case["sides"] for case in cases)]
    has_fp32_side = any("mmpu-fp32" in case["sides"] for case in cases)
    header = ["Workload", "Image", "Boxes", *(f"{_SIDE_LABELS[side]}, ms" for side in sides), "Speed-up"]
    rows = [
        [
            case["work"],
            "x".join(map(str, case["size"])),
            case["boxes"],
            *(f"{1000 * case['sides'][side]['seconds']:,.0f}" for side in sides),
            f"**{case['speedup']:.2f}**",
            *[f"{case['speedup_fp32']:.2f}" if "speedup_fp32" in case else ""] * has_fp32_side,
            ", ".join(str(case["sides"][side]["peak_mb"]) for side in sides),
            f"{case['share_of_peak']:.0%}",
        ]
        for case in sorted(cases, key=lambda case: (case["task"] != "train", case["work"], case["size"], case["boxes"]))
    ]
    caption = (
        f"{_describe_machine(machine, results['commit'])}; {machine['threads']} threads; mmpu in "
        f"{machine['precision']}; matrix product peak {machine['matmul_peak_gflops']:,} GFLOP/s."
    )
    table = format_table([*header, *["Speed-up in fp32"] * has_fp32_side, "Peak MB", "Of peak FLOP/s"], rows)
    ratios = ", ".join(f"{ratio:.2f} for {name}" for name, ratio in results["pu_over_pn"].items())
    footer = [f"The time of a step with the [PU loss](method.md), over that of an ordinary step, is {ratios}."]
    return "\n\n".join([caption, table, *(footer if ratios else [])])


def format_roi_align(results: dict[str, Any]) -> str:
    """Return the caption and the table for a result file of `roi_align.py`."""
    rows = [[name, times["gather"], times["torchvision"]] for name, times in results["milliseconds"].items()]
    table = format_table(["Shapes", "Gather, ms", "torchvision, ms"], rows)
    return f"{_describe_machine(results['machine'], None)}.\n\n{table}"


def format_cost(results: dict[str, Any]) -> str:
    """Return the caption and the table for the result file of `pu_plus_cost.py`."""
    detectors = results["detectors"]
    machines = dict.fromkeys(_describe_machine(row["machine"], None) for row in detectors.values())
    rows = [
        [name, f"`{Path(row['config']).name}`", f"{row['ordinary_seconds']:.2f}", f"{row['ratio']:.2f}", row["rounds"]]
        for name, row in detectors.items()
    ]
    table = format_table(["Detector", "Config", "Ordinary step, s", "pu-plus over ordinary", "Rounds"], rows)
    return f"{'; '.join(machines)}.\n\n{table}"


def format_trials(results: dict[str, Any]) -> str:
    """Return the table for the result file of `pu_plus_trials.py`."""
    columns = [(data, metric) for data in ("voc", "floorplans") for metric in ("AP50", "AP75")]
    rows = [
        [label, *(f"{results['trials'][f'{data}/{variant}'][metric]:.1f}" for data, metric in columns)]
        for variant, label in _TRIAL_LABELS.items()
    ]
    return format_table(["Training", "VOC AP50", "VOC AP75", "Floor plans AP50", "Floor plans AP75"], rows)


_FORMATTERS = {
    "speed": format_speed,
    "roi_align": format_roi_align,
    "pu_plus_cost": format_cost,
    "pu_plus_trials": format_trials,
}


def render_page(text: str) -> str:
    """Return the page `text` with every table recomputed. A table without a result file reads "Not run."."""

    def render_block(match: re.Match[str]) -> str:
        path = _ROOT / f"benchmarks/results/{match[2]}.json"
        formatter = next(function for prefix, function in _FORMATTERS.items() if match[2].startswith(prefix))
        return f"{match[1]}\n{formatter(json.loads(path.read_bytes())) if path.exists() else 'Not run.'}\n\n{match[3]}"

    return _TABLE_BLOCK.sub(render_block, text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(render_page(page.read_text(encoding="utf-8")), encoding="utf-8")
