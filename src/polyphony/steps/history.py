"""Reading a project's dataset in the light of what the project has done before."""

from pathlib import Path

from polyphony.config.schema import Params
from polyphony.data.dataset import Dataset, History
from polyphony.data.exported import read_written
from polyphony.data.roles import RecordedRoles
from polyphony.model.start import read_start, require_same
from polyphony.steps.paths import Paths


def open_dataset(params: Params, paths: Paths | None) -> Dataset:
    """`paths` is None if there is no project yet."""
    config = params.data.below(paths.root) if paths else params.data
    roles = RecordedRoles.read(paths.roles) if paths else RecordedRoles()
    predicted = read_written(paths.work) if paths else set()
    start = read_start(params.start, paths.home if paths else Path())
    if start is None:
        return Dataset(config, History(roles, predicted))

    dataset = Dataset(config, History(roles, predicted, start.classes, set(start.trained_on)))
    with dataset.problems.collect():
        require_same("kind of input", dataset.layout.kind, "videos" if start.view else "features")
        require_same("list of streams", dataset.streams or start.streams, start.streams)
    if not start.trained_on:
        dataset.notes.append(
            "start.model does not record which videos taught it; make sure that no test video did"
        )
    return dataset
