"""What a deck says, before it is laid out."""

from dataclasses import dataclass, field
from typing import Literal

from skills.kit.documents.tree import Span

Role = Literal["plain", "bullet", "number", "letter", "heading", "code", "figure", "source"]
ChartKind = Literal["bar", "horizontal", "stacked", "line", "pie", "scatter", "histogram"]


@dataclass(frozen=True)
class Paragraph:
    runs: tuple[Span, ...]
    role: Role = "plain"
    level: int = 0
    number: int = 1
    """Its place in a numbered or lettered list."""

    @property
    def text(self) -> str:
        return "".join(run.text for run in self.runs)


def paragraph(text: str, role: Role = "plain", level: int = 0, number: int = 1) -> Paragraph:
    return Paragraph((Span(text),), role, level, number)


Text = tuple[Paragraph, ...]


@dataclass(frozen=True)
class Series:
    name: str
    values: tuple[float | None, ...]
    xs: tuple[float, ...] = ()
    """In a scatter chart."""


@dataclass(frozen=True)
class Chart:
    """A histogram's second series, if it has one, is a curve over the bars."""

    kind: ChartKind
    title: str
    x_label: str
    y_label: str
    categories: tuple[str, ...]
    series: tuple[Series, ...]


@dataclass(frozen=True)
class Picture:
    data: bytes
    description: str
    aspect: float


@dataclass(frozen=True)
class Table:
    rows: tuple[Text, ...]
    """The first is the header. A cell is one paragraph."""


def table(rows: list[list[str]]) -> Table:
    return Table(tuple(tuple(map(paragraph, row)) for row in rows))


@dataclass(frozen=True)
class Figures:
    cards: tuple[Text, ...]


Visual = Chart | Picture | Table | Figures
Block = Paragraph | Visual


@dataclass
class Slide:
    title: str
    blocks: list[Block] = field(default_factory=list)
    notes: str = ""
    kind: Literal["cover", "section", "content", "references"] = "content"
    line: int = 0
    """Where it starts in the outline."""

    @property
    def label(self) -> str:
        return f'Slide "{self.title[:60]}"' + (f" (line {self.line})" if self.line else "")
