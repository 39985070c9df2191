"""A network's weights in its part's folder."""

from collections.abc import Iterable
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from polyphony.errors import PolyphonyError
from polyphony.files import write_bytes

WEIGHTS = "weights.safetensors"


def save_weights(network: nn.Module, folder: Path) -> None:
    tensors = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    write_bytes(folder / WEIGHTS, safetensors.torch.save(tensors))


def load_weights(network: nn.Module, folder: Path) -> None:
    path = folder / WEIGHTS
    try:
        network.load_state_dict(safetensors.torch.load_file(path))
    except FileNotFoundError:
        raise PolyphonyError(f"{path}: is missing") from None
    except (safetensors.SafetensorError, RuntimeError) as error:
        raise PolyphonyError(f"{path}: damaged, or of another model: {error}") from None
    network.eval()


@torch.no_grad()
def inherit_weights(own: Iterable[Tensor], trained: Iterable[Tensor]) -> None:
    """Copy tensors pair by pair. One that has grown by new classes keeps its own for those."""
    for tensor, old in zip(own, trained, strict=True):
        tensor[tuple(map(slice, old.shape))] = old
