"""What a reader makes of a file."""

from dataclasses import dataclass

CHUNK_CHARACTERS = 1200
"""About what the default embedding model reads of a text."""


@dataclass(frozen=True)
class Chunk:
    text: str
    title: str = ""
    """Of the work that it is part of: a document, a conversation, a channel or a post."""
    heading: str = ""
    """The headings above it, outermost first, joined by " > "."""
    page: int | None = None
    """Or the slide, counted from 1."""
    authors: tuple[str, ...] = ()
    date: str = ""
    """As 2024, 2024-03 or 2024-03-09."""
    tags: tuple[str, ...] = ()
    address: str = ""
    """Its own URL, if it has one."""
    links: tuple[str, ...] = ()
    """What it links to: URLs, relative paths as they are written, and the names in [[wiki links]]."""
    replies: tuple[tuple[str, str], ...] = ()
    """Who answers whom in it."""
    statements: tuple[tuple[str, str, str], ...] = ()
    """Subject, predicate and object, where it comes in that form."""
