"""One page that works offline, from a file. The scripts in viewer/ draw what is described here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

import jinja2
import numpy as np

from polyphony.data.segments import runs
from polyphony.data.timeline import EVEN_WITHIN_SECONDS, Timeline
from polyphony.files import read_text, write_text
from polyphony.report.style import Palette

VIEWER = Path(__file__).with_name("viewer")
SCRIPTS = (
    "basics.js",
    "moments.js",
    "timeline.js",
    "player.js",
    "tables.js",
    "charts.js",
    "main.js",
)
TICKS_PER_SECOND = 10_000

type Json = dict[str, Any]
Style = Literal["text", "class", "count", "seconds", "bar", "score", "strip", "steps", "clip"]
type Columns = dict[str, Style]


@dataclass
class Page:
    """A query, which a figure may carry, names the moments behind it: see viewer/moments.js."""

    title: str
    subtitle: str
    palette: Palette
    bands: list[Json]
    """The rows of every video's timeline."""
    videos: list[Json]
    lead: str = ""
    warnings: list[str] = field(default_factory=list)
    tiles: list[Json] = field(default_factory=list)
    sections: list[Json] = field(default_factory=list)

    def add_tile(self, value: str, label: str, meaning: str, query: Json | None = None) -> None:
        self.tiles.append({"value": value, "label": label, "meaning": meaning, "query": query})

    def add(self, key: str, title: str, text: str, *parts: Json) -> None:
        self.sections.append({"id": key, "title": title, "text": text, "parts": parts})

    def write(self, path: Path) -> None:
        content = {key: value for key, value in vars(self).items() if key != "palette"}
        content |= {"classes": self.palette.names, "colours": self.palette.colours}
        template = jinja2.Template(read_text(VIEWER / "page.html"), autoescape=True)
        template.environment.policies["json.dumps_kwargs"] = {
            "separators": (",", ":"),
            "allow_nan": False,
        }
        html = template.render(
            title=self.title,
            content=content,
            style=read_text(VIEWER / "style.css"),
            script="\n".join(read_text(VIEWER / name) for name in SCRIPTS),
        )
        write_text(path, html)


def band(caption: str, *, truth: int | None = None, hidden: bool = False) -> Json:
    """`truth` is the band against which this one's mistakes are marked."""
    return {"caption": caption, "truth": truth, "hidden": hidden}


def video_entry(
    name: str,
    timeline: Timeline,
    rows: Iterable[np.ndarray],
    *,
    source: str | None = None,
    unfamiliar: bool = False,
    has_frames: bool = True,
) -> Json:
    """`rows` are each band's (frames,) labels. `source` is relative to the page."""
    even = np.linspace(0, timeline.seconds, timeline.frames + 1)
    is_even = np.abs(timeline.edges - even).max() < EVEN_WITHIN_SECONDS
    ticks = None if is_even else np.diff((timeline.edges * TICKS_PER_SECOND).round().astype(int))
    return {
        "name": name,
        "source": source and quote(source),
        "seconds": round(timeline.seconds, 6),
        "frames": timeline.frames,
        "ticks": None if ticks is None else ticks.tolist(),
        "hasFrames": has_frames,
        "unfamiliar": unfamiliar,
        "bands": [
            {"labels": r.labels.tolist(), "starts": r.starts.tolist()} for r in map(runs, rows)
        ],
    }


def table(columns: Columns, rows: Sequence[Json], caption: str = "") -> Json:
    return {"kind": "table", "columns": list(columns.items()), "rows": rows, "caption": caption}


def row(*cells: object, query: Json | None = None) -> Json:
    return {"cells": [_plain(cell) for cell in cells], "query": query}


def moment(video: int, start_s: float, end_s: float) -> Json:
    """The query of one stretch of a video."""
    return {"moments": [[video, round(start_s, 4), round(end_s, 4)]]}


def _plain(cell: object) -> object:
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, float):
        return None if np.isnan(cell) else round(cell, 3)
    return cell


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f}\u00a0s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
