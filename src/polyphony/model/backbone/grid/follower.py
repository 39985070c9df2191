"""Reading a video's frozen features as they come, from the past alone."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from polyphony.model.backbone.grid.inputs import (
    ACTIVITY_SECONDS,
    DRIFT_SECONDS,
    Reader,
    flow_channels,
    moment_weights,
)
from polyphony.model.backbone.grid.network import GridNetwork


class Glimpses(NamedTuple):
    """What stage 1 sees in each frame, before it looks at any other."""

    seen: Tensor
    """(folds, frames, channels), through each fold's attention."""
    regional: Tensor
    """(frames, channels)"""
    looks: Tensor
    """(frames, channels)"""


class Follower:
    """Follows one video. However it is cut into runs of frames, the result is the same."""

    def __init__(self, reader: Reader, network: GridNetwork) -> None:
        self._reader = reader
        self._network = network
        self._scene = reader.background(reader.mean_tokens)
        self._usual_looks = reader.background(reader.mean_looks)
        self._frames = 0
        self._earlier_flow: np.ndarray | None = None
        self._tokens = torch.zeros(1, len(reader.mean_tokens), reader.components.shape[1])
        self._looks = torch.zeros(1, len(reader.mean_looks))

    @torch.no_grad()
    def __call__(self, flow: np.ndarray, tokens: np.ndarray) -> Glimpses:
        """The next frames' flow, and the tokens of those among them that have any."""
        reader = self._reader
        flow = flow.astype(np.float32)
        drift, activity = self._recent_means(flow)
        has_tokens = (self._frames + np.arange(len(flow))) % reader.stride == 0
        self._frames += len(flow)
        if has_tokens.any():
            self._add_tokens(tokens, activity[has_tokens])
        # Row 0 is the last one before this run.
        latest = torch.from_numpy(has_tokens.cumsum())
        cells = flow_channels(flow[..., :2], drift, flow[..., 2:]).flatten(1, 2)
        seen, regional = self._network.see(cells, self._tokens[latest])
        looks = self._looks[latest].to(seen.device)
        self._tokens = self._tokens[-1:]
        self._looks = self._looks[-1:]
        return Glimpses(seen, regional, looks)

    def _recent_means(self, flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the velocity and of the speed, up to each frame."""
        drift_frames = self._reader.frames_in(DRIFT_SECONDS)
        activity_frames = self._reader.frames_in(ACTIVITY_SECONDS)
        if self._earlier_flow is None:
            self._earlier_flow = np.zeros((drift_frames - 1, *flow.shape[1:]), np.float32)
        joined = np.concatenate((self._earlier_flow, flow))
        self._earlier_flow = joined[len(flow) :]
        back = [joined[start : start + len(flow)] for start in range(drift_frames)]
        drift = np.mean(back, axis=0)[..., :2]
        activity = np.mean(back[-activity_frames:], axis=0)[..., 2]
        return drift, activity

    def _add_tokens(self, tokens: np.ndarray, activity: np.ndarray) -> None:
        reader = self._reader
        foreground = self._scene.subtract_past(torch.tensor(tokens).flatten(1, 2).float())
        looks = (moment_weights(torch.from_numpy(activity)) @ foreground).flatten(1)
        looks = self._usual_looks.subtract_past(looks) / reader.looks_deviation
        self._tokens = torch.cat((self._tokens, foreground @ reader.components))
        self._looks = torch.cat((self._looks, looks))
