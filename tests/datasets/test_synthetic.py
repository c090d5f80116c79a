import numpy as np
import pytest

from mmpu.datasets import GeneratedScenesDataset
from mmpu.errors import InputError


def test_a_scene_depends_on_seed_and_index_alone():
    few, many, other = (GeneratedScenesDataset(*args).get_data_info(2) for args in [(3, 1), (9, 1), (3, 2)])
    assert few["instances"] == many["instances"] != other["instances"]
    assert np.array_equal(few["img"], many["img"])
    assert (few["img"].shape, few["img"].dtype) == ((128, 128, 3), np.uint8)


def test_counts_and_sizes():
    table = GeneratedScenesDataset(300).table
    sides = table.boxes[:, 2:] - table.boxes[:, :2]
    assert set(np.diff(table.offsets)) == set(range(3, 9))
    assert (sides.min(), sides.max(), table.boxes.min(), table.boxes.max()) == (14, 48, 0, 128)


def test_boxes_are_tight_and_labels_name_the_shapes():
    dataset = GeneratedScenesDataset(10, size=512)
    filled_fraction = {"square": 1, "disc": np.pi / 4, "triangle": 0.5}
    for index in range(len(dataset)):
        data_info = dataset.get_data_info(index)
        bright = data_info["img"].max(axis=2) >= 180
        for instance in data_info["instances"]:
            x1, y1, x2, y2 = map(int, instance["bbox"])
            inside = bright[y1:y2, x1:x2]
            assert all(edge.any() for edge in (inside[0], inside[-1], inside[:, 0], inside[:, -1]))
            name = dataset.metainfo["classes"][instance["bbox_label"]]
            assert inside.mean() == pytest.approx(filled_fraction[name], abs=0.09)
        for instance in data_info["instances"]:
            x1, y1, x2, y2 = map(int, instance["bbox"])
            bright[y1:y2, x1:x2] = False
        assert not bright.any()


@pytest.mark.parametrize("options", [{"size": 32}, {"seed": -1}, {"metainfo": {"classes": ("cat",)}}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options)).replace("metainfo", "classes")):
        GeneratedScenesDataset(4, **options)
