"""Getting other people's weights safely, with errors that say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor

from polyphony.errors import PolyphonyError


@contextmanager
def downloading(name: str, param: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's client raises its HTTP library's errors as they are.
        reason = str(error).strip().partition("\n")[0]
        raise PolyphonyError(
            f"cannot get {name} from huggingface.co. The first run needs the network; "
            f"or set {param} to a local copy. ({reason})"
        ) from None


def read_foreign_checkpoint(path: Path) -> dict[str, Tensor]:
    """The tensors of a torch.save file, at its top level or under `module` or `model`."""
    try:
        content = torch.load(path, "cpu", weights_only=True)
        state = content.get("module") or content.get("model") or content
        return {key: value.detach() for key, value in state.items()}
    except Exception:  # A damaged file fails in many ways.
        raise PolyphonyError(f"{path}: not a checkpoint of plain tensors") from None
