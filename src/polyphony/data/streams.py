"""Sorting a dataset's label files and tiers into a track for each video and stream."""

from collections import defaultdict
from collections.abc import Iterator

from polyphony.config.schema import Data
from polyphony.data.annotations.read import read_annotations
from polyphony.data.layout import Layout
from polyphony.data.names import RESERVED_STREAMS, VideoNames, stream_name
from polyphony.data.segments import MAX_STREAMS
from polyphony.data.tracks import Track, read_track
from polyphony.errors import PolyphonyError, Problems, closest


def read_tracks(
    layout: Layout, videos: VideoNames, config: Data, problems: Problems, notes: list[str]
) -> tuple[list[str], dict[str, list[Track]]]:
    """The streams, and each labelled video's tracks in their order."""
    by_tier: dict[str, dict[str, Track]] = defaultdict(dict)
    objections: dict[str, list[str]] = defaultdict(list)
    for references, tier, track, objection in _all_tracks(layout, videos, config, problems, notes):
        with problems.collect():
            video = next(filter(None, (videos.find(r, track.where) for r in references)), None)
            if video is None:
                reference = references[0] if references else ""
                message = f"{track.where}: no video {reference!r}{closest(reference, videos.names)}"
                (notes if config.skip_missing_videos else problems.messages).append(message)
                continue
            objections[tier] += [objection] if objection else []
            if (known := by_tier[tier].setdefault(video, track)) is not track:
                if known.playlist or track.playlist:
                    raise PolyphonyError(f"{track.where}: {video!r} is also in {known.where}")
                known.spans += track.spans

    used = [tier for tier, tracks in by_tier.items() if any(t.spans for t in tracks.values())]
    tiers = _choose_tiers(sorted(used), config)
    for tier in tiers.values():
        problems.messages += objections[tier]
    complete = {}
    for video in sorted({video for tier in tiers.values() for video in by_tier[tier]}):
        tracks = [by_tier[tier][video] for tier in tiers.values() if video in by_tier[tier]]
        if missing := [stream for stream, tier in tiers.items() if video not in by_tier[tier]]:
            problems.add(
                f"{tracks[0].where}: video {video!r} has no labels for {', '.join(missing)}. Label "
                "it, as idle if need be, or choose the streams with data.streams"
            )
        elif any(track.spans for track in tracks):
            complete[video] = tracks
    return list(tiers), complete


def _all_tracks(
    layout: Layout, videos: VideoNames, config: Data, problems: Problems, notes: list[str]
) -> Iterator[tuple[tuple[str, ...], str, Track, str | None]]:
    # A folder in groundTruth/ is a stream, unless the videos lie in such folders too.
    one_stream = any(name in videos.names or "/" not in name for name in layout.label_files)
    for name, path in layout.label_files.items():
        with problems.collect():
            folder, _, video = ("", "", name) if one_stream else name.partition("/")
            yield (video,), stream_name(folder), read_track(path), None
    for path, name in layout.annotations.items():
        with problems.collect():
            for tier in read_annotations(path, name, config, notes):
                track = Track(tier.where, tier.spans, playlist=tier.playlist)
                yield tier.videos, stream_name(tier.name), track, tier.problem


def _choose_tiers(found: list[str], config: Data) -> dict[str, str]:
    """Each stream's tier."""
    tiers = {stream_name(name): stream_name(tier) for name, tier in config.streams.items()}
    for tier in tiers.values():
        if tier not in found:
            raise PolyphonyError(f"data.streams: no tier {tier!r}; there are: {', '.join(found)}")
    tiers = tiers or {tier: tier for tier in found}
    if len(tiers) == 1 and not config.streams:
        return {stream_name(""): found[0]}
    if reserved := [name for name in tiers if name in RESERVED_STREAMS]:
        raise PolyphonyError(f"{reserved[0]!r} cannot name a stream; rename it with data.streams")
    if len(tiers) > MAX_STREAMS:
        raise PolyphonyError(f"{len(tiers)} streams is over the limit of {MAX_STREAMS}")
    return tiers
