"""pu-plus's reading of a simulated detector, whose right and wrong detections are known."""

from dataclasses import replace

import numpy as np
import pytest

from mmpu.annotations import AnnotationTable, Dropping
from mmpu.annotations.coverage import ASSUMED, COMPLETE, Coverage
from mmpu.estimation.accuracy_check import compute_label_accuracy
from mmpu.estimation.pu_plus_state import create_initial_state, estimate_from_holdout, select_holdout_images
from mmpu.scoring import Detections

IMAGES, POSITIONS, OBJECTS = 3000, 12, 4


@pytest.fixture(scope="module")
def scene():
    """Each image has a detection at each of its positions. The first few positions hold an object."""
    rng = np.random.default_rng(0)
    images, positions = np.indices((IMAGES, POSITIONS)).reshape(2, -1)
    boxes, labels, is_real = positions[:, None] * [20, 0, 20, 0] + [0, 0, 10, 10], positions % 2, positions < OBJECTS
    scores = 1 / (1 + np.exp(-rng.normal(np.where(is_real, 1.5, -2.2), 1.2)))
    table = AnnotationTable.from_rows(
        classes=("a", "b"),
        image_ids=np.arange(IMAGES),
        files=["x"] * IMAGES,
        sizes=[(240, 10)] * IMAGES,
        box_images=images[is_real],
        boxes=boxes[is_real],
        labels=labels[is_real],
    )
    return table, Detections(images, boxes, labels, scores)


def estimate_rates(table, detections):
    return estimate_from_holdout(table, detections[select_holdout_images(table)[detections.images]])


@pytest.mark.parametrize("rho", [0, 0.3, 0.5, 0.7])
def test_the_rate_is_estimated(scene, rho):
    table, detections = scene
    remaining = Dropping(rho).select(table).apply(table)
    overall, _, state = estimate_rates(remaining, detections)
    assert [overall, *state.rates] == pytest.approx([rho] * 3, abs=0.08 if rho else 0.03)
    assert (state.in_use == (np.diff(remaining.offsets) > 0)).all()


def test_a_chance_run_of_hits_does_not_pass_for_complete_labels(scene):
    table = scene[0].select_images(np.arange(50))
    rank = np.arange(table.num_boxes)
    detections = Detections(table.repeat_per_box(np.arange(50)), table.boxes, table.labels, 0.9 - rank / 1000)
    overall, *_ = estimate_from_holdout(table.select_boxes((rank < 10) | (rank % 4 < 2)), detections)
    assert overall == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize(("image_count", "expected_fraction"), [(200, 0.25), (1000, 0.1), (3000, 0.05)])
def test_the_holdout_is_not_trained_on_at_first_and_stops_growing_at_600_boxes(scene, image_count, expected_fraction):
    table = scene[0].select_images(np.arange(image_count))
    is_held_out = select_holdout_images(table)
    assert is_held_out.mean() == pytest.approx(expected_fraction, rel=0.25)
    assert (create_initial_state(table).in_use == ~is_held_out).all()


def test_classes_get_their_own_rates(scene):
    table, detections = scene
    keep_mask = Dropping(0.6).select(table).box_mask | (table.labels == 0)
    assert estimate_rates(table.select_boxes(keep_mask), detections)[2].rates == pytest.approx([0, 0.6], abs=0.1)


def test_images_that_nobody_labelled_cast_no_doubt_on_the_others(scene):
    table, detections = scene
    overall, _, state = estimate_rates(table.select_boxes(table.repeat_per_box(table.image_ids % 2 == 0)), detections)
    assert overall == pytest.approx(0.5, abs=0.08)
    assert state.rates.max() < 0.03


def test_classes_that_nobody_looked_for_do_not_count_as_missing(scene):
    table, detections = scene
    assert estimate_rates(Dropping(protocol="merged").select(table).apply(table), detections)[0] < 0.05


def test_an_image_verified_as_empty_is_background_and_one_without_labels_is_left_out(scene):
    table, detections = scene
    coverage = Coverage.from_rows(np.where(table.image_ids < 100, COMPLETE, ASSUMED))
    table = replace(table.select_boxes(table.repeat_per_box(table.image_ids >= 200)), coverage=coverage)
    in_use = estimate_rates(table, detections)[2].in_use
    assert (in_use[:100].all(), in_use[100:200].any()) == (True, False)


def test_a_model_that_finds_nothing_leaves_training_ordinary(scene):
    overall, _, state = estimate_rates(scene[0], Detections([], [], [], []))
    assert (overall, state.rates.any(), state.in_use.all()) == (0, False, True)


@pytest.mark.parametrize("rho", [0, 0.8])
@pytest.mark.parametrize("mistake", ["class", "box"])
def test_a_models_accuracy_shows_however_many_labels_are_missing(scene, rho, mistake):
    table, detections = scene
    remaining, is_wrong = Dropping(rho).select(table).apply(table), np.arange(len(detections)) % 5 < 3
    assert compute_label_accuracy(remaining, detections) == 1
    boxes = detections.boxes + (is_wrong & (mistake == "box"))[:, None] * [0, 0, 0, 20]
    labels = detections.labels ^ (is_wrong & (mistake == "class"))
    poor = Detections(detections.images, boxes, labels, detections.scores)
    assert compute_label_accuracy(remaining, poor) == pytest.approx(0.4, abs=0.06)
    assert compute_label_accuracy(remaining, detections[np.arange(0)]) == 0
