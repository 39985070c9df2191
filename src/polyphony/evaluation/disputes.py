"""Training labels that a model which never saw them disagrees with: likely slips."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from polyphony.data.segments import UNLABELLED, runs


class Dispute(NamedTuple):
    """One labelled segment. Frames are working frames."""

    video: str
    stream: int
    start: int
    stop: int
    label: int
    rival: int
    """The likeliest other class."""
    doubt: float
    """The rival's mean log-odds against the label. Above 0, the model prefers it."""


def disputes_in(video: str, logits: np.ndarray, labels: np.ndarray) -> list[Dispute]:
    """From (streams, classes, frames) logits and (streams, frames) labels."""
    if logits.shape[1] < 2:
        return []
    disputes = []
    for stream, (own_logits, own_labels) in enumerate(zip(logits, labels, strict=True)):
        found = runs(own_labels)
        means = np.add.reduceat(log_softmax(own_logits, axis=0).T, found.starts)
        means /= found.lengths[:, None]
        for (label, start, stop), mean in zip(found.rows(), means, strict=True):
            if label != UNLABELLED:
                rival = int(np.where(np.arange(len(mean)) == label, -np.inf, mean).argmax())
                doubt = float(mean[rival] - mean[label])
                disputes.append(Dispute(video, stream, start, stop, label, rival, doubt))
    return disputes
