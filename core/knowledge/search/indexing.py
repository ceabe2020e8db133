"""Making new passages findable."""

from collections.abc import Sequence

from storage.database import Work
from storage.knowledge.records import Passage


async def add(work: Work, passages: Sequence[Passage]) -> None:
    """In the transaction that stores them."""
