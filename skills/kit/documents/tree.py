"""A document, as every format's writer sees it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal


class DocumentError(Exception):
    """The message says what to change."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(f"line {line}: {message}" if line else message)


@dataclass(frozen=True)
class Span:
    text: str
    """A newline in it breaks the line."""
    line: int = 0
    bold: bool = False
    italic: bool = False
    strike: bool = False
    code: bool = False
    link: str = ""
    blank: bool = False
    """It stands for a fact that someone must fill in."""
    clause: str = ""
    """The number of the clause that it refers to."""


Text = list[Span]


@dataclass
class Heading:
    text: Text
    level: int
    number: str = ""
    new_page: bool = False


@dataclass
class Paragraph:
    text: Text
    number: str = ""
    indented: bool = False


@dataclass
class Listing:
    items: list[list["Block"]]
    marker: Literal["-", "1.", "(1)", "(a)", "(i)"]
    start: int = 1
    indented: bool = False


@dataclass
class Quote:
    blocks: list["Block"]


@dataclass
class Code:
    source: str


@dataclass
class Table:
    rows: list[list[Text]]
    """The first is the header."""
    aligns: list[str]
    line: int
    caption: Text = field(default_factory=list)
    chart: str = ""
    """The kind of chart to draw in its place."""
    label: str = ""


@dataclass(frozen=True)
class Picture:
    data: bytes
    format: Literal["png", "jpeg"]
    width: float
    height: float
    """In points, before it is fitted to the page."""


@dataclass
class Figure:
    picture: Picture
    caption: Text
    note: Text = field(default_factory=list)
    label: str = ""


@dataclass
class References:
    entries: list[Text]
    numbered: bool


@dataclass
class Signatures:
    lead: Text
    signers: list[Text]
    fields: tuple[str, ...] = ("Signature", "Name", "Title", "Date")


Block = Heading | Paragraph | Listing | Quote | Code | Table | Figure | References | Signatures


@dataclass
class Document:
    title: Text
    blocks: list[Block]
    subtitle: Text = field(default_factory=list)
    byline: Text = field(default_factory=list)
    author: str = ""
    paper: str = "a4"
    look: Literal["report", "formal", "letter"] = "report"
    """A letter has no title block."""
    banner: str = ""
    """At the top of every page."""
    notes: list[str] = field(default_factory=list)
    """For the writer, and not part of the document."""


def plain(text: Text) -> str:
    return "".join(span.text for span in text)


def walk(blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        if isinstance(block, Quote):
            yield from walk(block.blocks)
        elif isinstance(block, Listing):
            for item in block.items:
                yield from walk(item)


def texts(document: Document) -> Iterator[Text]:
    """In reading order, to be changed in place."""
    yield from (document.title, document.subtitle, document.byline)
    for block in walk(document.blocks):
        match block:
            case Heading() | Paragraph():
                yield block.text
            case Table():
                yield block.caption
                yield from (cell for row in block.rows for cell in row)
            case Figure():
                yield from (block.caption, block.note)
            case References():
                yield from block.entries
            case Signatures():
                yield from (block.lead, *block.signers)


def substitute(text: Text, pattern: re.Pattern[str], by: Callable[[re.Match[str], Span], Text]) -> None:
    """Replace each match, outside code and links."""
    result: Text = []
    for span in text:
        at = 0
        for match in () if span.code or span.link else pattern.finditer(span.text):
            result += [replace(span, text=span.text[at : match.start()]), *by(match, span)]
            at = match.end()
        result.append(replace(span, text=span.text[at:]))
    text[:] = [span for span in result if span.text]


def after(text: Text, count: int) -> Text:
    """Without its first characters."""
    rest = []
    for span in text:
        if count < len(span.text):
            rest.append(replace(span, text=span.text[count:]))
        count = max(0, count - len(span.text))
    return rest


def section(blocks: list[Block], names: str, deepest: int = 6) -> slice | None:
    """The first heading that matches a pattern, whatever its number, with all that is under it."""
    headings = [(at, block) for at, block in enumerate(blocks) if isinstance(block, Heading)]
    for start, heading in headings:
        if heading.level <= deepest and re.fullmatch(rf"[\d. ]*(?:{names}):?", plain(heading.text), re.IGNORECASE):
            ends = (at for at, other in headings if at > start and other.level <= heading.level)
            return slice(start, next(ends, len(blocks)))
    return None
