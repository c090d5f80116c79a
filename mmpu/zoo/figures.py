"""Plots of a table's results."""

import hashlib
import itertools
import json
import textwrap
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import msgspec
lazy from matplotlib.figure import Figure as Canvas

from mmpu.errors import InputError
from mmpu.utils.file_io import write_atomically
from mmpu.zoo.catalogue import Row, Table
from mmpu.zoo.manifest import FigureEntry
from mmpu.zoo.results import Results, Run, summarize_metric
from mmpu.zoo.tables import collect_runs

Point = tuple[Any, float, float]  # x, mean, standard deviation

_MAX_MARKERS = 25
_TITLE_WIDTH, _LEGEND_WIDTH, _LEGEND_KEY_WIDTH = 70, 110, 10  # in characters


@dataclass(frozen=True)
class Figure:
    """A line plot, or a bar chart if the x values are strings. `lines` maps legend labels to points."""

    title: str
    subtitle: str
    x_label: str
    y_label: str
    lines: dict[str, list[Point]]
    log_x: bool

    @property
    def fingerprint(self) -> str:
        """A hash of the plotted data. Pixels would differ between releases of matplotlib."""
        return hashlib.sha256(json.dumps(astuple(self)).encode()).hexdigest()

    def matches_file(self, path: Path) -> bool:
        """Return whether the PNG at `path` was drawn from the same data."""
        return path.exists() and self.fingerprint.encode() in path.read_bytes()

    def write_png(self, path: Path) -> None:
        """Draw the figure, and store its fingerprint in the PNG's metadata."""
        canvas = Canvas(figsize=(6.4, 4.4), dpi=110, layout="constrained")
        canvas.suptitle(textwrap.fill(self.title, _TITLE_WIDTH))
        axes = canvas.add_subplot(xlabel=self.x_label, ylabel=self.y_label)
        axes.set_title(self.subtitle, fontsize="small")
        if isinstance(next(iter(self.lines.values()))[0][0], str):
            self._draw_bars(axes)
        else:
            self._draw_lines(axes)
        column_count = max(_LEGEND_WIDTH // (max(map(len, self.lines)) + _LEGEND_KEY_WIDTH), 1)
        canvas.legend(fontsize="small", loc="outside lower center", ncols=column_count, frameon=False)
        with write_atomically(path) as partial:
            canvas.savefig(partial, format="png", metadata={"Software": None, "Description": self.fingerprint})

    def _draw_lines(self, axes: Any) -> None:
        for label, points in self.lines.items():
            x, y, std = zip(*points, strict=True)
            marker = "o" if len(points) <= _MAX_MARKERS else None
            axes.errorbar(x, y, std if any(std) else None, marker=marker, capsize=3, label=label)
        if self.log_x:
            axes.set_xscale("log")
            axes.set_xticks(x, map(str, x))
            axes.minorticks_off()
        axes.grid(alpha=0.3)

    def _draw_bars(self, axes: Any) -> None:
        groups = list(dict.fromkeys(point[0] for points in self.lines.values() for point in points))
        width = 0.8 / len(self.lines)
        for index, (label, points) in enumerate(self.lines.items()):
            x, y, std = zip(*points, strict=True)
            positions = [groups.index(group) - 0.4 + (index + 0.5) * width for group in x]
            bars = axes.bar(positions, y, width, yerr=std if any(std) else None, capsize=3, label=label)
            axes.bar_label(bars, fmt="%.1f", fontsize="small")
        axes.set_xticks(range(len(groups)), groups)
        axes.margins(y=0.1)


def _get_metric_points(series: FigureEntry, row: Row, runs: list[Run]) -> list[Point]:
    if not series.points and series.x not in row.labels:
        raise InputError(f"Figure {series.name!r} has x={series.x!r} and no points; expected one of {[*row.labels]}.")
    x_by_metric = series.points or {series.y: row.labels[series.x]}
    summaries = ((x, summarize_metric(runs, metric)) for metric, x in x_by_metric.items())
    return [(x, summary.mean, summary.std or 0) for x, summary in summaries if summary]


def _get_level_points(dotted_key: str, row: Row, runs: list[Run]) -> list[Point]:
    """Return a horizontal line over the run, at the value that the row's config sets for `dotted_key`."""
    value: Any = row.experiment.settings
    for key in dotted_key.split("."):
        value = value.get(key, {})
    return [] if value == {} else [(step, value, 0) for step in (1, runs[0]["steps"])]


def _expand_series(entry: FigureEntry) -> list[FigureEntry]:
    overrides = ({k: v for k, v in msgspec.structs.asdict(line).items() if v is not None} for line in entry.lines)
    return [msgspec.structs.replace(entry, **override) for override in overrides] or [entry]


def build_figures(table: Table, results: Results) -> dict[str, Figure]:
    """Return the table's figures by file name, except those without a line of at least two points."""
    figures = {}
    for entry in table.figures:
        lines: dict[str, list[Point]] = {}
        for series, (row, runs) in itertools.product(_expand_series(entry), collect_runs(table, results)):
            if not runs or not (series.where or {}).items() <= row.labels.items():
                continue
            label = series.label or ", ".join(
                value if isinstance(value, str) else f"{axis} {value}"
                for axis, value in row.labels.items()
                if axis != series.x
            )
            if series.curves:
                # Curves come from the first seed, because a mean would hide a run that diverges.
                for name, curve in runs[0]["curves"].items():
                    if name in series.curves:
                        lines[f"{label}: {name}"] = [(x, y, 0) for x, y in curve if x >= (series.start or 0)]
            elif points := (
                _get_level_points(series.level, row, runs) if series.level else _get_metric_points(series, row, runs)
            ):
                lines.setdefault(label or series.y, []).extend(points)
        if any(len(points) > 1 for points in lines.values()):
            subtitle = "" if table.title in entry.title else table.title
            figures[f"{entry.name}.png"] = Figure(entry.title, subtitle, entry.x, entry.y, lines, entry.log_x)
    return figures
