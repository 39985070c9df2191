"""The params under `live`."""

from typing import Annotated, Literal

from pydantic import Field

from polyphony.config.schedule import Schedule
from polyphony.config.section import Count, Natural, Positive, Rate, Section, Share, Weight


class LiveSchedule(Schedule):
    """How the live networks learn."""

    epochs: Count = 14
    batch_size: Count = 2
    """Windows a step, for each fold."""
    learning_rate: Positive = 4e-3
    weight_decay: Weight = 0.05
    warmup: Rate = 0.1
    cosine_decay: bool = True
    validations: Count = 2
    keep: Literal["best", "last"] = "last"
    min_steps: Natural = 600
    """More epochs are run if they would take fewer steps than this."""
    max_steps: Count = 4000
    """Fewer epochs are run if they would take more steps than this."""
    dropout: Rate = 0.35
    """Share of the channels that each window loses."""
    teacher: Share = 0.6
    """Share of each target that is stage 1's opinion, which has seen the future."""


class Live(Section):
    """The model that `polyphony live` runs."""

    enabled: bool = True
    """Train it, if stage 1 is grid."""
    delay_s: Annotated[float, Field(ge=0, le=4)] = 1
    """How long it may wait before it decides. Longer is more often right."""
    training: LiveSchedule = LiveSchedule()
