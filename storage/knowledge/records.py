"""What the knowledge bank's tables take and return."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

Scopes = Collection[str] | None
"""Those that may be seen, such as `team` or `channel:slack:C012`. None is all of them, and only for the operator."""
DocumentState = Literal["loading", "ready", "dropped"]
"""Only one that is ready is ever found. One that is dropped is being deleted."""


@dataclass(frozen=True)
class Document:
    id: int
    scope: str
    origin: str
    """A path or a URL, or the name of what was added from a chat. A scope has one ready document for each."""
    title: str
    format: str
    digest: str
    """Of its bytes, and of all else that decides its passages."""
    state: DocumentState
    passages: int
    """How many have been stored."""
    added_by: str
    added_at: float


@dataclass(frozen=True)
class Tally:
    """How much the bank has of one format, in one scope and state."""

    scope: str
    format: str
    state: DocumentState
    documents: int
    passages: int


@dataclass(frozen=True)
class Content:
    """A passage, before it has a place."""

    text: str
    title: str = ""
    heading: str = ""
    page: int | None = None
    authors: tuple[str, ...] = ()
    date: str = ""
    tags: tuple[str, ...] = ()
    address: str = ""

    @property
    def searchable(self) -> str:
        """Its text after its title and headings, which say what the text is about."""
        above = (each for each in dict.fromkeys([self.title, self.heading]) if not self.text.startswith(each))
        return "\n".join([*above, self.text])


@dataclass(frozen=True)
class Passage:
    id: int
    document_id: int
    scope: str
    origin: str
    position: int
    digest: str
    """Of its searchable text. What was worked out from that holds for any passage with the same."""
    content: Content
