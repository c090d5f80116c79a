"""Select the classes of the zoo's `tokens` row, from the training images of the source classes alone.

Run it with MMPU_DATA set to VOC2007 at 320 px. `configs/prototypes/zoo.toml` names the resulting prototypes.
"""

from pathlib import Path

from mmengine.config import Config
from mmengine.registry import init_default_scope

from mmpu.annotations.classes.prototypes import choose_prototypes, select_prototype_subset
from mmpu.annotations.classes.selection import count_boxes_per_class
from mmpu.datasets.wrappers.base import get_table
from mmpu.inference.token_similarity import compute_token_similarity
from mmpu.utils.file_io import write_json
from mmpu.utils.paths import find_config

RESULT_FILE = Path(__file__).parent / "results/proposal_prototypes.json"


def main() -> None:
    """Cluster the source classes, check that the prototypes can fill the budgets, and write the clusters."""
    settings = Config.fromfile(find_config("faster-rcnn_lite_fusion_voc-frequent5.py")).train_dataloader.dataset
    init_default_scope("mmdet")
    table = get_table(settings.dataset)
    similarity = compute_token_similarity(table)
    counts = count_boxes_per_class(table)
    clusters = choose_prototypes("visual", settings.num_classes, table.classes, counts, similarity=similarity)
    names = [[table.classes[label] for label in cluster] for cluster in clusters]
    print(names)
    select_prototype_subset(table, [cluster[0] for cluster in names], settings.images, settings.boxes)
    write_json(RESULT_FILE, {"clusters": names})


if __name__ == "__main__":
    main()
