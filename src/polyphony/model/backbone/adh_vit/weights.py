"""Starting weights for ADH-ViT: an official VideoMAE V2 checkpoint, or an inflated image ViT."""

from pathlib import Path

import timm
import torch
from safetensors import SafetensorError
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor

from polyphony.errors import PolyphonyError
from polyphony.files import read_json, sha256
from polyphony.hub import TIMM_WEIGHTS, download, local_weights
from polyphony.model.backbone.adh_vit.network import ADHViT
from polyphony.model.backbone.adh_vit.params import ADHViTParams
from polyphony.model.backbone.adh_vit.videomae import resize_positions, sinusoids
from polyphony.model.foreign import read_foreign_weights


def load_pretrained(model: ADHViT, config: ADHViTParams) -> str | None:
    """Fill the model's trunk from `backbone.weights`. Returns the SHA-256 of the file used."""
    source = config.weights
    revision = config.revision
    if source == "random":
        return None
    if source.startswith("timm/"):
        path = download(source, TIMM_WEIGHTS, revision, "backbone.weights")
        state = _inflate(model, config, source.removeprefix("timm/"), path)
    else:
        path = _weights_file(source, revision)
        state = _read_file(model, config, path)
    _load_trunk(model, state, source)
    return sha256(path)


def _read_file(model: ADHViT, config: ADHViTParams, path: Path) -> dict[str, Tensor]:
    if path.suffix != ".safetensors":
        return read_foreign_weights(path) | {"positions": model.trunk.positions}
    # A local copy of a timm model. Its own config.json, if it was copied too, names it.
    name = f"vit_{model.config.size}_patch16_224"
    if path.with_name("config.json").is_file():
        described = read_json(path.with_name("config.json"))
        tag = described.get("pretrained_cfg", {}).get("tag")
        name = ".".join(filter(None, [described.get("architecture", name), tag]))
    return _inflate(model, config, name, path)


def _weights_file(source: str, revision: str | None) -> Path:
    path = local_weights(source, revision, "backbone")
    if path:
        return path
    if source.startswith((".", "~")) or Path(source).is_absolute() or source.count("/") < 2:
        raise PolyphonyError(f"backbone.weights: no such file: {source}")
    owner, repository, file = source.split("/", 2)
    return download(f"{owner}/{repository}", file, revision, "backbone.weights")


def _inflate(model: ADHViT, config: ADHViTParams, name: str, path: Path) -> dict[str, Tensor]:
    """An image ViT's weights in the official video layout. Sets the pixel statistics too."""
    try:
        image = timm.create_model(name, checkpoint_path=path) if timm.is_model(name) else None
    except RuntimeError, SafetensorError:
        raise PolyphonyError(f"backbone.weights: {path} does not hold timm's {name}") from None
    if not isinstance(image, VisionTransformer) or image.pos_embed is None:
        raise PolyphonyError(f"backbone.weights: {config.weights} is not a plain timm ViT")
    statistics = timm.data.resolve_model_data_config(image)
    model.pixel_mean.copy_(torch.tensor(statistics["mean"]).view(3, 1, 1))
    model.pixel_std.copy_(torch.tensor(statistics["std"]).view(3, 1, 1))

    state = {}
    for key, value in image.state_dict().items():
        if key.endswith("attn.qkv.bias"):
            # A key bias shifts all of a query's scores alike, so softmax ignores it.
            query, _, values = value.chunk(3)
            state[key.replace("qkv.bias", "q_bias")] = query
            state[key.replace("qkv.bias", "v_bias")] = values
        elif key not in ("cls_token", "reg_token", "pos_embed"):
            state["fc_" + key if key.startswith("norm.") else key] = value
    kernel = state["patch_embed.proj.weight"]
    shares = (0.5, 0.5) if config.inflation == "repeat" else (1, 0)
    state["patch_embed.proj.weight"] = torch.stack([share * kernel for share in shares], 2)

    times, grid = model.trunk.positions.shape[:2]
    rows, columns = image.patch_embed.grid_size
    spatial = image.pos_embed.detach()[:, -rows * columns :].unflatten(1, (rows, columns))
    # Without a position in time, a clip and its reverse would look alike.
    temporal = sinusoids(times, spatial.shape[-1])
    temporal = (temporal - temporal.mean(0))[:, None, None]
    state["positions"] = resize_positions(spatial, grid) + temporal
    return state


def _load_trunk(model: ADHViT, state: dict[str, Tensor], source: str) -> None:
    depth = len(model.trunk.blocks)
    wanted = {}
    for key, value in state.items():
        parts = key.split(".")
        cut = model.config.depth and parts[0] == "blocks" and int(parts[1]) >= depth
        if key == "patch_embed.proj.weight":
            value = value.flatten(1)
        if not cut and parts[0] != "head":
            wanted[key.replace("patch_embed.proj", "patch_embed")] = value
    expected = model.trunk.state_dict()
    misfits = sorted(wanted.keys() ^ expected.keys()) or [
        key for key, value in wanted.items() if value.shape != expected[key].shape
    ]
    if misfits:
        raise PolyphonyError(
            f"backbone.weights: {source} does not fit backbone.model.size {model.config.size}: "
            f"{len(misfits)} tensors are missing, extra or of another shape, such as {misfits[0]}"
        )
    model.trunk.load_state_dict(wanted)
