"""The features that no label shapes: flow and tokens."""

import shutil

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter

from polyphony import PolyphonyError
from polyphony.files import sha256
from polyphony.model.frozen import component, image_model
from polyphony.model.frozen.component import FrozenEncoder
from polyphony.model.frozen.features import FrozenFeatures
from polyphony.model.frozen.flow import flow_between
from polyphony.model.frozen.image_model import find_weights
from polyphony.model.frozen.params import Frozen
from polyphony.video.arrays import frames_of_array
from polyphony.video.proxy import write_proxy
from polyphony.video.view import View

VIEW = View(width=128, height=96)


def texture(seed, height, width):
    noise = gaussian_filter(np.random.default_rng(seed).standard_normal((height, width)), 2)
    return (128 + 400 * noise).clip(0, 255).astype(np.uint8)[..., None].repeat(3, -1)


def scene(shift=0, pan=0):
    """A patch of 48 pixels, over the cells in rows 1 to 3 and columns 2 to 4."""
    picture = texture(0, 96, 128)
    picture[16:64, 32 + shift : 80 + shift] = texture(1, 48, 48)
    return np.roll(picture, pan, axis=0)


def encode(encoder, pictures, folder, view=VIEW):
    proxy = write_proxy(frames_of_array(np.stack(pictures), 10), folder, fps=10, view=view)
    files = FrozenFeatures.named(folder, "video")
    encoder.encode(proxy, files)
    return np.load(files.flow), np.load(files.tokens)


@pytest.mark.parametrize("pan", [0, 3])
def test_flow_is_how_things_move_whatever_the_camera_does(pan):
    (flow,) = flow_between(np.stack((scene(-4, -pan), scene())), 6, 8)
    assert flow[2, 3] == pytest.approx([0.25, 0, 0.25], abs=0.03)
    assert np.abs(flow[1:5, 7]).max() < 0.03


def test_a_frames_features_need_nothing_after_it(cpu, tmp_path, monkeypatch):
    monkeypatch.setattr(component, "PICTURES_HELD", 32)
    encoder = FrozenEncoder.create(Frozen(), VIEW, cpu)
    pictures = [scene(frame % 20) for frame in range(270)]
    flow, tokens = encode(encoder, pictures, tmp_path / "whole")
    assert (flow.shape, tokens.shape) == ((270, 6, 8, 3), (68, 6, 8, 112))
    assert not flow[0].any()
    # In cells a second, also where one run of frames or one part of the proxy ends.
    assert flow[[63, 64, 65, 128, 256], 2, 3, 0] == pytest.approx(10 / 16, abs=0.15)
    early_flow, early_tokens = encode(encoder, pictures[:72], tmp_path / "cut")
    np.testing.assert_array_equal(early_flow, flow[:72])
    np.testing.assert_allclose(early_tokens, tokens[:18], atol=1e-2)


@pytest.mark.parametrize(("width", "height"), [(16, 16), (16, 400), (400, 16), (50, 34)])
def test_the_smallest_and_thinnest_pictures_work(width, height, cpu, tmp_path):
    view = View(width=width, height=height)
    encoder = FrozenEncoder.create(Frozen(weights="random"), view, cpu)
    arrays = encode(encoder, [texture(i, height, width) for i in range(2)], tmp_path / "p", view)
    assert all(np.isfinite(array).all() for array in arrays)


@pytest.mark.parametrize(
    ("model", "layer", "channels"),
    [
        ("resnet18.a1_in1k", 2, 128),
        ("convnext_atto", 2, 160),
        ("vit_tiny_patch16_224", 1, 192),
        ("vit_small_patch14_dinov2.lvd142m", 0, 384),
    ],
)
def test_any_timm_model_serves_and_is_stored_whole(model, layer, channels, cpu, tmp_path):
    encoder = FrozenEncoder.create(Frozen(model=model, layer=layer, weights="random"), VIEW, cpu)
    _, tokens = encode(encoder, [scene()], tmp_path / "first")
    assert tokens.shape == (1, 6, 8, channels)
    encoder.save(tmp_path / "saved")
    _, again = encode(FrozenEncoder.load(tmp_path / "saved", cpu), [scene()], tmp_path / "again")
    np.testing.assert_array_equal(again, tokens)


@pytest.mark.parametrize(
    "model", ["mobilenetv3_large_100", "mobilenetv4_conv_small", "tf_efficientnet_b0"]
)
def test_folding_the_norms_changes_no_token(model, monkeypatch):
    def create(*arguments):
        torch.manual_seed(0)
        trunk = original(*arguments)
        for name, statistic in trunk.named_buffers():
            if "running" in name:
                statistic.uniform_(0.5, 1)
        return trunk

    original = image_model._create
    monkeypatch.setattr(image_model, "_create", create)
    folded = image_model.ImageModel(Frozen(model=model), 6, 8, None)
    monkeypatch.setattr(image_model, "_fold_norms", lambda _: None)
    plain = image_model.ImageModel(Frozen(model=model), 6, 8, None)
    pictures = torch.from_numpy(scene()[None])
    torch.testing.assert_close(folded(pictures), plain(pictures), atol=1e-3, rtol=0)
    assert not any("running" in name for name in folded.state_dict())


def test_a_local_copy_of_the_weights_gives_the_same(cpu, tmp_path):
    copy = shutil.copy(find_weights(Frozen()), tmp_path / "model.safetensors")
    local = Frozen(weights=str(tmp_path), revision=sha256(copy))
    _, from_hub = encode(FrozenEncoder.create(Frozen(), VIEW, cpu), [scene()], tmp_path / "a")
    _, from_copy = encode(FrozenEncoder.create(local, VIEW, cpu), [scene()], tmp_path / "b")
    np.testing.assert_array_equal(from_copy, from_hub)
    with pytest.raises(PolyphonyError, match="does not hold timm's resnet18"):
        FrozenEncoder.create(local.model_copy(update={"model": "resnet18"}), VIEW, cpu)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (Frozen(model="resnet_18"), "no model 'resnet_18'.*resnet18"),
        (Frozen(weights="random", layer=9), "has 0 to 4"),
        (Frozen(weights="missing.safetensors"), "no such file"),
    ],
)
def test_a_model_that_cannot_serve_is_explained(params, message, cpu):
    with pytest.raises(PolyphonyError, match=message):
        FrozenEncoder.create(params, VIEW, cpu)
