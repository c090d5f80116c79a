"""The plots of a `DetectionReport`."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from mmpu.scoring.report import DetectionReport
from mmpu.utils.file_io import write_atomically

_MAX_CURVES = 10  # the colors of Matplotlib's default cycle
_MAX_MATRIX_CLASSES = 25
_MAX_NAME_LENGTH = 28
_LITERAL_TEXT_PARAMS: dict = {"text.parse_math": False, "text.usetex": False}  # for class names


@matplotlib.rc_context(_LITERAL_TEXT_PARAMS)
def plot_pr_curves(report: DetectionReport, classes: Sequence[str], title: str, path: Path) -> None:
    """Save the precision-recall curves of all boxes and of the most frequent classes, and mark the score threshold."""
    figure = Figure((8, 4.8), layout="constrained")
    axes = figure.subplots()
    labels = [label for label in _sort_by_frequency(report)[:_MAX_CURVES] if report.box_counts[label]]
    lines = []
    for label in [*labels, None]:
        precision, recall = report.compute_curve(label)
        style: dict = {"color": "black", "linewidth": 2.5} if label is None else {"linewidth": 1.3}
        lines += axes.plot(100 * recall, 100 * precision, "-o", markevery=[report.threshold_index], **style)
    names = [f"{_shorten_name(classes[label])} ({report.box_counts[label]:,})" for label in labels]
    axes.set(xlim=(0, 101), ylim=(0, 101), xlabel="Recall, %", ylabel="Precision, %")
    axes.set_title(f"{title}\nIoU 0.5; dots mark the score threshold {report.score_threshold:.2f}", fontsize=10)
    axes.grid(alpha=0.3)
    names.append(f"all classes ({report.box_counts.sum():,})")
    figure.legend(lines, names, loc="outside right center", title="Class (boxes)", frameon=False)
    _save_figure(figure, path)


@matplotlib.rc_context(_LITERAL_TEXT_PARAMS)
def plot_confusion_matrix(report: DetectionReport, classes: Sequence[str], title: str, path: Path) -> None:
    """Save the confusion counts, shaded by their fraction of the row. Classes beyond the most frequent are pooled."""
    labels = sorted(_sort_by_frequency(report)[:_MAX_MATRIX_CLASSES])
    names = [_shorten_name(classes[label]) for label in labels] + ["other classes"] * (len(classes) > len(labels))
    groups = np.full(len(classes) + 1, len(labels))
    groups[labels], groups[-1] = range(len(labels)), len(names)
    counts = np.zeros((len(names) + 1, len(names) + 1), np.int64)
    np.add.at(counts, (groups[:, None], groups), report.confusion)
    fractions = counts / counts.sum(axis=1, keepdims=True).clip(min=1)

    side = 3.5 + 0.33 * len(counts)
    figure = Figure((side + 0.5, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
    for row, column in zip(*np.nonzero(counts), strict=True):
        color = "white" if fractions[row, column] > 0.55 else "black"
        axes.text(column, row, str(counts[row, column]), color=color, fontsize=8, ha="center", va="center")
    axes.set_xticks(range(len(counts)), [*names, "not detected"], rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(counts)), [*names, "no label"])
    axes.set(xlabel="Detected class", ylabel="Labelled class")
    axes.set_title(f"{title}\nIoU 0.5, score {report.score_threshold:.2f} or more", fontsize=10)
    _save_figure(figure, path)


def _sort_by_frequency(report: DetectionReport) -> list[int]:
    return np.argsort(-report.box_counts, kind="stable").tolist()


def _shorten_name(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[: _MAX_NAME_LENGTH - 1]}…"


def _save_figure(figure: Figure, path: Path) -> None:
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, format="png", dpi=120)
