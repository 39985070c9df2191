"""From frozen features, as they come, to events."""

from collections import deque
from typing import NamedTuple

import numpy as np
import torch

from polyphony.model.live.component import LiveModel
from polyphony.model.live.decider import Decider
from polyphony.model.live.eyes import Sight
from polyphony.model.live.network import inputs_of
from polyphony.model.temporal import Past


class Event(NamedTuple):
    """A stream's label has changed. Times are the source's."""

    stream: str
    label: str
    start_s: float
    decided_s: float
    confidence: float
    """The label's mean probability from `start_s` to `decided_s`."""


class Mind:
    """Follows one video. It decides each working frame once it has waited as long as it may."""

    def __init__(self, model: LiveModel) -> None:
        config = model.config
        self._config = config
        self._network = model.network
        self._follow = model.backbone.follower()
        self._past: tuple[Past, Past] = ({}, {})
        self._deciders = list(map(Decider, config.habits, config.patiences, strict=True))
        self._labels: list[int | None] = [None] * len(config.streams)
        self._waiting: deque[float] = deque()
        """The times of the frames that are still to be decided."""
        self._latest = np.empty(0)

    def __call__(self, sight: Sight) -> list[Event]:
        evidence = self._evidence(sight)
        self._latest = evidence[-1]
        self._waiting.extend(sight.times.tolist())
        due = len(self._waiting) - (self._config.shape.lags - 1)
        if due <= 0:
            return []
        return self._decide(evidence[-due:], sight.times[-due:].tolist())

    def finish(self, time: float) -> list[Event]:
        """Decide the last frames on what is known, as no more will come."""
        events = []
        while self._waiting:
            events += self._decide(self._latest[None, -len(self._waiting) :], [time])
        return _lasting(events)

    @torch.no_grad()
    def _evidence(self, sight: Sight) -> np.ndarray:
        """Log-probabilities, (frames, window, streams, classes). A window ends at its frame."""
        motion, looks = inputs_of(self._follow(sight.flow, sight.tokens))
        logits = self._network(motion[:, None], looks[:, None], self._past)
        by_motion, by_looks = logits[:, :, 0].log_softmax(-1).mean(1)
        motion_trust, looks_trust = self._config.trust
        log_p = (motion_trust * by_motion + looks_trust * by_looks).log_softmax(-1)
        return log_p.flip(1).cpu().numpy()

    def _decide(self, evidence: np.ndarray, times: list[float]) -> list[Event]:
        config = self._config
        decided = [decide(evidence[:, :, stream]) for stream, decide in enumerate(self._deciders)]
        events = []
        for step, time in enumerate(times):
            # A frame that came late must not break the promise of the delay.
            start = max(self._waiting.popleft(), time - config.params.delay_s)
            for stream, labels in enumerate(decided):
                label = int(labels[step])
                if label == self._labels[stream]:
                    continue
                self._labels[stream] = label
                confidence = float(np.exp(evidence[step, :, stream, label]).mean())
                event = Event(
                    stream=config.streams[stream],
                    label=config.classes[label],
                    start_s=round(start, 4),
                    decided_s=round(time, 4),
                    confidence=round(confidence, 3),
                )
                events.append(event)
        return _lasting(events)


def _lasting(events: list[Event]) -> list[Event]:
    """Where frames were missed, several changes can fall on one moment. The last one holds."""
    return list({(event.stream, event.start_s): event for event in events}.values())
