"""The page of one prediction."""

from pathlib import Path
from typing import Any

from polyphony.prediction import Prediction
from polyphony.report.page import Columns, Page, band, duration, moment, row, table, video_entry
from polyphony.report.sections import add_actions, add_errors, warn_of_unfamiliar
from polyphony.report.style import Palette
from polyphony.study.times import Study


def write_prediction_page(
    path: Path, name: str, prediction: Prediction, source: str | None, errors: dict[str, Any]
) -> None:
    timeline = prediction.timeline
    unfamiliar = prediction.unfamiliar
    page = Page(
        title=name,
        subtitle="Polyphony prediction \u00b7 model-labelled",
        palette=Palette(prediction.classes, prediction.idle),
        bands=[band(stream) for stream in prediction.streams],
        videos=[
            video_entry(name, timeline, prediction.labels, source=source, unfamiliar=unfamiliar)
        ],
    )
    warn_of_unfamiliar(page, [name] if unfamiliar else [])
    page.add_tile(duration(timeline.seconds), "Length", f"{timeline.frames:,} frames.")
    page.add_tile(f"{len(prediction):,}", "Segments", "Stretches of one action by one hand.")
    meaning = "The share of the frames that the model expects to have right."
    if prediction.calibration is None or unfamiliar:
        meaning = "The labels' mean probability. Here it is no measure of how many are right."
    page.add_tile(f"{prediction.confidence.mean():.0%}", "Confidence", meaning)

    labels = {name: prediction.labels}
    add_actions(
        page,
        Study(prediction.streams, prediction.classes, prediction.idle, labels, {name: timeline}),
    )
    _add_segments(page, prediction)
    if errors:
        add_errors(page, errors)
    page.write(path)


def _add_segments(page: Page, prediction: Prediction) -> None:
    numbers = {label: index for index, label in enumerate(prediction.classes)}
    rows = []
    for stream, label, start, end, *_, confidence in sorted(prediction, key=lambda s: s.confidence):
        cells = (numbers[label], stream, start, end - start, 100 * confidence)
        rows.append(row(*cells, query=moment(0, start, end)))
    columns: Columns = {
        "Action": "class",
        "Stream": "text",
        "Start": "seconds",
        "Length": "seconds",
        "Confidence": "bar",
    }
    text = "The least certain come first: check those before the others."
    page.add("segments", "Segments", text, table(columns, rows))
