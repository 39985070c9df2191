"""What is allowed in a dataset, but is often a slip."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from rapidfuzz import process
from rapidfuzz.distance import OSA

from polyphony.data.names import matches_any, words
from polyphony.data.segments import UNLABELLED, runs
from polyphony.errors import shortened

if TYPE_CHECKING:
    from polyphony.data.dataset import Dataset

LONG_TAIL_SHARE = 0.25
LONG_TAIL_SECONDS = 2
SHORTEST_COMPARED_NAME = 4
# Two videos may well share so few segments by chance.
FEWEST_TELLING_SEGMENTS = 4


def doubts(dataset: Dataset) -> Iterator[str]:
    yield from _long_tails(dataset)
    yield from _leaks(dataset)
    pairs = _similar_names(dataset.all_classes.names)
    if pairs and not dataset.layout.mappings:
        yield f"classes with nearly the same name, which data.rename can merge: {shortened(pairs)}"


def _long_tails(dataset: Dataset) -> Iterator[str]:
    made_idle: list[str] = []
    left_out: list[str] = []
    for name, labels in dataset.labels.items():
        timeline = dataset.timelines[name]
        tail = timeline.seconds - timeline.edges[dataset.last_labelled[name]]
        is_long = tail > max(LONG_TAIL_SHARE * timeline.seconds, LONG_TAIL_SECONDS)
        if is_long and not matches_any([name], dataset.config.partly_labelled):
            tails = left_out if (labels[:, -1] == UNLABELLED).all() else made_idle
            tails.append(f"{name} ({tail:.0f} s of {timeline.seconds:.0f})")
    if made_idle:
        yield (
            f"a long tail with no labels counts as {dataset.idle} in {shortened(made_idle)}. If "
            "it was never looked at, add the video to data.partly_labelled"
        )
    if left_out:
        yield f"a long tail with no labels is neither learned nor scored in {shortened(left_out)}"


def _leaks(dataset: Dataset) -> Iterator[str]:
    by_labels = defaultdict(list)
    for name, labels in dataset.labels.items():
        rows = [runs(row).rows() for row in labels]
        if sum(map(len, rows)) >= FEWEST_TELLING_SEGMENTS:
            # Two cameras seldom stop on the same frame.
            by_labels[repr([(row[:-1], row[-1][0]) for row in rows])].append(name)
    same_content = _across_the_split(dataset.copies, dataset)
    same_labels = _across_the_split(by_labels.values(), dataset)
    same_labels = [pair for pair in same_labels if pair not in same_content]
    if same_content:
        yield f"the same content both trains and tests, which flatters: {shortened(same_content)}"
    if same_labels:
        yield (
            f"the same labels both train and test: {shortened(same_labels)}. If they are two "
            "cameras of one recording, set data.camera"
        )


def _across_the_split(sets: Iterable[list[str]], dataset: Dataset) -> list[str]:
    pairs = []
    for names in sets:
        roles = {name: dataset.roles[name] for name in names if name in dataset.roles}
        tested = [name for name in roles if roles[name] == "test"]
        learned = [name for name in roles if roles[name] != "test"]
        if tested and learned:
            pairs.append(f"{learned[0]} and {tested[0]}")
    return pairs


def _similar_names(classes: list[str]) -> list[str]:
    """They differ in punctuation, or by one slip of the keyboard that changes no number."""
    bare = ["".join(words(label)) for label in classes]
    pairs = []
    for index, own in enumerate(bare):
        slips = 1 if len(own) >= SHORTEST_COMPARED_NAME else 0
        earlier = bare[:index]
        for other, _, place in process.extract(
            own, earlier, scorer=OSA.distance, score_cutoff=slips
        ):
            if own and re.findall(r"\d+", own) == re.findall(r"\d+", other):
                pairs.append(f"{classes[place]!r} and {classes[index]!r}")
    return pairs
