"""The live model, from Python and from the command."""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress
from itertools import pairwise
from unittest import mock

import av
import numpy as np
import pandas as pd
import pytest
import torch
from projects import change_params, environment, metrics, run_stages
from samples import numbered_picture

import polyphony
from polyphony import PolyphonyError
from polyphony.cli import main
from polyphony.evaluation.noticing import notice_delays
from polyphony.model.decoding.sequence import Habits
from polyphony.model.live.decider import Decider
from polyphony.model.live.session import LiveSession
from polyphony.model.temporal import Temporal
from polyphony.streaming.source import Source
from polyphony.video.source import decode_frames


@pytest.fixture(scope="module")
def restless(trained_grid, tmp_path_factory):
    """A project whose live model has learned a little, and has no patience."""
    project = shutil.copytree(trained_grid, tmp_path_factory.mktemp("live") / "project")
    changes = {"max_steps": 120, "teacher": 0, "dropout": 0}
    change_params(project, {"live": {"delay_s": 0.5, "training": changes}})
    with mock.patch("polyphony.model.live.train.patiences_for", return_value=[1]):
        run_stages(project, "train_live")
    return project


def first_test_video(project):
    return project / f"outputs/demo/videos/{next(iter(metrics(project, 'videos')))}.mp4"


def pictures_of(video):
    return [
        (frame.picture.to_ndarray(format="rgb24"), frame.start) for frame in decode_frames(video)
    ]


def pushed(model, pictures):
    session = model.live()
    return [event for picture in pictures for event in session.push(*picture)], session


def test_cutting_a_video_short_changes_no_decision_and_none_is_late(restless):
    model = polyphony.load(restless)
    pictures = pictures_of(first_test_video(restless))
    events, _ = pushed(model, pictures)
    assert len(events) > 4
    assert all(0 <= event.decided_s - event.start_s <= 0.5 + 1e-9 for event in events)
    for stream in model.streams:
        own = [event for event in events if event.stream == stream]
        assert all(a.start_s < b.start_s and a.label != b.label for a, b in pairwise(own))
    for cut in (23, 60):
        early, _ = pushed(model, pictures[:cut])
        assert early == [event for event in events if event.decided_s < pictures[cut][1]]


def test_frames_may_be_missing_and_the_clock_may_start_anywhere(restless):
    model = polyphony.load(restless)
    pictures = pictures_of(first_test_video(restless))
    uneven = [(picture, 1e6 + at) for picture, at in pictures[:30] + pictures[55::3]]
    events, session = pushed(model, uneven)
    assert events[0].start_s == 1e6
    assert all(event.decided_s - event.start_s <= 0.5 + 1e-6 for event in events)
    with pytest.raises(PolyphonyError, match="came after"):
        session.push(pictures[0][0], 3)
    with pytest.raises(PolyphonyError, match="uint8 RGB"):
        session.push(np.zeros((4, 4)), 2e6)


def test_the_metric_is_what_the_command_gives(restless, tmp_path, capsys):
    for name in metrics(restless, "videos"):
        video = restless / f"outputs/demo/videos/{name}.mp4"
        main(
            [
                "live",
                str(video),
                "--model",
                str(restless),
                "--out",
                str(tmp_path),
                "--format",
                "csv",
                "txt",
            ]
        )
    event = json.loads(capsys.readouterr().out.splitlines()[0])
    assert list(event) == ["stream", "label", "start_s", "decided_s", "confidence"]
    main(["score", str(restless / "outputs/demo/groundTruth"), str(tmp_path), "--json"])
    scores = metrics(restless, "live")
    assert json.loads(capsys.readouterr().out)["mean"] == pytest.approx(scores["mean"], abs=1e-3)
    assert scores["delay"]["allowed_s"] == 0.5


def test_a_causal_network_gives_the_same_frame_by_frame_as_at_once():
    torch.manual_seed(0)
    network = Temporal(2, 5, 8, 4, 3, 0).eval()
    features = torch.randn(2, 1, 50, 5)
    past = {}
    stepped = [network(frame, past)[0] for frame in features.split(1, dim=2)]
    torch.testing.assert_close(torch.cat(stepped, dim=2), network(features, {})[0])
    assert [frames.shape[2] for frames in past.values()] == [2, 4, 8, 16]


@pytest.mark.parametrize("window", [1, 8])
def test_a_flicker_is_ignored_and_a_skipped_step_is_found(window):
    habits = Habits.of([np.tile([0, 1, 2], 20).repeat(20)], 3)
    truth = np.repeat([0, 1, 2, 0, 2, 0], 20)
    seen = truth.copy()
    seen[[10, 50]] = 1
    log_p = np.log(np.eye(3)[seen] * 0.85 + 0.05)
    windows = log_p.take(np.arange(120)[:, None] + np.arange(window), 0, mode="clip")
    labels = Decider(habits, 1)(windows)
    assert labels[np.append(0, np.flatnonzero(np.diff(labels)) + 1)].tolist() == [0, 1, 2, 0, 2, 0]
    assert (labels == truth).mean() > (0.99 if window > 1 else 0.85)


