"""A profile-likelihood interval for the missing rate of one class, assuming that labels are missing at random."""

import numpy as np
from scipy.special import expit

_RATES = np.linspace(0, 0.99, 100)
_PRIOR_PRECISIONS = np.array([1.0, 4.0])  # of the normal priors on the shift and the scale of the class's logits
_SCORING_STEPS = 12
_LIKELIHOOD_DROP = 1.92  # half the 95% quantile of chi-squared with one degree of freedom
_MARGIN = 0.03  # real scores follow the logistic model only approximately
_DETECTIONS_PER_MATCH = 4  # only the best detections are informative about the rate
_MAX_ROWS = 4000  # beyond this count `_MARGIN` dominates the width


def compute_rate_interval(logits: np.ndarray, is_labelled: np.ndarray) -> tuple[float, float]:
    """Return the 95% interval, which is wide if unlabelled detections could equally be false positives.

    Args:
        logits: (D,) the log odds that each detection is an object.
        is_labelled: (D,) whether it matches a label.
    """
    rows = np.argsort(-logits, kind="stable")[: _DETECTIONS_PER_MATCH * is_labelled.sum()]
    rows = rows[:: len(rows) // _MAX_ROWS + 1]
    profile = _compute_profile_likelihood(logits[rows], is_labelled[rows])
    plausible = _RATES[profile >= profile.max() - _LIKELIHOOD_DROP]
    return max(0, plausible[0] - _MARGIN), min(1, plausible[-1] + _MARGIN)


def _compute_profile_likelihood(logits: np.ndarray, is_labelled: np.ndarray) -> np.ndarray:
    """Return the log likelihood of each of `_RATES`, maximised over a shift and a scale of the logits."""
    basis, changes = np.stack([np.ones_like(logits), logits]), np.zeros((len(_RATES), 2))
    for _ in range(_SCORING_STEPS):  # Fisher scoring, for all rates at once
        objectness = expit(logits + changes @ basis)
        match_probabilities = ((1 - _RATES[:, None]) * objectness).clip(1e-12, 1 - 1e-12)
        slopes = (1 - objectness) / (1 - match_probabilities)
        gradients = (slopes * (is_labelled - match_probabilities)) @ basis.T - _PRIOR_PRECISIONS * changes
        information = (slopes * (1 - objectness) * match_probabilities) @ (basis[:, None] * basis).reshape(4, -1).T
        steps = np.linalg.solve(information.reshape(-1, 2, 2) + np.diag(_PRIOR_PRECISIONS), gradients[..., None])[
            ..., 0
        ]
        penalties = changes**2 @ _PRIOR_PRECISIONS / 2
        changes = changes + steps / (1 + abs(steps).max(axis=1, keepdims=True))
    return np.log(np.where(is_labelled, match_probabilities, 1 - match_probabilities)).sum(axis=1) - penalties
