"""How near facts are to a request in meaning. Their vectors are only ever held in memory."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from core.knowledge.search.embedding import Embedder, Embedders, NoEmbeddings
from core.policy.purse import Paying

if TYPE_CHECKING:
    from storage.knowledge.vectors import Matrix

PATIENCE_SECONDS = 1.5
"""No answer waits longer for its facts. What is not embedded by then is ready for a later turn."""
MOST_VECTORS = 10_000
BATCH = 64


class Meanings:
    """One for each process."""

    def __init__(self, embedders: Embedders) -> None:
        self._embedders = embedders
        self._vectors: dict[tuple[str, str], Matrix] = {}
        self._turn = asyncio.Lock()
        self._going: set[asyncio.Task[list[float] | None]] = set()

    async def likeness(self, paying: Paying, query: str, texts: Sequence[str]) -> list[float] | None:
        if (embedder := self._embedders.current).trouble:
            return None
        self._going.add(task := asyncio.create_task(self._compared(embedder, paying, query, texts)))
        task.add_done_callback(self._going.discard)
        done, _ = await asyncio.wait([task], timeout=PATIENCE_SECONDS)
        return task.result() if done else None

    async def _compared(
        self, embedder: Embedder, paying: Paying, query: str, texts: Sequence[str]
    ) -> list[float] | None:
        try:
            async with self._turn:
                if len(self._vectors) > MOST_VECTORS:
                    self._vectors.clear()
                new = [text for text in dict.fromkeys(texts) if (embedder.name, text) not in self._vectors]
                for some in (new[first : first + BATCH] for first in range(0, len(new), BATCH)):
                    made = await embedder.embed(some, paying)
                    self._vectors |= {(embedder.name, text): made[at] for at, text in enumerate(some)}
                vectors = [self._vectors[embedder.name, text] for text in texts]
            (asked,) = await embedder.embed([query], paying, is_query=True)
        except NoEmbeddings:
            return None
        return [float(each @ asked) if len(each) == len(asked) else 0 for each in vectors]
