"""An entity's neighbours, and the paths between two."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import islice

from core.knowledge.graph import links, names
from core.wording import one_line
from storage.database import Work
from storage.knowledge.graph_records import Relation
from storage.knowledge.records import Scopes

MOST_DEPTH = 3
MOST_HOPS = 6
MOST_RELATIONS = 2000
"""In one answer, and in one step of a search for paths."""
NEAR_NAMES = 5
NEAR_ENOUGH = 0.6

Path = tuple[Relation, ...]


class UnknownName(Exception):
    def __init__(self, name: str, near: list[str]) -> None:
        hint = f" The nearest names are: {'; '.join(near)}." if near else ""
        super().__init__(f"The graph has nothing called “{one_line(name)}”.{hint}")
        self.name, self.near = name, near


@dataclass(frozen=True)
class Neighbours:
    relations: list[Relation]
    """The nearest first."""
    is_cut: bool
    """There are more than the limit."""


@dataclass(frozen=True)
class Paths:
    paths: list[Path]
    """All of one length, the shortest. A relation may point either way along its path."""
    is_cut: bool
    """Not every relation of a hub was followed, so there may be a path that was missed."""


async def neighbours(work: Work, scopes: Scopes, name: str, *, depth: int = 1, limit: int = 50) -> Neighbours:
    """Raises UnknownName."""
    limit, side = min(limit, MOST_RELATIONS), _Side(await _called(work, scopes, name))
    found: dict[Relation, None] = {}
    for _ in range(min(depth, MOST_DEPTH)):
        if side.edge and len(found) <= limit:
            found |= dict.fromkeys(await side.widen(work, scopes, len(found) + limit + 1))
    return Neighbours(list(found)[:limit], len(found) > limit)


async def paths(work: Work, scopes: Scopes, one: str, other: str, *, hops: int = 4, limit: int = 5) -> Paths:
    """Raises UnknownName. From an entity to itself there is one path, which is empty."""
    start, end = _Side(await _called(work, scopes, one)), _Side(await _called(work, scopes, other))
    is_cut = False
    for _ in range(min(hops, MOST_HOPS)):
        if start.ways.keys() & end.ways.keys() or not (start.edge and end.edge):
            break
        smaller = min(start, end, key=lambda side: len(side.edge))
        is_cut |= len(await smaller.widen(work, scopes, MOST_RELATIONS)) == MOST_RELATIONS
    met = (key for key in start.ways if key in end.ways)
    found = ((*there, *reversed(back)) for key in met for there in start.to(key) for back in end.to(key))
    return Paths(list(dict.fromkeys(islice(found, limit))), is_cut)


@dataclass
class _Side:
    """A search outwards from some entities."""

    edge: list[str]
    ways: dict[str, list[Relation]] = field(init=False)
    """The last step of each shortest way to an entity."""

    def __post_init__(self) -> None:
        self.ways = {key: [] for key in self.edge}

    async def widen(self, work: Work, scopes: Scopes, most: int) -> list[Relation]:
        found = await work.graph.touching(self.edge, scopes, most)
        new: dict[str, list[Relation]] = {}
        for relation in found:
            for key in {relation.subject.key, relation.object.key} - self.ways.keys():
                new.setdefault(key, []).append(relation)
        self.edge, self.ways = list(new), self.ways | new
        return found

    def to(self, key: str) -> Iterator[Path]:
        if not self.ways[key]:
            yield ()
        for last in self.ways[key]:
            yield from ((*before, last) for before in self.to(last.other(key).key))


async def _called(work: Work, scopes: Scopes, name: str) -> list[str]:
    """The keys of what has that name, or is at that path or address."""
    key = names.entity(name).key
    if known := await work.graph.known([key, links.location_key(name.strip())], scopes):
        return list(dict.fromkeys(each for keys in known.values() for each in keys))
    alike = await work.graph.resembling(key, {key[:3], key[-3:]}, scopes, MOST_RELATIONS) if key else {}
    raise UnknownName(name, await asyncio.to_thread(_nearest, key, alike))


def _nearest(key: str, alike: dict[str, str]) -> list[str]:
    likeness = {each: SequenceMatcher(None, key, each).ratio() + NEAR_ENOUGH * (key in each) for each in alike}
    best = sorted((each for each in alike if likeness[each] >= NEAR_ENOUGH), key=lambda each: -likeness[each])
    return list(dict.fromkeys(one_line(alike[each]) for each in best))[:NEAR_NAMES]
