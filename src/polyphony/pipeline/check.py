"""`polyphony check`: read a whole dataset as `prepare` would, and write nothing."""

import os
from pathlib import Path
from typing import Any

from polyphony.config.params import preset, read_params
from polyphony.config.schema import Data
from polyphony.data.dataset import Dataset
from polyphony.data.summary import summary
from polyphony.data.timeline import Timeline
from polyphony.video.source import read_edges, read_header


def _settings(path: Path, changes: dict[str, Any]) -> Data:
    """A project's own, or those that `init` would give the dataset."""
    if (file := path / "params.yaml").is_file():
        data = read_params(file, changes).data
        return data.model_copy(update={"path": str(path / data.path)})
    return preset("features", {"data.path": str(path), **changes}).data


def check_dataset(path: Path, changes: dict[str, Any]) -> None:
    dataset = Dataset(_settings(path, changes))

    def scan(name: str) -> Timeline:
        (video,) = dataset.sources[name]
        return Timeline(read_edges(video), read_header(video).fps)

    if dataset.layout.kind == "videos":
        dataset.align(dataset.for_each_source(scan, "videos", os.cpu_count() or 1))
    else:
        dataset.align(dataset.read_features()[1])
    if dataset.sources:
        print(*summary(dataset), sep="\n\n", end="\n\n", flush=True)
    dataset.problems.raise_any()
    print("No problems.")
