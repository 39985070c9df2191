"""A dataset to train on: its labelled videos, their roles and the classes to learn."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from polyphony.data.actions import Sentences, describe
from polyphony.data.classes import Classes, read_mapping, usual_spellings
from polyphony.data.doubts import doubts
from polyphony.data.exported import is_untouched, read_written
from polyphony.data.labelled import NO_LABEL, LabelledFiles
from polyphony.data.layout import find_layout
from polyphony.data.names import matches_any
from polyphony.data.params import Data
from polyphony.data.roles import RecordedRoles, Role
from polyphony.data.segments import UNLABELLED, class_counts
from polyphony.data.spans import Span
from polyphony.data.splits import Splitter
from polyphony.data.timeline import Timeline
from polyphony.errors import Hints, shortened
from polyphony.files import sha256


@dataclass(frozen=True)
class History:
    """What a project knows that its dataset does not."""

    roles: RecordedRoles = field(default_factory=RecordedRoles)
    predicted: set[str] = field(default_factory=set)
    """The hashes of the files that `predict` wrote."""
    classes: list[str] = field(default_factory=list)
    """Those of the model that training starts from. They keep their numbers."""
    learned: set[str] = field(default_factory=set)
    """The hashes of the videos that taught that model."""


class Dataset(LabelledFiles):
    """`all_classes` holds `classes`, and then those that only test videos have."""

    def __init__(self, config: Data, history: History | None = None) -> None:
        super().__init__(config, find_layout(config))
        self._history = history or History()
        self._hashes: dict[Path, str] = {}
        self.roles: dict[str, Role] = {}
        self.roles_to_record = self._history.roles
        self.classes: list[str] = []
        """What the models learn. Test labels add nothing to it."""
        self.sentences: list[Sentences] = []
        self.model_labelled = self._find_model_labelled()
        self.copies = self._find_copies()
        with self.problems.collect():
            if self.tracks or not self.problems.messages:
                self._assign_roles()
        self.account.add_unused(self.layout)
        self.find_sources(self.roles or self.tracks)
        with self.problems.collect():
            self._read_classes()

    def hash_of(self, file: Path) -> str:
        if file not in self._hashes:
            self._hashes[file] = sha256(file)
        return self._hashes[file]

    def _find_model_labelled(self) -> set[str]:
        """The videos whose labels began as a prediction, less those that were checked."""
        files = {
            name: {file for track in tracks for file in track.files}
            for name, tracks in self.tracks.items()
        }
        all_files = sorted(set().union(*files.values()))
        folders = {
            self.layout.root,
            *self.layout.label_folders,
            *(file.parent for file in all_files),
        }
        written = self._history.predicted.union(*map(read_written, folders))
        untouched = [file for file in all_files if is_untouched(file, written)]
        if untouched:
            names = shortened(self._in_dataset(file) for file in untouched)
            self.notes.append(f"exactly as `predict` wrote them, with no correction: {names}")
        predicted = {*untouched, *self.account.exports}
        unchecked = set()
        for name, own in files.items():
            for file in own & predicted:
                ways = [name, file.name, file.stem, self._in_dataset(file)]
                ways += [source.name for source in self.layout.sources[name]]
                if not matches_any(ways, self.config.checked):
                    unchecked.add(name)
        if unchecked:
            self.notes.append(
                "model-labelled, so they neither test nor validate unless data.checked names "
                f"them: {shortened(sorted(unchecked))}"
            )
        return unchecked

    def _in_dataset(self, file: Path) -> str:
        return file.relative_to(self.layout.root).as_posix()

    def _find_copies(self) -> list[list[str]]:
        """Videos with the same content. Only files of the same size are read."""
        files = {name: self.layout.sources[name][0] for name in self.tracks}
        by_size = defaultdict(list)
        for name, file in files.items():
            by_size[file.stat().st_size].append(name)
        by_content = defaultdict(list)
        for names in by_size.values():
            for name in names if len(names) > 1 else ():
                by_content[self.hash_of(files[name])].append(name)
        return [names for names in by_content.values() if len(names) > 1]

    def _assign_roles(self) -> None:
        sources = self.layout.sources
        learned = self._history.learned
        # A video whose labels could not be read has been reported once already.
        labelled = sources if self.problems.messages else self.tracks
        seen = [name for name in labelled if learned and self.hash_of(sources[name][0]) in learned]
        splitter = Splitter(
            config=self.config,
            labelled=labelled,
            videos=self._videos,
            bundles=self.layout.bundles,
            recorded=self._history.roles,
            account=self.account,
            model_labelled=self.model_labelled,
            learned_before=seen,
            copies=self.copies,
        )
        roles, self.roles_to_record = splitter.assign()
        accounted_for = {*roles, *self.model_labelled}
        unused = [name for name in sources if name not in accounted_for]
        if unused:
            self.notes.append(f"videos that have no labels or are in no split: {shortened(unused)}")
        self.roles = {name: role for name, role in roles.items() if name in self.tracks}
        leaked = [name for name in seen if roles.get(name) == "test"]
        if leaked:
            self.problems.add(
                f"start.model was trained on the test videos {shortened(leaked)}, so no score on "
                "them would be true. Test on other videos, or on none with data.split=all"
            )

    def training_names(self) -> list[str]:
        return [name for name, role in self.roles.items() if role != "test"]

    def headline(self) -> str:
        roles = list(self.roles.values())
        counts = ", ".join(
            f"{roles.count(role)} {role}" for role in ("train", "validation", "test")
        )
        minutes = sum(timeline.seconds for timeline in self.timelines.values()) / 60
        kind = "videos" if self.layout.kind == "videos" else "feature sequences"
        return (
            f"{len(self.sources)} {kind} ({counts}), {minutes:.1f} minutes, "
            f"{len(self.classes)} classes, streams: {', '.join(self.streams)}"
        )

    def _read_classes(self) -> None:
        mapped = [label for path in self.layout.mappings for label in read_mapping(path)]
        spans = (s for name in self.training_names() for t in self.tracks[name] for s in t.spans)
        learned = usual_spellings(span.label for span in spans)
        learned.sort(key=lambda label: label != self.idle)
        self.all_classes = Classes(self._history.classes)
        wanted = map(self.renamed, mapped) if mapped else learned
        new = [label for label in wanted if self.all_classes.find(label) is None]
        self.all_classes = Classes([*self._history.classes, *filter(None, new)])
        tracks = ((name, track) for name, own in self.tracks.items() for track in own)
        if any(self._gaps_are_idle(name, track) for name, track in tracks):
            self.all_classes.add(self.idle)
        self.classes = list(self.all_classes.names)
        unknown: dict[str, Span] = {}
        for span in (s for tracks in self.tracks.values() for t in tracks for s in t.spans):
            if span.label != NO_LABEL and self.all_classes.find(span.label) is None:
                unknown.setdefault(span.label, span)
        hints = Hints(self.classes)
        for label, span in unknown.items():
            self.all_classes.add(label)
            hint = hints(label)
            if mapped:
                self.problems.add(f"{span.where}: label {label!r} is not in mapping.txt{hint}")
            elif self.roles:
                self.notes.append(f"{span.where}: label {label!r} is in no training video{hint}")
        self.sentences = describe(self.classes, self.layout.actions, self.notes)

    def align(self, timelines: Mapping[str, Timeline]) -> None:
        super().align(timelines)
        if not self.problems.messages:
            self._check_balance()
            self.notes += doubts(self)

    def counts(self, role: Role) -> np.ndarray:
        """Frames of each class, (streams, all classes)."""
        labels = [rows for name, rows in self.labels.items() if self.roles.get(name) == role]
        empty = np.empty((len(self.streams), 0), np.int16)
        return class_counts([empty, *labels], len(self.all_classes.names))

    def _check_balance(self) -> None:
        counts = self.counts("train")
        totals = zip(self.all_classes.names, counts.sum(0), strict=True)
        if unseen := [label for label, frames in totals if not frames]:
            self.notes.append(f"classes with no training frames: {', '.join(unseen)}")
        for stream, row in zip(self.streams, counts, strict=True):
            if not row.any():
                self.problems.add(f"{self.config.path}: no training frame has a label for {stream}")
        for name, labels in self.labels.items():
            if self.roles[name] == "test" and labels.max() == UNLABELLED:
                self.problems.add(f"{self.tracks[name][0].where}: labels no frame of {name!r}")
        tested = zip(self.streams, self.counts("test"), strict=True)
        untested = [stream for stream, row in tested if not row.any()]
        if untested and self.config.split != "all":
            self.notes.append(f"not scored, as no test frame has a label: {', '.join(untested)}")
