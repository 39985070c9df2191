"""All the params. Each section is defined beside the code that it steers.

The defaults are the paper's HA-ViD settings, but for what presets/havid.yaml sets.
"""

from typing import Any, Literal, Self

from pydantic import SerializeAsAny, field_validator, model_validator

from polyphony.config.section import Natural, Section
from polyphony.data.params import Data
from polyphony.demo.params import Demo
from polyphony.errors import PolyphonyError
from polyphony.evaluation.params import Evaluation
from polyphony.model.backbone.kinds import read_backbone_params
from polyphony.model.backbone.params import BackboneParams, Extraction
from polyphony.model.decoding.params import Postprocess
from polyphony.model.diffusion.params import Diffusion
from polyphony.model.frozen.params import Frozen
from polyphony.model.live.params import Live
from polyphony.model.mas.params import Mas
from polyphony.model.semantic.params import Semantic
from polyphony.model.start_params import Start
from polyphony.runtime.params import Compute
from polyphony.video.params import Video


class Params(Section):
    """The content of a params.yaml."""

    seed: Natural = 0
    """Seeds all training: the first weights, the order of the data and the noise."""
    generate: dict[Literal["demo"], Demo] = {}
    """The synthetic dataset to make, if any: its videos, their seconds and a seed."""
    data: Data = Data()
    start: Start = Start()
    """A trained model to start from."""
    video: Video = Video()
    compute: Compute = Compute()
    """Only a change of precision reruns anything."""
    frozen: Frozen = Frozen()
    """Flow and image tokens, which no label shapes. Only the grid backbone reads them."""
    backbone: SerializeAsAny[BackboneParams] = read_backbone_params({})
    """Stage 1: motion features and class logits. Skipped for precomputed features."""
    extraction: Extraction = Extraction()
    semantic: Semantic = Semantic()
    """Stage 2: semantic conditioning."""
    condition: Mas = Mas()
    """The MAS features. Precomputed features count as motion."""
    diffusion: Diffusion = Diffusion()
    """Stage 3: diffusion segmentation."""
    postprocess: Postprocess = Postprocess()
    live: Live = Live()
    """The causal model that `polyphony live` runs."""
    evaluation: Evaluation = Evaluation()

    @field_validator("backbone", mode="before")
    @classmethod
    def _of_its_kind(cls, values: Any) -> Any:
        return read_backbone_params(values) if isinstance(values, dict) else values

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        processes = self.compute.processes * self.compute.machines
        self.backbone.check(pixels=self.video.size, processes=processes)
        reads_plain_logits = self.condition.blocks == ["logits"] and not self.condition.standardise
        if self.diffusion.model.residual and not reads_plain_logits:
            raise ValueError(
                "diffusion.model.residual needs condition.blocks [logits] and "
                "condition.standardise false; turn it off to give stage 3 other features"
            )
        try:
            # Whether there are logits is known only once the dataset is read.
            self.condition.choose_blocks(has_logits=True, has_semantics=self.semantic.enabled)
        except PolyphonyError as error:
            raise ValueError(str(error)) from None
        return self
