"""The GPU's branches, driven on a CPU by mocks and the meta device. No GPU has run them."""

import argparse
import contextlib
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
from test_diffusion import example, small, trainer_for
from torch._dynamo import config as dynamo_config

from polyphony import PolyphonyError
from polyphony.cli import main
from polyphony.doctor.cases import Cases
from polyphony.model.backbone.grid.network import GridNetwork
from polyphony.model.backbone.grid.params import GridShape
from polyphony.model.diffusion import sampling
from polyphony.model.diffusion.params import Sampling
from polyphony.model.foreign import read_foreign_weights
from polyphony.model.live.network import LiveNetwork, Shape
from polyphony.runtime import choice, device, graphs
from polyphony.runtime.device import Runtime
from polyphony.runtime.params import Compute
from polyphony.runtime.trial import compile_if_sound


@pytest.fixture
def two_gpus(monkeypatch):
    for name, value in {
        "device_count": 2,
        "mem_get_info": (7 << 30, 8 << 30),
        "get_device_name": "Mock GPU",
        "is_bf16_supported": True,
        "set_device": None,
    }.items():
        monkeypatch.setattr(torch.cuda, name, mock.Mock(return_value=value))
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(choice, "_run_a_kernel", mock.Mock())
    monkeypatch.setattr(torch.backends, "python_native", SimpleNamespace(triton=SimpleNamespace()))
    forget = (choice.choose_device.cache_clear, device._use.cache_clear)
    for clear in forget:
        clear()
    yield
    for clear in forget:
        clear()


def test_each_process_takes_its_own_gpu_and_says_so(two_gpus, monkeypatch, capsys):
    monkeypatch.setenv("LOCAL_RANK", "1")
    runtime = Runtime.choose(Compute())
    assert (runtime.device, runtime.dtype) == (torch.device("cuda:1"), torch.bfloat16)
    assert (
        "Using cuda:1: Mock GPU ran a test kernel, and has 7.0 of 8.0 GB" in capsys.readouterr().err
    )
    assert torch.backends.python_native.triton.enabled is False
    with pytest.raises(PolyphonyError, match=r"no device cuda:2: .* sees 2 GPUs"):
        Runtime.choose(Compute(device="cuda:1"))
    monkeypatch.setenv("LOCAL_RANK", "2")
    with pytest.raises(PolyphonyError, match=r"Lower compute\.processes"):
        choice.choose_device.__wrapped__("auto")


def test_a_gpu_that_cannot_compute_is_passed_over_aloud(two_gpus, capsys):
    choice._run_a_kernel.side_effect = RuntimeError("CUDA error: no kernel image\nmore")
    assert Runtime.choose(Compute()).device.type == "cpu"
    assert "the GPU is not used: cuda:0 cannot compute: CUDA error" in capsys.readouterr().err
    with pytest.raises(PolyphonyError, match="no kernel image"):
        Runtime.choose(Compute(device="cuda"))


def test_a_torch_without_cuda_is_named_when_there_is_a_card(two_gpus, monkeypatch, capsys):
    torch.cuda.device_count.return_value = 0
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(choice.shutil, "which", lambda name: name)
    Runtime.choose(Compute())
    assert "built without CUDA" in capsys.readouterr().err


def test_mps_is_taken_only_when_asked_for(two_gpus, monkeypatch, capsys):
    torch.cuda.device_count.return_value = 0
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert Runtime.choose(Compute()).device.type == "cpu"
    runtime = Runtime.choose(Compute(device="mps"))
    assert (runtime.device.type, runtime.dtype) == ("mps", torch.float32)
    assert capsys.readouterr().err.count("unmeasured") == 2


@pytest.fixture
def recorded(monkeypatch):
    """Stands in for graphs: each calls its function, and is listed by its number of frames."""
    lengths = []

    def graph(function, inputs, earlier):
        lengths.append(inputs[-1].shape[-1])
        return function

    monkeypatch.setattr(graphs, "Graph", graph)
    monkeypatch.setattr(Runtime, "on_gpu", True)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    return lengths


def test_training_records_the_largest_graph_first_and_validation_none(cpu, recorded):
    examples = [example(50), example(300, 1), example(600, 2)]
    trainer = trainer_for(small(), cpu, examples, batch_size=1, epochs=2, validations=3)
    trainer.fit()
    assert recorded[0] == 768
    assert sorted(recorded) == [256, 384, 768]


def test_one_stream_records_all_of_a_functions_graphs_in_one_pool(monkeypatch):
    cuda = mock.MagicMock()
    cuda.Stream.side_effect = lambda _: mock.Mock()
    monkeypatch.setattr(graphs.torch, "cuda", cuda)
    monkeypatch.setattr(torch.random, "fork_rng", lambda _: contextlib.nullcontext())
    replayed = graphs.Replayed(torch.ones_like, enabled=True)
    for length in (3, 2, 3):
        assert replayed(torch.zeros(length)).tolist() == [1] * length
    (_, no_pool, stream), (_, pool, same_stream) = (call.args for call in cuda.graph.call_args_list)
    assert (no_pool, pool, same_stream) == (None, cuda.CUDAGraph().pool(), stream)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (mock.Mock(side_effect=RuntimeError("capture")), "a CUDA graph failed"),
        (lambda *_: torch.zeros_like, "a CUDA graph gave another result"),
    ],
)
def test_a_bad_graph_is_reported_once_and_done_without(graph, message, monkeypatch, capsys):
    monkeypatch.setattr(graphs, "Graph", graph)
    replayed = graphs.Replayed(torch.ones_like, enabled=True)
    assert [replayed(torch.zeros(length)).sum() for length in (2, 3)] == [2, 3]
    assert capsys.readouterr().err.count(message) == 1


