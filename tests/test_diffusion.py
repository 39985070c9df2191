import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d
from torch.nn import functional as F

from polyphony import PolyphonyError
from polyphony.config.params import merge, preset
from polyphony.data.examples import Example
from polyphony.data.segments import runs
from polyphony.model.diffusion.batches import draw_sample, stack, stretch
from polyphony.model.diffusion.layers import Linear, MixedLayer
from polyphony.model.diffusion.network import Segmenter
from polyphony.model.diffusion.noise import ddim_updates, sampling_steps, signal_shares
from polyphony.model.diffusion.params import (
    Losses,
    Perturbation,
    Sampling,
    SegmenterModel,
    SegmenterTraining,
    Stack,
)
from polyphony.model.diffusion.sampling import Sampler
from polyphony.model.diffusion.taps import find_reach
from polyphony.model.diffusion.targets import (
    derive_sample_rate,
    perturb,
    soft_boundaries,
    visible_frames,
)
from polyphony.model.diffusion.train import SegmenterTrainer, adaptive_weights
from polyphony.model.dropout import Dropout
from polyphony.runtime.device import Runtime
from polyphony.runtime.graphs import bucket
from polyphony.runtime.params import Compute
from polyphony.runtime.run import Run

SMALL = {
    "encoder": {"layers": 6, "width": 16},
    "decoder": {"layers": 4, "width": 16},
    "condition": [1, 5],
}


def small(streams=2, **changes):
    torch.manual_seed(0)
    return Segmenter(
        SegmenterModel(**merge(SMALL, changes)), channels=6, streams=streams, classes=3
    )


def example(frames=50, seed=0):
    labels = (
        np.random.default_rng(seed)
        .integers(3, size=(2, frames // 10 + 1))
        .repeat(10, 1)[:, :frames]
    )
    features = np.eye(3, dtype=np.float32)[labels].transpose(0, 2, 1).reshape(1, 6, frames)
    return Example(lambda: features, labels)


def trainer_for(model, runtime, examples=None, **changes):
    config = SegmenterTraining(**changes)
    return SegmenterTrainer(model, config, examples or [example()], [], Run(runtime, 0))


def batch_for(trainer, video):
    sample = draw_sample(video, trainer.model, trainer.config, np.random.default_rng(0))
    return [torch.from_numpy(array) for array in stack([sample], sample.real.size)]


@pytest.mark.parametrize(
    ("streams", "channels", "count"),
    [(2, 1227, 18_758_625), (2, 2048, 18_968_801), (1, 2048, 11_926_678)],
)
def test_the_papers_parameter_counts(streams, channels, count):
    with torch.device("meta"):
        model = Segmenter(
            preset("havid").diffusion.model, channels=channels, streams=streams, classes=75
        )
    assert sum(parameter.numel() for parameter in model.parameters()) == count


@pytest.mark.parametrize("level", [0, 2, 3, 5])
def test_a_layer_and_its_gradients_follow_the_definition(level):
    layer, dilation = MixedLayer(1, Stack(width=4, dropout=0)).double(), 2**level
    x = torch.randn(1, 1, 4, 11, dtype=torch.float64, requires_grad=True)

    def taps(values):
        padded = F.pad(values, (2 * dilation,) * 2)
        return torch.stack([padded[..., tap * dilation :][..., :11] for tap in range(5)], 2)

    query, key = layer.query_key(x).chunk(2, 2)
    scores = (query[:, :, None] * taps(key)).sum(3, keepdim=True) / 2
    weights = (scores + taps(torch.ones_like(x[:, :, :1])).clamp(min=1e-6).log()).softmax(2)
    convolved = Linear.forward(layer.convolution, taps(x).flatten(2, 3))
    mixed = convolved + (weights * taps(layer.value(x))).sum(2)
    expected = x + layer.output(layer.hidden(F.instance_norm(mixed[0])[None]).relu())
    actual = layer(x, find_reach(5, 6, x, None)[level])
    inputs, upstream = (x, *layer.parameters()), torch.randn_like(x)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(y, inputs, upstream) for y in (actual, expected))
    )


