"""Features, probabilities and rates, on simulated detectors whose correct detections are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from mmpu.annotations import CROWD, DIFFICULT, AnnotationTable
from mmpu.annotations.coverage import ASSUMED, COMPLETE, UNLABELLED, Coverage
from mmpu.audit.completion import select_boxes
from mmpu.audit.ranking import find_missing_labels
from mmpu.audit.view_fusion import fuse_views
from mmpu.errors import InputError
from mmpu.estimation import features as features_module
from mmpu.estimation.features import extract_features
from mmpu.estimation.missing_rate import estimate_missing_rates
from mmpu.estimation.score_excess import estimate_excess_count
from mmpu.scoring import Detections

BOX = [10, 10, 30, 30]
OBJECTS_PER_IMAGE = 20


def build_table(image_count, images, boxes, labels, flags=0, model_proposed=False):
    return AnnotationTable.from_rows(
        classes=("a", "b"),
        image_ids=range(image_count),
        files=[f"{row}.png" for row in range(image_count)],
        sizes=[(2000, 100)] * image_count,
        box_images=images,
        boxes=boxes,
        labels=labels,
        flags=flags,
        model_proposed=model_proposed,
    )


class Simulation:
    """Isolated detections, of which half are objects, and a redundant detection inside each object.

    An object's score logit is normal around `separation / 2`, and a false positive's around `-separation / 2`.
    """

    def __init__(self, seed, count=2000, separation=4.0):
        self.rng = rng = np.random.default_rng(seed)
        self.images, columns = np.divmod(np.arange(count), OBJECTS_PER_IMAGE)
        self.labels, self.is_object = rng.integers(2, size=count), rng.random(count) < 0.5
        self.logits = rng.normal(separation * (self.is_object - 0.5), 1.5)
        self.sides = rng.uniform(10, 90, count)
        self.boxes = np.outer(columns, [100, 0, 100, 0]) + np.outer(self.sides, [0, 0, 1, 1])
        self.uniforms = rng.random(count)

    def withhold(self, is_withheld, is_proposed=None):
        """Return the table without the objects in `is_withheld`, but for the model-proposed boxes `is_proposed`."""
        self.is_missing = self.is_object & is_withheld
        is_proposed = np.zeros_like(is_withheld) if is_proposed is None else is_proposed
        rows = self.is_object & ~is_withheld | is_proposed
        columns = self.images[rows], self.boxes[rows], self.labels[rows]
        return build_table(self.images[-1] + 1, *columns, model_proposed=is_proposed[rows])

    def detect(self, with_redundant=False):
        rows = np.flatnonzero(self.is_object & with_redundant)
        inner_boxes = self.boxes[rows] - np.outer(self.sides[rows], [0, 0, 0.5, 0.5])
        inner_logits = np.minimum(self.rng.normal(-2.5, 1.2, len(rows)), self.logits[rows] - 0.01)
        indices = np.concatenate([np.arange(len(self.images)), rows])
        boxes, logits = np.vstack([self.boxes, inner_boxes]), np.concatenate([self.logits, inner_logits])
        return Detections(self.images[indices], boxes, self.labels[indices], expit(logits))

    def locate(self, candidates):
        return candidates.images * OBJECTS_PER_IMAGE + (candidates.boxes[:, 0] // 100).astype(int)

    def check_missing(self, candidates):
        rows = self.locate(candidates)
        return self.is_missing[rows] & (candidates.boxes == self.boxes[rows]).all(axis=1)

    def get_true_rates(self):
        return [self.is_missing[self.is_object & (self.labels == label)].mean() for label in (0, 1)]


def test_overlaps_match_a_hand_calculation():
    table = build_table(1, [0, 0], [[0, 0, 40, 40], [30, 0, 70, 40]], [0, 1])
    detections = Detections([0, 0, 0], [[0, 0, 20, 20], [0, 0, 40, 40], [0, 0, 40, 38]], [0, 0, 0], [0.5, 0.9, 0.01])
    features = extract_features(table, detections)
    assert features.is_labelled.tolist() == [True, False]
    # The outer box ignores its label; the inner box lies inside both that label and the better detection.
    outer = [1, np.log(9), 0, 0, 0, 1 / 49, 1 / 16, 1 / 16, 0, 0, 0, 0, 0, 0]
    inner = [1, 0, 1 / 16, 1, 1 / 16, 0, 0, 0, 1 / 16, 1, 1 / 16, 0, 0, 0]
    np.testing.assert_allclose(features.features, [outer, inner], atol=1e-12)


def test_features_do_not_depend_on_the_block_size(monkeypatch):
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, [900, 50], (300, 2))
    boxes, labels = np.hstack([corners, corners + rng.uniform(10, 50, (300, 2))]), rng.integers(2, size=300)
    table = build_table(1, [0] * 60, boxes[:60], labels[:60])
    detections, results = Detections([0] * 300, boxes, labels, rng.random(300)), []
    for block_size in (7, 300):
        monkeypatch.setattr(features_module, "_BLOCK_SIZE", block_size)
        results.append(extract_features(table, detections).features)
    np.testing.assert_array_equal(*results)


def test_all_detections_of_a_crowded_image_are_used_up_to_the_limit(monkeypatch):
    boxes = np.outer(np.arange(5000), [3, 0, 3, 0]) + np.array([0, 0, 2, 2])
    table, detections = (
        build_table(1, [0] * 5000, boxes, [0] * 5000),
        Detections([0] * 5000, boxes, [0] * 5000, [0.9] * 5000),
    )
    assert find_missing_labels(table, detections).rates[0].detected_count == 5000
    monkeypatch.setattr(features_module, "MAX_DETECTIONS_PER_IMAGE", 4999)
    with pytest.raises(InputError, match=r"0\.png has 5,000 detections"):
        extract_features(table, detections)


def test_labels_duplicates_and_ignore_regions_give_no_candidates():
    regions = [BOX, BOX, [0, 0, 90, 90], [0, 0, 90, 90], BOX]
    table = build_table(5, range(5), regions, [0, 0, 0, 1, 0], [0, DIFFICULT, CROWD, CROWD, CROWD], np.arange(5) == 4)
    detections = Detections([0, 0, 1, 2, 3, 4], [BOX, [11, 11, 30, 30], BOX, BOX, BOX, BOX], [0] * 6, [0.9] * 6)
    # A crowd of another class hides nothing, nor does a model-proposed ignore region.
    assert sorted(find_missing_labels(table, detections).candidates.images) == [3, 4]


def test_coverage_excludes_complete_classes_and_raises_unlabelled_ones():
    coverage = Coverage.from_rows([ASSUMED, COMPLETE, ASSUMED], [0, 1, 2], [0, 1, 0], [COMPLETE, ASSUMED, UNLABELLED])
    table = replace(build_table(3, [], [], []), coverage=coverage)
    detections = Detections(np.repeat([0, 1, 2], 2), [BOX, [50, 50, 70, 70]] * 3, [0, 1] * 3, [0.6] * 6)
    ranked = find_missing_labels(table, detections).candidates
    assert [*zip(ranked.images, ranked.labels, strict=True)] == [(2, 0), (0, 1), (1, 1), (2, 1)]


@pytest.mark.parametrize("bias", ["class", "size", "memorisation"])
def test_the_expected_precision_is_within_five_points(bias):
    simulation = Simulation(seed=0, count=4000)
    rates = {"class": np.array([0.6, 0.2])[simulation.labels], "size": 1 - simulation.sides / 100, "memorisation": 0.5}
    table = simulation.withhold(simulation.uniforms < rates[bias])
    if bias == "memorisation":
        simulation.logits += 0.3 * (simulation.is_object & ~simulation.is_missing)
    candidates = find_missing_labels(table, simulation.detect()).candidates
    assert (np.diff(candidates.scores) <= 0).all()
    for threshold in (0.2, 0.4, 0.8):
        selected = candidates[candidates.scores >= threshold]
        assert simulation.check_missing(selected).mean() == pytest.approx(selected.scores.mean(), abs=0.05)


@pytest.mark.parametrize("separation", [4.0, 1.5])
@pytest.mark.parametrize("bias", ["none missing", "random", "size", "confidence"])
def test_the_bounds_hold_the_true_rate(bias, separation):
    simulation = Simulation(seed=1, count=1200, separation=separation)
    other_confidences = simulation.logits + simulation.rng.normal(size=1200)
    is_withheld = {
        "none missing": simulation.uniforms < 0,
        "random": simulation.uniforms < 0.5,
        "size": simulation.uniforms < 1 - simulation.sides / 100,
        "confidence": other_confidences < np.quantile(other_confidences[simulation.is_object], 0.4),
    }[bias]
    rates = find_missing_labels(simulation.withhold(is_withheld), simulation.detect(), True).rates
    for item, expected in zip(rates, simulation.get_true_rates(), strict=True):
        assert item.low <= expected <= item.high < 0.9
        if separation == 4 and bias != "confidence":
            assert item.rate == pytest.approx(expected, abs=0.1)
            assert item.low > expected - 0.3


def test_skipped_objects_with_low_scores_are_counted_and_selected():
    simulation = Simulation(seed=2)
    table = simulation.withhold(simulation.uniforms < 0.45)
    # As in blood smears: a skipped object scores below the labelled ones, and few detections lie on background.
    simulation.logits = simulation.rng.normal(np.where(simulation.is_missing, -0.7, 2), 1.1)
    simulation.logits[~simulation.is_object] -= 7
    audit = find_missing_labels(table, simulation.detect(with_redundant=True), True)
    for item, expected in zip(audit.rates, simulation.get_true_rates(), strict=True):
        assert 0.15 < item.low <= expected <= item.high
    completion = select_boxes(audit.candidates)
    is_correct = simulation.check_missing(completion.boxes[~completion.is_ignored])
    assert is_correct.mean() > 0.9
    assert is_correct.sum() > 0.25 * simulation.is_missing.sum()


@pytest.mark.parametrize(
    ("isolated_counts", "redundant_counts", "expected"),
    [
        ([350, 210, 100, 40], [390, 190, 90, 60], 0),  # false positives alone
        ([45, 200, 230, 150], [4200, 7700, 5100, 2900], 0),  # crowded images
        ([99, 999], [99, 99], 999 * (1 - np.exp(0.5 + 2 * np.sqrt(0.031)) / 10)),
    ],
)
def test_the_excess_count_matches_a_hand_calculation(isolated_counts, redundant_counts, expected):
    counts = [*isolated_counts, *redundant_counts]
    logits = np.repeat(np.tile(np.arange(len(isolated_counts)), 2), counts)
    assert estimate_excess_count(logits, np.arange(len(logits)) < sum(isolated_counts)) == pytest.approx(expected)


def test_a_class_that_the_model_cannot_localise_has_no_rate_and_gains_no_label():
    simulation = Simulation(seed=6)
    table, detections = simulation.withhold(simulation.uniforms < 0), simulation.detect()
    is_misplaced = (simulation.labels == 0) & (simulation.uniforms < 0.95)
    detections.boxes[is_misplaced] += np.outer(simulation.sides[is_misplaced], [0, 0.8, 0, 0.8])
    audit = find_missing_labels(table, detections, True)
    assert audit.rates[0].detected_count >= 10
    assert [item.rate is None for item in audit.rates] == [True, False]
    assert audit.candidates.scores[audit.candidates.labels == 0].max() < 0.4


def test_accepted_boxes_lower_the_rate_but_not_the_remaining_probabilities():
    simulation = Simulation(seed=3)
    is_withheld, detections = simulation.uniforms < 0.5, simulation.detect()
    first = find_missing_labels(simulation.withhold(is_withheld), detections, True).candidates
    is_accepted = np.isin(np.arange(2000), simulation.locate(first)[:250])
    table = simulation.withhold(is_withheld, is_accepted)
    second = find_missing_labels(table, detections, True)
    np.testing.assert_allclose(second.candidates.scores, first.scores[250:], atol=1e-3)
    simulation.is_missing &= ~is_accepted
    expected = simulation.get_true_rates()
    assert [item.rate for item in second.rates] == pytest.approx(expected, abs=0.08)
    assert estimate_missing_rates(extract_features(table, detections), 2)[1] == pytest.approx(expected, abs=0.12)


def test_each_split_has_its_rates_and_seen_images_have_no_upper_bound():
    simulation = Simulation(seed=4)
    is_test = np.arange(100) >= 50
    table = simulation.withhold(
        ~is_test[simulation.images] & (simulation.uniforms < np.array([0.5, 0.99])[simulation.labels])
    )
    rates = find_missing_labels(table, simulation.detect(), is_test, {"train": ~is_test, "test": is_test}).rates
    train, scarce, test, _ = rates
    assert (train.split, train.held_out, train.high, test.split, test.held_out) == ("train", False, 1, "test", True)
    assert (train.rate, test.rate) == pytest.approx((0.5, 0), abs=0.12)
    assert train.box_count + test.box_count == (table.labels == 0).sum()
    assert (scarce.rate, scarce.low, scarce.high) == (None, 0, 1)


def test_the_list_omits_improbable_candidates_and_keeps_the_missing_boxes():
    simulation = Simulation(seed=5, separation=5)
    table, detections = simulation.withhold(simulation.uniforms < 0.3), simulation.detect(with_redundant=True)
    candidates = find_missing_labels(table, detections).candidates
    assert simulation.check_missing(candidates).sum() > 0.98 * simulation.is_missing.sum()
    assert len(candidates) < 0.5 * ((detections.scores >= 0.02).sum() - table.num_boxes)


def test_no_detections_give_an_empty_audit():
    assert len(find_missing_labels(build_table(2, [0], [BOX], [0]), Detections([], [], [], [])).candidates) == 0


def test_one_box_is_selected_per_object():
    boxes = [BOX, [11, 11, 30, 30], [10, 10, 30, 22], [50, 50, 60, 60], [70, 70, 80, 80], BOX]
    candidates = Detections([0, 0, 0, 0, 0, 1], boxes, [0, 1, 1, 0, 0, 1], [0.9, 0.8, 0.7, 0.3, 0.1, 0.5])
    completion = select_boxes(candidates, 0.5)
    assert completion.boxes.scores.tolist() == [0.9, 0.7, 0.3, 0.5]
    assert completion.is_ignored.tolist() == [False, False, True, False]


def test_views_are_averaged():
    original = Detections([0, 0], [[0, 0, 20, 20], [50, 50, 60, 60]], [0, 0], [0.6, 0.4])
    flipped = Detections([0, 0], [[0, 0, 20, 24], [50, 50, 60, 60]], [0, 1], [0.2, 0.8])
    fused = fuse_views([original, flipped])
    np.testing.assert_allclose(fused.scores, [0.4, 0.2, 0.4])
    np.testing.assert_allclose(fused.boxes[0], [0, 0, 20, 21])
    assert (fused.labels.tolist(), original.scores.tolist()) == ([0, 0, 1], [0.6, 0.4])
