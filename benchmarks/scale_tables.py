"""Print the tables in `docs/scale.md` from a file that `scale.py --json` wrote."""

import json
import sys
from pathlib import Path
from typing import Any

Cases = dict[str, Any]


def format_table(header: list[str], rows: list[list[str]]) -> str:
    """Return a Markdown table."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))


def _list_sizes(cases: Cases, prefix: str) -> list[int]:
    return sorted(int(name.rpartition("/")[2]) for name in cases if name.startswith(f"{prefix}/mmpu/"))


def _format_seconds(measurements: dict[str, Any]) -> str:
    seconds = measurements["cpu_seconds"]
    return f"{seconds:.{2 if seconds < 1 else 1}f} s"


def _format_cost(measurements: dict[str, Any]) -> str:
    return f"{_format_seconds(measurements)}, {measurements['mb']:,} MB (peak {measurements['peak_mb']:,})"


def _format_loading_table(cases: Cases) -> str:
    columns = []
    for size in _list_sizes(cases, "load"):
        mmpu_case = cases[f"load/mmpu/{size}"]
        unsplit = mmpu_case["cached_unsplit"]
        manifest = unsplit["manifest"]
        columns.append(
            {
                "Stock `OpenImagesDataset`: read only": _format_cost(cases[f"load/stock/{size}"]),
                "Read, split, choose prototypes and drop labels: the first time": _format_cost(mmpu_case["first"]),
                "The same from the cache": _format_cost(mmpu_case["cached"]),
                "All images, labels dropped, from the cache": _format_cost(unsplit),
                "Each of four loader workers adds at most": f"{unsplit['worker_mb']} MB",
                "Checking every image, before the first step": _format_seconds(unsplit["image_check"]),
                "Writing `labels.json`": f"{_format_seconds(manifest)}, {manifest['file_mb']} MB on disk",
                "Importing torch, MMDetection and mmpu, on either side": f"{unsplit['imports_mb']} MB",
            }
        )
    header = ["Work", *(f"{size:,} images" for size in _list_sizes(cases, "load"))]
    return format_table(header, [[row_name, *(column[row_name] for column in columns)] for row_name in columns[0]])


def _format_average_precision_table(cases: Cases) -> str:
    rows = []
    for size in _list_sizes(cases, "ap"):
        mmdet_case, mmpu_case = cases[f"ap/stock/{size}"], cases[f"ap/mmpu/{size}"]
        speedup = f"{mmdet_case['cpu_seconds'] / mmpu_case['cpu_seconds']:.0f}x"
        rows.append(
            [
                f"{size:,}",
                _format_seconds(mmdet_case),
                _format_seconds(mmpu_case),
                speedup,
                f"{mmdet_case['AP50']}, {mmpu_case['AP50']}",
            ]
        )
    return format_table(["Images", "`eval_map`", "`VOCAPMetric`", "Speed-up", "AP50 of each"], rows)


def _format_resume_table(cases: Cases) -> str:
    mmdet_case, mmpu_case = cases["resume/stock"], cases["resume/mmpu"]
    rows = []
    for step in sorted(filter(str.isdecimal, {*mmdet_case, *mmpu_case}), key=int):
        times = [_format_seconds(case[step]) if step in case else "not run" for case in (mmdet_case, mmpu_case)]
        same = {True: "yes", False: "no", None: ""}[mmpu_case.get(step, {}).get("same_images")]
        rows.append([f"{int(step):,}", *times, same])
    return format_table(["Step", "Stock `IterBasedTrainLoop`", "`StepTrainLoop`", "Same images as unbroken"], rows)


def format_tables(results: dict[str, Any]) -> list[str]:
    """Return the tables of a result file."""
    return [
        format_function(results["works"])
        for format_function in (_format_loading_table, _format_average_precision_table, _format_resume_table)
    ]


if __name__ == "__main__":
    print(*format_tables(json.loads(Path(sys.argv[1]).read_bytes())), sep="\n\n")
