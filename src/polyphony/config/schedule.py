"""The params that all trainings have."""

import math
from typing import Literal

from polyphony.config.section import Count, Natural, Positive, Rate, Section, Share, Weight


class Schedule(Section):
    """How long and how fast a part learns, and which of its weights are kept."""

    epochs: Count
    """Passes over the training videos."""
    batch_size: Count
    """Videos a step."""
    learning_rate: Positive
    """The optimiser's rate, at its peak."""
    weight_decay: Weight
    """How strongly the weights are pulled towards zero."""
    warmup: Rate = 0
    """Share of the steps over which the rate rises."""
    cosine_decay: bool = False
    """After the warmup, lower the rate to zero along a cosine."""
    average_weights: Share = 0
    """Keep a moving average of the weights, over this share of the steps."""
    validations: Count = 10
    """Points on the learning curve."""
    keep: Literal["best", "last"] = "best"
    """Which weights to keep: best or last. best needs validation videos."""


class SequenceSchedule(Schedule):
    """The schedule of a part that trains on whole videos of features."""

    max_frames: Count | None = None
    """Fewer epochs are run if they would read more frames than this."""


class WindowSchedule(Schedule):
    """The schedule of a part whose folds each train on windows of frames."""

    epochs: Count = 10
    batch_size: Count = 3
    """Windows a step, for each fold."""
    learning_rate: Positive = 4e-3
    weight_decay: Weight = 0.05
    warmup: Rate = 0.1
    cosine_decay: bool = True
    keep: Literal["best", "last"] = "last"
    min_steps: Natural = 500
    """More epochs are run if they would take fewer steps than this."""
    max_steps: Count = 6000
    """Fewer epochs are run if they would take more steps than this."""

    def steps_for(self, frames: int, window: int) -> int:
        steps = math.ceil(self.epochs * frames / (self.batch_size * window))
        return min(max(steps, self.min_steps), self.max_steps)
