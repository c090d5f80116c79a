"""A table's measured values, as Markdown, CSV or LaTeX."""

import csv
import io
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean
from urllib.parse import quote

from mmpu.errors import InputError
from mmpu.zoo.catalogue import Catalogue, Row, Table
from mmpu.zoo.results import Results, Run, summarize_metric

NOT_RUN = "not run"

_CPU_COST, _GPU_COST = "CPU core-minutes", "GPU minutes"
# For result files that have no `device_type`.
_GPU_NAME = re.compile(r"NVIDIA|Tesla|GeForce|Quadro|Instinct|^AMD Radeon")
_LATEX_ESCAPES = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
)


def collect_runs(table: Table, results: Results) -> list[tuple[Row, list[Run]]]:
    """Pair each row with its runs.

    Raises:
        InputError: The runs were scored on different data.
    """
    rows = [(row, results.get(row.experiment.name, [])) for row in table.rows]
    run_by_data = {run["scored_fingerprint"]: run for _, runs in rows for run in runs}
    if len(run_by_data) > 1:
        examples = " and ".join(f"{run['config']} (seed {run['seed']})" for run in run_by_data.values())
        raise InputError(f"Table {table.name} would mix results scored on different data: {examples}.")
    return rows


def get_decimal_count(metric: str) -> int:
    """Return the decimals to print: 2 for `missing_rate`, a fraction, and 1 for the other metrics, percentages."""
    return 2 if metric == "missing_rate" else 1


def format_score(runs: list[Run], metric: str, plus_minus: str = "±") -> str:
    """Return the mean of `metric`, followed by its standard deviation if there are several runs."""
    summary = summarize_metric(runs, metric)
    if summary is None:
        return "" if runs else NOT_RUN
    return f" {plus_minus} ".join(f"{value:.{get_decimal_count(metric)}f}" for value in summary if value is not None)


def format_costs(runs: list[Run]) -> dict[str, str]:
    """Return the text of each cost column that applies. Only runs on the same hardware and precision are averaged."""
    minutes = defaultdict(list)
    for run in (run for run in runs if "train_seconds" in run):
        is_gpu = run["device_type"] != "cpu" if "device_type" in run else bool(_GPU_NAME.search(run["device"]))
        column, key = (_GPU_COST, "train_seconds") if is_gpu else (_CPU_COST, "train_cpu_seconds")
        minutes[column, run["device"], run["precision"]].append(run[key] * run["ranks"] / 60)
    cells = defaultdict(list)
    for (column, device, precision), values in sorted(minutes.items()):
        cells[column].append(f"{mean(values):.{0 if mean(values) >= 10 else 1}f} ({device}, {precision})")
    return {column: "; ".join(entries) for column, entries in cells.items()}


def _format_batch_sizes(runs: list[Run]) -> str:
    return ", ".join(map(str, sorted({run["batch_size"] for run in runs if "batch_size" in run})))


def escape_markdown(value: object) -> str:
    """Return `value` as text that is displayed literally inside a Markdown table cell or link."""
    return re.sub(r"([\\|\[\]*`])", r"\\\1", " ".join(str(value).split())).replace("<", "&lt;")


def format_link(text: str, target: Path, page_directory: Path) -> str:
    """Return a Markdown link to `target` for a page in `page_directory`."""
    return f"[{escape_markdown(text)}]({quote(Path(os.path.relpath(target, page_directory)).as_posix())})"


def format_markdown_grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table of cells that are already escaped."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def format_markdown(table: Table, results: Results, page_directory: Path) -> str:
    """Return the table's measured rows as Markdown, or "" if it has none."""
    rows = [(row, runs, format_costs(runs)) for row, runs in collect_runs(table, results) if runs]
    if not rows:
        return ""
    if len({run["batch_size"] for _, runs, _ in rows for run in runs if "batch_size" in run}) > 1:
        rows = [(row, runs, costs | {"batch size": _format_batch_sizes(runs)}) for row, runs, costs in rows]
    columns = [name for name in ("batch size", _CPU_COST, _GPU_COST) if any(name in extras for *_, extras in rows)]
    header = [*map(escape_markdown, [*table.rows[0].labels, *table.metrics]), "seeds", *columns, "config"]
    lines = [
        [
            *map(escape_markdown, row.labels.values()),
            *(format_score(runs, metric) for metric in table.metrics),
            str(len(runs)),
            *(escape_markdown(extras.get(column, "")) for column in columns),
            format_link(row.experiment.name, row.experiment.path, page_directory),
        ]
        for row, runs, extras in rows
    ]
    return format_markdown_grid(header, lines)


def format_csv(catalogue: Catalogue, table: Table, results: Results) -> str:
    """Return every row of the table as CSV. The scores of a row without results are empty."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    columns = [f"{metric}{suffix}" for metric in table.metrics for suffix in ("", " sd")]
    writer.writerow([*table.rows[0].labels, *columns, "seeds", "config"])
    for row, runs in collect_runs(table, results):
        values = [value for metric in table.metrics for value in summarize_metric(runs, metric) or (None, None)]
        cells = ["" if value is None else f"{value:.2f}" for value in values]
        writer.writerow([*row.labels.values(), *cells, len(runs), catalogue.get_relative_path(row.experiment)])
    return text.getvalue()


def format_latex(table: Table, results: Results) -> str:
    """Return every row of the table as a LaTeX `tabular`."""

    def escape(value: object) -> str:
        return str(value).translate(_LATEX_ESCAPES)

    axes = table.rows[0].labels
    header = [*map(escape, [*axes, *table.metrics]), "seeds"]
    body = [
        [*map(escape, row.labels.values()), *(format_score(runs, m, r"$\pm$") for m in table.metrics), str(len(runs))]
        for row, runs in collect_runs(table, results)
    ]
    header_line, *lines = (" & ".join(cells) + r" \\" for cells in [header, *body])
    begin = rf"\begin{{tabular}}{{{'l' * len(axes)}{'r' * (len(table.metrics) + 1)}}}"
    return "\n".join([f"% {table.title}", begin, header_line, r"\hline", *lines, r"\end{tabular}", ""])
