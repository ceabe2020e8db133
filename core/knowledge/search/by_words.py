"""The best passages by BM25, without scoring every one that has a common word."""

import asyncio
import math
from dataclasses import replace
from itertools import combinations

from core.knowledge.search import terms
from storage.database import Database
from storage.knowledge.filters import Reach
from storage.knowledge.fulltext import Clauses, Frequencies

DRIFT = 0.1
"""Common terms are sampled again once the bank has grown or shrunk by this share."""
PAIRED = 4
"""How many of the common terms, rarest first, may bring a passage in by being there together."""


class WordSearch:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._sample: Frequencies | None = None

    async def best(self, query: str, total: int, reach: Reach, most: int) -> list[int]:
        """`total` is how many passages the bank has."""
        if not (wanted := await asyncio.to_thread(terms.of_query, query)):
            return []
        async with self._database.read() as work:
            await work.search.prepare()
            index, sample = work.search.text, self._sample
            if not sample or abs(total - sample.total) > DRIFT * sample.total:
                sample = self._sample = await index.sample(total)
            having = {term: sample.having[term] for term in wanted if term in sample.having}
            if rest := [term for term in wanted if term not in having]:
                having |= await index.count(rest)
            if not having:
                return []
            known, budget = Frequencies(total, having, sample.mean_length), index.affordable
            while True:
                clauses = shortlist(known, budget) if reach.few is None else None
                found = await index.best(known, clauses, reach, most)
                if clauses is None or len(found) == most:
                    return found
                reach = replace(reach, is_narrow=True)
                while shortlist(known, budget) == clauses:
                    budget *= 3


def shortlist(known: Frequencies, budget: int) -> Clauses | None:
    """What about `budget` passages match, and the best are likely to. None if all can be scored.

    BM25 weighs a term by its rarity, so a passage scores well by having a rare term, or several common ones.
    """

    def expected(clause: tuple[str, ...]) -> float:
        return known.total * math.prod(min(known.having[term] / max(known.total, 1), 1) for term in clause)

    common = sorted(known.having, key=lambda term: (known.having[term], term))
    if len(common) == 1 or sum(known.having.values()) <= budget:
        return None
    chosen: list[tuple[str, ...]] = []
    left = float(budget)
    while known.having[common[0]] <= left:
        left -= known.having[common[0]]
        chosen.append((common.pop(0),))
    # Whatever is left, the passages that have several common terms get a hearing.
    left = max(left, budget / 2)
    for size in range(2, min(len(common), PAIRED) + 1):
        groups = sorted(combinations(common[:PAIRED], size), key=expected)
        if expected(groups[0]) <= left or size == min(len(common), PAIRED):
            chosen.append(groups[0])
            left -= expected(groups[0])
            return chosen + [group for group in groups[1:] if (left := left - expected(group)) >= 0]
    return chosen
