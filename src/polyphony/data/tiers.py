"""Reading all of a dataset's label files, into tiers that do not yet know their videos."""

from collections.abc import Iterator
from pathlib import Path

from polyphony.data.account import Account, how_to_ignore
from polyphony.data.annotations.read import read_annotations
from polyphony.data.annotations.table import HAND_IN_NAME, hand_in_name
from polyphony.data.annotations.tier import NotLabelsError, Reading, Tier
from polyphony.data.exported import is_export
from polyphony.data.label_files import read_label_file
from polyphony.data.layout import Layout
from polyphony.data.names import BOTH_HANDS, HANDS, VideoNames, stream_name
from polyphony.data.params import Data
from polyphony.data.spans import Track
from polyphony.errors import PolyphonyError


def read_tiers(
    layout: Layout, videos: VideoNames, config: Data, account: Account
) -> Iterator[tuple[Tier, Track]]:
    """Each tier goes by the name that `data.streams` would choose it by."""
    # A folder in groundTruth/ is a stream, unless the videos lie in such folders too.
    one_stream = any(name in videos.names or "/" not in name for name in layout.label_files)
    for name, path in layout.label_files.items():
        folder, _, video = ("", "", name) if one_stream else name.partition("/")
        with account.collect():
            yield _label_file(path, (video,), folder, config, account)
    for path, name in layout.annotations.items():
        with account.collect():
            yield from _annotation_file(path, name, layout, videos, config, account)


def _label_file(
    path: Path, videos: tuple[str, ...], tier: str, config: Data, account: Account
) -> tuple[Tier, Track]:
    file = read_label_file(path)
    account.readings[str(path)].append(f"lines of {file.kind}")
    if file.entries[0].line > 1:
        account.readings[str(path)].append("unused: any titles above the first label")
    track = file.as_track(path, config.time_unit)
    track.files.append(path)
    return Tier(videos, stream_name(tier), [], str(path)), track


def _annotation_file(
    path: Path, name: str, layout: Layout, videos: VideoNames, config: Data, account: Account
) -> Iterator[tuple[Tier, Track]]:
    exported = is_export(path)
    if exported:  # The user's settings for tables describe their own files.
        account.exports.add(path)
        config = config.model_copy(update={"columns": {}})
    reading = Reading(path, name, config, videos, account.notes)
    own_names = (name, HAND_IN_NAME.sub("", name))
    is_text = path.suffix.lower() == ".txt"
    try:
        tiers = read_annotations(reading)
    except NotLabelsError as error:
        if is_text and any(map(videos.knows, own_names)):
            yield _label_file(path, own_names, hand_in_name(name), config, account)
            return
        is_loose = not any(path.is_relative_to(folder) for folder in layout.label_folders)
        if not (is_loose and path.suffix.lower() in (".txt", ".xml") and not error.has_times):
            raise PolyphonyError(f"{error}. {how_to_ignore(path, layout)}") from None
        layout.unused.append(path)
        return
    account.readings[str(path)] += reading.account
    if not any(tier.spans or tier.problem for tier in tiers):
        account.notes.append(f"{path}: holds no segments")
    for tier in tiers:
        spans = [span._replace(file=str(path)) for span in tier.spans]
        for meant in _meant_tiers(stream_name(tier.name), config, exported):
            track = Track(
                tier.where, list(spans), tier.frames, playlist=tier.playlist, files=[path]
            )
            yield tier._replace(name=meant), track


def _meant_tiers(name: str, config: Data, exported: bool) -> list[str]:
    """`both` is each hand. Our exports name a tier for its stream, which may have been renamed."""
    chosen = named_tiers(config)
    if exported:
        return [chosen.get(name, name)]
    if name in BOTH_HANDS and name not in chosen.values():
        return [chosen.get(hand, hand) for hand in HANDS]
    return [name]


def named_tiers(config: Data) -> dict[str, str]:
    """The tier of each stream that `data.streams` names."""
    return {stream_name(name): stream_name(tier) for name, tier in config.streams.items()}
