"""How far a study of predictions is from a study of the true labels."""

import json
from typing import Any

import pandas as pd

from polyphony.study.times import HAND_STATES, Study

KEYS = ["video", "stream", "label"]


def study_errors(truth: Study, predicted: Study) -> dict[str, Any]:
    """For each figure: its true mean over the videos, and its mean absolute error in one video."""
    true, said = _figures(truth).align(_figures(predicted))
    # An action that a video lacks has a count and a total of 0 there, but no mean.
    actions = dict.fromkeys((stream, label) for _, stream, label in true.index)
    every = pd.MultiIndex.from_tuples(
        [(video, *action) for video in truth.labels for action in actions], names=KEYS
    )
    true, said = (table.reindex(every).fillna({"count": 0, "total_s": 0}) for table in (true, said))
    errors = (said - true).abs().add_suffix("_error")
    means = true.join(errors).groupby(["stream", "label"]).mean().reset_index()
    means["stream"] = [truth.streams[index] for index in means.stream]
    means["label"] = [truth.classes[index] for index in means.label]

    states = [f"{state}_s" for state in HAND_STATES]
    hand_errors = (predicted.hands - truth.hands)[states].abs().mean()
    return {
        "videos": len(truth.labels),
        "seconds": round(float(truth.hands.seconds.mean()), 3),
        "actions": json.loads(means.to_json(orient="records", double_precision=3)),
        "hands": truth.hands[states].mean().round(3).to_dict(),
        "hand_errors": hand_errors.round(3).to_dict(),
    }


def _figures(study: Study) -> pd.DataFrame:
    """`cycle_s` is the mean time from one start of an action to its next."""
    figures = study.times().set_index(KEYS)[["count", "total_s", "mean_s"]]
    starts = study.segments.groupby(KEYS).start_s
    return figures.assign(cycle_s=(starts.max() - starts.min()) / (starts.count() - 1))