@pytest.mark.parametrize(
    ("compiler", "message"),
    [
        (lambda function, **_: lambda x: function(x), None),
        (lambda function, **_: lambda x: 2 * function(x), "compiling gave another result"),
        (lambda function, **_: mock.Mock(side_effect=OSError("no cc")), "compiling failed"),
    ],
)
def test_compiled_code_is_used_only_if_it_agrees(compiler, message, monkeypatch, capsys):
    monkeypatch.setattr(torch, "compile", compiler)
    network = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Dropout())
    with dynamo_config.patch(suppress_errors=False):
        chosen = compile_if_sound(network, [torch.ones(4, 8)], list(network.parameters()))
    assert (chosen is network) == bool(message)
    assert (message or "") in capsys.readouterr().err


@pytest.mark.parametrize("room", [400, 10])
def test_too_little_memory_shrinks_the_step_or_stops_it_at_once(room, cpu, recorded, capsys):
    trainer = trainer_for(small(), cpu, [example(50), example(300, 1)], batch_size=2, epochs=1)
    loss = trainer.loss

    def within_room(features, *others):
        if features.shape[1] * features.shape[-1] > room:
            raise torch.OutOfMemoryError
        return loss(features, *others)

    trainer.compiled_loss = within_room
    if room < 300:
        with pytest.raises(PolyphonyError, match=r"out of memory.*diffusion\.model\.sample_rate"):
            trainer.fit()
    else:
        trainer.fit()
        assert trainer.curve
    assert "goes video by video" in capsys.readouterr().err
    assert recorded == []


def test_batches_shrink_until_they_fit(cpu):
    def work(batch):
        if len(batch) > 3:
            raise torch.OutOfMemoryError
        return batch

    assert torch.cat(cpu.in_batches(work, torch.arange(20), 16)).tolist() == list(range(20))


def test_the_default_networks_make_no_tensor_on_another_device():
    options = {"folds": 2, "rows": 3, "columns": 4, "looks_channels": 6, "streams": 2, "classes": 3}
    grid = GridNetwork(GridShape(), **options, dropout=0.1).to("meta")
    inputs = [torch.zeros(2, 1, 9, *shape, device="meta") for shape in ((12, 5), (12, 16), (6,))]
    assert grid(*inputs).motion.shape == (2, 1, 9, 2, 3)
    shape = Shape(folds=2, motion_channels=6, looks_channels=6, lags=4, streams=2, classes=3)
    assert LiveNetwork(shape).to("meta")(inputs[2], inputs[2], ({}, {})).is_meta


def test_a_long_video_is_sampled_in_windows_that_join_up(cpu, monkeypatch):
    model = small(architecture="mstcn", sample_rate=2)
    features = example(1201).read()
    monkeypatch.setattr(torch, "randn", lambda shape, **_: torch.zeros(shape))
    whole = sampling.Sampler(model, Sampling(steps=2), cpu)(features, trace=True)
    monkeypatch.setattr(sampling, "WINDOW", 250)
    monkeypatch.setattr(sampling, "CONTEXT", 200)
    joined = sampling.Sampler(model, Sampling(steps=2), cpu)(features, trace=True)
    np.testing.assert_allclose(joined.belief, whole.belief, atol=1e-5)
    assert joined.trajectory[0].shape == whole.trajectory[0].shape


def test_a_training_checkpoint_with_its_arguments_opens(tmp_path):
    extras = {"args": argparse.Namespace(lr=np.float64(0.1)), "best": np.float32(1)}
    torch.save({"module": {"weight": torch.ones(2)}, **extras}, tmp_path / "checkpoint.pth")
    assert list(read_foreign_weights(tmp_path / "checkpoint.pth")) == ["weight"]


def test_doctor_runs_every_path_and_names_one_that_disagrees(monkeypatch, capsys):
    results = iter([np.ones(3), np.zeros(3)])
    monkeypatch.setattr(Cases, "semantics", lambda _: next(results))
    with pytest.raises(SystemExit, match=r"failed: semantics\. "):
        main(["doctor", "--device", "cpu"])
    printed = capsys.readouterr().out
    assert "Device: cpu, because it was asked for" in printed
    assert printed.count("  ok: ") == 6


def test_doctors_cases_for_graphs_run(cpu, recorded, tmp_path):
    cases = Cases(cpu, tmp_path, tmp_path)
    np.testing.assert_allclose(cases.sampling(graphs=True), cases.sampling(graphs=False), atol=1e-4)
    with mock.patch.object(Runtime, "choose", return_value=cpu):
        assert np.isfinite(cases.segmenter_steps(compiled=False)).all()
    assert recorded == [384, 256, 256]
