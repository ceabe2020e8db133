"""Asking the graph, with answers that are easy to compare."""

import json

from core.knowledge.graph import expansion, graphml, walking
from core.knowledge.readers.chunk import Chunk


def stating(subject, predicate, other, **more):
    return Chunk(f"{subject} {predicate} {other}.", statements=((subject, predicate, other),), **more)


async def around(database, name, scopes=None, **options):
    async with database.read() as work:
        return [str(each) for each in (await walking.neighbours(work, scopes, name, **options)).relations]


async def between(database, one, other, scopes=None, **options):
    async with database.read() as work:
        found = await walking.paths(work, scopes, one, other, **options)
    return [[str(step) for step in path] for path in found.paths]


async def count(database, scopes=None):
    async with database.read() as work:
        return await work.graph.count(scopes)


async def exported(database, scopes=None):
    parts = []
    async with database.read(snapshot=True) as work:
        await graphml.export(work, scopes, parts.append)
    return "".join(parts)


async def expanded(database, query, *hits, scopes=None, limit=4):
    """A hit is the start of a passage's text."""
    async with database.read() as work:
        stored = sorted((await work.documents.passages(range(2000), scopes)).items())
        chosen = [next(each for _, each in stored if each.content.text.startswith(start)) for start in hits]
        return await expansion.expand(work, scopes, query, chosen, limit)


def texts(reached):
    return [each.passage.content.text for each in reached]


def passages_in(request):
    return json.loads(request.texts[-1])


def reads_well(request):
    """A model's script, for passages whose last line is three words."""
    sentences = {number: text.splitlines()[-1].rstrip(".").split() for number, text in passages_in(request).items()}
    return json.dumps({number: [words] * (len(words) == 3) for number, words in sentences.items()})
