"""The synthetic demo: real video files in which two drawn hands act on objects.

A still picture cannot tell `raise` from `lower`, and the nut and the washer look alike.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from polyphony.data.names import HANDS
from polyphony.demo.params import Demo
from polyphony.files import write_text
from polyphony.progress import progress
from polyphony.video.writer import WATCHABLE, write_video

WIDTH = 192
HEIGHT = 144
FPS = 20
VERBS = ("raise", "lower", "shake")
OBJECTS = {"nut": (6, (235, 150, 30)), "washer": (16, (225, 200, 50))}
"""Corners and colour."""
CLASSES = ("idle", *(f"{verb}_{thing}" for verb in VERBS for thing in OBJECTS))
ACTION_SECONDS = (1.6, 3.2)
CHANCE_OF_WORKING_TOGETHER = 0.3
TOP = 0.2
BOTTOM = 0.8

type Action = tuple[str, int]
"""A label and its length in frames."""


def generate(folder: Path, config: Demo) -> None:
    for index, name in enumerate(progress(config.names(), "demo videos")):
        random = np.random.default_rng((config.seed, index))
        script = _script(round(config.seconds * FPS), random)
        for hand, actions in zip(HANDS, script, strict=True):
            lines = "".join(f"{label}\n" * frames for label, frames in actions)
            write_text(folder / "groundTruth" / hand / f"{name}.txt", lines)
        (folder / "videos").mkdir(exist_ok=True)
        pictures = ((picture, i / FPS) for i, picture in enumerate(_film(script, random)))
        write_video(folder / "videos" / f"{name}.mp4", pictures, FPS, WATCHABLE)
    write_text(folder / "mapping.txt", "".join(f"{i} {c}\n" for i, c in enumerate(CLASSES)))


def _script(frames: int, random: np.random.Generator) -> list[list[Action]]:
    """Each hand's actions. In some stretches both do the same; in the others, each its own."""
    script: list[list[Action]] = [[], []]
    shortest, longest = (round(seconds * FPS) for seconds in ACTION_SECONDS)

    def add(hands: list[list[Action]], length: int) -> None:
        previous = {actions[-1][0] for actions in hands if actions}
        label = str(random.choice([label for label in CLASSES if label not in previous]))
        for actions in hands:
            actions.append((label, length))

    while frames:
        together = random.random() < CHANCE_OF_WORKING_TOGETHER
        length = int(random.integers(shortest, longest)) * (1 if together else 2)
        length = frames if frames - length < shortest else length
        frames -= length
        if together or length < 2 * shortest:
            add(script, length)
            continue
        for actions in script:
            first = int(random.integers(shortest, length - shortest + 1))
            add([actions], first)
            add([actions], length - first)
    return script


def _path(actions: list[Action], side: float, random: np.random.Generator) -> np.ndarray:
    """(frames, 2): where a hand is, as shares of the width and height."""
    pieces = []
    for label, frames in actions:
        x = np.full(frames, side + random.uniform(-0.05, 0.05))
        y = np.full(frames, random.uniform(0.35, 0.65))
        if label.startswith("shake"):
            x += 0.09 * np.sin(np.arange(frames) / FPS * 2 * np.pi * random.uniform(1.5, 2.2))
        elif label != "idle":
            y = np.linspace(TOP, BOTTOM, frames)[:: -1 if label.startswith("raise") else 1]
        pieces.append(np.stack((x, y), axis=1))
    path = np.concatenate(pieces)
    return path + random.normal(0, 0.002, path.shape)


def _film(script: list[list[Action]], random: np.random.Generator) -> Iterator[np.ndarray]:
    """Each video has its own table, clutter and skin."""
    table = Image.new("RGB", (WIDTH, HEIGHT), tuple(random.integers(45, 95, 3).tolist()))
    for x, y, shade in random.integers((WIDTH, HEIGHT, 60), size=(6, 3)).tolist():
        ImageDraw.Draw(table).rectangle((x, y, x + 18, y + 10), (50 + shade,) * 3)
    skin = tuple(round(value) for value in np.array((240, 190, 165)) * random.uniform(0.7, 1))
    paths = [
        _path(actions, side, random) for actions, side in zip(script, (0.26, 0.74), strict=True)
    ]
    labels = [[label for label, frames in actions for _ in range(frames)] for actions in script]
    for frame in range(len(labels[0])):
        picture = table.copy()
        draw = ImageDraw.Draw(picture)
        for inward, path, own in zip((1, -1), paths, labels, strict=True):
            x, y = (path[frame] * (WIDTH, HEIGHT)).tolist()
            palm = x - 12 * inward
            draw.line((WIDTH / 2 - inward * WIDTH * 0.6, y + 25, palm, y), skin, 13)
            draw.circle((palm, y), 12, skin)
            for spread in (-9, -3, 3, 9):
                draw.line((palm, y + spread / 2, palm + 21 * inward, y + 1.4 * spread), skin, 4)
            if held := OBJECTS.get(own[frame].partition("_")[2]):
                draw.regular_polygon((x + 6 * inward, y, 14), held[0], fill=held[1])
                draw.circle((x + 6 * inward, y), 5, (40, 40, 40))
        yield np.asarray(picture)
