import pytest
from mmengine.config import Config

from mmpu.annotations import AnnotationTable
from mmpu.apis.planning.tiling_plan import plan_tiling


def build_table(image_side, box_side, flags=0):
    return AnnotationTable.from_rows(
        classes=("nut",),
        image_ids=[0, 1],
        files=["a.jpg", "b.jpg"],
        sizes=[(image_side, image_side)] * 2,
        box_images=[0, 1],
        boxes=[(0, 0, box_side, box_side)] * 2,
        labels=[0, 0],
        flags=flags,
    )


@pytest.mark.parametrize(
    ("image_side", "box_side", "expected"),
    [(4000, 20, 512), (4000, 48, 1024), (4000, 93, 1984), (4000, 94, None), (700, 5, None), (800, 5, 512)],
)
def test_tiling_needs_small_boxes_and_a_large_image(image_side, box_side, expected):
    plan = plan_tiling(build_table(image_side, box_side), 512)
    assert (plan and plan.tile_size) == expected


def test_ignored_boxes_need_no_tiling():
    assert plan_tiling(build_table(4000, 20, flags=1), 512) is None


def test_the_config_lines_tile_every_split(tmp_path):
    plan = plan_tiling(build_table(4000, 48), 512)
    assert (plan.small_box_side, plan.tiles_per_image) == (24, 25)
    lines = ['_base_ = "mmpu::_base_/recipes/own_data.py"', "model = dict(pu_plus=True)", "size = (512, 512)"]
    (tmp_path / "tiled.py").write_text("\n".join([*lines, *plan.render_config_lines()]))
    cfg = Config.fromfile(tmp_path / "tiled.py")
    assert cfg.model.tiling == {"tile_size": 1024, "overlap": 0.25, "scale": (512, 512)}
    assert cfg.train_dataloader.dataset.pipeline[1] == {"type": "RandomTile", "tile_size": 1024, "overlap": 0.25}
    for dataloader in (cfg.val_dataloader, cfg.test_dataloader):
        assert [transform.type for transform in dataloader.dataset.pipeline] == ["LoadImage", "PackDetInputs"]