@pytest.mark.parametrize(
    "changes", [{}, {"architecture": "mstcn"}, {"condition": ["input", "prediction"]}]
)
@torch.no_grad()
def test_a_video_gives_the_same_alone_and_padded_in_a_batch(changes):
    model = small(**changes).eval()
    features, noisy, steps = torch.randn(2, 2, 6, 40), torch.rand(2, 2, 3, 40), torch.ones(2, 2)
    real = (torch.arange(40) < torch.tensor([23, 40])[:, None, None]).float()
    alone = model(features[:, :1, :, :23], noisy[:, :1, :, :23], steps[:, :1])
    for batched, expected in zip(model(features, noisy, steps, real=real), alone, strict=True):
        torch.testing.assert_close(batched[:, :1, :, :23], expected, atol=1e-4, rtol=0)


def test_padded_sampling_equals_plain_sampling(cpu):
    sampler, features = (
        Sampler(small(sample_rate=3), Sampling(steps=5, samples=2), cpu),
        example(77).read(),
    )
    plain = sampler(features)
    sampler.pads = True
    np.testing.assert_allclose(sampler(features).probabilities, plain.probabilities, atol=1e-4)
    assert plain.probabilities.shape == (2, 3, 26)
    assert [bucket(frames) for frames in (1, 257, 384, 385, 6000)] == [256, 384, 384, 512, 6144]


@pytest.mark.parametrize("sigma", [None, 2])
def test_padding_changes_no_loss_and_no_gradient(cpu, sigma, monkeypatch):
    monkeypatch.setattr(torch, "randn_like", torch.zeros_like)
    monkeypatch.setattr(torch, "randint", lambda _, shape, device: torch.full(shape, 300))
    results = []
    for pads in (False, True):
        trainer = trainer_for(small().eval(), cpu, [example(50), example(81, 1)], label_sigma=sigma)
        trainer.start(range(1))
        trainer.pads = pads
        results.append([trainer.backward(0), *(p.grad for p in trainer.model.parameters())])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-3)


def test_a_gpu_step_reads_no_value_on_the_host(cpu):
    """A CUDA graph cannot wait for a value. Tensors on the meta device have none to read."""
    trainer = trainer_for(small(), cpu)
    batch = [tensor.to("meta") for tensor in batch_for(trainer, example())]
    trainer.model.to("meta")
    for name in ("shares", "kernel", "class_weights"):
        setattr(trainer, name, getattr(trainer, name).to("meta"))
    trainer.pads = True
    assert trainer._padded_backward(torch.ones(2, device="meta"), *batch).shape == (2,)


def test_the_padded_loss_compiles_to_one_graph(cpu):
    trainer = trainer_for(
        small(**{"encoder.layers": 1, "decoder.layers": 1}, condition=[0]).eval(), cpu
    )
    trainer.pads, batch, results = True, batch_for(trainer, example()), []
    for loss in (trainer.loss, torch.compile(trainer.loss, backend="aot_eager", fullgraph=True)):
        torch.manual_seed(0)
        results.append(torch.autograd.grad(loss(*batch).sum(), trainer.model.encoder.input.weight))
    torch.testing.assert_close(*results)


def test_smoothed_labels_are_scipys_and_unlabelled_frames_are_in_no_loss(cpu):
    only_encoder = dict.fromkeys(
        ("encoder_smooth", "decoder_ce", "decoder_smooth", "decoder_boundary"), 0
    )
    trainer, video = trainer_for(small().eval(), cpu, losses=only_encoder), example()
    video.labels[1] = -1
    batch = batch_for(trainer, video)
    log_p = trainer.model.encode(batch[0], None)[0][0, 0].log_softmax(0).detach().numpy()
    targets = gaussian_filter1d(np.eye(3)[video.labels[0]].T, 4)
    expected = [-0.5 * (targets * log_p).sum(0).mean(), 0]
    assert trainer.loss(*batch).flatten().tolist() == pytest.approx(expected, rel=1e-5)
    assert trainer_for(small(), cpu).loss(*batch)[1] == 0


def test_ddim_follows_equation_9():
    steps = sampling_steps(4)
    assert steps == [999, 749, 499, 249]
    (now, then), clean, noisy = signal_shares()[steps[1:3]], 0.3, -0.7
    sigma = 0.5 * np.sqrt((1 - now / then) * (1 - then) / (1 - now))
    noise = (noisy - now**0.5 * clean) / (1 - now) ** 0.5
    expected = then**0.5 * clean + (1 - then - sigma**2) ** 0.5 * noise + sigma
    assert np.dot(ddim_updates(steps, 0.5)[1], [clean, noisy, 1]) == pytest.approx(expected)


