"""`polyphony check`: read a whole dataset as `prepare` would, and write nothing into it."""

from collections.abc import Iterator
from pathlib import Path

from polyphony.data.dataset import Dataset
from polyphony.data.segments import labelled_runs
from polyphony.data.summary import summary
from polyphony.files import check_outside, write_table

SEGMENT_COLUMNS = ("video", "stream", "label", "start_s", "end_s")


def check_dataset(dataset: Dataset, segments_file: Path | None = None) -> None:
    if segments_file:
        check_outside(segments_file, dataset.config.path)
    if dataset.layout.kind == "videos":
        dataset.align(dataset.read_timelines())
    else:
        dataset.align(dataset.read_features()[1])
    for paragraph in summary(dataset):
        print(paragraph, end="\n\n", flush=True)
    dataset.problems.raise_any()
    if segments_file:
        write_table(segments_file, SEGMENT_COLUMNS, _segments(dataset))


def _segments(dataset: Dataset) -> Iterator[tuple[str, str, str, float, float]]:
    """The labels as training will see them, idle too."""
    for video, labels in dataset.labels.items():
        edges = dataset.timelines[video].edges.round(4).tolist()
        for stream, row in zip(dataset.streams, labels, strict=True):
            for label, start, stop in labelled_runs(row).rows():
                yield video, stream, dataset.all_classes.names[label], edges[start], edges[stop]
