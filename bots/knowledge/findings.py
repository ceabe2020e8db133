"""What the commands and the API both ask of the bank, and how they both describe its answers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from bots.problem import Problem
from core.knowledge.bank import Bank, Results
from core.knowledge.search.searcher import BadFilter, Filters
from storage.database import Work
from storage.knowledge.graph_records import Relation
from storage.knowledge.records import Passage, Scopes
from storage.records import Json


async def figures(bank: Bank) -> Json:
    async with bank.database.read() as work:
        tallies = await work.documents.tallies()
        entities, relations = await work.graph.count(None)
    passages, formats = Counter[str](), Counter[str]()
    for each in tallies:
        if each.state == "ready":
            passages[each.scope] += each.passages
            formats[each.format] += each.documents
    return {
        "documents": formats.total(),
        "unfinished": sum(each.documents for each in tallies) - formats.total(),
        "passages": passages.total(),
        "scopes": dict(passages.most_common()),
        "formats": dict(formats.most_common()),
        "entities": entities,
        "relations": relations,
        "search": asdict(await bank.searcher.statistics()),
    }


def filters(tags: Sequence[str], **given: str) -> Filters:
    try:
        return Filters(tags=tuple(tags), **given)
    except BadFilter as error:
        raise Problem(str(error)) from None


def ranked(found: Results) -> list[tuple[Passage, list[str]]]:
    """Each passage with the relations that led to it, if any did."""
    rows: list[tuple[Passage, list[str]]] = [(passage, []) for passage in found.passages]
    return rows + [(each.passage, list(map(str, each.via))) for each in found.reached]


def described_passage(passage: Passage, via: Sequence[str]) -> Json:
    where = {"document": passage.document_id, "scope": passage.scope, "origin": passage.origin}
    return {"id": passage.id, **where, **asdict(passage.content), "via": via}


async def with_sources(work: Work, scopes: Scopes, relations: Sequence[Relation]) -> list[tuple[Relation, Passage]]:
    """`work` must be a snapshot."""
    passages = await work.documents.passages({each.passage_id for each in relations}, scopes)
    return [(each, passages[each.passage_id]) for each in relations]


def described_relation(relation: Relation, passage: Passage) -> Json:
    return {
        "subject": {"name": relation.subject.name, "kind": relation.subject.kind},
        "predicate": relation.predicate,
        "object": {"name": relation.object.name, "kind": relation.object.kind},
        "times": relation.times,
        "passage": passage.id,
        "scope": passage.scope,
        "origin": passage.origin,
        "page": passage.content.page,
        "heading": passage.content.heading,
    }
