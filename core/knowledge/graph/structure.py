"""The relations that a document's structure gives for free."""

from collections.abc import Sequence

from core.knowledge.readers.chunk import Chunk
from storage.database import Work
from storage.knowledge.records import Document, Passage


async def add(work: Work, document: Document, passages: Sequence[Passage], chunks: Sequence[Chunk]) -> None:
    """In the transaction that stores the passages."""
