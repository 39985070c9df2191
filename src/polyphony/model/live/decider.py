"""Deciding one stream's label frame by frame, and never taking a decision back. No torch.

It weighs a change as `sequence` decoding does, but only over the frames that it has waited for.
"""

import numpy as np

from polyphony.model.decoding.sequence import Habits

CAUTION = 1
"""A change must win by this much: a late one costs a few frames, but a wrong one stays."""


class Decider:
    """Evidence is log-probabilities, (steps, window, classes). Each step decides the first frame
    of its window, whose last frame is the present one."""

    def __init__(self, habits: Habits, patience: int) -> None:
        self._patience = patience
        self._switches = habits.switch_penalties()
        penalties = habits.length_penalties(1)
        lengths = np.arange(1, len(penalties) + 1)[:, None]
        self._haste = np.where(lengths < np.array(habits.typical_frames), penalties, 0)
        self._haste[-1] = 0
        self._label: int | None = None
        self._length = 0
        self._owed = np.zeros(len(habits.spreads))
        """By how much each class would have explained the last decided frames better."""

    def __call__(self, evidence: np.ndarray) -> np.ndarray:
        """(steps,) labels."""
        evidence = evidence / self._patience
        entering, leaving = self._prospects(evidence)
        steps = zip(evidence[:, 0], entering, leaving, strict=True)
        return np.array([self._decide(*step) for step in steps], int)

    def _haste_of(self, lengths: np.ndarray | int) -> np.ndarray:
        """The penalty for ending each class after so many frames."""
        return self._haste[np.minimum(lengths, len(self._haste)) - 1]

    def _prospects(self, evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best score of each window if a class starts with it, (steps, classes); and if a
        class holds for its first 1, 2, ... frames, before any haste, (steps, window, classes)."""
        window = evidence.shape[1]
        so_far = evidence.cumsum(1)
        leaving = so_far.copy()
        for start in reversed(range(window)):
            # A segment that lasts to the window's end may yet go on, so it is not hasty.
            haste = self._haste_of(np.arange(1, window - start + 1))
            haste[-1] = 0
            entering = (leaving[:, start:] - haste).max(1)
            if start > 0:
                # It counts from the window's start, so the frames before `start` are taken out.
                entering -= so_far[:, start - 1]
                leaving[:, start - 1] += (entering[:, None] - self._switches).max(-1)
        return entering, leaving

    def _decide(self, evidence: np.ndarray, entering: np.ndarray, leaving: np.ndarray) -> int:
        label = self._label
        if label is None:
            return self._start(int(entering.argmax()))
        haste = self._haste_of(self._length + np.arange(len(leaving) + 1))[:, label]
        haste[-1] = 0
        staying = (leaving[:, label] - haste[1:]).max()
        switching = entering + self._owed - self._switches[label] - haste[0]
        if switching.max() > staying + CAUTION:
            return self._start(int(switching.argmax()))
        self._owed = np.maximum(0, self._owed + evidence - evidence[label])
        self._length += 1
        return label

    def _start(self, label: int) -> int:
        self._label = label
        self._length = 1
        self._owed[:] = 0
        return label
