"""Sharing the training videos out among folds, and what the folds' mistakes teach."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

EVEN_TRUST = (0.5, 0.5)
TRUST_RANGE = (0.02, 2)
FITTED_SCORES = 2_000_000


def assign_folds(groups: Sequence[str], folds: int) -> list[int | None]:
    """The fold that leaves each video out, given each one's group; None if there is one fold.

    Neighbours by name stay together, as they are often of one person or one day. Trying a network
    on a near copy of its training videos would flatter it.
    """
    sizes = Counter(groups)
    folds = min(folds, len(sizes))
    if folds == 1:
        return [None] * len(groups)
    fold_of = {}
    fold = -1
    before = 0
    for place, group in enumerate(sorted(sizes)):
        by_size = int((before + sizes[group] / 2) / len(groups) * folds)
        # No fold is skipped, and enough groups are left for the later ones.
        earliest = max(fold, folds - (len(sizes) - place))
        fold = min(max(by_size, earliest), fold + 1)
        fold_of[group] = fold
        before += sizes[group]
    return [fold_of[group] for group in groups]


def fit_trust(opinions: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """The weights of the two networks under which held-out frames' labels are likeliest.

    `opinions` is (2, frames, classes) of log-probabilities, and `truth` is (frames,).
    """
    from scipy.optimize import minimize  # Deferred: prediction needs none of it.

    if not len(truth):
        return EVEN_TRUST
    every = max(1, opinions[0].size // FITTED_SCORES)
    opinions = opinions[:, ::every].astype(float)
    truth = truth[::every]
    frames = np.arange(len(truth))

    def surprise(trust: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = log_softmax(np.tensordot(trust, opinions, 1), axis=-1)
        gradient = (opinions * np.exp(log_p)).sum(-1) - opinions[:, frames, truth]
        return -log_p[frames, truth].mean(), gradient.mean(1)

    motion, looks = minimize(surprise, EVEN_TRUST, jac=True, bounds=[TRUST_RANGE] * 2).x
    return round(float(motion), 2), round(float(looks), 2)


def trusted_accuracy(opinions: np.ndarray, truth: np.ndarray) -> float:
    """In percent, with the two networks weighed as `fit_trust` would."""
    said = np.tensordot(fit_trust(opinions, truth), opinions, 1).argmax(-1)
    return 100 * float((said == truth).sum() / max(1, len(truth)))
