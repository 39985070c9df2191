"""The folds' networks, run as one. Every weight and tensor has the folds as its first axis.

Each fold has two networks that learn apart, and whose opinions are added. One watches the cells
through attention. The other reads only the looks, which a few videos are enough to learn.
"""

import copy
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polyphony.model.backbone.grid.inputs import FLOW_CHANNELS, REGIONS, Inputs, token_rows
from polyphony.model.backbone.grid.params import GridShape
from polyphony.model.temporal import ChannelDropout, Linear, Temporal, normalise
from polyphony.model.weights import inherit_weights

REGIONAL_CHANNELS = 4 * REGIONS[0] * REGIONS[1]
STILL_CELL_WEIGHT = 0.1
"""Attention is multiplied by each cell's speed plus this."""
SIDE_PREFERENCE = 3
RUN_FRAMES = 256
# A CPU is fastest when the cells of a run of frames stay in its cache.
CACHED_FRAMES = 32


class Attention(nn.Module):
    """Maps over the cells, each of which gives what it sees and where.

    They lean towards what moves, and start spread from one side of the picture to the other.
    """

    def __init__(self, folds: int, shape: GridShape, maps: int, rows: int, columns: int) -> None:
        super().__init__()
        self.cell = Linear(folds, FLOW_CHANNELS + shape.token_channels, shape.cell_width)
        self.queries = nn.Parameter(0.05 * torch.randn(folds, shape.cell_width, maps))
        sides = torch.linspace(-SIDE_PREFERENCE, SIDE_PREFERENCE, maps)
        self.slopes = nn.Parameter(F.pad(sides[:, None], (1, 0)).repeat(folds, 1, 1))
        places = torch.cartesian_prod(torch.linspace(-1, 1, rows), torch.linspace(-1, 1, columns))
        self.places = nn.Buffer(places, persistent=False)
        self.channels = maps * (shape.cell_width + 2)

    def forward(self, flow: Tensor, tokens: Tensor) -> Tensor:
        """Two of (folds, frames, cells, channels) to (folds, frames, channels)."""
        frames = CACHED_FRAMES if flow.is_cpu else flow.shape[1]
        runs = zip(flow.split(frames, dim=1), tokens.split(frames, dim=1), strict=True)
        return torch.cat([self._attend(*run) for run in runs], dim=1)

    def _attend(self, flow: Tensor, tokens: Tensor) -> Tensor:
        frames_and_cells = flow.shape[1:3]
        cells = self.cell(torch.cat((flow, tokens), dim=-1).flatten(1, 2)).relu()
        scores = (cells @ self.queries).unflatten(1, frames_and_cells).mT.float()
        cells = cells.unflatten(1, frames_and_cells)
        by_place = (self.slopes @ self.places.T)[:, None]
        by_speed = (flow[..., -1].float() + STILL_CELL_WEIGHT).log()[:, :, None]
        maps = (scores + by_place + by_speed).softmax(-1)
        seen = torch.cat((maps @ cells, 2 * maps @ self.places), dim=-1)
        return normalise(seen.flatten(2).float())


class Opinions(NamedTuple):
    """Logits, each (folds, windows, frames, streams, classes)."""

    motion: Tensor
    looks: Tensor
    by_own_maps: Tensor
    """From one frame, and one stream's maps alone. Its loss ties those maps to that hand."""
    by_own_looks: Tensor
    """From one frame's looks."""


