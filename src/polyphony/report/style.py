"""Class colours and fonts, the same in every picture, page and video."""

import colorsys
from collections.abc import Iterable
from functools import cache

from matplotlib import colormaps, colors, font_manager
from matplotlib.ft2font import FT2Font

DEFAULT_FONT = "DejaVu Sans"
UNLABELLED_COLOUR = "#f3f3f3"


def class_colours(count: int) -> list[str]:
    """Grey for the first class, which is usually the idle one."""
    paired = [colors.to_hex(colormaps["tab20"](i)) for i in range(20) if i not in (14, 15)]
    chosen = ["#a8adb3", *paired[::2], *paired[1::2]]
    # Hues a golden angle apart stay distinct the longest.
    more = (
        colorsys.hsv_to_rgb(i * 0.618 % 1, 0.45 + i % 3 / 5, 0.9 - i % 2 / 4) for i in range(count)
    )
    return [*chosen, *map(colors.to_hex, more)][:count]


def font_for(texts: Iterable[str]) -> str:
    """The file of an installed font that has the most of these texts' letters."""
    return _font_with(
        frozenset(letter for text in texts for letter in text if not letter.isascii())
    )


@cache
def _font_with(letters: frozenset[str]) -> str:
    def lacking(file: str) -> int:
        font = FT2Font(file)
        return sum(not font.get_char_index(ord(letter)) for letter in {"a", *letters})

    default = str(font_manager.findfont(DEFAULT_FONT))
    if not lacking(default):
        return default
    plain = [f for f in font_manager.fontManager.ttflist if f.style == "normal" and f.weight == 400]
    files = sorted({font.fname for font in plain if "Last Resort" not in font.name})
    return min([default, *files], key=lacking)
