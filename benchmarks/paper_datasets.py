"""Build the datasets of every paper-scale config, on generated annotations of full size.

    python benchmarks/paper_datasets.py DIR

DIR holds Open Images' `bbox_labels_600_hierarchy.json` and `class-descriptions-boxable.csv`. Generated tables replace
the file readers. They have each data set's published number of images, about as many boxes, and for Open Images V4 the
number of leaf boxes that Wang et al. (2020) report. How those are distributed over classes and images is a model: a
power law over classes, which occur independently of each other.
"""

import argparse
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from mmdet.registry import DATASETS

import mmpu.modules  # noqa: F401
from mmpu.annotations.classes.hierarchy import ROOT, Hierarchy
from mmpu.annotations.classes.hierarchy_reader import read_hierarchy
from mmpu.annotations.classes.selection import shuffle_class_names
from mmpu.annotations.classes.similarity_file import write_similarity
from mmpu.annotations.sampling.subset import CommonClassSubset
from mmpu.annotations.table import AnnotationTable
from mmpu.datasets.base import TableDataset
from mmpu.utils.file_io import write_json
from mmpu.zoo.catalogue import read_catalogue
from mmpu.zoo.settings import read_settings

RESULT_FILE = Path(__file__).parent / "results/paper_datasets.json"
HIERARCHY_FILE = "bbox_labels_600_hierarchy.json"
PAPER_RECIPES = ("r50-fpn", "r101-c4", "vgg16")
OPEN_IMAGES_COUNTS = {"train": 1_743_042, "val": 41_620, "test": 125_436}
OPEN_IMAGES_BOX_COUNTS = {"leaf": 7_960_000, "inner": 6_640_000}  # in the training split
BOXES_PER_IMAGE_AND_CLASS = 2.4
COMMONEST_CLASSES = ["Man", "Human face", "Woman", "Window", "Wheel", "Clothing", "Tree", "Person", "Footwear", "Car"]
DROPPED_CLASSES = ["Airplane", "Helicopter"]  # configs name them, so they must not be among the rarest


class PublishedSize(NamedTuple):
    """The size of a data set with no class hierarchy."""

    classes: Sequence[str]
    boxes_per_image: float
    training_image_count: int
    test_image_count: int


VOC_CLASSES, COCO_CLASSES = (DATASETS.get(name).METAINFO["classes"] for name in ("VOCDataset", "CocoDataset"))
SIZES = {
    "VOCTableDataset": PublishedSize(VOC_CLASSES, 15_662 / 5_011, 5_011, 4_952),
    "CocoTableDataset": PublishedSize(COCO_CLASSES, 860_001 / 118_287, 118_287, 5_000),
    "VisualGenomeTableDataset": PublishedSize([f"class {index}" for index in range(1600)], 35, 98_077, 5_000),
    "DeepLesionTableDataset": PublishedSize(["lesion"], 32_735 / 32_120, 22_484, 4_818),
}


def distribute_boxes(classes: Iterable[str], box_count: float) -> dict[str, int]:
    """Return the number of boxes of each of `classes`, by a power law over their order."""
    names = list(dict.fromkeys(classes))
    ranks = np.arange(1, len(names) + 1)
    weights = np.exp(-ranks / 170) / ranks
    return dict(zip(names, np.ceil(weights / weights.sum() * box_count).astype(int).tolist(), strict=True))


def generate_open_images(hierarchy: Hierarchy, image_count: int) -> AnnotationTable:
    """Return annotations of all classes of `hierarchy`."""
    groups = {"leaf": hierarchy.leaves, "inner": sorted(hierarchy.inner_nodes - {ROOT})}
    box_counts: dict[str, int] = {}
    for group, names in groups.items():
        commonest = [name for name in COMMONEST_CLASSES + DROPPED_CLASSES if name in names]
        box_count = OPEN_IMAGES_BOX_COUNTS[group] / OPEN_IMAGES_COUNTS["train"] * image_count
        box_counts |= distribute_boxes(commonest + shuffle_class_names(names, 1), box_count)
    return generate_table(box_counts, image_count)