class GridNetwork(nn.Module):
    """Both networks of every fold."""

    def __init__(
        self,
        shape: GridShape,
        *,
        folds: int,
        rows: int,
        columns: int,
        looks_channels: int,
        streams: int,
        classes: int,
        dropout: float = 0,
    ) -> None:
        super().__init__()
        self.labels = (streams, classes)
        maps = streams * max(2, shape.maps // streams)
        self.attention = Attention(folds, shape, maps, rows, columns)
        one_hot_cells = torch.eye(rows * columns).unflatten(1, (rows, columns))
        regions = F.adaptive_avg_pool2d(one_hot_cells, REGIONS).flatten(1)
        self.regions = nn.Buffer(regions, persistent=False)
        self.dropout = ChannelDropout(dropout)

        outputs = streams * classes
        seen = self.attention.channels
        width = shape.width
        self.motion = Temporal(
            folds, seen + REGIONAL_CHANNELS, width, shape.layers, outputs, dropout
        )
        self.looks = Temporal(folds, looks_channels, width, shape.looks_layers, outputs, dropout)
        self.stream_heads = nn.ModuleList(
            nn.Sequential(Linear(folds, seen // streams, 32), nn.ReLU(), Linear(folds, 32, classes))
            for _ in range(streams)
        )
        self.looks_head = Linear(folds, width, outputs)

    def regional_flow(self, flow: Tensor) -> Tensor:
        """(..., cells, 5) to (..., 48): how much moves each way, in each region of the picture."""
        velocity = flow[..., :2].mT
        directions = torch.cat((velocity, -velocity), dim=-2).relu_()
        return 2 * (directions @ self.regions.to(flow.dtype)).flatten(-2).float()

    def forward(self, flow: Tensor, tokens: Tensor, looks: Tensor) -> Opinions:
        """Windows, each (folds, windows, frames, ...)."""
        seen = self.attention(flow.flatten(1, 2), tokens.flatten(1, 2))
        return self._opinions(seen.unflatten(1, flow.shape[1:3]), self.regional_flow(flow), looks)

    def _opinions(self, seen: Tensor, regional: Tensor, looks: Tensor) -> Opinions:
        seen = self.dropout(seen)
        motion, _ = self.motion(torch.cat((seen, self.dropout(regional)), dim=-1))
        from_looks, own_looks = self.looks(self.dropout(looks))
        own_maps = seen.chunk(len(self.stream_heads), dim=-1)
        by_stream = [head(maps) for head, maps in zip(self.stream_heads, own_maps, strict=True)]
        logits = (motion, from_looks, torch.cat(by_stream, -1), self.looks_head(own_looks.relu()))
        return Opinions(*(each.float().unflatten(-1, self.labels) for each in logits))

    def see(self, flow: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Two of (frames, cells, channels), each frame alone, to what every fold attends to,
        (folds, frames, channels), and the regional flow, (frames, 48)."""
        flow = flow.to(self.regions.device).float()
        tokens = tokens.to(self.regions.device).float()
        each_fold = [x.expand(self.folds, -1, -1, -1) for x in (flow, tokens)]
        return self.attention(*each_fold), self.regional_flow(flow)

    def whole_video(self, video: Inputs, stride: int) -> tuple[Tensor, Tensor]:
        """The mean log-probabilities of this network's folds, (2, streams, classes, frames):
        by motion and by looks. Then the (frames, channels) that no label has shaped."""
        folds = self.folds
        device = self.regions.device
        rows = token_rows(torch.arange(len(video.flow)), stride, len(video.tokens))
        seen = []
        regional = []
        for flow, own_rows in zip(
            video.flow.split(RUN_FRAMES), rows.split(RUN_FRAMES), strict=True
        ):
            own_seen, own_regional = self.see(flow, video.tokens[own_rows])
            seen.append(own_seen)
            regional.append(own_regional)
        plain = (torch.cat(regional), video.looks[rows].to(device).float())
        each_fold = [x.expand(folds, 1, -1, -1) for x in plain]
        opinions = self._opinions(torch.cat(seen, dim=1)[:, None], *each_fold)
        both = torch.stack((opinions.motion, opinions.looks)).log_softmax(-1).mean(1)
        return both[:, 0].permute(0, 2, 3, 1), torch.cat(plain, dim=-1)

    @property
    def folds(self) -> int:
        return len(self.attention.slopes)

    @torch.no_grad()
    def start_from(self, trained: Self) -> None:
        """Take over another's weights. It may have fewer folds, and fewer classes."""
        folds = torch.arange(self.folds) % trained.folds
        for (name, weight), of_trained in zip(
            self.named_parameters(), trained.parameters(), strict=True
        ):
            own = weight.data
            old = of_trained[folds]
            if name.rpartition(".")[0] in ("motion.head", "looks.head", "looks_head"):
                outputs = 1 if name.endswith("weight") else 2
                own = own.unflatten(outputs, self.labels)
                old = old.unflatten(outputs, trained.labels)
            inherit_weights([own], [old])

    def only(self, fold: int) -> Self:
        """A copy with one fold's networks."""
        single = copy.deepcopy(self)
        for weight in single.parameters():
            weight.data = weight.data[fold : fold + 1]
        return single

    def matrices(self) -> list[Tensor]:
        """The weights that Muon trains."""
        return self.motion.matrices() + self.looks.matrices()