def test_the_delay_of_each_change():
    truth = np.repeat([0, 1, 2, 1], 10)
    announced = [(0, 0, 1), (1, 12, 13), (0, 18, 19), (1, 28, 29)]
    assert notice_delays(truth, np.arange(41), announced) == [3, None, 0]


def test_models_that_cannot_go_live_say_what_to_set(trained, trained_grid, tmp_path):
    with pytest.raises(
        PolyphonyError, match=r"reads the future; train one with backbone\.kind=grid"
    ):
        polyphony.load(trained).live()
    project = shutil.copytree(trained_grid, tmp_path / "project")
    change_params(project, {"live.enabled": False})
    run_stages(project, "train_live", "assemble")
    with pytest.raises(SystemExit, match=r"set live\.enabled=true"):
        main(["live", "-", "--model", str(project)])


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://me:s3cret@cam/1", "rtsp://cam/1"),
        ("http://me:s3/c@ret@cam/1", "http://cam/1"),
        ("rtsp://cam/1?password=s3cret", "rtsp://cam/1"),
        ("http://cam/1?user=me&pwd=s3@cret", "http://..."),
        ("rtsp://cam/user=me_password=s3cret_channel=1", "rtsp://cam/user=me_password=..."),
        ("me:s3cret@cam/1", "cam/1"),
    ],
)
def test_a_password_is_never_shown(url, shown):
    assert str(Source(url, paced=False)) == shown


def test_a_slow_machine_drops_frames_and_keeps_up(restless, tmp_path, monkeypatch, capsys):
    seen = []
    push = LiveSession.push_frame

    def slowly(session, frame):
        time.sleep(0.2)
        seen.append(frame.start)
        return push(session, frame)

    monkeypatch.setattr(LiveSession, "push_frame", slowly)
    video = first_test_video(restless)
    main(["live", str(video), "--pace", "--model", str(restless), "--out", str(tmp_path)])
    assert len(seen) < 40
    assert "too slow, so frames are dropped" in capsys.readouterr().err
    assert pd.read_csv(tmp_path / f"{video.stem}.csv").end_frame.max() == 99


def stream_to(file, seconds):
    with suppress(OSError, av.FFmpegError), av.open(file, "w", "mpegts") as container:
        stream = container.add_stream("libx264", 20, {"tune": "zerolatency", "g": "10"})
        stream.cctx.width = 160
        stream.cctx.height = 96
        for index in range(20 * seconds):
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(numbered_picture(index), "rgb24"))
            )
            time.sleep(0.02)


def start_live(project, source, out, **options):
    command = ["polyphony", "live", source, "--model", str(project), "--out", str(out)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=environment(), text=True, **pipes, **options)


def test_a_stream_that_breaks_is_reopened_and_ctrl_c_loses_nothing(restless, tmp_path):
    def serve(server, seconds):
        connection, _ = server.accept()
        with connection, connection.makefile("wb", buffering=0) as file:
            connection.recv(4096)
            file.write(b"HTTP/1.0 200 OK\r\n\r\n")
            stream_to(file, seconds)

    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        address = server.getsockname()
        live = start_live(restless, f"http://me:s3cret@127.0.0.1:{address[1]}/cam", tmp_path)
        serve(server, 3)
    time.sleep(1)
    with socket.create_server(address) as server:
        server.settimeout(60)
        threading.Thread(target=serve, args=(server, 20), daemon=True).start()
        events = [json.loads(live.stdout.readline())]
        while events[-1]["start_s"] < 3.5:
            events.append(json.loads(live.stdout.readline()))
        live.send_signal(signal.SIGINT)
        events += map(json.loads, live.stdout)
        errors = live.stderr.read()
    assert live.wait() == 130
    assert "There is a gap with no labels" in errors
    assert "Traceback" not in errors
    (file,) = tmp_path.glob("*.csv")
    assert "s3cret" not in errors + file.name + file.read_text()
    left = pd.read_csv(file).query("stream == 'left'")
    assert left.label.tolist() == [event["label"] for event in events if event["stream"] == "left"]
    assert (left.start_s[1:].to_numpy() - left.end_s[:-1].to_numpy()).max() > 0.9


def test_a_pipe_gets_answers_before_it_ends(restless, tmp_path):
    reading, writing = os.pipe()
    live = start_live(restless, "-", tmp_path, stdin=reading)
    os.close(reading)
    with os.fdopen(writing, "wb", buffering=0) as pipe:
        stream_to(pipe, 3)
        assert json.loads(live.stdout.readline())["start_s"] == 0
    live.communicate(timeout=60)
    assert live.returncode == 0
    (file,) = tmp_path.glob("*.csv")
    assert pd.read_csv(file).end_frame.max() == 59
