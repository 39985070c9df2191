"""The params under `live`."""

from typing import Annotated

from pydantic import Field

from polyphony.config.schedule import WindowSchedule
from polyphony.config.section import Count, Natural, Rate, Section, Share


class LiveSchedule(WindowSchedule):
    """How the live networks learn."""

    epochs: Count = 14
    batch_size: Count = 2
    validations: Count = 2
    min_steps: Natural = 600
    max_steps: Count = 4000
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
