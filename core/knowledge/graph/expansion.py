"""Widening a search through the graph, to passages that need share no word with the question.

Weight spreads from the entities that the question and its best hits name. An entity shares its weight among its
relations, so a hub passes on little, and a relation in the question's own words gets more.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from core.knowledge.graph import links
from core.knowledge.graph.question import Question
from storage.database import Work
from storage.knowledge.graph_records import Basis, Place, Relation
from storage.knowledge.records import Passage, Scopes

Key = TypeVar("Key")

HOPS = 2
BEST_HITS = 5
MOST_NAMED = 6
MOST_ENTITIES = 8
"""Followed in one hop."""
HUB: dict[Basis, int] = {"statement": 40, "link": 20, "label": 10}
"""With this many relations, only those in the question's words are followed, and no label."""
WEIGHT: dict[Basis, float] = {"statement": 0.7, "link": 0.7, "label": 0.2}
MOST_PLACES = 4
SPAN = 500
"""How many of a linked document's passages are looked at."""
CANDIDATES = 8
FROM_A_PLACE = 2


@dataclass(frozen=True)
class Reached:
    passage: Passage
    via: tuple[Relation, ...]
    """In order, from the question or a hit."""


@dataclass(frozen=True)
class _Way:
    weight: float
    via: tuple[Relation, ...] = ()

    def times(self, factor: float) -> "_Way":
        return _Way(self.weight * factor, self.via)


async def expand(work: Work, scopes: Scopes, query: str, hits: Sequence[Passage], limit: int) -> list[Reached]:
    """Passages other than the hits, the most promising first."""
    if limit < 1:
        return []
    spread = _Spread(Question(query))
    await _start(work, scopes, spread, hits[:BEST_HITS])
    for _ in range(HOPS):
        if edge := spread.take_edge():
            around = await work.graph.around(edge, scopes, HUB)
            for key, way in edge.items():
                spread.leave(key, way, around[key])
    return await _gather(work, scopes, spread, hits, limit)


@dataclass
class _Spread:
    question: Question
    entities: dict[str, _Way] = field(default_factory=dict)
    left: set[str] = field(default_factory=set)
    passages: dict[int, _Way] = field(default_factory=dict)
    places: dict[Place, _Way] = field(default_factory=dict)

    def take_edge(self) -> dict[str, _Way]:
        edge = _best({key: way for key, way in self.entities.items() if key not in self.left}, MOST_ENTITIES)
        self.left |= edge.keys()
        return edge

    def leave(self, key: str, way: _Way, relations: Sequence[Relation]) -> None:
        degrees = Counter(each.basis for each in relations)
        for relation in relations:
            is_hub = (degree := degrees[relation.basis]) >= HUB[relation.basis]
            if is_hub and relation.basis == "label":
                continue
            fit = self.question.fit(f"{relation.predicate} {relation.other(key).name}")
            if (fit or not is_hub) and relation not in way.via:
                self.follow(key, way.times(WEIGHT[relation.basis] * (1 + 2 * fit) / math.sqrt(degree)), relation)

    def follow(self, key: str, way: _Way, relation: Relation) -> None:
        way, other = _Way(way.weight, (*way.via, relation)), relation.other(key)
        if other.key == key or (other.kind == "document" and len(way.via) > HOPS):
            return
        _offer(self.entities, other.key, way)
        if relation.basis == "statement" or relation.subject.kind == relation.object.kind == "person":
            _offer(self.passages, relation.passage_id, way)
        elif other.kind != "document":
            return
        elif relation.basis == "label":
            _offer(self.places, Place(relation.passage_id, is_whole=False), way)
        elif relation.target and other == relation.object:
            _offer(self.places, relation.target, way)
        else:
            _offer(self.passages, relation.passage_id, way.times(0.5))


async def _start(work: Work, scopes: Scopes, spread: _Spread, hits: Sequence[Passage]) -> None:
    spans = spread.question.names
    known, taken = await work.graph.known(spans, scopes), list[range]()
    for key, span in spans.items():
        is_part = any(span.start in longer and span[-1] in longer for longer in taken)
        if key in known and not is_part and len(taken) < MOST_NAMED:
            taken.append(span)
            spread.entities |= dict.fromkeys(known[key], _Way(1))
    stated = await work.graph.stated_in([hit.id for hit in hits], scopes)
    for rank, hit in enumerate(hits):
        way, whole = _Way(1 / (1 + rank / 2)), links.work_key(hit)
        _offer(spread.entities, whole, way.times(0.4))
        own = [each for each in stated if each.passage_id == hit.id]
        degrees = Counter(each.basis for each in own)
        for relation in own:
            fit = spread.question.fit(str(relation) if relation.basis == "statement" else relation.other(whole).name)
            share = way.times(WEIGHT[relation.basis] * (1 + 2 * fit) / math.sqrt(degrees[relation.basis]))
            ends = relation.subject.key, relation.object.key
            for key in [whole] if whole in ends else ends:
                spread.follow(key, share, relation)


async def _gather(work: Work, scopes: Scopes, spread: _Spread, hits: Sequence[Passage], limit: int) -> list[Reached]:
    question, had = spread.question, {hit.id for hit in hits}
    ways = _best({each: way for each, way in spread.passages.items() if each not in had}, 3 * limit)
    found = await work.documents.passages(ways, scopes) if ways else {}
    scored: dict[int, _Way] = {}

    def score(passage: Passage, way: _Way, fit: float) -> None:
        # To share an author or a tag is not enough by itself.
        if fit or all(each.basis != "label" for each in way.via):
            found[passage.id] = passage
            _offer(scored, passage.id, way.times(1 + 2 * fit))

    for each, way in ways.items():
        if passage := found.get(each):
            score(passage, way, question.fit(passage.content.searchable))
    for place, way in _best(spread.places, MOST_PLACES).items():
        there = await work.graph.at(place, question.spellings, scopes, span=SPAN, most=CANDIDATES)
        fitting = question.by_fit([each for each in there if each.id not in had])
        for rank, (passage, fit) in enumerate(fitting[:FROM_A_PLACE]):
            if fit or not rank:
                score(passage, way.times(1 / (1 + rank)), fit)
    reached = (Reached(found[each], way.via) for each, way in _best(scored, len(scored)).items())
    return _distinct(reached, {hit.digest for hit in hits})[:limit]


def _distinct(reached: Iterable[Reached], digests: set[str]) -> list[Reached]:
    firsts: dict[str, Reached] = {}
    for each in reached:
        firsts.setdefault(each.passage.digest, each)
    return [each for digest, each in firsts.items() if digest not in digests]


def _offer(ways: dict[Key, _Way], key: Key, way: _Way) -> None:
    if key not in ways or way.weight > ways[key].weight:
        ways[key] = way


def _best(ways: dict[Key, _Way], most: int) -> dict[Key, _Way]:
    return dict(sorted(ways.items(), key=lambda each: -each[1].weight)[:most])
