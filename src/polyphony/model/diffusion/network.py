"""The segmenter: DiffAct (Liu et al., ICCV 2023) with Polyphony's streams and fusion.

Tensors are (streams, videos, channels, frames). Features that all streams share have one stream.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polyphony.model.diffusion.layers import Linear, MixedLayer, ResidualLayer
from polyphony.model.diffusion.params import SegmenterModel
from polyphony.model.diffusion.taps import Reach, find_reach
from polyphony.model.dropout import Dropout

STEP_EMBEDDING_WIDTH = 512


class Encoder(nn.Module):
    """Reads the features: gives a first guess at the labels, and the condition."""

    def __init__(self, config: SegmenterModel, channels: int, streams: int, classes: int) -> None:
        super().__init__()
        self.config = config.encoder
        self.sources = set(config.condition)
        width = config.encoder.width
        layer = _layer_type(config)
        self.input = Linear(1, channels, width)
        self.layers = nn.ModuleList(layer(1, self.config) for _ in range(self.config.layers))
        self.head = Linear(streams if self.config.head_per_stream else 1, width, classes)
        widths: dict[int | str, int] = {"input": channels, "prediction": classes}
        self.condition_width = sum(widths.get(source, width) for source in self.sources)

    def forward(self, features: Tensor, real: Tensor | None) -> tuple[Tensor, Tensor]:
        """Class logits, and the condition."""
        parts = [features] if "input" in self.sources else []
        if self.training:
            channels = features.new_ones(*features.shape[:-1], 1)
            features = features * F.dropout(channels, self.config.channel_dropout)
            frames = torch.ones_like(features[..., :1, :])
            features *= F.dropout(frames, self.config.frame_dropout)
        x = self.input(features)
        reaches = find_reach(self.config.kernel, len(self.layers), x, real)
        for index, (layer, reach) in enumerate(zip(self.layers, reaches, strict=True)):
            x = layer(x, reach)
            if index in self.sources:
                parts.append(x)
        logits = self.head(x)
        if "prediction" in self.sources:
            parts = [part.expand(len(logits), -1, -1, -1) for part in (*parts, logits.softmax(-2))]
        return logits, torch.cat(parts, dim=-2)


class Fusion(nn.Module):
    """Adds to each stream's condition what it learns from all of them."""

    def __init__(self, streams: int, width: int) -> None:
        super().__init__()
        self.hidden = Linear(streams, streams * width, width)
        self.output = Linear(streams, width, width)

    def forward(self, condition: Tensor) -> Tensor:
        together = condition.transpose(0, 1).flatten(1, 2)[None]
        return self.output(self.hidden(together).relu()) + condition


class Decoder(nn.Module):
    """One denoiser per stream, run as one."""

    def __init__(
        self, config: SegmenterModel, condition_width: int, streams: int, classes: int
    ) -> None:
        super().__init__()
        self.config = config.decoder
        width = config.decoder.width
        self.attends = config.architecture == "asformer"
        self.step = nn.Sequential(
            Linear(streams, STEP_EMBEDDING_WIDTH, STEP_EMBEDDING_WIDTH),
            nn.SiLU(),
            Linear(streams, STEP_EMBEDDING_WIDTH, STEP_EMBEDDING_WIDTH),
            nn.SiLU(),
            Linear(streams, STEP_EMBEDDING_WIDTH, width),
        )
        self.input = Linear(streams, classes, width)
        self.dropout = Dropout(self.config.dropout)
        # The condition is projected once: for the input, then for each layer's queries and keys.
        reads_directly = config.direct_condition or not self.attends
        self.shares = [width if reads_directly else 0]
        if self.attends:
            self.shares += [2 * width] * self.config.layers
        self.condition = Linear(
            streams, condition_width, sum(self.shares), fan_in=width + condition_width, bias=False
        )
        extra = (condition_width,) if self.attends else ()
        self.layers = nn.ModuleList(
            _layer_type(config)(streams, self.config, *extra) for _ in range(self.config.layers)
        )
        self.head = Linear(streams, width, classes)
        self.shares.append(classes if config.residual else 0)

    def embed_steps(self, steps: Tensor) -> Tensor:
        """(streams, videos, steps) to (streams, videos, width, steps)."""
        half = STEP_EMBEDDING_WIDTH // 2
        frequencies = 10000 ** (-torch.arange(half, device=steps.device) / (half - 1))
        angles = frequencies[:, None] * steps[..., None, :]
        sinusoids = torch.cat((angles.sin(), angles.cos()), dim=-2)
        return self.step(sinusoids.to(self.head.weight.dtype))

    def project(self, condition: Tensor) -> Tensor:
        """The condition as all layers read it. Once per video serves every denoising step."""
        return self.condition(self.dropout(condition))

    def reach(self, like: Tensor, real: Tensor | None) -> list[Reach]:
        return find_reach(self.config.kernel, len(self.layers), like, real)

    def forward(self, noisy: Tensor, step: Tensor, projected: Tensor, reach: list[Reach]) -> Tensor:
        """Logits of the clean labels, from noisy ones in [0, 1] and their step's embedding."""
        x = self.input(noisy.to(projected.dtype)) + step.to(projected.dtype)
        direct, *shares, stage_1 = projected.split(self.shares, dim=-2)
        if self.shares[0]:
            x = x + direct
        for index, (layer, layer_reach) in enumerate(zip(self.layers, reach, strict=True)):
            x = layer(x, layer_reach, *shares[index : index + 1])
        logits = self.head(x).float()
        return logits + stage_1 if self.shares[-1] else logits


