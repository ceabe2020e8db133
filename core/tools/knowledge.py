"""Searching the knowledge bank, and walking its graph."""

import asyncio
from collections.abc import Iterable, Sequence

from pydantic import Field

from core.knowledge import citing
from core.knowledge.bank import Results
from core.knowledge.graph import walking
from core.knowledge.search.searcher import BadFilter, Filters
from core.models import tokens
from core.policy.audience import Audience
from core.tools.effects import Consulted, Effect, Private
from core.tools.talk import Words
from core.tools.tool import Tool, ToolError, ToolResult, Workbench
from core.web.marking import fitting, marked
from core.wording import cleaned, one_line
from storage.knowledge.records import Passage

MOST_HITS = 6
MOST_RELATIONS = 40
_SPARE_TOKENS = 110
_LEAST_TOKENS = 120
"""Of one passage, with its label."""


class SearchKnowledge(Tool):
    """Search the team's documents, first for anything internal. tool_search has its filters."""

    name = "search_knowledge"
    rare = ("tags", "author", "since", "until", "document")
    repeatable = True
    concurrent = True

    query: Words = Field(max_length=1000)
    tags: list[str] | None = Field(None, max_length=10)
    author: str | None = None
    since: str | None = Field(None, description="As 2031-03-09.")
    until: str | None = None
    document: str | None = Field(None, description="Part of its name.")

    def describe(self) -> str:
        return f"Searching the knowledge bank for “{one_line(self.query, 60)}”"

    async def run(self, bench: Workbench) -> ToolResult:
        audience, knowledge = await bench.consulting.audience(), bench.consulting
        try:
            filters = Filters(
                tags=tuple(self.tags or ()),
                author=self.author or "",
                since=self.since or "",
                until=self.until or "",
                origin=self.document or "",
            )
        except BadFilter as error:
            raise ToolError(str(error)) from None
        found = await knowledge.bank.search(self.query, audience.scopes, knowledge.paying, filters, MOST_HITS)
        notices = [*filter(None, [found.notice]), *_without_team(audience)]
        if not found.passages:
            return ToolResult(" ".join(["Nothing in the knowledge bank matches.", *notices]))
        top = [*notices, "These are the nearest passages, which may not answer it.", citing.NOTICE]
        room = bench.result_tokens - await asyncio.to_thread(tokens.count, "\n".join(top)) - _SPARE_TOKENS
        shown = _fewest(found, max(1, room // _LEAST_TOKENS))
        passages = [passage for passage, _ in shown]
        ids = await bench.ledger.record(*map(citing.reading_of, passages))
        entries = await asyncio.to_thread(_entries, shown, ids, room)
        return ToolResult("\n".join([*top, *entries]), effects=_effects(passages))


class KnowledgeGraph(Tool):
    """What the knowledge bank's graph relates to a person, thing or document, or the path from it to another."""

    name = "knowledge_graph"
    repeatable = True
    concurrent = True

    entity: Words = Field(max_length=300)
    to: Words | None = Field(None, max_length=300, description="For the paths to this one.")
    depth: int = Field(1, ge=1, le=walking.MOST_DEPTH)

    def describe(self) -> str:
        return f"Following the knowledge graph from “{one_line(self.entity, 60)}”"

    async def run(self, bench: Workbench) -> ToolResult:
        audience = await bench.consulting.audience()
        scopes = audience.scopes
        async with bench.consulting.bank.database.read() as work:
            try:
                if self.to:
                    ways = await walking.paths(work, scopes, self.entity, self.to)
                    relations, is_cut = list(dict.fromkeys(each for path in ways.paths for each in path)), ways.is_cut
                else:
                    near = await walking.neighbours(work, scopes, self.entity, depth=self.depth, limit=MOST_RELATIONS)
                    relations, is_cut = near.relations, near.is_cut
            except walking.UnknownName as unknown:
                effects: tuple[Effect, ...] = (Private(), Consulted(scopes)) if unknown.near else ()
                return ToolResult(" ".join([cleaned(str(unknown)), *_without_team(audience)]), effects=effects)
            passages = await work.documents.passages({each.passage_id for each in relations}, scopes)
        if not (relations := [each for each in relations if each.passage_id in passages]):
            return ToolResult(" ".join(["The graph has no such relation.", *_without_team(audience)]))
        sources = [passages[each.passage_id] for each in relations]
        ids = await bench.ledger.record(*map(citing.reading_of, sources))
        lines = [f"{one_line(str(each), 300)} {citing.mark(ids[at], sources[at])}" for at, each in enumerate(relations)]
        more = ["There are more than these."] * is_cut
        text = await asyncio.to_thread(fitting, cleaned("\n".join(lines)), bench.result_tokens - _SPARE_TOKENS)
        return ToolResult("\n".join([*more, citing.NOTICE, marked(text)]), effects=_effects(sources))


def _without_team(audience: Audience) -> list[str]:
    return [f"The team's documents were not searched. {audience.not_team}"] * bool(audience.not_team)


def _effects(passages: Iterable[Passage]) -> tuple[Effect, ...]:
    return Private(), Consulted(tuple(sorted({passage.scope for passage in passages})))


def _fewest(found: Results, most: int) -> list[tuple[Passage, str]]:
    """Each with the relations that led to it, if any did. Where room is short, the graph keeps a third of it."""
    reached = found.reached[: max(most // 3, most - len(found.passages))]
    hits = [(passage, "") for passage in found.passages[: most - len(reached)]]
    return [*hits, *((each.passage, "; ".join(map(str, each.via))) for each in reached)]


def _entries(shown: Sequence[tuple[Passage, str]], ids: Sequence[str], room: int) -> list[str]:
    entries = []
    for at, (passage, via) in enumerate(shown):
        label = f"{at + 1}. Cite as {citing.mark(ids[at], passage)}"
        lines = [citing.about(passage), *[f"Reached through: {one_line(via, 300)}"] * bool(via), passage.content.text]
        whole = cleaned("\n".join(lines))
        part = fitting(whole, max(1, room // (len(shown) - at) - tokens.count(label) - 4))
        entries.append(f"{label}\n{marked(part)}{' …' * (part != whole)}")
        room -= tokens.count(entries[-1]) + 1
    return entries
