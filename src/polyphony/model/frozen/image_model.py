"""Any timm model, cut after one layer, as a map from pictures to a grid of tokens."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional as F

from polyphony.errors import PolyphonyError, closest
from polyphony.hub import TIMM_WEIGHTS, download, local_weights
from polyphony.model.frozen.params import Frozen


class ImageModel(nn.Module):
    """Its weights are never trained."""

    def __init__(self, params: Frozen, rows: int, columns: int, weights: Path | None) -> None:
        super().__init__()
        self._layer = params.layer
        self._grid = (rows, columns)
        self._pixels = (rows * params.cell, columns * params.cell)
        self.trunk = _create(params, self._pixels, weights)
        statistics = timm.data.resolve_model_data_config(self.trunk)
        self.pixel_mean = nn.Buffer(255 * torch.tensor(statistics["mean"]).view(3, 1, 1))
        self.pixel_std = nn.Buffer(255 * torch.tensor(statistics["std"]).view(3, 1, 1))
        self.eval()
        if isinstance(self.trunk, timm.models.MobileNetV3 | timm.models.EfficientNet):
            _fold_norms(self.trunk)
        self.requires_grad_(False)

    def forward(self, pictures: Tensor) -> Tensor:
        """(frames, height, width, 3) bytes to (frames, rows, columns, channels)."""
        x = F.interpolate(pictures.permute(0, 3, 1, 2).float(), self._pixels, mode="bilinear")
        x = (x - self.pixel_mean) / self.pixel_std
        (tokens,) = self.trunk.forward_intermediates(
            x, indices=[self._layer], stop_early=True, intermediates_only=True, output_fmt="NCHW"
        )
        tokens = F.adaptive_avg_pool2d(tokens.float(), self._grid).permute(0, 2, 3, 1)
        # Models differ widely in scale, and a transformer has a few huge tokens.
        return F.layer_norm(tokens, tokens.shape[-1:])


def _fold_norms(trunk: nn.Module) -> None:
    """They take a third of the time. Only some families list each norm after its convolution."""
    for block in list(trunk.modules()):
        for (name, layer), (next_name, norm) in pairwise(list(block.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(norm, timm.layers.BatchNormAct2d):
                setattr(block, name, nn.utils.fuse_conv_bn_eval(layer, norm))
                setattr(block, next_name, norm.act)


def find_weights(params: Frozen) -> Path | None:
    """None for random weights."""
    _check_name(params.model)
    if params.weights == "random":
        return None
    if params.weights is None:
        repository = timm.get_pretrained_cfg(params.model).hf_hub_id  # type: ignore[union-attr]
        if not repository:
            raise PolyphonyError(f"frozen.model: timm has no weights for {params.model}")
        return download(repository, TIMM_WEIGHTS, params.revision, "frozen.weights")
    path = local_weights(params.weights, params.revision, "frozen")
    if path is None:
        raise PolyphonyError(f"frozen.weights: no such file: {params.weights}")
    return path


def _check_name(name: str) -> None:
    if timm.is_model(name) and "." not in name:
        return
    known = timm.list_pretrained()
    if name not in known:
        hint = closest(name, [*timm.list_models(), *known])
        raise PolyphonyError(f"frozen.model: timm has no model {name!r}{hint}")


def _create(params: Frozen, pixels: tuple[int, int], weights: Path | None) -> Any:
    name = params.model
    _check_name(name)
    options: dict[str, Any] = {}
    if getattr(timm.get_pretrained_cfg(name), "fixed_input_size", False):
        options["img_size"] = pixels
    if weights:
        options["pretrained_cfg_overlay"] = {"file": str(weights), "custom_load": False}
    try:
        trunk: Any = timm.create_model(name, pretrained=weights is not None, **options)
    except RuntimeError, KeyError, SafetensorError:
        raise PolyphonyError(f"frozen.weights: {weights} does not hold timm's {name}") from None
    if not hasattr(trunk, "prune_intermediate_layers"):
        raise PolyphonyError(f"frozen.model: timm cannot give the inner layers of {name}")
    layers = len(trunk.feature_info)
    if params.layer >= layers:
        raise PolyphonyError(f"frozen.layer is {params.layer}, but {name} has 0 to {layers - 1}")
    trunk.prune_intermediate_layers([params.layer], prune_head=True)
    return trunk