def test_masks_hide_what_they_name():
    labels, config = np.repeat([0, 1, 0, -1], 20), SegmenterTraining(boundary_sigma=1)
    boundaries = soft_boundaries(labels, config, 1)
    assert boundaries[[19, 20, 39, 40, 59, 60]] == pytest.approx([1, 1, 1, 1, 0, 0])

    def hidden(mask):
        visible = visible_frames(mask, labels, boundaries, config, np.random.default_rng(0))
        return np.flatnonzero(~visible).tolist()

    assert (hidden("none"), hidden("position")) == ([], list(range(80)))
    assert hidden("boundary") == [18, 19, 20, 21, 38, 39, 40, 41]
    assert hidden("relation") == list(range(20, 40))


@given(st.lists(st.integers(1, 60), min_size=1, max_size=12), st.integers(0, 99))
def test_perturbing_keeps_the_actions_and_its_limits(lengths, seed):
    labels = np.repeat(np.arange(len(lengths)), lengths)
    before, after = runs(labels), runs(perturb(labels, Perturbation(), np.random.default_rng(seed)))
    shifts = after.stops - before.stops
    assert (after.labels == before.labels).all()
    assert (after.lengths >= np.minimum(15, before.lengths)).all()
    assert np.abs(shifts).max() <= 10 and np.count_nonzero(shifts) <= 5 and shifts[-1] == 0


@pytest.mark.parametrize("mode", ["single", "duplicate", "perturb"])
def test_one_stream_modes(mode):
    labels = np.repeat([[0, 1, 2]], 40, 1)
    video, config = (
        Example(lambda: np.zeros((1, 6, 120)), labels),
        SegmenterTraining(label_sigma=None),
    )
    rows = draw_sample(
        video, small(1, one_stream=mode), config, np.random.default_rng(0)
    ).neighbours
    same = {"single": [True], "duplicate": [True, True], "perturb": [True, False]}
    assert [(row == labels).all() for row in rows] == same[mode]


@pytest.mark.parametrize("fusion", [True, False])
def test_only_fusion_lets_a_stream_see_the_other(fusion):
    features = torch.randn(2, 1, 6, 30, requires_grad=True)
    small(fusion=fusion).eval().encode(features, None)[1][0].sum().backward()
    assert features.grad[1].any() == fusion


def test_adaptive_weighting_reaches_the_loss(cpu):
    def curve(*accuracies):
        return [{"accuracy_0": 80, "accuracy_1": accuracy} for accuracy in accuracies]

    assert adaptive_weights(curve(0, 77, 77, 77, 77, 77), 2).tolist() == [1, 1]
    assert adaptive_weights(curve(10), 2).tolist() == [1, 2]
    gradients = []
    for adapts in (False, True):
        trainer = trainer_for(small(), cpu, adaptive_weighting=adapts)
        trainer.curve = curve(60, 68)
        trainer.start(range(1))
        trainer.backward(0)
        gradients.append(trainer.model.decoder.head.bias.grad.flatten(1))
    torch.testing.assert_close(gradients[1], gradients[0] * torch.tensor([[1], [1.25]]))


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_it_learns_to_segment(precision):
    model = small(
        direct_condition=True, **{"encoder.dropout": 0.1, "encoder.head_per_stream": True}
    )
    runtime = Runtime.choose(Compute(device="cpu", precision=precision))
    settings = {"epochs": 25, "batch_size": 1, "learning_rate": 3e-3, "validations": 1}
    videos = [example(50, seed) for seed in range(8)]
    model = trainer_for(model, runtime, videos, label_sigma=None, **settings).fit()
    unseen = example(90, 99)
    predicted = Sampler(model, Sampling(), runtime)(unseen.read()).probabilities.argmax(1)
    assert (predicted == unseen.labels).mean() > 0.85


def test_a_diverging_loss_is_one_clear_error(cpu):
    with pytest.raises(PolyphonyError, match=r"diverged by step .*lower its learning_rate"):
        trainer_for(small(), cpu, learning_rate=1e30, epochs=100).fit()


