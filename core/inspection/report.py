"""What an inspection finds in one file."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["document", "deck", "sheet", "image", "archive", "other"]
"""A document is prose: PDF, Word, Markdown, HTML or plain text. Code, JSON and the like are `other`."""


@dataclass(frozen=True)
class Section:
    heading: str
    """Empty for what comes before the first. A slide's title is a heading."""
    level: int
    text: str
    """Up to the next heading of any level. Each paragraph, list item, reference or table row is one line.

    It leaves out code, page numbers, running heads and the labels inside pictures.
    """
    pictures: int = 0


@dataclass(frozen=True)
class Chart:
    where: str
    """Such as "page 3" or "slide 2". Empty if it is the file itself."""
    problem: str = ""
    """Such as "it shows no data". One with a problem does not count."""
    digest: str = field(default="", compare=False)
    """The same for the same picture, such as a PNG and the copy of it in a Word file."""


@dataclass(frozen=True)
class Inspected:
    kind: Kind
    problem: str = ""
    """Why it does not open as the type that its name says. With one, nothing else is known."""
    about: str = ""
    """Such as "PDF, 7 pages"."""
    sections: tuple[Section, ...] = ()
    """All of its text. An archive has one for each member, headed by the name, with the content if that is text."""
    links: tuple[str, ...] = ()
    """Where its hyperlinks lead."""
    charts: tuple[Chart, ...] = ()
    cut: bool = False
    """It holds more text than an inspection returns."""

    @property
    def text(self) -> str:
        return "\n".join(line for section in self.sections for line in (section.heading, section.text) if line)
