"""Check the dataset, split it, make its proxies, and store the test labels apart from the rest."""

import os
from statistics import median_low

from polyphony.data.dataset import Dataset
from polyphony.files import array_path, sha256, write_array, write_versioned
from polyphony.pipeline import paths
from polyphony.pipeline.distributed import in_all_processes, is_first, shard
from polyphony.pipeline.preflight import preflight
from polyphony.pipeline.prepared import EDGES, MANIFEST, TEST_CLASSES, Prepared, Recording
from polyphony.pipeline.proxies import proxy_of
from polyphony.pipeline.stage import Stage, run_stage
from polyphony.video.source import read_header


def list_recordings(dataset: Dataset) -> dict[str, Recording]:
    def recording(name: str) -> Recording:
        files = {
            f.relative_to(dataset.layout.root).as_posix(): sha256(f) for f in dataset.sources[name]
        }
        return Recording(name=name, role=dataset.roles[name], files=files)

    return dataset.for_each_source(recording, "hashing", os.cpu_count() or 1)


def working_fps(dataset: Dataset, wanted: float | None) -> float:
    """Reads every header even if the rate is given, to refuse a bad file before the long work."""
    headers = dataset.for_each_source(lambda name: read_header(dataset.sources[name][0]), "headers")
    dataset.problems.raise_any()
    return wanted or median_low(headers[name].fps for name in dataset.training_names())


@in_all_processes
def main(stage: Stage) -> None:
    params = stage.params
    dataset = Dataset(params.data)
    preflight(stage, dataset)
    dataset.problems.raise_any()
    recordings = list_recordings(dataset)
    has_features = dataset.layout.kind == "features"
    prepared = Prepared(
        streams=dataset.streams,
        classes=dataset.classes,
        fps=dataset.feature_fps if has_features else working_fps(dataset, params.video.fps),
        recordings=list(recordings.values()),
    )
    if has_features:
        prepared.feature_layout, timelines = dataset.read_features()
    else:
        prepared.size = params.video.size
        # The first process takes its own share, and then finds the others' in the cache.
        own = shard(list(recordings))
        timelines = dataset.for_each_source(
            lambda name: proxy_of(recordings[name], prepared, params.data.path).timeline,
            "proxies",
            max(1, (os.cpu_count() or 1) // params.compute.processes),
            list(dict.fromkeys([*own, *recordings])) if is_first() else own,
        )
    if not is_first():
        return
    dataset.align(dict(sorted(timelines.items())))
    print(dataset.headline(), *(f"note: {note}" for note in dataset.notes), sep="\n")
    dataset.problems.raise_any()

    write_versioned(MANIFEST, prepared.model_dump())
    write_versioned(TEST_CLASSES, {"classes": dataset.all_classes.names})
    write_versioned(paths.SENTENCES, {"sentences": [text._asdict() for text in dataset.sentences]})
    for name, role in dataset.roles.items():
        folder = paths.TEST_LABELS if role == "test" else paths.TRAINING_LABELS
        write_array(array_path(folder, name), dataset.labels[name])
        write_array(array_path(EDGES, name), timelines[name].edges)


if __name__ == "__main__":
    run_stage("prepare", main)