def test_the_sample_rate_follows_the_short_segments():
    assert derive_sample_rate([np.repeat([[0, 1, 0]], 70, 1)]) == 8
    assert derive_sample_rate([np.repeat([[0, 1, 0]], 3, 1)]) == 1


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_fast_dropout_drops_its_share_and_keeps_the_mean(rate):
    dropped = Dropout(rate)(torch.ones(50_000, 8))
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 8, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("most", [0.01, 0.05, 0.2, 0.26, 0.9])
@pytest.mark.parametrize("frames", [160, 1000, 4321])
def test_time_is_stretched_up_to_its_limit_and_no_further(most, frames):
    random = np.random.default_rng(0)
    lengths = np.array([len(stretch(frames, most, random)) for _ in range(200)])
    assert frames / (1 + most) - 0.5 <= lengths.min() < frames / (1 + most / 3)
    assert frames * (1 + most / 3) < lengths.max() <= frames * (1 + most) + 0.5
    assert len(set(lengths)) <= 16


def test_distraction_adds_the_features_of_another_moment():
    video = Example(lambda: np.eye(20, dtype=np.float32)[None], np.zeros((2, 20), int))

    def drawn(strength):
        config = SegmenterTraining(distraction=strength)
        return draw_sample(video, small(), config, np.random.default_rng(1)).features[0]

    assert (drawn(0) == np.eye(20)).all()
    assert (np.count_nonzero(drawn(1), axis=0) == 2).all()
    assert (drawn(1).argmax(0) == np.arange(20)).all()
    np.testing.assert_allclose(np.linalg.norm(drawn(1), axis=0), 1, rtol=1e-5)


@pytest.mark.parametrize("direct", [True, False])
@torch.no_grad()
def test_without_a_direct_condition_it_only_steers_attention(direct):
    # With one tap, attention has nothing to choose between.
    model = small(direct_condition=direct, **{"decoder.kernel": 1}).eval()
    noisy = torch.rand(2, 1, 3, 30)
    first, second = (model(torch.randn(1, 1, 6, 30), noisy, torch.ones(2, 1))[1] for _ in range(2))
    assert torch.allclose(first, second, atol=1e-5) != direct


@pytest.mark.parametrize(("mask", "reaches"), [("none", True), ("position", False)])
def test_a_mask_hides_the_features_from_the_decoder(cpu, mask, reaches):
    losses = {"encoder_ce": 0, "encoder_smooth": 0}
    trainer = trainer_for(small(), cpu, masks=[mask], losses=losses)
    trainer.start(range(1))
    trainer.backward(0)
    assert trainer.model.encoder.input.weight.grad.any() == reaches


@pytest.mark.parametrize("term", Losses.model_fields)
def test_a_loss_weight_scales_its_own_term(cpu, term):
    def loss(**weights):
        trainer = trainer_for(small().eval(), cpu, losses=weights)
        return trainer.loss(*batch_for(trainer, example())).sum().item()

    alone = loss(**dict.fromkeys(Losses.model_fields, 0) | {term: 1})
    assert alone > 0
    assert loss(**{term: 3}) - loss(**{term: 1}) == pytest.approx(2 * alone, abs=1e-4)


def test_averaged_weights_lie_between_the_steps(cpu):
    def trained(epochs, average):
        settings = {"batch_size": 1, "learning_rate": 0.01, "validations": 1}
        trainer = trainer_for(small(), cpu, epochs=epochs, average_weights=average, **settings)
        return trainer.fit().decoder.head.weight

    torch.testing.assert_close(trained(2, 1), (trained(1, 0) + trained(2, 0)) / 2)


def test_the_sampling_switches(cpu):
    model = small(direct_condition=True)
    features = example().read()

    def denoiser_inputs(**settings):
        sampler = Sampler(model, Sampling(**settings), cpu)
        seen = []
        sampler.model.decoder.register_forward_pre_hook(lambda _, x: seen.append(x[0].clone()))
        sampler(features)
        return seen

    def spread(samples):
        samplers = [Sampler(model, Sampling(steps=2, samples=samples, seed=s), cpu) for s in (0, 1)]
        return np.abs(
            np.subtract(*(sampler(features).probabilities for sampler in samplers))
        ).mean()

    assert len(denoiser_inputs(steps=7, samples=2)) == 14
    assert spread(16) < spread(1) / 2
    # With eta 0 the first noise is all that there is. With 1, fresh noise replaces it.
    for eta, keeps_its_noise in ((0, True), (1, False)):
        first, second = (noisy.flatten() for noisy in denoiser_inputs(steps=4, eta=eta)[:2])
        assert (np.corrcoef(first, second)[0, 1] > 0.8) == keeps_its_noise
