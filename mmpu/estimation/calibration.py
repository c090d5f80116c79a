"""The probability that a detection is a missing box, learned from the labels that exist.

A detection is an object with probability sigmoid(z), where z is linear in its features. An object has no label with
probability sigmoid(r), the missing rate, and a false positive never has one. So a detection matches a label with
probability sigmoid(z) * sigmoid(-r): the rate is the fraction that stays unlabelled however large z becomes.

r is a constant per class. On a model's training images it may also fall as the score rises, because the model scores
the labelled objects that it was taught higher than the unlabelled ones.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from mmpu.annotations.coverage import ASSUMED
from mmpu.estimation.features import NUM_FEATURES, DetectionFeatures

# Priors are normal, with a standard deviation of 1 unless stated. The means are rounded from fits on VOC.
_PRIOR_WEIGHTS = np.array([-0.5, 1.2, -0.5, -1.5, -1, -1.5, -0.5, 0, -3, 0, 0, 0, 0, 0])
_PRIOR_RATE_LOGIT = -1.0
_MIN_SCORE_WEIGHT = 0.3  # other features being equal, a higher score must rank higher
_RATE_SLOPE_MEAN, _RATE_SLOPE_DEVIATION = -0.15, 0.05  # of the weight of the score's logit in r
_MAX_RATE_SLOPE = 0.3  # a steeper dependence of r on the score would be interchangeable with that of z
_MAX_OFFSET = 20


@dataclass(frozen=True, eq=False)
class Calibration:
    """The parameters of z and r, for C classes."""

    weights: np.ndarray  # (14,)
    class_biases: np.ndarray  # (C,)
    rate_logits: np.ndarray  # (C,)
    rate_slope: float  # the weight of the score's logit in r

    def compute_object_logits(self, features: DetectionFeatures) -> np.ndarray:
        """Return z (D,), the log odds that each detection is an object."""
        return features.features @ self.weights + self.class_biases[features.detections.labels]

    def compute_rate_logits(self, features: DetectionFeatures) -> np.ndarray:
        """Return r (D,), the log odds that an object like each detection has no label."""
        return self.rate_logits[features.detections.labels] + self.rate_slope * features.features[:, 1]

    def compute_missing_logits(self, features: DetectionFeatures) -> np.ndarray:
        """Return the log odds (D,) that a detection is an object, given that it matches no label.

        The missing rate is 1 where the class is known to be unlabelled.
        """
        log_rates = np.where(features.coverage == ASSUMED, log_expit(self.compute_rate_logits(features)), 0)
        return self.compute_object_logits(features) + log_rates


def fit_calibration(features: DetectionFeatures, num_classes: int, has_rate_slope: bool = False) -> Calibration:
    """Return the maximum a posteriori parameters. Classes share the weights, and their rates share a prior mean."""
    features = features.select(features.coverage == ASSUMED)
    labels, is_labelled = features.detections.labels, features.is_labelled
    has_slope = has_rate_slope and is_labelled.any()
    slope_mean, slope_deviation = (_RATE_SLOPE_MEAN, _RATE_SLOPE_DEVIATION) if has_slope else (0, 0)
    sections = np.cumsum([NUM_FEATURES, num_classes, num_classes, 1])

    def unpack_offsets(offsets: np.ndarray) -> Calibration:
        weights, biases, rates, shared_rate, slope = np.split(offsets, sections)
        rate_logits = _PRIOR_RATE_LOGIT + shared_rate + rates
        return Calibration(_PRIOR_WEIGHTS + weights, biases, rate_logits, slope_mean + slope_deviation * slope[0])

    def compute_loss_and_gradient(offsets: np.ndarray) -> tuple[float, np.ndarray]:
        model = unpack_offsets(offsets)
        objectness, rates = expit(model.compute_object_logits(features)), expit(model.compute_rate_logits(features))
        match_probabilities = ((1 - rates) * objectness).clip(1e-12, 1 - 1e-12)
        likelihoods = np.where(is_labelled, match_probabilities, 1 - match_probabilities)
        grad_log_match = np.where(is_labelled, -1, match_probabilities / likelihoods)
        grad_z, grad_r = grad_log_match * (1 - objectness), -grad_log_match * rates
        grad_by_class = [np.bincount(labels, values, num_classes) for values in (grad_z, grad_r)]
        grad_slope = slope_deviation * (grad_r @ features.features[:, 1])
        gradient = np.concatenate([grad_z @ features.features, *grad_by_class, [grad_r.sum(), grad_slope]])
        return offsets @ offsets / 2 - np.log(likelihoods).sum(), gradient + offsets

    bounds = np.tile([-float(_MAX_OFFSET), _MAX_OFFSET], (sections[-1] + 1, 1))
    bounds[1, 0] = _MIN_SCORE_WEIGHT - _PRIOR_WEIGHTS[1]
    bounds[-1] = (np.array([-_MAX_RATE_SLOPE, 0]) - _RATE_SLOPE_MEAN) / _RATE_SLOPE_DEVIATION
    start = np.zeros(len(bounds))
    return unpack_offsets(minimize(compute_loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x)
