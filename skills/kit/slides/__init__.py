"""From a Markdown outline to a PowerPoint deck: `outline` reads, `layout` measures and places, `writing` draws."""

from collections.abc import Iterator
from contextlib import contextmanager

from skills.kit.documents.tree import DocumentError
from skills.kit.slides.content import Slide


class DeckError(ValueError):
    """Its message says what is wrong, and what to do about it."""


@contextmanager
def naming_faults(slide: Slide, faults: list[str]) -> Iterator[None]:
    """Notes a slide's fault and carries on, so that one attempt shows them all. Tables and charts raise ValueError."""
    try:
        yield
    except (ValueError, DocumentError) as error:
        faults.append(f"{slide.label}: {str(error).rstrip('.')}.")
