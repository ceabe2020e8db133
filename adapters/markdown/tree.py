"""A document as a chat can show it: blocks, each a row of styled spans.

Chats nest very little, so every node carries all that it inherits. Any slice of the tree is then a whole document.
"""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import groupby

BULLET = "•"
_BLANK_GLYPHS = "\u115f\u1160\u2800\u3164\uffa0"


class Mark(Enum):
    BOLD = auto()
    ITALIC = auto()
    STRIKE = auto()


@dataclass(frozen=True, slots=True)
class Span:
    """Text in one style. Code and links hold no line break, and no span is both."""

    text: str
    marks: frozenset[Mark] = frozenset()
    code: bool = False
    href: str = ""

    @property
    def written_out(self) -> str:
        """The text, followed by the link's address if that says more."""
        address = self.href.removeprefix("mailto:")
        return self.text if self.text == self.href or address in ("", self.text) else f"{self.text} ({address})"


@dataclass(frozen=True, slots=True)
class Prose:
    """A paragraph, a heading or a list item."""

    spans: tuple[Span, ...]
    gap: bool = True
    """A blank line comes before it."""
    heading: int = 0
    quote: int = 0
    """Which quotation it is in, counting from 1."""
    depth: int = 0
    """How many lists it is in."""
    marker: str = ""
    """BULLET or a number such as "3.", if it starts a list item."""


@dataclass(frozen=True, slots=True)
class Code:
    """Monospace lines. They are never quoted or indented: not every chat can, and it would spoil copying."""

    text: str
    gap: bool = True
    language: str = ""
    header: str = ""
    """The opening lines of `text` that each later message repeats."""


Cell = tuple[Span, ...]


@dataclass(frozen=True, slots=True)
class Table:
    """Like code, it is never quoted or indented. Its cells hold no line break."""

    rows: tuple[tuple[Cell, ...], ...]
    """The first is the header."""
    alignments: tuple[str, ...]
    """For each column, "left", "center" or "right"."""
    widths: tuple[int, ...]
    """For each column, in monospace. The pieces of a split table keep those of the whole."""
    gap: bool = True


Block = Prose | Code | Table


def merged(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Join neighbouring text of one style, so that whatever escapes it sees all of it."""
    result: list[Span] = []
    for (_, apart), group in groupby(spans, lambda span: (span.marks, span.code or bool(span.href))):
        run = list(group)
        result += run if apart or len(run) == 1 else [replace(run[0], text="".join(span.text for span in run))]
    return tuple(span for span in result if span.text)


def visible(text: str) -> bool:
    """Whether there is anything to see. Platforms refuse a message of spaces and zero-width characters."""
    return any(
        char not in _BLANK_GLYPHS and unicodedata.category(char) not in ("Cc", "Cf", "Mn", "Zl", "Zp", "Zs")
        for char in text
    )
