"""What the model says about one video."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from polyphony.data.exported import Segment
from polyphony.data.segments import runs
from polyphony.data.timeline import Timeline

if TYPE_CHECKING:
    import pandas as pd

    from polyphony.model.decoding.calibration import Calibration


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """A label for each stream and frame. Iterating gives the segments, stream by stream."""

    streams: list[str]
    classes: list[str]
    timeline: Timeline
    labels: np.ndarray
    """(streams, source frames): indices into `classes`."""
    belief: np.ndarray
    """`probabilities` as they were sampled: (streams, classes, working frames / sample rate)."""
    sample_rate: int = 1
    calibration: Calibration | None = None
    idle: Sequence[int] = ()
    """The classes that mean no work."""
    unfamiliar: bool = False
    """Whether the video looks unlike all that the model learned from. If so, trust none of it."""

    @property
    def frames(self) -> int:
        return self.timeline.frames

    @property
    def seconds(self) -> float:
        return self.timeline.seconds

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(streams, source frames, classes): the mean over the denoising steps and the samples."""
        return self.belief[: len(self.streams), :, self._sampled_frames()].transpose(0, 2, 1)

    @cached_property
    def confidence(self) -> np.ndarray:
        """(streams, source frames): the chance that each frame's label is right."""
        streams = np.arange(len(self.streams))[:, None]
        probability = self.belief[streams, self.labels, self._sampled_frames()]
        if self.calibration is None:
            return probability
        return np.stack(list(map(self.calibration, probability, self.labels, strict=True)))

    def _sampled_frames(self) -> np.ndarray:
        """For each source frame, its place in `belief`."""
        working = np.arange(self.timeline.working_frames)
        return self.timeline.to_source(working // self.sample_rate)

    @cached_property
    def segments(self) -> list[Segment]:
        edges = self.timeline.edges.round(4)
        segments = []
        for index, stream in enumerate(self.streams):
            for label, start, stop in runs(self.labels[index]).rows():
                confidence = float(self.confidence[index, start:stop].mean())
                segment = Segment(
                    stream=stream,
                    label=self.classes[label],
                    start_s=float(edges[start]),
                    end_s=float(edges[stop]),
                    start_frame=start,
                    end_frame=stop - 1,
                    confidence=round(confidence, 3),
                )
                segments.append(segment)
        return segments

    def __iter__(self) -> Iterator[Segment]:
        return iter(self.segments)

    def __len__(self) -> int:
        return len(self.segments)

    def __getitem__(self, index: int) -> Segment:
        return self.segments[index]

    def __repr__(self) -> str:
        return f"<Prediction: {len(self)} segments of {', '.join(self.streams)}>"

    def _repr_png_(self) -> bytes:
        """Its timeline, which a notebook shows."""
        from polyphony.report.pictures import draw_prediction  # Deferred: slow to import.
        from polyphony.report.style import Palette

        bands = list(zip(self.streams, self.labels, strict=True))
        title = f"{len(self)} segments" + (", of an unfamiliar video" if self.unfamiliar else "")
        return draw_prediction(title, bands, self.timeline, Palette(self.classes, self.idle))

    def to_dataframe(self) -> pd.DataFrame:
        import pandas as pd  # Deferred: slow to import.

        return pd.DataFrame(self.segments)