class Segmenter(nn.Module):
    """The encoder, the fusion of the streams, and the decoders."""

    def __init__(
        self, config: SegmenterModel, *, channels: int, streams: int, classes: int
    ) -> None:
        """`streams` counts the dataset's. One may be trained as two (supplement, section 4)."""
        super().__init__()
        self.config = config
        self.classes = classes
        self.labelled_streams = streams
        self.streams = streams
        if streams == 1 and config.one_stream != "single":
            self.streams = 2
        self.encoder = Encoder(config, channels, self.streams, classes)
        width = self.encoder.condition_width
        self.fusion = Fusion(self.streams, width) if config.fusion and self.streams > 1 else None
        self.decoder = Decoder(config, width, self.streams, classes)
        if config.residual:
            # It starts as stage 1, and learns only what to change.
            for weight in (*self.encoder.head.parameters(), *self.decoder.head.parameters()):
                nn.init.zeros_(weight)

    @property
    def sample_rate(self) -> int:
        assert isinstance(self.config.sample_rate, int), "resolve `auto` before making the model"
        return self.config.sample_rate

    def encode(self, features: Tensor, real: Tensor | None) -> tuple[Tensor, Tensor]:
        """Each stream's encoder logits and fused condition."""
        logits, condition = self.encoder(features, real)
        logits = logits.expand(self.streams, -1, -1, -1).float()
        if self.config.residual:
            logits = logits + features
        condition = condition.expand(self.streams, -1, -1, -1)
        if self.fusion:
            condition = self.fusion(condition)
        return logits, condition

    def guide(self, features: Tensor, condition: Tensor, visible: Tensor | None) -> Tensor:
        """All that the decoders see of the video. `visible` masks it (Eq. 5)."""
        if visible is not None:
            condition = condition * visible
        projected = self.decoder.project(condition)
        if not self.config.residual:
            return projected
        stage_1 = features if visible is None else features * visible
        return torch.cat((projected, stage_1.expand(self.streams, -1, -1, -1)), dim=-2)

    def forward(
        self,
        features: Tensor,
        noisy: Tensor,
        steps: Tensor,
        visible: Tensor | None = None,
        real: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """The encoder's and the decoders' logits."""
        logits, condition = self.encode(features, real)
        projected = self.guide(features, condition, visible)
        step = self.decoder.embed_steps(steps[..., None])
        return logits, self.decoder(noisy, step, projected, self.decoder.reach(projected, real))

    def matrices(self) -> list[Tensor]:
        """The weights that Muon trains: all but the heads and the steps' large embedding."""
        parts = [self.encoder.input, self.encoder.layers, self.decoder.condition]
        parts += [self.decoder.layers, *filter(None, [self.fusion])]
        layers = [layer for part in parts for layer in part.modules()]
        return [layer.weight for layer in layers if isinstance(layer, Linear)]


def _layer_type(config: SegmenterModel) -> type[nn.Module]:
    return MixedLayer if config.architecture == "asformer" else ResidualLayer
