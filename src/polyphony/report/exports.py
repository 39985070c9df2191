"""A prediction as files."""

import html
import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

from polyphony.data.exported import ELAN_AUTHOR, UNFAMILIAR_MARK, Segment, Segmented, sealed
from polyphony.files import replacing, write_table, write_text, write_versioned

JSON_FORMAT = 1

OWN_VIDEO_ENDINGS = {"mp4": ".labelled.mp4", "preview": ".preview.mp4"}
"""The plain name could be the source video's."""


def path_of(kind: str, folder: Path, name: str) -> Path:
    return folder / (name + OWN_VIDEO_ENDINGS.get(kind, f".{kind}"))


def paths_of(kind: str, folder: Path, name: str, streams: list[str]) -> list[Path]:
    """Frame labels lie in a folder for each stream, if there are several."""
    folders = streams if kind == "txt" and len(streams) > 1 else [""]
    return [path_of(kind, folder / own, name) for own in folders]


def write_csv(prediction: Segmented, folder: Path, name: str, source: Path) -> None:
    write_table(path_of("csv", folder, name), Segment._fields, prediction.segments)


def write_segments_json(prediction: Segmented, folder: Path, name: str, source: Path) -> None:
    content = {
        "video": source.name,
        "frames": prediction.frames,
        "seconds": round(prediction.seconds, 4),
        "unfamiliar": prediction.unfamiliar,
        "segments": [segment._asdict() for segment in prediction.segments],
    }
    write_versioned(path_of("json", folder, name), content, JSON_FORMAT)


def write_frame_labels(prediction: Segmented, folder: Path, name: str, source: Path) -> None:
    paths = paths_of("txt", folder, name, prediction.streams)
    for path, stream in zip(paths, prediction.streams, strict=True):
        own = [segment for segment in prediction.segments if segment.stream == stream]
        lines = [f"{each.label}\n" * (each.end_frame + 1 - each.start_frame) for each in own]
        write_text(path, "".join(lines))


def write_subtitles(prediction: Segmented, folder: Path, name: str, source: Path) -> None:
    """WebVTT, with a new cue whenever any stream changes."""
    starting = defaultdict(list)
    for segment in prediction.segments:
        starting[segment.start_s].append(segment)
    cues = ["WEBVTT"]
    if prediction.unfamiliar:
        cues.append(f"NOTE {UNFAMILIAR_MARK}")
    current: dict[str, Segment] = {}
    for start in sorted(starting):
        current |= {segment.stream: segment for segment in starting[start]}
        end = min(segment.end_s for segment in current.values())
        lines = (html.escape(f"{s.stream}: {s.label}", quote=False) for s in current.values())
        cues.append("\n".join([f"{_clock(start)} --> {_clock(end)}", *lines]))
    write_text(path_of("vtt", folder, name), "\n\n".join(cues) + "\n")


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02d}:{minutes % 60:02d}:{milliseconds / 1000:06.3f}"


def write_elan(prediction: Segmented, folder: Path, name: str, source: Path) -> None:
    from pympi.Elan import Eaf

    document = Eaf(author=ELAN_AUTHOR)
    document.remove_tier("default")
    # ELAN takes these as plain paths, and would not undo percent-encoding.
    url = unquote(source.absolute().as_uri())
    document.add_linked_file(url, _relative_url(source, folder / name), mimetype="video/*")
    for stream in prediction.streams:
        document.add_tier(stream)
    if prediction.unfamiliar:
        document.add_property("warning", UNFAMILIAR_MARK)
    for segment in prediction.segments:
        start = round(segment.start_s * 1000)
        stop = round(segment.end_s * 1000)
        document.add_annotation(segment.stream, start, max(stop, start + 1), segment.label)
    with replacing(path_of("eaf", folder, name)) as partial:
        document.to_file(partial)
        partial.write_bytes(sealed(partial.read_bytes()))


def _relative_url(source: Path, file: Path) -> str | None:
    """With it, ELAN still finds the video after both have moved."""
    if source.absolute().drive != file.absolute().drive:
        return None
    relative = Path(os.path.relpath(source, file.parent)).as_posix()
    return relative if relative.startswith("../") else f"./{relative}"


EXPORTERS: dict[str, Callable[[Segmented, Path, str, Path], None]] = {
    "csv": write_csv,
    "json": write_segments_json,
    "txt": write_frame_labels,
    "vtt": write_subtitles,
    "eaf": write_elan,
}
"""The formats that need no pictures. Each takes the folder, the video's name and its file."""
