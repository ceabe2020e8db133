"""The nearest vectors where there is no pgvector: a Faiss index in this process, which follows the database.

It compares the query with every vector. So it misses nothing under any filter, and there is no graph to build at start.
"""

import asyncio
import importlib
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from storage.database import Database
from storage.knowledge.filters import Reach
from storage.knowledge.search import Mark

if TYPE_CHECKING:
    from storage.knowledge.vectors import Matrix

BATCH = 2000
RECHECK_SECONDS = 60
"""A deletion leaves the mark as it was. Its vectors are never found, and a search after this long frees them."""
SURPLUS = 10
"""So many times more are taken than are wanted, since some will be out of reach."""


class MemoryIndex:
    def __init__(self, database: Database, model: str, dimensions: int) -> None:
        self._database, self.model, self.dimensions = database, model, dimensions
        self._faiss: Any = None
        self._index: Any = None
        self._seen: tuple[Mark, float] | None = None
        self._following = asyncio.Lock()
        # A thread goes on after its task is cancelled, and Faiss must not be searched while it is changed.
        self._turn = threading.Lock()

    async def nearest(self, vector: "Matrix", mark: Mark, reach: Reach, most: int) -> list[int]:
        await self._follow(mark)
        if (allowed := reach.few) is None:
            near = await asyncio.to_thread(self._search, vector, most * SURPLUS, None)
            async with self._database.read() as work:
                await work.search.prepare()
                if len(kept := await work.search.keep(near[: 2 * most], reach)) < most:
                    kept += await work.search.keep(near[2 * most :], reach)
                if len(kept) >= most or len(near) < most * SURPLUS:
                    return kept[:most]
                allowed = await work.search.within(reach)
        return await asyncio.to_thread(self._search, vector, most, allowed)

    async def _follow(self, mark: Mark) -> None:
        async with self._following:
            if self._seen == (moment := (mark, self._database.clock() // RECHECK_SECONDS)):
                return
            async with self._database.read() as work:
                stored = await work.search.vectors.ids(self.model)
            if self._seen and mark.oldest_vector > self._seen[0].newest_vector:
                # All have been made afresh.
                await asyncio.to_thread(self._keep_only, [])
            new = await asyncio.to_thread(self._keep_only, stored)
            for start in range(0, len(new), BATCH):
                async with self._database.read() as work:
                    ids, matrix = await work.search.vectors.read(self.model, new[start : start + BATCH])
                if matrix.shape[1] == self.dimensions:
                    await asyncio.to_thread(self._add, ids, matrix)
            self._seen = moment

    def _keep_only(self, stored: Sequence[int]) -> list[int]:
        """Returns those of them that it lacks."""
        import numpy as np

        with self._turn:
            if self._index is None:
                faiss = self._faiss = importlib.import_module("faiss")
                self._index = faiss.index_factory(self.dimensions, "IDMap,SQfp16", faiss.METRIC_INNER_PRODUCT)
            held, wanted = self._faiss.vector_to_array(self._index.id_map), np.array(stored, np.int64)
            if len(gone := held[~np.isin(held, wanted)]):
                self._index.remove_ids(gone)
            return list(np.sort(wanted[~np.isin(wanted, held)]).tolist())

    def _add(self, ids: Sequence[int], matrix: "Matrix") -> None:
        import numpy as np

        with self._turn:
            self._faiss.omp_set_num_threads(1)
            self._index.add_with_ids(matrix, np.array(ids, np.int64))

    def _search(self, vector: "Matrix", most: int, allowed: Sequence[int] | None) -> list[int]:
        import numpy as np

        faiss = self._faiss
        only = (
            None if allowed is None else faiss.SearchParameters(sel=faiss.IDSelectorBatch(np.array(allowed, np.int64)))
        )
        with self._turn:
            # One query is one thread's work. Others would only spin.
            faiss.omp_set_num_threads(1)
            _, (ids,) = self._index.search(vector[None], most, params=only)
        return list(ids[ids >= 0].tolist())
