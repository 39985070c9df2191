"""One stage's part of the model folder: config.json beside weights.safetensors."""

from pathlib import Path
from typing import Any

import safetensors.torch
from torch import nn

from polyphony.errors import PolyphonyError
from polyphony.files import read_versioned, replacing


def save_weights(model: nn.Module, folder: Path) -> None:
    tensors = {name: value.cpu().contiguous() for name, value in model.state_dict().items()}
    with replacing(folder / "weights.safetensors") as partial:
        partial.write_bytes(safetensors.torch.save(tensors))


def read_config(folder: Path) -> dict[str, Any]:
    return read_versioned(folder / "config.json")


def load_weights(model: nn.Module, folder: Path) -> None:
    path = folder / "weights.safetensors"
    try:
        model.load_state_dict(safetensors.torch.load_file(path))
    except (safetensors.SafetensorError, RuntimeError) as error:
        raise PolyphonyError(f"{path}: damaged, or of another model: {error}") from None
    model.eval()
