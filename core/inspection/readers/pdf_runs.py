# mypy: disable-error-code="import-not-found,import-untyped"
"""A PDF page's text as runs: stretches of one line with no wide gap, in the order in which they were written."""

import ctypes
import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from pypdfium2 import raw

from core.inspection.readers.pdf_tags import Tag

MAX_CHARACTERS = 50_000
"""Of one page."""
# pdfium's stand-ins for a hyphen at the end of a line, and the ligatures.
_SPELLED = {2: "-", 0xFFFE: "-", 0xFB00: "ff", 0xFB01: "fi", 0xFB02: "fl", 0xFB03: "ffi", 0xFB04: "ffl"}


class Box(NamedTuple):
    """In points, from the bottom left of the page."""

    left: float
    bottom: float
    right: float
    top: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def joined(self, other: "Box") -> "Box":
        return Box(min(self[0], other[0]), min(self[1], other[1]), max(self[2], other[2]), max(self[3], other[3]))

    def grown(self, by: float) -> "Box":
        return Box(self.left - by, self.bottom - by, self.right + by, self.top + by)

    def holds(self, other: "Box") -> bool:
        """Whether the other's middle lies within this."""
        x, y = (other.left + other.right) / 2, (other.bottom + other.top) / 2
        return self.left <= x <= self.right and self.bottom <= y <= self.top


@dataclass(frozen=True)
class _Style:
    size: float
    bold: bool
    mono: bool
    direction: complex
    tag: Tag | None
    content: int
    """The number of the marked content that it is in."""


@dataclass
class Run:
    page: int
    text: str
    box: Box
    baseline: float
    size: float
    bold: bool
    mono: bool
    tag: Tag | None
    turned: bool


def runs_of(page: Any, index: int, tags: dict[int, Tag]) -> list[Run]:
    text = page.get_textpage()
    styles: dict[int | None, _Style] = {}
    runs: list[Run] = []
    rectangle, x, y = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    space, typed, end = False, False, 0j
    last: _Style | None = None
    for at in range(min(text.count_chars(), MAX_CHARACTERS)):
        code = raw.FPDFText_GetUnicode(text, at)
        if (character := _SPELLED.get(code) or chr(min(code, 0x10FFFF))).isspace():
            space, typed = True, typed or not raw.FPDFText_IsGenerated(text, at)
            continue
        piece = raw.FPDFText_GetTextObject(text, at)
        if (key := ctypes.cast(piece, ctypes.c_void_p).value) not in styles:
            styles[key] = _style(text, at, piece, tags)
        style = styles[key]
        # pdfium does not tell a soft hyphen from a real one, but a typesetter marks what it added apart from the word.
        if code == 2 and last and last.content != style.content:
            character = "\xad"
        raw.FPDFText_GetLooseCharBox(text, at, rectangle)
        raw.FPDFText_GetCharOrigin(text, at, x, y)
        box = Box(rectangle.left, rectangle.bottom, rectangle.right, rectangle.top)
        # Turned so that the text runs from left to right.
        origin = complex(x.value, y.value) / style.direction
        step, size = origin - end, max(style.size, runs[-1].size if runs else 0)
        near = abs(step.imag) < 0.6 * size and -2 * size < step.real < (4 if typed else 0.9) * size
        if last and near and last.direction == style.direction and _together(last.tag, style.tag):
            run = runs[-1]
            # A footnote's mark must not become another digit of a number.
            raised = (step.imag > 0.2 * size and character.isdigit()) or _is_mark(last) != _is_mark(style)
            run.text += " " * ((space and (typed or step.real > 0.1 * size)) or raised) + character
            run.box, run.mono, run.tag = run.box.joined(box), run.mono and style.mono, run.tag or style.tag
            # A font that stands in for Chinese or Japanese often has no bold.
            run.bold &= style.bold or not character.isalnum() or character >= "\u2e80"
            if style.size > run.size:
                run.size, run.baseline = style.size, y.value
        else:
            if runs and typed:
                runs[-1].text += " "
            turned = style.direction != 1
            runs.append(Run(index, character, box, y.value, style.size, style.bold, style.mono, style.tag, turned))
        end = origin + (box.width if abs(style.direction.real) > 0.7 else box.height)
        space, typed, last = False, False, style
    for run in runs:
        # pdfium gives a character beyond the first 65,536 in two halves.
        run.text = run.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return runs


def _is_mark(style: _Style) -> bool:
    return bool(style.tag and style.tag.mark)


def _together(one: Tag | None, other: Tag | None) -> bool:
    return one is None or other is None or one.cell == other.cell


def _style(text: Any, at: int, piece: Any, tags: dict[int, Tag]) -> _Style:
    matrix, name, flags = raw.FS_MATRIX(), ctypes.create_string_buffer(200), ctypes.c_int()
    raw.FPDFText_GetMatrix(text, at, matrix)
    raw.FPDFText_GetFontInfo(text, at, name, len(name), flags)
    font = name.value.decode(errors="replace")
    angle = round(math.atan2(matrix.b, matrix.a), 2)
    content = raw.FPDFPageObj_GetMarkedContentID(piece) if piece else -1
    return _Style(
        size=round(raw.FPDFText_GetFontSize(text, at) * math.hypot(matrix.c, matrix.d), 1),
        bold=bool(re.search("bold|black|heavy|demi|cmbx|-medi", font, re.IGNORECASE)),
        mono=bool(re.search("mono|courier|consol|cmtt", font, re.IGNORECASE)),
        direction=complex(math.cos(angle), math.sin(angle)),
        tag=tags.get(content),
        content=content,
    )
