"""Sorting a dataset's tiers into a track for each video and stream."""

from collections import defaultdict
from dataclasses import dataclass, field

from polyphony.data.account import Account
from polyphony.data.annotations.tier import Tier
from polyphony.data.layout import Layout
from polyphony.data.names import HANDS, LONE_STREAM, RESERVED_STREAMS, VideoNames
from polyphony.data.params import Data
from polyphony.data.segments import MAX_STREAMS
from polyphony.data.spans import Track, shifted
from polyphony.data.tiers import named_tiers, read_tiers
from polyphony.errors import PolyphonyError, shortened


@dataclass
class _Gathered:
    """One tier, over all files."""

    tracks: dict[str, Track] = field(default_factory=dict)
    """By video."""
    problems: list[str] = field(default_factory=list)
    """They matter only if the tier becomes a stream."""

    @property
    def has_content(self) -> bool:
        return bool(self.problems) or any(track.spans for track in self.tracks.values())


def read_tracks(
    layout: Layout, videos: VideoNames, config: Data, account: Account
) -> tuple[list[str], dict[str, list[Track]]]:
    """The streams, and each labelled video's tracks in their order."""
    found: dict[str, _Gathered] = defaultdict(_Gathered)
    for tier, track in read_tiers(layout, videos, config, account):
        try:
            _gather(found[tier.name], tier, track, videos, config, account)
        except PolyphonyError as error:
            found[tier.name].problems.append(str(error))
    _join_lone_tiers(found)

    names = sorted(name for name in found if found[name].has_content)
    chosen = _choose_tiers(names, config, account)
    unused = [name for name in names if name not in chosen.values()]
    if unused:
        account.notes.append(f"tiers that data.streams leaves unused: {shortened(unused)}")
    streams = {stream: found[name] for stream, name in chosen.items()}
    for tier_of_stream in streams.values():
        account.messages += tier_of_stream.problems
    return list(streams), _complete_videos(streams, account)


def _gather(
    gathered: _Gathered,
    tier: Tier,
    track: Track,
    videos: VideoNames,
    config: Data,
    account: Account,
) -> None:
    for reference in tier.videos:
        video = videos.find(reference, track.where)
        if video:
            break
    else:
        reference = tier.videos[0] if tier.videos else ""
        message = f"{track.where}: no video {reference!r}{videos.hint(reference)}"
        if config.skip_missing_videos:
            account.notes.append(message)
            return
        if sum(name.startswith(reference) for name in videos.names) > 1 and reference:
            message += ". If it labels several cameras' videos, set data.camera"
        elif tier.is_named_by_file:
            message += ". If a column names the videos, set data.columns={video: HEADER}"
        raise PolyphonyError(message)
    track.spans = shifted(track.spans, tier.origins.get(reference, 0))
    known = gathered.tracks.setdefault(video, track)
    if known is not track:
        if known.playlist != track.playlist:
            raise PolyphonyError(f"{track.where}: {video!r} is also in {known.where}")
        known.spans += track.spans
        known.files += track.files
    if tier.problem:
        raise PolyphonyError(tier.problem)


def _join_lone_tiers(found: dict[str, _Gathered]) -> None:
    """Exports that were fed back join the lone tier that they stand for."""
    names = {name for name in found if found[name].has_content}
    if len(names) != 2 or LONE_STREAM not in names:
        return
    (own,) = names - {LONE_STREAM}
    if own not in HANDS and found[own].tracks.keys().isdisjoint(found[LONE_STREAM].tracks):
        lone = found.pop(LONE_STREAM)
        found[own].tracks |= lone.tracks
        found[own].problems += lone.problems


def _choose_tiers(found: list[str], config: Data, account: Account) -> dict[str, str]:
    """Each stream's tier."""
    tiers = named_tiers(config)
    for tier in tiers.values():
        if tier not in found:
            account.raise_any()  # A file that could not be read may have had it.
            raise PolyphonyError(f"data.streams: no tier {tier!r}; there are: {', '.join(found)}")
    if not tiers and len(found) == 1:
        return {LONE_STREAM: found[0]}
    tiers = tiers or {tier: tier for tier in found}
    for name in tiers:
        if name in RESERVED_STREAMS:
            raise PolyphonyError(f"{name!r} cannot name a stream; rename it with data.streams")
    if len(tiers) > MAX_STREAMS:
        raise PolyphonyError(
            f"{len(tiers)} streams is over the limit of {MAX_STREAMS}: {shortened(tiers)}. If "
            "they are people, set data.columns={stream: null}"
        )
    return tiers


def _complete_videos(streams: dict[str, _Gathered], account: Account) -> dict[str, list[Track]]:
    complete = {}
    for video in sorted({video for tier in streams.values() for video in tier.tracks}):
        tracks = [tier.tracks[video] for tier in streams.values() if video in tier.tracks]
        missing = [stream for stream, tier in streams.items() if video not in tier.tracks]
        if missing:
            advice = "Label it, as idle if need be, or choose the streams with data.streams"
            if not set(streams) & set(HANDS):
                advice += ". If they are people, set data.columns={stream: null}"
            account.add(
                f"{tracks[0].where}: video {video!r} has no labels for {shortened(missing)}. "
                f"{advice}"
            )
        elif any(track.spans for track in tracks):
            complete[video] = tracks
    return complete
