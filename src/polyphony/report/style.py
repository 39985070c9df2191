"""Class colours and fonts, the same in every picture, page and video."""

import colorsys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, count

from polyphony.progress import warn

DEFAULT_FONT = "DejaVu Sans"
UNLABELLED_COLOUR = "#f3f3f3"
IDLE_COLOUR = "#a8adb3"
FIRST_COLOURS = (
    *("#2f74c0", "#f08a24", "#35a05a", "#d6453d", "#8e63c2", "#8c5a3c", "#e57cbe", "#b3b52a"),
    *("#1fb5c9", "#f2cb45", "#9cc3ee", "#9ad98b", "#1d5c56", "#fbb39b", "#472f86", "#8f1d4b"),
)


@dataclass(frozen=True)
class Palette:
    """Each class's name and colour. Idle is grey, and no two others are the same."""

    names: Sequence[str]
    idle: Sequence[int] = ()

    @cached_property
    def colours(self) -> list[str]:
        further = map(_further_colour, count())
        working = chain(FIRST_COLOURS, further)
        idle = set(self.idle)
        return [IDLE_COLOUR if index in idle else next(working) for index in range(len(self.names))]


def _further_colour(index: int) -> str:
    """Hues a golden angle apart stay distinct the longest."""
    hue = index * 0.618034 % 1
    channels = colorsys.hsv_to_rgb(hue, 0.45 + index % 3 / 5, 0.92 - index % 4 / 9)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def font_for(texts: Iterable[str]) -> str:
    """The file of an installed font that has the most of these texts' letters."""
    return _font_with(
        frozenset(letter for text in texts for letter in text if not letter.isascii())
    )


@cache
def _font_with(letters: frozenset[str]) -> str:
    # Deferred: only pictures need fonts.
    from matplotlib import font_manager
    from matplotlib.ft2font import FT2Font

    def lacking(file: str) -> list[str]:
        font = FT2Font(file)
        return sorted(letter for letter in {"a", *letters} if not font.get_char_index(ord(letter)))

    default = str(font_manager.findfont(DEFAULT_FONT))
    if not lacking(default):
        return default
    # matplotlib's own list is cached on disk, and would miss a font that was just installed.
    fonts = [font for font in font_manager.FontManager().ttflist if "Last Resort" not in font.name]
    plain = {font.fname for font in fonts if font.style == "normal" and font.weight == 400}
    best = min([default, *sorted(plain)], key=lambda file: len(lacking(file)))
    if lacking(best):
        warn(
            f"no installed font has all of these letters, so {' '.join(lacking(best)[:10])} will "
            "be drawn as boxes. Install a font for their script, such as one of the Noto family"
        )
    return best
