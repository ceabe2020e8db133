# mypy: disable-error-code="import-not-found,import-untyped"
"""How much room text takes, in points.

The deck is set in Arial, but is measured in DejaVu Sans. That is wider, and is what a viewer without Arial falls
back to, so what fits here fits in both.
"""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from matplotlib import get_data_path
from PIL import ImageFont

from skills.kit.slides.content import Paragraph, paragraph

INDENT = 36
BULLET = 22
GAP = 0.45
"""Before each paragraph, as a share of its size."""

_EM = 200
_BOLD_ROLES = ("heading", "figure")


def size_of(each: Paragraph, base: int) -> int:
    if each.role == "figure":
        return base * 2
    if each.role == "source":
        return 12
    return base - 4 if each.role == "code" else base - 2 if each.level else base


def margin_of(each: Paragraph, base: int) -> int:
    """Markers hang in the last step of it."""
    return INDENT * each.level + hang_of(each, base)


def hang_of(each: Paragraph, base: int) -> int:
    if each.role in ("number", "letter"):
        return max(INDENT, round(base * 0.7 * (len(str(each.number)) + 0.8)))
    return BULLET if each.role == "bullet" else 0


def text_width(text: str, size: float, *, bold: bool = False, code: bool = False) -> float:
    return size * sum(_advance(char, bold, code) for char in text)


def widest_word(each: Paragraph, base: int) -> float:
    return max((width for width, _ in _words(each)), default=0) * size_of(each, base)


def line_width(each: Paragraph, base: int) -> float:
    return sum(width + space for width, space in _words(each)) * size_of(each, base)


def line_count(each: Paragraph, base: int, width: float) -> int:
    room = (width - margin_of(each, base)) / size_of(each, base) * 0.99
    lines, used = 1, 0.0
    for word, space in _words(each):
        if used and used + word > room:
            lines, used = lines + 1, 0
        if word > room:
            broken = math.floor(word / max(room - 1, 1))
            lines, used = lines + broken, -broken * max(room - 1, 1)
        used += word + space
    return lines


def lines_of(text: str, size: int, width: float, *, bold: bool = False) -> int:
    return line_count(paragraph(text, "heading" if bold else "plain"), size, width)


def height(text: Iterable[Paragraph], base: int, width: float) -> float:
    total = 0.0
    for each in text:
        leading = 1.45 if any(map(is_wide, each.text)) else 1.2
        gap = GAP if total and each.role != "code" else 0
        total += size_of(each, base) * (line_count(each, base, width) * leading + gap * leading)
    return total


def is_wide(char: str) -> bool:
    return char > "\u1000" and unicodedata.east_asian_width(char) in "WF"


@lru_cache(4096)
def _words(each: Paragraph) -> tuple[tuple[float, float], ...]:
    """In ems, each piece that is not broken, and the space after it. CJK may break after any character."""
    words, word = [], 0.0
    for run in each.runs:
        bold, code = run.bold or each.role in _BOLD_ROLES, run.code or each.role == "code"
        for char in run.text:
            advance = _advance(char, bold, code)
            if char == " ":
                words.append((word, advance))
                word = 0
            elif is_wide(char) and not re.match(r"[、。，．！？）」』ー]", char):
                words.append((word, 0))
                word = advance
            else:
                word += advance
    return (*words, (word, 0))


@cache
def _advance(char: str, bold: bool, code: bool) -> float:
    if is_wide(char):
        return 1.05
    return float(_font("DejaVuSansMono" if code else "DejaVuSans-Bold" if bold else "DejaVuSans").getlength(char)) / _EM


@cache
def _font(name: str) -> Any:
    return ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", f"{name}.ttf"), _EM)
