"""A trained model that a new training starts from. No torch."""

import math
from pathlib import Path
from typing import Any

from polyphony.errors import PolyphonyError
from polyphony.files import check_pinned, read_versioned, sha256
from polyphony.model.folder import INFERENCE, Inference, check_parts, read_inference
from polyphony.model.frozen.features import ENCODER, ENCODER_CONFIG
from polyphony.model.parts import MODEL_FORMAT, is_skipped, read_config
from polyphony.model.start_params import Start
from polyphony.video.view import WHOLE

# Networks that have learned the task need only be moved a little.
FINE_TUNING = {"learning_rate": 1e-3, "min_steps": 150}


def _folder(start: Start, project: Path) -> Path | None:
    """Once it is found to be whole, and the one that is meant."""
    if start.model is None:
        return None
    folder = project / start.model
    check_parts(folder, read_inference(folder))
    check_pinned(folder / INFERENCE, start.sha256, "start.sha256")
    return folder


def start_part(start: Start, project: Path, part: str) -> Path | None:
    folder = _folder(start, project)
    return folder / part if folder else None


def read_start(start: Start, project: Path) -> Inference | None:
    folder = _folder(start, project)
    return read_inference(folder) if folder else None


def inherited_params(folder: Path) -> dict[str, Any]:
    """The params that name this model as the start, and that give each part its shape."""
    inference = read_inference(folder)
    segmenter = read_config(folder / "segmenter")["params"]
    params: dict[str, Any] = {
        "start": {"model": str(folder.absolute()), "sha256": sha256(folder / INFERENCE)},
        "data.prefer": "videos" if inference.view else "features",
        "semantic": {"enabled": False},
        "condition": read_config(folder / "condition")["params"],
        "diffusion": {"model": segmenter["model"], "training": segmenter["training"]},
    }
    if not is_skipped(folder / "semantic"):
        params["semantic"] = read_config(folder / "semantic")["params"]
    if inference.parts == {}:  # Format 1 could name blocks that it never made.
        params["condition"] |= {"blocks": "auto"}
    return params | _stage_1_params(folder, inference)


def _stage_1_params(folder: Path, inference: Inference) -> dict[str, Any]:
    view = inference.view
    if view is None:
        return {"data.feature_fps": inference.fps}
    backbone = {"kind": "adh_vit"} | read_config(folder / "backbone")["params"]
    params = {
        "video.fps": inference.fps,
        "video.size": 2 * round(math.sqrt(view.width * view.height) / 2),
        "video.crop": None if view.crop == WHOLE else list(view.crop),
        "extraction.stride": inference.stride,
        "backbone": backbone,
    }
    if backbone["kind"] == "grid":
        backbone["schedule"] |= FINE_TUNING
        encoder = folder / "backbone" / ENCODER / ENCODER_CONFIG
        params["frozen"] = read_versioned(encoder, MODEL_FORMAT)["params"]
    return params


def require_same(what: str, own: object, of_start: object) -> None:
    if own != of_start:
        raise PolyphonyError(
            f"start.model has another {what} than this project: {of_start}, and not {own}. "
            "Make them the same, or set start.model to null"
        )