def generate_table(box_count_by_class: dict[str, int], image_count: int) -> AnnotationTable:
    """Return `image_count` images, among which the boxes are distributed at random."""
    generator = np.random.default_rng(image_count)
    classes, box_counts = list(box_count_by_class), list(box_count_by_class.values())
    box_images = [
        generator.choice(generator.integers(image_count, size=1 + int(count / BOXES_PER_IMAGE_AND_CLASS)), count)
        for count in box_counts
    ]
    return AnnotationTable.from_rows(
        classes=tuple(classes),
        image_ids=np.arange(image_count),
        files=np.full(image_count, "x"),
        sizes=np.full((image_count, 2), 100),
        box_images=np.concatenate(box_images),
        boxes=np.broadcast_to([0.0, 0, 50, 50], (sum(box_counts), 4)),
        labels=np.repeat(np.arange(len(classes)), box_counts),
    )


class GeneratedDataset(TableDataset):
    """Replaces a dataset that reads annotation files."""

    def __init__(self, table: AnnotationTable) -> None:
        self.generated_table = table
        super().__init__()

    def load_table(self) -> AnnotationTable:
        """Return the generated table."""
        return self.generated_table


class DatasetBuilder:
    """Builds dataset configs on generated annotations, and shares the inner datasets between them."""

    def __init__(self, hierarchy_file: Path, similarity_file: Path) -> None:
        self.hierarchy = read_hierarchy(hierarchy_file)
        self.files = {"hierarchy": str(hierarchy_file), "similarity": str(similarity_file)}
        self.inner_datasets: dict[str, Any] = {}
        leaves = self.hierarchy.leaves
        values = np.random.default_rng(0).random((len(leaves), len(leaves)))
        write_similarity(similarity_file, leaves, (values + values.T) / 2)

    def build_dataset(self, config: dict[str, Any]) -> Any:
        """Build `config`, without its pipeline and without the wrappers that read saved proposals."""
        if config["type"] == "OpenImagesTableDataset":
            subset, split = config.get("subset"), config["split"]
            table = generate_open_images(self.hierarchy, OPEN_IMAGES_COUNTS["train" if subset else split])
            return GeneratedDataset(CommonClassSubset(**subset).apply(table, split) if subset else table)
        if size := SIZES.get(config["type"]):
            is_training = "train" in (config.get("split") or config["ann_file"])
            count = size.training_image_count if is_training else size.test_image_count
            return GeneratedDataset(generate_table(distribute_boxes(size.classes, size.boxes_per_image * count), count))
        if "proposal_file" in config:
            return self.build_dataset(config["dataset"])
        arguments = {key: self.files.get(key, value) for key, value in config.items()}
        arguments["pipeline"] = []
        for key in config.keys() & {"dataset", "counted_on"}:
            name = json.dumps(config[key], sort_keys=True)
            if name not in self.inner_datasets:
                self.inner_datasets[name] = self.build_dataset(config[key])
            arguments[key] = self.inner_datasets[name]
        return DATASETS.build(arguments)


def main() -> None:
    """Build each distinct dataset once, and check its number of classes against the model's."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    hierarchy_file = parser.parse_args().directory / HIERARCHY_FILE
    sizes: dict[str, dict[str, int]] = {}
    rows: dict[str, dict[str, dict[str, int]]] = {}
    with TemporaryDirectory() as temporary:
        builder = DatasetBuilder(hierarchy_file, Path(temporary, "similarity.json"))
        for experiment in read_catalogue().experiments.values():
            if not any(f"_{recipe}_" in experiment.name for recipe in PAPER_RECIPES):
                continue
            settings, row = read_settings(experiment.path), rows.setdefault(experiment.name, {})
            for split in ["test"] if experiment.checkpoint_from else ["train", "test"]:
                config = settings[f"{split}_dataloader"]["dataset"]
                if (key := json.dumps(config | {"proposal_file": None}, sort_keys=True)) not in sizes:
                    table = builder.build_dataset(config).table
                    sizes[key] = {"images": table.num_images, "boxes": table.num_boxes, "classes": len(table.classes)}
                row[split] = sizes[key]
            expected = settings["model"].get("roi_head", settings["model"])["bbox_head"]["num_classes"]
            if "train" in row and row["train"]["classes"] != expected:
                raise SystemExit(f"{experiment.name} has {row['train']['classes']} classes; expected {expected}")
            print(experiment.name, row, flush=True)
    write_json(RESULT_FILE, {"configs": rows})


if __name__ == "__main__":
    main()
