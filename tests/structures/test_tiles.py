import numpy as np
import pytest

from mmpu.errors import InputError
from mmpu.structures.boxes import compute_areas, compute_iou
from mmpu.structures.detections import Detections
from mmpu.structures.tiles import TileGrid, clip_boxes, compute_visible_fractions, merge_tile_detections

TWO_TILES = np.array([[0, 0, 100, 100], [70, 0, 170, 100]])


def test_tiles_are_evenly_spaced_and_a_short_side_is_used_whole():
    assert TileGrid(100).compute_tiles(240, 60).tolist() == [[0, 0, 100, 60], [70, 0, 170, 60], [140, 0, 240, 60]]
    assert TileGrid(100).compute_tiles(100, 1).tolist() == [[0, 0, 100, 1]]


def test_tiles_span_any_image_with_the_minimum_overlap():
    rng = np.random.default_rng(0)
    for tile_size, length, overlap in zip(*rng.integers(20, 900, (2, 200)), rng.uniform(0.01, 0.5, 200), strict=True):
        _, tops, _, bottoms = TileGrid(tile_size, overlap).compute_tiles(1, length).T
        assert (tops[0], bottoms[-1], *set(bottoms - tops)) == (0, length, min(tile_size, length))
        assert (bottoms[:-1] - tops[1:] >= overlap * tile_size).all()


@pytest.mark.parametrize(("name", "value"), [("tile_size", 0), ("tile_size", 1.5), ("overlap", 0), ("overlap", 64)])
def test_an_invalid_grid_is_refused(name, value):
    with pytest.raises(InputError, match=f"{name} is {value}"):
        TileGrid(**{"tile_size": 100, name: value})


def test_a_box_larger_than_a_tile_can_be_fully_visible():
    boxes = np.array([[90.0, 0, 130, 10], [-200, 0, 300, 10], [100, 0, 110, 10], [5, 5, 5, 5]])
    assert compute_visible_fractions(boxes, TWO_TILES[0]).tolist() == [0.25, 1, 0, 0]


@pytest.mark.parametrize("seed", range(5))
def test_a_perfect_detector_of_fragments_gives_each_object_once(seed):
    rng = np.random.default_rng(seed)
    tiles = TileGrid(100).compute_tiles(430, 310)
    corners = rng.uniform(0, [420, 300], (60, 2))
    expected = np.hstack([corners, np.minimum(corners + np.geomspace(8, 300, 60)[:, None], [430, 310])])
    fragments = clip_boxes(expected, tiles[:, None])
    tile_indices, labels = np.nonzero(compute_areas(fragments) > 0)
    scores = rng.uniform(0.5, 1, len(labels))
    merged = merge_tile_detections(Detections(tile_indices, fragments[tile_indices, labels], labels, scores), tiles)
    assert sorted(merged.labels.tolist()) == list(range(60))
    assert compute_iou(merged.boxes, expected[merged.labels]).min() > 0.999
    assert (np.diff(merged.scores) <= 0).all()


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        pytest.param([], [], id="no detections"),
        pytest.param([(0, 75, 90, 0, 0.6), (1, 79, 90, 0, 0.2)], [(76, 90, 0, 0.6)], id="duplicates are averaged"),
        pytest.param(
            [(0, 75, 90, 0, 0.6), (1, 75, 90, 1, 0.2)], [(75, 90, 0, 0.6), (75, 90, 1, 0.2)], id="classes stay apart"
        ),
        pytest.param([(0, 90, 100, 1, 0.9), (1, 90, 130, 0, 0.5)], [(90, 130, 0, 0.5)], id="a redundant fragment"),
        pytest.param([(0, 40, 100, 0, 0.9)], [(40, 100, 0, 0.9)], id="a fragment that no other tile contains"),
        pytest.param(
            [(0, 40, 100, 0, 0.9), (0, 60, 100, 0, 0.3), (1, 70, 150, 0, 0.8)],
            [(40, 150, 0, 0.9), (60, 100, 0, 0.3)],
            id="one fragment per tile",
        ),
    ],
)
def test_merging_two_tiles(rows, expected):
    tile_indices, lefts, rights, labels, scores = np.reshape(rows, (-1, 5)).T
    boxes = [[left, 10, right, 30] for left, right in zip(lefts, rights, strict=True)]
    merged = merge_tile_detections(Detections(tile_indices, boxes, labels, scores), TWO_TILES)
    actual = np.column_stack([merged.boxes[:, [0, 2]], merged.labels, merged.scores])
    np.testing.assert_allclose(actual, np.reshape(expected, (-1, 4)))
