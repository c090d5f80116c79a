"""The function behind `mmpu prototypes`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmpu.annotations.classes.counts import read_class_counts
from mmpu.annotations.classes.hierarchy_reader import read_hierarchy
from mmpu.annotations.classes.prototypes import choose_prototypes
from mmpu.annotations.classes.selection import count_boxes_per_class, get_labels_by_name, keep_classes
from mmpu.annotations.classes.similarity_file import read_similarity, write_similarity
from mmpu.annotations.sources import DataSource, open_data
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError
from mmpu.utils.file_io import write_text
lazy from mmpu.estimation.table_utils import to_ground_truth
lazy from mmpu.inference import Detector
lazy from mmpu.inference.token_similarity import compute_token_similarity
lazy from mmpu.models.roi_heads.proposal_fusion_head import enable_detection_output
lazy from mmpu.scoring.similarity import class_similarity, cross_class_ap

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class PrototypeSelection:
    """What `select_prototypes` selected.

    Attributes:
        clusters: Class names. The first of each cluster is its prototype.
        counts: The number of objects of each class that has any.
        method: `hierarchy`, `tokens`, `checkpoint`, `similarity` or `frequency`.
    """

    clusters: list[list[str]]
    counts: dict[str, int]
    method: str

    @property
    def prototypes(self) -> list[str]:
        """The classes to annotate."""
        return [cluster[0] for cluster in self.clusters]


def _compute_detector_similarity(
    table: AnnotationTable, checkpoint: PathLike, config: PathLike | None, device: str
) -> np.ndarray:
    detector = Detector(str(checkpoint), config and str(config), device="cpu" if device == "cpu" else None)
    enable_detection_output(detector.model)
    labels = get_labels_by_name(table.classes, detector.classes, str(checkpoint))
    detections = detector([table.image_root / file for file in table.files.tolist()])
    ground_truth = to_ground_truth(table.remap_labels(detector.classes, labels))
    ap = cross_class_ap(ground_truth, detections, len(detector.classes))
    if not np.diagonal(ap).any():
        raise InputError(f"checkpoint={checkpoint} has an AP of 0 for every class, so it gives no similarity")
    return class_similarity(ap)[np.ix_(labels, labels)]


def _select_method(hierarchy: object, tokens: bool, checkpoint: object, similarity: object) -> str:
    options = {"hierarchy": hierarchy, "tokens": tokens, "checkpoint": checkpoint}
    methods = [name for name, value in options.items() if value]
    if len(methods) > 1 or (hierarchy and similarity):
        raise InputError(
            "Expected either --hierarchy, or --tokens, or --checkpoint; --similarity goes with the last two"
        )
    return methods[0] if methods else "similarity" if similarity else "frequency"


def select_prototypes(
    data: PathLike | DataSource,
    count: int,
    *,
    counts: bool = False,
    hierarchy: PathLike | None = None,
    tokens: bool = False,
    checkpoint: PathLike | None = None,
    similarity: PathLike | None = None,
    out: PathLike | None = None,
    classes: Sequence[str] | None = None,
    skip_unlisted: bool = False,
    config: PathLike | None = None,
    device: str = "auto",
) -> PrototypeSelection:
    """Cluster the classes, and select the commonest of each cluster as the classes to annotate.

    Without `hierarchy`, `tokens`, `checkpoint` or `similarity`, the commonest classes are selected.

    Args:
        data: A directory or an annotation file, or the result of `open_data`. All its splits count.
        count: The number of classes to select.
        counts: `data` is a table of lines such as `taxi,120`.
        hierarchy: Cluster along this hierarchy: `"voc"`, or a file that `read_hierarchy` reads.
        tokens: Cluster by the frozen ViT's tokens in up to 16 boxes per class.
        checkpoint: Cluster by how well this detector's detections of one class find the objects of another.
        similarity: A new file for the similarity that `tokens` or `checkpoint` computes. Without those, it is read.
        out: A new file for the selected names, one per line.
        classes: The class names of `data`, in label order.
        skip_unlisted: Leave out the boxes of classes that are not in `classes`.
        config: A trusted config, in place of the one in `checkpoint`.
        device: `auto` uses a GPU if there is one, and `cpu` never does.

    Raises:
        InputError: The arguments conflict, `count` is out of range, or an output file exists.
    """
    method = _select_method(hierarchy, tokens, checkpoint, similarity)
    needs_images = method in ("tokens", "checkpoint")
    if counts and (needs_images or classes):
        raise InputError("--tokens, --checkpoint and --classes need labelled images, not --counts")
    for path in (out, similarity if needs_images else None):
        if path and os.path.lexists(path):
            raise InputError(f"{path} already exists; expected the name of a new file")
    class_hierarchy = read_hierarchy(hierarchy) if hierarchy else None
    table: AnnotationTable | None
    if isinstance(data, DataSource):
        table = data.table
    else:
        table = (
            None if counts else open_data(data, classes, skip_unlisted=skip_unlisted, needs_images=needs_images).table
        )
    all_names, frequencies = (table.classes, count_boxes_per_class(table)) if table else read_class_counts(Path(data))  # type: ignore[arg-type]
    names = [name for name, frequency in zip(all_names, frequencies, strict=True) if frequency]
    frequencies = frequencies[frequencies > 0]
    # This also validates `count` before a model runs.
    selector = "semantic" if hierarchy else "frequent"
    clusters = choose_prototypes(selector, count, names, frequencies, hierarchy=class_hierarchy)
    matrix = None
    if table and needs_images:
        table = keep_classes(table, names)
        if checkpoint:
            matrix = _compute_detector_similarity(table, checkpoint, config, device)
        else:
            matrix = compute_token_similarity(table, device)
    elif similarity:
        matrix = read_similarity(similarity, names)
    if matrix is not None:
        clusters = choose_prototypes("visual", count, names, frequencies, similarity=matrix)
    named_clusters = [[names[label] for label in cluster] for cluster in clusters]
    selection = PrototypeSelection(named_clusters, dict(zip(names, frequencies.tolist(), strict=True)), method)
    try:
        if similarity and needs_images and matrix is not None:
            write_similarity(Path(similarity), names, matrix)
        if out:
            write_text(Path(out), "".join(f"{name}\n" for name in selection.prototypes))
    except OSError as error:
        raise InputError(f"{error.filename or out}: cannot be written: {error.strerror}") from error
    return selection
