"""Writing `predict`'s results: each video's files, and a summary of them all."""

from pathlib import Path

from polyphony.data.exported import SUMMARY, SUMMARY_COLUMNS
from polyphony.files import sha256, write_table
from polyphony.model.folder import INFERENCE, read_errors
from polyphony.model.model import Model
from polyphony.prediction import Prediction
from polyphony.report.exports import EXPORTERS, path_of, paths_of
from polyphony.report.out_folder import OutFolder
from polyphony.report.provenance import Maker, Predicted, Provenance


class PredictionWriter:
    """For one model and one folder."""

    def __init__(self, folder: Path, kinds: list[str], model: Model) -> None:
        self._out = OutFolder(folder, model.path)
        self._kinds = kinds
        if "html" in kinds and model.reads_video:
            self._kinds = ["preview", *kinds]
        self._model = model
        self._model_hash = sha256(model.path / INFERENCE)
        self._errors = read_errors(model.path)
        self._maker: Maker | None = None
        self._videos: dict[str, Predicted] = {}

    def check(self, name: str) -> None:
        for kind in self._kinds:
            self._out.check(self._paths(kind, name))

    def _paths(self, kind: str, name: str) -> list[Path]:
        return paths_of(kind, self._out.path, name, self._model.streams)

    def write(self, prediction: Prediction, name: str, source: Path) -> None:
        for kind in self._kinds:
            self._write_one(kind, prediction, name, source)
            self._out.record(self._paths(kind, name))
        idle = [prediction.classes[index] for index in prediction.idle]
        self._maker = Maker(classes=prediction.classes, idle=idle, errors=self._errors)
        self._videos[name] = Predicted(
            file=str(source.absolute()),
            model=self._model_hash,
            seconds=round(prediction.seconds, 3),
            segments=len(prediction),
            confidence=round(float(prediction.confidence.mean()), 3),
            unfamiliar=prediction.unfamiliar,
        )

    def _write_one(self, kind: str, prediction: Prediction, name: str, source: Path) -> None:
        folder = self._out.path
        if kind in EXPORTERS:
            EXPORTERS[kind](prediction, folder, name, source)
            return
        # Deferred: these are slow to import.
        from polyphony.report.overlay import write_overlay, write_preview
        from polyphony.report.prediction_page import write_prediction_page

        path = path_of(kind, folder, name)
        if kind == "mp4":
            write_overlay(path, prediction, source)
        elif kind == "preview":
            write_preview(path, source)
        else:
            preview = path_of("preview", folder, name).name if self._model.reads_video else None
            write_prediction_page(path, name, prediction, preview, self._errors)

    def finish(self) -> None:
        """Add these videos to the folder's earlier ones."""
        if self._maker is None:
            return
        folder = self._out.path
        earlier = Provenance.read(folder)
        videos = dict(sorted((earlier.videos | self._videos).items()))
        models = earlier.models | {self._model_hash: self._maker}
        Provenance(models=models, videos=videos).write(folder)
        if self._out.is_free(folder / SUMMARY):
            rows = [
                (name, video.seconds, video.segments, video.confidence, video.unfamiliar)
                for name, video in videos.items()
            ]
            write_table(folder / SUMMARY, SUMMARY_COLUMNS, rows)
            self._out.record([folder / SUMMARY])
