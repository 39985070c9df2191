"""Counting and timing each action, and how the hands work together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from polyphony.data.segments import UNLABELLED, labelled_runs
from polyphony.data.timeline import Timeline

HAND_STATES = ("neither", "one", "both")
"""By the number of streams that work. With over two streams, `both` is two or more."""


@dataclass(frozen=True)
class Study:
    """Labelled videos."""

    streams: list[str]
    classes: list[str]
    idle: Sequence[int]
    labels: Mapping[str, np.ndarray]
    """By video: (streams, frames)."""
    timelines: Mapping[str, Timeline]

    @cached_property
    def segments(self) -> pd.DataFrame:
        """A row for each: its video, the numbers of its stream and class, and its times."""
        parts = []
        for video, labels in self.labels.items():
            edges = self.timelines[video].edges
            for stream, row in enumerate(labels):
                found = labelled_runs(row)
                times = {"start_s": edges[found.starts], "end_s": edges[found.stops]}
                parts.append(
                    pd.DataFrame({"video": video, "stream": stream, "label": found.labels, **times})
                )
        segments = pd.concat(parts, ignore_index=True)
        return segments.assign(seconds=segments.end_s - segments.start_s)

    def times(self, groups: Mapping[str, str] | None = None) -> pd.DataFrame:
        """By video, stream and class. With `groups`, each video counts under its group's name.

        The share is of the stream's labelled time, in %.
        """
        segments = self.segments
        if groups:
            segments = segments.assign(video=segments.video.map(groups))
        times = segments.groupby(["video", "stream", "label"]).seconds.agg(
            count="count", total_s="sum", mean_s="mean", std_s="std", min_s="min", max_s="max"
        )
        labelled = times.groupby(["video", "stream"]).total_s.transform("sum")
        return times.assign(share=100 * times.total_s / labelled).reset_index()

    def hand_states(self, video: str) -> np.ndarray:
        """(frames,): indices into HAND_STATES, or UNLABELLED if any stream is."""
        labels = self.labels[video]
        working = (~np.isin(labels, self.idle)).sum(0).clip(max=2)
        return np.where((labels == UNLABELLED).any(0), UNLABELLED, working)

    @cached_property
    def hands(self) -> pd.DataFrame:
        """Seconds by video: in all, of each stream's idling, and in each of the HAND_STATES."""
        rows = {}
        for video, labels in self.labels.items():
            durations = np.diff(self.timelines[video].edges)
            row = {"seconds": durations.sum()}
            for stream, own in zip(self.streams, labels, strict=True):
                row[f"{stream}_idle_s"] = durations[np.isin(own, self.idle)].sum()
            states = self.hand_states(video)
            for state, name in reversed(list(enumerate(HAND_STATES))):
                row[f"{name}_s"] = durations[states == state].sum()
            rows[video] = row | {"unlabelled_s": durations[states == UNLABELLED].sum()}
        return pd.DataFrame.from_dict(rows, orient="index")
