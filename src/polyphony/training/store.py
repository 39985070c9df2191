"""One stage's part of the model folder: config.json beside weights.safetensors."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import nn

from polyphony.errors import PolyphonyError
from polyphony.files import read_versioned, replacing, write_versioned


def save_part(folder: Path, model: nn.Module | None, config: dict[str, Any]) -> None:
    """A stage that is switched off saves no model, and a config that says so."""
    if model is not None:
        tensors = {name: value.cpu().contiguous() for name, value in model.state_dict().items()}
        with replacing(folder / "weights.safetensors") as partial:
            partial.write_bytes(safetensors.torch.save(tensors))
    versions = {package: version(package) for package in ("polyphony", "torch", "timm")}
    write_versioned(
        folder / "config.json", {"enabled": model is not None, **config, "versions": versions}
    )


def read_config(folder: Path) -> dict[str, Any]:
    return read_versioned(folder / "config.json")


def load_weights(model: nn.Module, folder: Path) -> None:
    path = folder / "weights.safetensors"
    try:
        model.load_state_dict(safetensors.torch.load_file(path))
    except (safetensors.SafetensorError, RuntimeError) as error:
        raise PolyphonyError(f"{path}: damaged, or of another model: {error}") from None
    model.eval()
