"""Choosing, from the facts that an audience may know, those that fit a turn."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from core.memory.keeping import day_of
from core.policy.audience import kind_of
from core.tools.ranking import ranked
from core.wording import one_line
from storage.memory import Fact

PREFERENCE_SHARE = 1 / 3
"""How someone likes an answer has no word in common with the question, so preferences get this much in any case."""
FUSION = 60

Likeness = Callable[[str, Sequence[str]], Awaitable[Sequence[float] | None]]
"""How near in meaning each text is to the query, if that can be told."""


@dataclass(frozen=True)
class _Described:
    fact: Fact
    name: str = "?"

    @property
    def description(self) -> str:
        return self.fact.text


def line_of(fact: Fact) -> str:
    about = ", ".join(filter(None, [kind_of(fact.scope), one_line(fact.author_name, 40), day_of(fact)]))
    return f"[{fact.id}] {fact.text} ({about})"


def by_words(facts: Sequence[Fact], query: str) -> list[Fact]:
    """Those that share a word with it, the best first, and of equals the newest."""
    return [each.fact for each in ranked([_Described(fact) for fact in reversed(facts)], query)]


async def chosen(facts: Sequence[Fact], query: str, budget: int, likeness: Likeness | None = None) -> list[Fact]:
    """In the order given. While all of them fit, no ranking is needed, and no embedding model."""
    # No token is shorter than a byte.
    if sum(len(line_of(fact).encode()) + 1 for fact in facts) <= budget:
        return list(facts)
    weights = await asyncio.to_thread(_weights, facts)
    if sum(weights.values()) <= budget:
        return list(facts)
    rankings = [await asyncio.to_thread(by_words, facts, query)]
    if likeness and (nearness := await likeness(query, [fact.text for fact in facts])) is not None:
        rankings.append([facts[at] for at in sorted(range(len(facts)), key=lambda at: -nearness[at])])
    scores = Counter[int]()
    for ranking in rankings:
        scores.update({fact.id: 10**9 // (FUSION + rank) for rank, fact in enumerate(ranking, 1)})
    best = sorted(facts, key=lambda fact: (-scores[fact.id], -fact.said_at))
    taken, used = set[int](), 0
    for some, room in (
        ([each for each in best if each.kind == "preference"], budget * PREFERENCE_SHARE),
        (best, budget),
    ):
        for fact in some:
            if fact.id not in taken and used + weights[fact.id] <= room:
                taken.add(fact.id)
                used += weights[fact.id]
    return [fact for fact in facts if fact.id in taken]


def _weights(facts: Sequence[Fact]) -> dict[int, int]:
    from core.models import tokens

    return {fact.id: tokens.count(line_of(fact)) + 1 for fact in facts}
