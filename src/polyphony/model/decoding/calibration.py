"""From the probability of a decoded label to the chance that it is right (Platt scaling)."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from scipy.special import expit, logit

from polyphony.config.section import Section
from polyphony.data.segments import UNLABELLED, runs

SUREST = 0.999
AS_IT_IS = np.array([0, 0.5, 0.5])
PRIOR_SEGMENTS = 2
"""Leaving the probabilities as they are counts as this many segments."""


class Calibration(Section):
    """A logistic model of a frame's own log-odds, and of its whole segment's."""

    bias: float
    frame: float
    segment: float

    def __call__(self, probability: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Both are one stream's, (frames,)."""
        return expit(_terms(probability, labels) @ [self.bias, self.frame, self.segment])

    @classmethod
    def fit(cls, rows: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> Self:
        """From each held-out stream's probabilities, decoded labels and true labels."""
        from scipy.optimize import minimize  # Deferred: prediction needs none of it.

        all_terms = []
        outcomes = []
        segments = 0
        for probability, labels, truth in rows:
            all_terms.append(_terms(probability, labels)[truth != UNLABELLED])
            outcomes.append((labels == truth)[truth != UNLABELLED])
            segments += len(runs(truth).labels)
        terms = np.concatenate(all_terms)
        right = np.concatenate(outcomes)
        # A segment's frames are right or wrong together, so they count as one.
        prior = PRIOR_SEGMENTS * max(1, len(right)) / segments

        def surprise(weights: np.ndarray) -> tuple[float, np.ndarray]:
            odds = terms @ weights
            change = weights - AS_IT_IS
            loss = (np.logaddexp(0, odds) - right * odds).sum() + prior * change @ change / 2
            return loss, terms.T @ (expit(odds) - right) + prior * change

        weights = minimize(surprise, AS_IT_IS, jac=True, method="L-BFGS-B").x
        bias, frame, segment = weights.round(3).tolist()
        return cls(bias=bias, frame=frame, segment=segment)


def _terms(probability: np.ndarray, labels: np.ndarray) -> np.ndarray:
    own = probability.astype(float).clip(1 - SUREST, SUREST)
    found = runs(labels)
    of_segment = np.repeat(np.add.reduceat(own, found.starts) / found.lengths, found.lengths)
    return np.stack((np.ones_like(own), logit(own), logit(of_segment)), axis=1)
