"""What `polyphony check` prints about a dataset."""

from collections.abc import Iterator

import pandas as pd

from polyphony.data.dataset import Dataset
from polyphony.data.segments import UNLABELLED


def summary(dataset: Dataset) -> Iterator[str]:
    yield dataset.headline()
    videos = [
        {
            "video": name,
            "split": dataset.roles.get(name, ""),
            "frames": timeline.frames,
            "seconds": timeline.seconds,
            "fps": timeline.frames / timeline.seconds,
            "labelled %": 100 * (dataset.labels[name] != UNLABELLED).mean(),
        }
        for name, timeline in dataset.timelines.items()
        if name in dataset.labels
    ]
    if videos:
        yield pd.DataFrame(videos).to_string(index=False, float_format="{:.1f}".format)
        balance = {
            (stream, role): 100 * row / max(1, row.sum())
            for role, counts in (
                ("train", dataset.counts("train")),
                ("test", dataset.counts("test")),
            )
            for stream, row in zip(dataset.streams, counts, strict=True)
        }
        table = pd.DataFrame(balance, dataset.all_classes.names).sort_index(
            axis=1, ascending=[True, False]
        )
        yield "Share of frames, %\n" + table.to_string(float_format="{:.1f}".format)
    if dataset.sentences:
        pairs = zip(dataset.classes, dataset.sentences, strict=True)
        yield "Sentences\n" + "\n".join(f"{label}: {text.structured}" for label, text in pairs)
    if dataset.notes:
        yield "\n".join(f"note: {note}" for note in dataset.notes)
