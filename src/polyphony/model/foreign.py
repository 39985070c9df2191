"""Reading other people's weights without running the code that a pickle can hold."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from polyphony.errors import PolyphonyError


def read_foreign_weights(path: Path) -> dict[str, Tensor]:
    """The tensors of a torch.save file, at its top level or under `module` or `model`."""
    try:
        with torch.serialization.safe_globals(_plain_values()):
            content = torch.load(path, "cpu", weights_only=True)
        state = content.get("module") or content.get("model") or content
        return {key: value.detach() for key, value in state.items()}
    except Exception:  # A damaged file fails in many ways.
        raise PolyphonyError(f"{path}: not a checkpoint of plain tensors") from None


def _plain_values() -> list[Any]:
    """A training checkpoint also holds its arguments, and NumPy's numbers under either name."""
    scalar = np.float64(0).__reduce__()[0]
    types = [type(np.dtype(code)) for code in ("f8", "f4", "i8", "i4", "?")]
    return [Namespace, np.dtype, scalar, (scalar, "numpy.core.multiarray.scalar"), *types]
