"""What a reader tells the host."""

from dataclasses import dataclass, field

TEXT_CHARACTERS = 2_000_000


@dataclass
class Extract:
    text: str = ""
    title: str = ""
    authors: list[str] = field(default_factory=list)
    date: str = ""
    site: str = ""
    citation: dict[str, list[str]] = field(default_factory=dict)
    """The `citation_*` tags that publishers put on a paper's page, without that prefix."""
    links: dict[str, str] = field(default_factory=dict)
    """The label of each address."""
    refresh: str = ""
    """Where the page sends a browser on to."""
    pages: int = 0
    blank_pages: int = 0
    problem: str = ""
    """A clause, such as "it is damaged"."""
