"""Measures that the PDF and the Word file share, in points."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import groupby

from skills.kit.documents.tree import Block, Document, Heading, Picture, Table, plain, texts

PAPERS = {"a4": (595.3, 841.9), "letter": (612.0, 792.0)}
MARGIN = 72.0
CELL_PADDING = 5.0
INDENT = 36.0
_LONGEST_WORD = 10.0
"""In ems. A longer one is broken rather than let it take a table's width."""


@dataclass(frozen=True)
class Grid:
    widths: list[float]
    size: float
    landscape: bool


def text_width(paper: str) -> float:
    return PAPERS[paper][0] - 2 * MARGIN


def picture_width(picture: Picture, paper: str) -> float:
    tallest = PAPERS[paper][1] - 2 * MARGIN - 110
    return min(picture.width, text_width(paper), tallest * picture.width / picture.height)


def grid(table: Table, paper: str) -> Grid:
    """No word is broken if smaller type or a page on its side can avoid it."""
    columns = [[plain(cell) for cell in column] for column in zip(*table.rows, strict=True)]
    words = [[word for cell in column for word in re.split(r"[ \n]|(?<=[\u2e80-\ud7ff])", cell)] for column in columns]
    least = [min(max(2, *map(_ems, each)), _LONGEST_WORD) for each in words]
    most = [max(low, min(_usual(column), 45)) for low, column in zip(least, columns, strict=True)]
    for size, landscape in ((9.5, False), (8.5, False), (9.0, True), (7.5, True)):
        room = (PAPERS[paper][landscape] - 2 * MARGIN - 2 * CELL_PADDING * len(columns)) / size
        # Columns of prose need more than their longest word to be read.
        if sum(max(low, min(high, 7)) for low, high in zip(least, most, strict=True)) <= room:
            break
    if sum(least) < room < sum(most):
        share = (room - sum(least)) / (sum(most) - sum(least))
        ems = [low + (high - low) * share for low, high in zip(least, most, strict=True)]
    else:
        wanted = least if sum(least) >= room else most
        ems = [each * room / sum(wanted) for each in wanted]
    return Grid([each * size + 2 * CELL_PADDING for each in ems], size, landscape)


def runs(document: Document) -> list[tuple[bool, list[Block]]]:
    """The blocks, split where the page turns on its side. A heading turns with what follows it."""
    turned: list[bool] = []
    for block in reversed(document.blocks):
        wide = isinstance(block, Table) and grid(block, document.paper).landscape
        turned.append(wide or (isinstance(block, Heading) and any(turned[-1:])))
    pairs = zip(reversed(turned), document.blocks, strict=True)
    return [(wide, [block for _, block in run]) for wide, run in groupby(pairs, lambda pair: pair[0])]


def running_title(document: Document) -> str:
    title = plain(document.title)
    while _ems(title) > 44:
        title = (title.rpartition(" ")[0] or title[:-2]).rstrip(",:;…") + "…"
    return title


def cjk_region(document: Document) -> str:
    """Whose shapes the shared characters take."""
    everything = "".join(map(plain, texts(document)))
    return "JP" if re.search("[\u3040-\u30ff]", everything) else "KR" if re.search("[가-힣]", everything) else "SC"


def _usual(column: list[str]) -> float:
    """One long cell does not widen its column at the others' cost."""
    lengths = [_ems(cell) for cell in column]
    return min(max(lengths), 1.5 * sum(lengths) / len(lengths))


def _ems(text: str) -> float:
    """On the generous side, since Word may stand in a wider font."""

    def width(character: str) -> float:
        if unicodedata.east_asian_width(character) in "WF":
            return 1
        if character.isupper() or character in "mw%":
            return 0.8
        return 0.35 if character in " .,:;il()" else 0.66 if character.isdigit() else 0.58

    return sum(map(width, text))
