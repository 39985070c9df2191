"""Label files, read and matched to their videos. All that is wrong is gathered in `problems`."""

import copy
import os
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from polyphony.data.account import Account, how_to_ignore
from polyphony.data.classes import Classes
from polyphony.data.clocks import Timed, settle_clocks
from polyphony.data.features import FeatureLayout, open_array
from polyphony.data.layout import Layout
from polyphony.data.names import VideoNames, fold, matches_any, stream_name
from polyphony.data.params import Data
from polyphony.data.people import views_by_recording
from polyphony.data.segments import UNLABELLED
from polyphony.data.spans import FRAME_UNITS, Track
from polyphony.data.streams import read_tracks
from polyphony.data.timeline import Timeline
from polyphony.data.tracks import cut_from_playlist, to_frames
from polyphony.errors import PolyphonyError, Problems, closest
from polyphony.progress import progress
from polyphony.runtime.prefetch import ahead

I3D_FPS = 15
NO_LABEL = ""
"""What `data.rename` makes of a label that it gives null."""
SKIPPED = -2


class LabelledFiles:
    """Making one reads all but the videos, which is quick. `align` then takes their timelines."""

    def __init__(self, config: Data, layout: Layout) -> None:
        self.config = config
        self.layout = layout
        self.account = Account()
        self.problems: Problems = self.account
        self.notes = self.account.notes
        self.streams: list[str] = []
        self.tracks: dict[str, list[Track]] = {}
        self.sources: dict[str, list[Path]] = {}
        self.timelines: Mapping[str, Timeline] = {}
        self.labels: dict[str, np.ndarray] = {}
        """By video: (streams, source frames)."""
        self.all_classes = Classes()
        self.last_labelled: dict[str, int] = {}
        """By video: the frame after the last that a segment covers."""

        self._ground_truth = set(layout.label_files.values())
        self._new_names = {fold(old): new or NO_LABEL for old, new in config.rename.items()}
        self._views = views_by_recording(layout.sources, config.camera)
        self._videos = VideoNames([*layout.sources, *self._views])
        with self.problems.collect():
            self.streams, tracks = read_tracks(layout, self._videos, config, self.account)
            self._check_one_folder(tracks)
            self._rename(tracks)
            self.tracks = self._for_each_view(tracks)

    def _check_one_folder(self, tracks: dict[str, list[Track]]) -> None:
        for name, own in tracks.items():
            for track in own:
                first = track.files[0]
                last = track.files[-1]
                if first in self._ground_truth and last not in self._ground_truth:
                    raise PolyphonyError(
                        f"{last}: labels {name!r}, as {first} does. "
                        f"{how_to_ignore(first, self.layout)}"
                    )

    def renamed(self, label: str) -> str:
        return self._new_names.get(fold(label), label) if self._new_names else label

    def _rename(self, tracks: dict[str, list[Track]]) -> None:
        if not self._new_names:
            return
        found = set()
        for track in (track for own in tracks.values() for track in own):
            found |= {span.label for span in track.spans}
            track.spans = [span._replace(label=self.renamed(span.label)) for span in track.spans]
        for old in self.config.rename:
            if fold(old) not in map(fold, found):
                self.notes.append(f"data.rename: no file has {old!r}{closest(old, found)}")

    def _for_each_view(self, tracks: dict[str, list[Track]]) -> dict[str, list[Track]]:
        """A view with no labels of its own takes its recording's, or another view's."""
        shared = {}
        for recording, views in self._views.items():
            for view in views:
                owner = next((name for name in (view, recording, *views) if name in tracks), None)
                if owner:
                    shared[view] = [copy.copy(track) for track in tracks[owner]]
        return dict(sorted(shared.items()))

    def find_sources(self, names: Collection[str]) -> None:
        for name in names:
            with self.problems.collect():
                self.sources[name] = self._files(name)

    def _files(self, name: str) -> list[Path]:
        paths = self.layout.sources[name]
        if not self.layout.per_stream:
            if len(paths) > 1:
                raise PolyphonyError(f"{paths[0]} and {paths[1]} have the same name")
            return paths
        folders = {stream_name(path.parents[name.count("/")].name): path for path in paths}
        tiers = [stream_name(self.config.streams.get(stream, stream)) for stream in self.streams]
        if len(tiers) == len(paths) == 1:
            return paths
        if missing := [tier for tier in tiers if tier not in folders]:
            raise PolyphonyError(f"{paths[0]}: there is no such file for stream {missing[0]}")
        return [folders[tier] for tier in tiers]

    def training_names(self) -> list[str]:
        return list(self.sources)

    def _gaps_are_idle(self, name: str, track: Track) -> bool:
        config = self.config
        if matches_any(
            [name, *(file.name for file in self.layout.sources[name])], config.partly_labelled
        ):
            return False
        if config.gaps != "auto":
            return config.gaps == "idle"
        if not self._ground_truth:
            return True
        # Beside groundTruth/, a tool's file brings no class of its own.
        has_idle = self.all_classes.find(self.idle) is not None
        return has_idle and track.files[0] not in self._ground_truth

    @property
    def idle(self) -> str:
        return self.renamed(self.config.idle) or self.config.idle

    def for_each_source[Result](
        self,
        read: Callable[[str], Result],
        title: str,
        workers: int = 0,
        names: Sequence[str] | None = None,
    ) -> dict[str, Result]:
        """What `read` gives for each video's name. One that fails adds to `problems`."""

        def attempt(name: str) -> Result | PolyphonyError:
            try:
                return read(name)
            except PolyphonyError as error:
                return error

        names = list(self.sources) if names is None else names
        done = progress(ahead(attempt, names, workers), title, total=len(names))
        results = dict(zip(names, done, strict=True))
        self.problems.messages += [
            str(r) for r in results.values() if isinstance(r, PolyphonyError)
        ]
        return {name: r for name, r in results.items() if not isinstance(r, PolyphonyError)}

    def read_timelines(self, names: Sequence[str] | None = None) -> dict[str, Timeline]:
        """Decode the videos, to learn when each frame is shown."""
        from polyphony.video.source import read_edges, read_header  # Deferred: slow to import.

        def scan(name: str) -> Timeline:
            (video,) = self.sources[name]
            return Timeline(read_edges(video), read_header(video).fps)

        return self.for_each_source(scan, "videos", os.cpu_count() or 1, names)

    def read_features(self) -> tuple[FeatureLayout, dict[str, Timeline]]:
        """Check every feature file. Channels are the axis that the files have in common."""
        fps = self.feature_fps
        shapes = self.for_each_source(
            lambda name: open_array(self.sources[name][0]).shape, "shapes"
        )
        if not shapes:
            return FeatureLayout(0, False), {}
        (rows, with_rows), (columns, with_columns) = (
            Counter(axis).most_common(1)[0] for axis in zip(*shapes.values(), strict=True)
        )
        frames_first = with_columns > with_rows
        if with_rows == with_columns:
            first = next(
                (name for name in self.training_names() if name in shapes), next(iter(shapes))
            )
            spans = [span for track in self.tracks[first] for span in track.spans]
            length = max(s.stop * (fps if s.unit.endswith("seconds") else 1) for s in spans)
            # Labels may end long before their video, but not after it.
            longest = length - self.config.tolerance_frames - 1
            misfits = [(size < longest, abs(size - length)) for size in (rows, columns)]
            frames_first = misfits[0] < misfits[1]
        layout = FeatureLayout(columns if frames_first else rows, frames_first)
        if frames_first:
            self.notes.append("the features are [frames, channels], and are read transposed")
        frames = self.for_each_source(lambda n: layout.read(self.sources[n]).shape[-1], "features")
        return layout, {n: Timeline.regular(t, fps) for n, t in frames.items()}

    @cached_property
    def feature_fps(self) -> float:
        if self.config.feature_fps:
            return self.config.feature_fps
        if self.config.label_fps:
            raise PolyphonyError(
                "data.label_fps needs the features' rate too; set data.feature_fps"
            )
        spans = (span for tracks in self.tracks.values() for t in tracks for span in t.spans)
        if timed := next((span for span in spans if span.unit not in FRAME_UNITS), None):
            raise PolyphonyError(
                f"{timed.where}: these labels need the features' frame rate; set data.feature_fps"
            )
        self.notes.append(f"data.feature_fps is not set, so seconds count {I3D_FPS} frames each")
        return I3D_FPS

    def align(self, timelines: Mapping[str, Timeline]) -> None:
        """Fill `labels`, for the videos that could be read."""
        self.timelines = timelines
        timed = [Timed(track, timelines[name]) for name in timelines for track in self.tracks[name]]
        try:
            decisions = settle_clocks(timed, self.config)
        except PolyphonyError as error:
            self.problems.add(str(error))
            return
        for file, decision in decisions.items():
            self.account.readings[file].append(decision)
        for name in timelines:
            rows = []
            for track in self.tracks[name]:
                with self.problems.collect():
                    rows.append(self._to_frames(name, track))
            if len(rows) == len(self.streams):
                self.labels[name] = np.stack(rows)

    def _to_frames(self, name: str, track: Track) -> np.ndarray:
        if track.playlist:
            names = [self._videos.find(file, track.where) for file in track.playlist.videos]
            lengths = [self.timelines[n].seconds for n in names if n and n in self.timelines]
            if len(lengths) < len(names):
                raise PolyphonyError(f"{track.where}: needs every video that it plays in turn")
            cut_from_playlist(track, lengths)
        labels = to_frames(
            track,
            self.timelines[name],
            lambda span: self.all_classes.add(span.label) if span.label else SKIPPED,
            self.notes,
            later_wins=self.config.overlaps == "later",
            margin=self.layout.margin,
            tolerance=self.config.tolerance_frames,
        )
        end = int(np.flatnonzero(labels != UNLABELLED).max(initial=-1)) + 1
        self.last_labelled[name] = max(end, self.last_labelled.get(name, 0))
        if self._gaps_are_idle(name, track) and (track.from_tool or not track.frames):
            # What lies past the last row of frames was not looked at.
            covered = labels[: track.frames]
            covered[covered == UNLABELLED] = self.all_classes.add(self.idle)
        labels[labels == SKIPPED] = UNLABELLED
        return labels
